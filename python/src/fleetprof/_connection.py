"""Calls over gRPC: addresses, TLS, the token, deadlines and retries."""

import dataclasses
import ipaddress
import os
import random
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from fleetprof._errors import AccessDenied, Error, error_for

Answer = TypeVar("Answer", bound=Message)
# One message, or a way to make the messages of a stream again for each attempt.
Request = Message | Callable[[], Iterator[Message]]
File = str | os.PathLike[str]

_CODE_NAMES: dict[int, str] = {code.value[0]: code.name for code in grpc.StatusCode}


def _variable(name: str) -> str:
    return os.environ.get(f"FLEETPROF_{name}", "").strip()


def _is_on(name: str) -> bool:
    return _variable(name) not in ("", "0", "false")


@dataclasses.dataclass(frozen=True)
class Tls:
    """PEM files. Without `ca`, the authorities that gRPC comes with are trusted."""

    ca: File | None = None
    client_cert: File | None = None
    client_key: File | None = None


def _credentials(tls: Tls | bool | None) -> Any:
    if tls is None:
        files = [_variable(f"TLS_{name}") or None for name in ("CA", "CLIENT_CERT", "CLIENT_KEY")]
        tls = Tls(*files) if any(files) else _is_on("TLS")
    if isinstance(tls, bool):
        return grpc.ssl_channel_credentials() if tls else None
    if (tls.client_cert is None) != (tls.client_key is None):
        raise ValueError("a client certificate and its key go together")
    return grpc.ssl_channel_credentials(*map(_read_pem, (tls.ca, tls.client_key, tls.client_cert)))


def _read_pem(path: File | None) -> bytes | None:
    if path is None:
        return None
    content = Path(path).read_bytes()
    if b"-----BEGIN " not in content:
        raise ValueError(f"{path} is not a PEM file")
    return content


def _is_on_this_machine(address: str) -> bool:
    if address.startswith(("unix:", "unix-abstract:")):
        return True
    host = re.sub(r":\d+$", "", address).strip("[]").lower()
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return number.is_loopback or number.is_unspecified


def _open(address: str, credentials: Any) -> Any:
    options = [
        ("grpc.max_receive_message_length", -1),
        ("grpc.enable_http_proxy", not _is_on_this_machine(address)),
        ("grpc.enable_retries", 0),
        ("grpc.use_local_subchannel_pool", 1),
        # A notebook that outlives a restart of its server finds it again soon.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.keepalive_time_ms", 60_000),
    ]
    if credentials is None:
        return grpc.insecure_channel(address, options)
    return grpc.secure_channel(address, credentials, options)


class Refusal(Exception):
    """A failure that a stream gave in a message, and not as its status."""

    def __init__(self, code: int, details: str, retry_delay_ms: int) -> None:
        super().__init__(details)
        self.code = _CODE_NAMES.get(code, "UNKNOWN")
        self.retry_delay_ms = retry_delay_ms


def _refusal_of(failure: Any) -> Refusal:
    delay = dict(failure.trailing_metadata() or ()).get("grpc-retry-pushback-ms", "")
    return Refusal(failure.code().value[0], failure.details(), int(delay) if delay.isdigit() else 0)


class Connection:
    """Channels to the servers of one store. Safe to use from many threads."""

    def __init__(self, server: str | None, token: str | None, tls: Tls | bool | None) -> None:
        server = (_variable("SERVER") or "127.0.0.1:7470") if server is None else server
        token = _variable("TOKEN") if token is None else token.strip()
        addresses = server.replace(",", " ").split()
        if not addresses or any(re.match("(https?|grpc)://", one) for one in addresses):
            raise ValueError(f"give the server's gRPC address as HOST:PORT, not {server!r}")
        if not re.fullmatch("[!-~]*", token):
            raise ValueError("the token has spaces or other characters that none has")
        credentials = _credentials(tls)
        exposed = credentials is None and not all(map(_is_on_this_machine, addresses))
        if token and exposed and not _is_on("INSECURE"):
            raise AccessDenied(
                f"the token would travel to {server} unencrypted; give tls=True or, on a network "
                "that you trust, set FLEETPROF_INSECURE=1",
                "UNAUTHENTICATED",
            )
        self._uses_tls = credentials is not None
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        self._channels = [(address, _open(address, credentials)) for address in addresses]

    def close(self) -> None:
        for _, channel in self._channels:
            channel.close()

    def call(
        self,
        method: str,
        request: Request,
        parse: Callable[[bytes], Answer],
        timeout: float | None,
    ) -> Answer:
        with closing(self.stream(method, request, parse, timeout)) as stream:
            answers = list(stream)
        if len(answers) != 1:
            raise Error(f"{method} gave {len(answers)} answers, where one was expected", "INTERNAL")
        return answers[0]

    def stream(
        self,
        method: str,
        request: Request,
        parse: Callable[[bytes], Answer],
        timeout: float | None,
    ) -> Generator[Answer, None, None]:
        """Until the first answer, it waits out an overload and passes over a server that is down.

        `parse` may raise Refusal.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        untried = random.sample(self._channels, len(self._channels))
        while True:
            address, channel = untried[-1]
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            call = self._start(channel, f"/fleetprof.v1.{method}", request, left)
            answered = False
            try:
                for data in call:
                    answer = parse(data)
                    answered = True
                    yield answer
                return
            except grpc.RpcError as failure:
                refusal = _refusal_of(failure)
            except Refusal as failure:
                refusal = failure
            finally:
                call.cancel()
            delay = refusal.retry_delay_ms / 1000
            in_time = deadline is None or time.monotonic() + delay < deadline
            if not answered and refusal.code == "RESOURCE_EXHAUSTED" and delay and in_time:
                time.sleep(delay)
            elif not answered and refusal.code == "UNAVAILABLE" and len(untried) > 1:
                untried.pop()
            else:
                raise self._explain(refusal, method, address, timeout)

    def _start(self, channel: Any, path: str, request: Request, timeout: float | None) -> Any:
        options = {"timeout": timeout, "metadata": self._metadata}
        if isinstance(request, Message):
            return channel.unary_stream(path)(request.SerializeToString(), **options)
        pieces = (piece.SerializeToString() for piece in request())
        return channel.stream_stream(path)(pieces, **options)

    def _explain(self, refusal: Refusal, method: str, address: str, timeout: float | None) -> Error:
        message = str(refusal)
        if refusal.code == "UNAVAILABLE":
            way = "with" if self._uses_tls else "without"
            message = (
                f"the server at {address} is not available {way} TLS: {message}; "
                "`fleetprof doctor` looks for the cause"
            )
        elif refusal.code == "DEADLINE_EXCEEDED":
            message = f"the server at {address} did not finish {method} in {timeout} s"
        elif refusal.code == "UNIMPLEMENTED":
            message = f"the server at {address} has no {method}; it may be an older release"
        return error_for(refusal.code, message)
