"""A watched folder, and what the tests of `watch` write into it."""

import base64
import contextlib
import itertools
import json
import signal
from pathlib import Path

import dumps
from devices import spool_status
from harness import Daemon, agent, wait_for

# Long enough for an agent on a busy machine, short enough for a test that fails.
PATIENCE = 30


class Device:
    """A folder of dumps and a spool."""

    def __init__(self, folder):
        self.folder = folder
        self.dumps = folder / "dumps"
        self.spool = folder / "spool"
        self.dumps.mkdir()

    def _command(self, address):
        return "watch", self.dumps, "--spool", self.spool, "--server", address

    def once(self, address, *flags, **options):
        return agent(*self._command(address), "--once", "--settle", "0s", *flags, **options)

    def daemon(self, address, *flags, **options):
        return Daemon(self.folder / "agent.log", *self._command(address), *flags, **options)

    def watch(self, address, *flags, **options):
        return Watch(self, *self._command(address), *flags, **options)

    def status(self):
        return spool_status(self.spool)

    def write(self, name, content):
        (self.dumps / name).write_bytes(content)

    def append(self, name, content):
        with (self.dumps / name).open("ab") as file:
            file.write(content)

    def describe(self, stem, **settings):
        self.write(f"{stem}.fleetprof.json", json.dumps(settings).encode())

    def names(self):
        return sorted(path.name for path in self.dumps.iterdir())


class Watch(Daemon):
    """A running `watch` that a test can keep in step with, whatever the machine's speed."""

    _logs = itertools.count()

    def __init__(self, device, *args, **options):
        super().__init__(device.folder / f"watch-{next(self._logs)}.log", *args, **options)
        self.device = device
        self.markers = 0

    def start(self):
        super().start()
        self.wait_to_say("watching")
        return self

    def wait_to_say(self, text):
        wait_for(lambda: self.said(text), PATIENCE)

    @contextlib.contextmanager
    def step(self):
        """The agent stands still for this block, and has seen its effect when it ends.

        It shows so by reporting a marker, which is deleted before it can read it.
        """
        self.process.send_signal(signal.SIGSTOP)
        state = Path(f"/proc/{self.process.pid}/stat")
        while state.read_text().rpartition(")")[2].split()[0] != "T":
            assert self.process.poll() is None, self.log.read_text()
        yield
        self.markers += 1
        marker = self.device.dumps / f"~marker-{self.markers}.etdp"
        marker.write_bytes(b"x")
        marker.unlink()
        self.process.send_signal(signal.SIGCONT)
        self.wait_to_say(marker.name)

    def missed(self):
        return int(self.device.status()["dropped_runs"]) - self.markers


def section(number):
    """What the Arm runner prints about one inference: a PMU report, then the dump."""
    report = [
        "NPU Inferences : 1",
        "NPU delegations: 1 (1.00 per inference)",
        "Inference runtime: 12000 CPU cycles total (12000.00 per inference)",
        f"ethosu_pmu_cycle_cntr : {number} ({number}.00 per inference)",
        "ethosu_pmu_cntr0 : 300 (300.00 per inference)",
        "Ethos-U PMU Events:[ETHOSU_PMU_NPU_IDLE]",
    ]
    text = "".join(f"I [executorch:arm_perf_monitor.cpp:160] {line}\n" for line in report)
    dump = base64.b64encode(dumps.simple(1000 + number)).decode()
    return f'{text}#[RUN THIS]\necho "{dump}" | base64 -d >etdump.bin\n#[END]\n'.encode()


def builds(server):
    """The sorted pairs of each stored run's hash and build."""
    return sorted((run["payload_sha256"], run["labels"].get("build", "")) for run in server.runs())
