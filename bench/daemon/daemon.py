"""The daemon's memory and upload traffic as it works off a backlog of 1 GB."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.support.result import Result, report

BIN = Path(os.environ.get("FLEETPROF_BIN", "build/bin"))
SAMPLES = Path("examples/samples")
BACKLOG_BYTES = 10**9
FIRST_ID = "0" * 32


class Meter:
    """A TCP relay that counts the bytes that clients send. It refuses them until it is opened."""

    def __init__(self) -> None:
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent_bytes = 0

    def open_to(self, port: int) -> None:
        self._listener.listen()
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port: int) -> None:
        while True:
            client, _ = self._listener.accept()
            server = socket.create_connection(("127.0.0.1", port))
            for way in ((client, server, True), (server, client, False)):
                threading.Thread(target=self._copy, args=way, daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket, counted: bool) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                if counted:
                    self.sent_bytes += len(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def agent(*args: str | Path) -> Any:
    return json.loads(subprocess.check_output([BIN / "fleetprof-agent", *args, "--format", "json"]))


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
    if agent("status", "--spool", spool)["set_aside_runs"]:
        raise RuntimeError("runs were refused")


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure(folder: Path, port: int, sample: str, backlog_bytes: int) -> float:
    """Reports the traffic, and gives the daemon's peak resident size."""
    dump = (SAMPLES / f"{sample}.etdp").read_bytes()
    runs = backlog_bytes // len(dump) + 1
    spool, empty = folder / sample, Path(tempfile.mkdtemp(dir=folder))
    fill(spool, dump, runs)
    meter = Meter()
    flags = ("--spool", str(spool), "--server", meter.address)
    with running(BIN / "fleetprof-agent", "watch", empty, *flags) as daemon:
        time.sleep(2)
        meter.open_to(port)
        wait_until_empty(spool)
        peak = peak_megabytes(daemon.pid)
    name = f"Agent to server, {sample}"
    report(Result(name, meter.sent_bytes / runs, "B/run", "at most", 0.1, "raw dump", len(dump)))
    return peak


def main() -> None:
    any_port = ("--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0")
    with (
        tempfile.TemporaryDirectory() as name,
        running(BIN / "fleetprof", "serve", "--data", f"{name}/data", *any_port) as server,
    ):
        assert server.stdout is not None
        port = int(re.findall(r"gRPC \S+:(\d+),", server.stdout.readline())[0])
        peak = measure(Path(name), port, "mobilenet_v2_x10", BACKLOG_BYTES)
        report(Result("Daemon's peak resident size, 1 GB backlog", peak, "MB", "at most", 30))
        for sample in ("mobilenet_v2_xnnpack_x10", "mlp_x10"):
            measure(Path(name), port, sample, BACKLOG_BYTES // 100)


if __name__ == "__main__":
    main()
