"""Times `ops` beside DuckDB, on the same spans."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from harness import BIN

from bench.support.cost import peak_megabytes
from bench.support.result import Result, report
from bench.support.served import Server, folder_for_stores, milliseconds, selection, serve

DUMP = Path("examples/samples/mobilenet_v2_x10.etdp")
RUNS = 10_000
QUANTILES = "count(*) AS n, sum(duration) AS total, quantile_cont(duration, [0.5, 0.9, 0.99]) AS q"
MODEL = "model=model-0"
SCANNED = MODEL + ',device=~"device-.*"'  # No summary serves it, and it matches every run.


def duckdb(folder: Path, script: str) -> str:
    command = ["duckdb", "-json", str(folder / "events.duckdb")]
    return subprocess.run(command, input=script, capture_output=True, text=True, check=True).stdout


def fill(folder: Path) -> None:
    tool = str(BIN / "fleetprof-fleet-store")
    subprocess.run([tool, "fill", folder / "one", DUMP, str(RUNS)], check=True)
    with (folder / "events.csv").open("w") as events:
        subprocess.run([tool, "list", folder / "one"], stdout=events, check=True)
    columns = "{event: 'INTEGER', instruction: 'INTEGER', duration: 'BIGINT', ranked: 'BOOLEAN'}"
    source = f"read_csv('{folder}/events.csv', header = false, columns = {columns})"
    duckdb(folder, f"CREATE TABLE stored AS FROM {source};")
    (folder / "events.csv").unlink()


def duckdb_milliseconds(folder: Path, query: str) -> float:
    """The best of five, with only the spans that `ops` ranks, and those in memory."""
    script = "CREATE TEMP TABLE events AS FROM stored WHERE ranked;\n.timer on\n"
    script += 5 * f"{query};\n"
    return 1e3 * min(map(float, re.findall(r"real ([\d.]+)", duckdb(folder, script))))


def check_against_duckdb(folder: Path, answers: list[Any]) -> None:
    (events,) = json.loads(duckdb(folder, "SELECT count(*) AS n FROM stored;"))
    report(Result("ops: events read", events["n"] / 1e6, "million", "at least", 30))
    query = f"SELECT instruction, {QUANTILES} FROM stored WHERE ranked GROUP BY instruction;"
    exact = {row["instruction"]: row for row in json.loads(duckdb(folder, query))}
    worst = 0.0
    for answer in answers:
        assert len(answer["operators"]) == len(exact)
        for row in answer["operators"]:
            theirs = exact[row["instruction_id"]]
            assert (row["count"], row["total"]) == (int(theirs["n"]), int(theirs["total"])), row
            for name, value in zip(("p50", "p90", "p99"), theirs["q"], strict=True):
                worst = max(worst, abs(row[name] / value - 1))
    report(Result("ops: worst error of a quantile", 100 * worst, "%", "at most", 1))


def best_of_five(server: Server, selector: str) -> float:
    return min(milliseconds(server.ask, "ListOperators", selection(selector)) for _ in range(5))


def beside_duckdb(folder: Path) -> None:
    with serve(folder / "one") as server:
        server.ask("ListRegressions")  # So that it has no other work.
        scan, summed = best_of_five(server, SCANNED), best_of_five(server, MODEL)
        answers = [server.running.answer("ops", "--where", one) for one in (MODEL, SCANNED)]
        report(
            Result("ops: server's peak memory", peak_megabytes(server.pid), "MB", "at most", 200)
        )
    with serve(folder / "one") as server:
        cold = milliseconds(server.ask, "ListOperators", selection(MODEL))
    check_against_duckdb(folder, answers)
    rival = duckdb_milliseconds(folder, f"SELECT {QUANTILES} FROM events GROUP BY instruction")
    report(Result("ops, 30M events, a scan", scan, "ms", "at most", 1 / 6, "DuckDB's", rival))
    for name, ours in {"from cached summaries": summed, "from stored summaries": cold}.items():
        report(Result(f"ops, 30M events, {name}", ours, "ms", "at most", None, "a scan", scan))


def main() -> None:
    with folder_for_stores(__doc__) as folder:
        if not (folder / "events.duckdb").exists():
            fill(folder)
        beside_duckdb(folder)


if __name__ == "__main__":
    main()
