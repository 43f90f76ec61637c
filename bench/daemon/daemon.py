"""The daemon's memory and upload traffic as it works off a backlog of 1 GB."""

import json
import os
import tempfile
import time
import zlib
from pathlib import Path

from harness import SAMPLES, Daemon, Server, agent

from bench.support.cost import peak_megabytes
from bench.support.result import Result, report
from tests.end_to_end.link import Link

BACKLOG_BYTES = 10**9
FIRST_ID = "0" * 32


def fill(spool: Path, dump: bytes, runs: int) -> None:
    """Spools one run, and copies its file under other ids."""
    source = Path(tempfile.mkdtemp(dir=spool.parent))
    (source / "run.etdp").write_bytes(dump)
    labels = {"model": "mv2", "build": "41", "device": "pixel8-03", "device_type": "pixel8"}
    (source / "run.fleetprof.json").write_text(json.dumps(labels | {"id": FIRST_ID}))
    agent("watch", source, "--spool", spool, "--once", "--settle", "0s", "--no-upload")
    [first] = (spool / "runs").iterdir()
    body = first.read_bytes()[:-4]
    first.unlink()
    for number in range(runs):
        copy = body.replace(FIRST_ID.encode(), os.urandom(16).hex().encode(), 1)
        checksum = zlib.crc32(copy).to_bytes(4, "little")
        first.with_name(f"{number:016}-0.run").write_bytes(copy + checksum)


def wait_until_empty(spool: Path) -> None:
    deadline = time.monotonic() + 600
    while any((spool / "runs").iterdir()):
        if time.monotonic() > deadline:
            raise TimeoutError("the spool was not drained")
        time.sleep(0.25)
    if json.loads(agent("status", "--spool", spool, "--format", "json").stdout)["set_aside_runs"]:
        raise RuntimeError("runs were refused")


def measure(folder: Path, address: str, sample: str, backlog_bytes: int) -> float:
    """Reports the traffic, and gives the daemon's peak resident size."""
    dump = (SAMPLES / f"{sample}.etdp").read_bytes()
    runs = backlog_bytes // len(dump) + 1
    spool, empty = folder / sample, Path(tempfile.mkdtemp(dir=folder))
    fill(spool, dump, runs)
    link = Link(address)
    with Daemon(
        folder / "log", "watch", empty, "--spool", spool, "--server", link.address
    ) as daemon:
        time.sleep(2)  # The server is away.
        with link:
            wait_until_empty(spool)
            peak = peak_megabytes(daemon.process.pid)
    name = f"Agent to server, {sample}"
    report(Result(name, link.sent_bytes / runs, "B/run", "at most", 0.1, "raw dump", len(dump)))
    return peak


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Server(Path(name, "data")) as server:
        peak = measure(Path(name), server.address, "mobilenet_v2_x10", BACKLOG_BYTES)
        report(Result("Daemon's peak resident size, 1 GB backlog", peak, "MB", "at most", 30))
        for sample in ("mobilenet_v2_xnnpack_x10", "mlp_x10"):
            measure(Path(name), server.address, sample, BACKLOG_BYTES // 100)


if __name__ == "__main__":
    main()
