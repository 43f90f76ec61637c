"""Finding a baseline among 100,000 commits, when it is the oldest of them."""

import hashlib
import statistics
import tempfile
import time
from pathlib import Path

from harness import Server
from rpc import Client

from bench.support.result import Result, report

COMMITS = 100_000
AT_ONCE = 10_000


def main() -> None:
    hashes = [hashlib.sha1(str(i).encode()).hexdigest() for i in range(COMMITS)]
    commits = [
        {"hash": name, "parents": hashes[max(i - 1, 0) : i], "subject": f"Change {i}"}
        for i, name in enumerate(hashes)
    ]
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "data") as server:
        client = Client(server.address)
        for first in range(0, COMMITS, AT_ONCE):
            some = commits[first : first + AT_ONCE]
            client.call("Ingest/RecordBuild", commit=some[-1]["hash"], branch="try", commits=some)
        for build, branch in [(hashes[0], "main"), (hashes[-1], "try")]:
            metrics = [{"name": "latency", "values": [1, 1], "unit": "ms"}]
            labels = {"build": build, "branch": branch}
            client.call("Ingest/Push", labels=labels, context={"metrics": metrics})

        def milliseconds(**base: str) -> float:
            times = []
            for _ in range(15):
                start = time.perf_counter()
                found = client.call("Query/Compare", head=f"build={hashes[-1]}", **base)
                times.append(time.perf_counter() - start)
                assert found.base_build == hashes[0]
            return statistics.median(times) * 1000

        found, given = milliseconds(), milliseconds(base=f"build={hashes[0]}")
    report(Result("compare, with the baseline 99,999 commits back", found, "ms", "at most", 50))
    report(Result("the same", found, "ms", "at most", None, "with --base", given))


if __name__ == "__main__":
    main()
