"""How long a server with 1 GB of memory takes to refuse a run past each limit."""

import tempfile
import time
from pathlib import Path

from harness import Server
from past_limits import CASES, MEMORY_CAP
from rpc import Client, in_pieces

from bench.support.result import Result, report


def main() -> None:
    seconds = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "data", prefix=MEMORY_CAP) as server,
    ):
        client = Client(server.address)
        for name, (make, _) in CASES.items():
            run = make()
            messages = list(in_pieces(run.pop("payload", b""), **run))
            start = time.perf_counter()
            (answer,) = client.stream("Ingest/PushStream", messages)
            seconds[name] = time.perf_counter() - start
            if answer.code != 3:
                raise SystemExit(f"{name} was not refused")
    slowest = max(seconds, key=lambda name: seconds[name])
    report(
        Result(f"slowest refusal, with sending ({slowest})", seconds[slowest], "s", "at most", 1)
    )


if __name__ == "__main__":
    main()
