"""A real server for a benchmark to ask, with no work on the client's side."""

import argparse
import contextlib
import http.client
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import grpc
import harness
from rpc import encoded

# The name of a method of Query, and the fields of its request.
Query = tuple[str, Mapping[str, Any]]


def selection(selector: str) -> dict[str, Any]:
    return {"selection": {"selector": selector}}


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return 1e3 * (time.perf_counter() - began)


class Server:
    def __init__(self, running: harness.Server) -> None:
        self.running = running
        self.pid: int = running.process.pid
        self.address: str = running.address
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(self.address, options)
        grpc.channel_ready_future(self.channel).result(10)

    def ask(self, method: str, fields: Mapping[str, Any] | None = None) -> bytes:
        """The answer is left as bytes, so that the time is the server's."""
        call = self.channel.unary_unary("/fleetprof.v1.Query/" + method)
        return bytes(call(encoded("Query/" + method, fields or {}), timeout=600))

    def http(self, path: str, body: bytes | None = None) -> bytes:
        """With less work for each request than urllib does."""
        address = self.running.http_address
        with contextlib.closing(http.client.HTTPConnection(address, timeout=100)) as connection:
            headers = {"Content-Type": "application/octet-stream"} if body else {}
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            answer = response.read()
        assert response.status == 200, answer
        return answer


@contextlib.contextmanager
def serve(
    data: Path | None = None, *flags: str, env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """With no `data`, its store is a new one."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        harness.Server(data or Path(scratch, "data"), *flags, env=env) as running,
    ):
        server = Server(running)
        with server.channel:
            yield server


@contextlib.contextmanager
def folder_for_stores(description: str | None) -> Iterator[Path]:
    """That of the command line's --keep, or else a temporary one."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make or reuse the stores here")
    kept = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as scratch:
        yield kept or Path(scratch)
