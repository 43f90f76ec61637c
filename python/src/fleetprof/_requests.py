"""Turns Python's values into the parts of requests."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fleetprof._connection import File
from fleetprof.v1.ingest_pb2 import PushRequest, PushStreamRequest
from fleetprof.v1.policy_pb2 import Policy
from fleetprof.v1.run_pb2 import RunSelection

# Label matchers as for --where, or the values that labels must have.
Where = str | Mapping[str, str | int]
# A moment, or an age.
When = datetime | timedelta | None

_PIECE_BYTES = 1 << 20
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})


def selector(where: Where) -> str:
    if isinstance(where, str):
        return where
    for name in where:
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"{name!r} is not the name of a label")
    return ",".join(f'{name}="{str(value).translate(_ESCAPES)}"' for name, value in where.items())


def selection(where: Where, since: When, until: When) -> RunSelection:
    chosen = RunSelection(selector=selector(where))
    for when, field in ((since, chosen.since), (until, chosen.until)):
        if isinstance(when, timedelta):
            field.FromDatetime(datetime.now(UTC) - when)
        elif isinstance(when, datetime):
            field.FromDatetime(when.astimezone(UTC))
        elif when is not None:
            raise TypeError(f"since and until take a datetime or a timedelta, not {when!r}")
    return chosen


def policy(path: File | None) -> Policy | None:
    """The file that the command line would take."""
    file = Path("fleetprof.toml" if path is None else path)
    if path is None and not (file.exists() or file.is_symlink()):
        return None
    return Policy(text=file.read_text(encoding="utf-8"), source=str(file))


def pieces(run: PushRequest, payload: bytes) -> Iterator[PushStreamRequest]:
    first = PushStreamRequest(run=run, continues=len(payload) > _PIECE_BYTES)
    first.run.payload = payload[:_PIECE_BYTES]
    yield first
    for start in range(_PIECE_BYTES, len(payload), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        yield PushStreamRequest(more_payload=payload[start:end], continues=end < len(payload))
