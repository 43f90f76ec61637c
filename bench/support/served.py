"""A real server for a benchmark to ask, with no work on the client's side."""

import contextlib
import http.client
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc

BIN = Path(os.environ.get("FLEETPROF_BIN", "build/bin"))


def field(number: int, value: str | bytes | int) -> bytes:
    """In protobuf's wire format, for numbers and lengths below 128."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    data = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(data)]) + data


def selection(selector: str) -> bytes:
    """The first field of most requests."""
    return field(1, field(1, selector))


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return 1e3 * (time.perf_counter() - began)


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout is not None
        found = re.search(r"gRPC (\S+), web page http://([^/]+)/", process.stdout.readline())
        assert found is not None, "the server did not start"
        self.pid = process.pid
        self.address, self.web = found.groups()
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(self.address, options)
        grpc.channel_ready_future(self.channel).result(10)

    def ask(self, method: str, request: bytes = b"") -> bytes:
        """The answer is left as bytes, so that the time is the server's."""
        call = self.channel.unary_unary("/fleetprof.v1.Query/" + method)
        return bytes(call(request, timeout=600))

    def http(self, path: str, body: bytes | None = None) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(self.web, timeout=100)) as connection:
            headers = {"Content-Type": "application/octet-stream"} if body else {}
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            answer = response.read()
        assert response.status == 200, answer
        return answer

    def peak_megabytes(self) -> float:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        assert found is not None
        return int(found[1]) * 1024 / 1e6


@contextlib.contextmanager
def serve(data: Path) -> Iterator[Server]:
    flags = ["--data", str(data), "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    command = [str(BIN / "fleetprof"), "serve", *flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            server = Server(process)
            with server.channel:
                yield server
        finally:
            process.terminate()
