"""Times `ops` beside DuckDB, and fleet queries on a store beside one a tenth its size."""

import argparse
import contextlib
import http.client
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc

from bench.support.result import Result, report

BIN = Path(os.environ.get("FLEETPROF_BIN", "build/bin"))
DUMP = Path("examples/samples/mobilenet_v2_x10.etdp")
STORES = {"one": (10_000, 1), "small": (10_000, 20), "large": (100_000, 20)}  # Runs and models.
QUANTILES = "count(*) AS n, sum(duration) AS total, quantile_cont(duration, [0.5, 0.9, 0.99]) AS q"
MODEL = "model=model-0"
PER_TYPE = bytes([2 << 3, 2])  # The field of ListOperatorsRequest.


class Query:
    """A request whose first field is a RunSelection, in protobuf's wire format."""

    def __init__(self, method: str, selector: str, more_fields: bytes = b"") -> None:
        self.method = method
        self.request = text_field(1, text_field(1, selector.encode())) + more_fields


def text_field(number: int, short_text: bytes) -> bytes:
    return bytes([number << 3 | 2, len(short_text)]) + short_text


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout is not None
        found = re.search(r"gRPC (\S+), web page http://([^/]+)/", process.stdout.readline())
        assert found is not None, "the server did not start"
        self.pid = process.pid
        self.address, self.web = found.groups()
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(self.address, options)

    def ask(self, query: Query) -> None:
        """The answer is left as bytes, so that the time is the server's."""
        self.channel.unary_unary("/fleetprof.v1.Query/" + query.method)(query.request, timeout=100)

    def ops(self, selector: str) -> Any:
        command = ["ops", "--where", selector, "--format", "json", "--server", self.address]
        done = subprocess.run([str(BIN / "fleetprof"), *command], capture_output=True, check=True)
        return json.loads(done.stdout)

    def http(self, path: str, body: bytes | None = None) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(self.web, timeout=100)) as connection:
            headers = {"Content-Type": "application/octet-stream"} if body else {}
            connection.request("POST" if body else "GET", "/api/v1/" + path, body, headers)
            response = connection.getresponse()
            answer = response.read()
        assert response.status == 200, answer
        return answer

    def cpu_milliseconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return 1e3 * (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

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
            yield Server(process)
        finally:
            process.terminate()


def duckdb(folder: Path, script: str) -> str:
    command = ["duckdb", "-json", str(folder / "events.duckdb")]
    return subprocess.run(command, input=script, capture_output=True, text=True, check=True).stdout


def fill(folder: Path) -> None:
    tool = str(BIN / "fleetprof-fleet-store")
    for name, (runs, models) in STORES.items():
        subprocess.run([tool, "fill", folder / name, DUMP, str(runs), str(models)], check=True)
    with (folder / "events.csv").open("w") as events:
        subprocess.run([tool, "list", folder / "one"], stdout=events, check=True)
    columns = "{event: 'INTEGER', instruction: 'INTEGER', duration: 'BIGINT', ranked: 'BOOLEAN'}"
    source = f"read_csv('{folder}/events.csv', header = false, columns = {columns})"
    duckdb(folder, f"CREATE TABLE stored AS FROM {source};")
    (folder / "events.csv").unlink()


def duckdb_milliseconds(folder: Path, query: str) -> float:
    """The best of three, with the events in memory."""
    script = "CREATE TEMP TABLE events AS FROM stored;\n.timer on\n" + 3 * f"{query};\n"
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


def slowest_of_first(server: Server, query: Query) -> float:
    """One of them makes the summaries, once the server has listed its runs."""
    times = []
    for _ in range(4):
        times.append(seconds(lambda: server.ask(query)))
        time.sleep(0.5)
    return max(times)


def best_of_five(server: Server, query: Query) -> float:
    return min(seconds(lambda: server.ask(query)) for _ in range(5))


def beside_duckdb(folder: Path) -> None:
    # No summary serves a matcher on `device`, and this one matches every run.
    scanned = MODEL + ',device=~"device-.*"'
    with serve(folder / "one") as server:
        times = {
            "slowest after a start": slowest_of_first(server, Query("ListOperators", MODEL)),
            "from summaries": best_of_five(server, Query("ListOperators", MODEL)),
            "any selector": best_of_five(server, Query("ListOperators", scanned)),
        }
        answers = [server.ops(MODEL), server.ops(scanned)]
        report(Result("ops: server's peak memory", server.peak_megabytes(), "MB", "at most", 200))
    check_against_duckdb(folder, answers)
    rival = duckdb_milliseconds(folder, f"SELECT {QUANTILES} FROM events GROUP BY event")
    for name, ours in times.items():
        target = 0.2 if name == "slowest after a start" else 0.1
        name = f"ops, 30M events, {name}"
        report(Result(name, 1e3 * ours, "ms", "at most", target, "DuckDB", rival))
    query = f"SELECT {QUANTILES} FROM events WHERE ranked GROUP BY instruction"
    rival = duckdb_milliseconds(folder, query)
    name, ours = "ops, 30M events, any selector", 1e3 * times["any selector"]
    report(Result(name, ours, "ms", "at most", 0, "DuckDB on operators' spans alone", rival))


def report_growth(name: str, milliseconds: list[float], target: float) -> None:
    small, large = milliseconds
    report(Result(f"{name}, 300M events", large, "ms", "at most", target, "at 30M", small))


def medians(servers: list[Server], query: Query, before: Callable[[Server], object]) -> list[float]:
    """Takes the servers in turn, so that a busy moment hits both."""
    rounds: list[list[float]] = [[] for _ in servers]
    for _ in range(21):
        for server, times in zip(servers, rounds, strict=True):
            before(server)
            began = time.perf_counter()
            server.ask(query)
            times.append(1e3 * (time.perf_counter() - began))
    return [statistics.median(times) for times in rounds]


def push_one(server: Server) -> None:
    labels = ["model=model-0", "method=forward", "build=49", "device_type=type-0"]
    labels.append(f"serial={time.time_ns()}")
    server.http("push?" + urllib.parse.urlencode({"label": labels}, doseq=True), DUMP.read_bytes())


def abandon_a_scan(server: Server) -> None:
    path = "ListOperators?per=PER_TYPE&selection.selector=device!%3Dnone"
    start = server.cpu_milliseconds()
    server.http(path)
    whole = server.cpu_milliseconds() - start
    with contextlib.closing(http.client.HTTPConnection(server.web)) as connection:
        connection.request("GET", "/api/v1/" + path)
        time.sleep(0.1)
    start = server.cpu_milliseconds()
    time.sleep(whole / 1e3)
    wasted = server.cpu_milliseconds() - start
    report(Result("scan after its client left", wasted, "CPU ms", "at most", 0.1, "whole", whole))


def beside_a_smaller_store(folder: Path) -> None:
    queries = {
        "ops of a model": Query("ListOperators", MODEL),
        "ops of a build, by device type": Query(
            "ListOperators", "build=49", PER_TYPE + text_field(3, b"device_type")
        ),
        "ops of the whole store, per type": Query("ListOperators", "", PER_TYPE),
        "trend of a model": Query("GetTrend", MODEL),
        "overview of a model": Query("GetOverview", MODEL),
        "overview": Query("GetOverview", ""),
        "a page of runs": Query("ListRuns", ""),
        "a page of a model's runs": Query("ListRuns", MODEL),
    }
    with serve(folder / "small") as small, serve(folder / "large") as large:
        servers = [small, large]
        first = queries["ops of a model"]
        cold = [1e3 * slowest_of_first(server, first) for server in servers]
        report_growth("ops of a model, slowest after a start", cold, 0)
        for name, query in queries.items():
            report_growth(name, medians(servers, query, lambda _: None), 2)
        for name in ("ops of a model", "trend of a model", "overview of a model"):
            report_growth(f"{name} after a push", medians(servers, queries[name], push_one), 0)
        abandon_a_scan(large)
        report(
            Result("server's peak memory, 300M events", large.peak_megabytes(), "MB", "at most", 0)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make or reuse the stores here")
    kept = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        if not (folder / "events.duckdb").exists():
            fill(folder)
        beside_duckdb(folder)
        beside_a_smaller_store(folder)


if __name__ == "__main__":
    main()
