"""What a pool costs beside one device, and how many round trips a launch takes."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BIN

from bench.support.result import Result, report

DUMP = Path("examples/samples/base/base_00.etdp").resolve()
LAUNCHES = 3
COMMAND_SECONDS = 5
# A folder and a shell of this machine, 20 ms away. It counts its calls.
SHELL = '#!/bin/sh\ncd "${0%/*}"; echo >>calls; sleep 0.02; eval "$1"\n'


def launch(devices: int, launches: int, command_seconds: int) -> tuple[float, int]:
    """The seconds that a job takes, and its round trips to one device."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        entries = []
        for number in range(devices):
            shell = folder / f"{number}/shell"
            shell.parent.mkdir()
            shell.write_text(SHELL)
            shell.chmod(0o755)
            entries.append(f'[[device]]\nvia = {json.dumps(str(shell))}\nname = "d{number}"\n')
        (folder / "farm.toml").write_text("".join(entries))
        command = [str(BIN / "fleetprof-agent"), "run", "--devices", f"{folder}/farm.toml"]
        command += ["--no-upload", "--spool", f"{folder}/spool", "--lease-dir", ".", "--sysfs", "."]
        command += ["--repeat", str(launches), "--collect", "out"]
        runner = f"sleep {command_seconds}; cp {DUMP} out"
        start = time.monotonic()
        subprocess.run([*command, "--", runner], check=True, capture_output=True)
        seconds = time.monotonic() - start
        assert len(list((folder / "spool/runs").iterdir())) == devices * launches
        return seconds, len((folder / "0/calls").read_text())


def main() -> None:
    one, trips = launch(1, LAUNCHES, COMMAND_SECONDS)
    many, _ = launch(32, LAUNCHES, COMMAND_SECONDS)
    name = f"32 devices, {LAUNCHES} launches of {COMMAND_SECONDS} s each"
    report(Result(name, many, "s", "at most", 1.3, "one device", one))
    _, more_trips = launch(1, LAUNCHES + 10, 0)
    beside = (more_trips - trips) / 10 - 1
    report(Result("round trips of a launch beside its command", beside, "trips", "at most", 3))


if __name__ == "__main__":
    main()
