"""Whether `compare` and `runs` keep their speed as the store grows tenfold."""

import json
import statistics
import subprocess
import time
import urllib.parse

from harness import BIN

from bench.support.result import Result, report
from bench.support.served import Server, serve

DUMPS = ["mobilenet_v2"] + ["convnet"] * 10 + ["mlp"] * 9
RUNS_A_BUILD = 1000
FEW_BUILDS = 10
MANY_BUILDS = 100
REPEATS = 15
BUILDS = {"base": "build=9", "head": "build=10"}
# Each has a method, its request, and a list in the answer with its length.
QUERIES = {
    "compare of two builds": ("Compare", BUILDS, "cells", 200),
    "compare of one model": ("Compare", BUILDS | {"selection.selector": "model=m0"}, "cells", 10),
    "a page of runs": ("ListRuns", {"page_size": "100"}, "runs", 100),
}


def fill(address: str, builds: int) -> None:
    """In each build, 1,000 devices of 10 types run one of 20 models."""
    command = [str(BIN / "fleetprof-simulate"), "--server", address, "--builds", str(builds)]
    command += ["--device-types", "10", "--devices", "100", "--launches", "1"]
    for number, name in enumerate(DUMPS):
        command += ["--dump", f"m{number}=examples/samples/{name}_x10.etdp"]
    subprocess.run([*command, "--one-model-a-device"], check=True)


def milliseconds(server: Server, query: str) -> float:
    method, request, listed, length = QUERIES[query]
    start = time.perf_counter()
    body = server.http(f"/api/v1/{method}?{urllib.parse.urlencode(request)}")
    elapsed = time.perf_counter() - start
    assert len(json.loads(body).get(listed, [])) == length, body[:500]
    return elapsed * 1000


def main() -> None:
    with serve() as small, serve() as large:
        fill(small.address, FEW_BUILDS)
        fill(large.address, MANY_BUILDS)
        for query in QUERIES:
            few, many = [], []
            for _ in range(REPEATS):
                few.append(milliseconds(small, query))
                many.append(milliseconds(large, query))
            report(
                Result(
                    name=f"{query}, {MANY_BUILDS * RUNS_A_BUILD:,} runs stored",
                    ours=statistics.median(many),
                    unit="ms",
                    goal="at most",
                    target=2,
                    baseline_name=f"{FEW_BUILDS * RUNS_A_BUILD:,} runs stored",
                    baseline=statistics.median(few),
                )
            )


if __name__ == "__main__":
    main()
