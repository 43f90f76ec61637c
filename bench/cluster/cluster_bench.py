"""Ingest and queries on PostgreSQL, with and without S3, beside the same on SQLite."""

import argparse
import contextlib
import os
import subprocess
from pathlib import Path

from harness import BIN

from bench.support.result import Result, report
from bench.support.served import Query, Server, milliseconds, selection, serve
from tests.end_to_end.engines import Postgres, Seaweed

DUMPS = {"small": "upstream_tutorial", "large": "mobilenet_v2_x10"}
QUERIES: dict[str, Query] = {
    # No summary serves a matcher on `device`, so this reads every run from the store.
    "ops": ("ListOperators", selection('device=~"type-.*"')),
    "compare": ("Compare", {"base": "build=1", "head": "build=2"}),
}
FLEET = ["--models", "3", "--builds", "2", "--devices", "10", "--launches", "25"]  # 3,000 runs.


def serve_on(settings: dict[str, str]) -> contextlib.AbstractContextManager[Server]:
    return serve(None, "--max-rate=1e9", env=settings)


def cpu_seconds(parent: int) -> float:
    """Of a process and its children, those that have ended too."""
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    ticks = 0
    for process in (parent, *children):
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def push(server: Server, size: str) -> tuple[float, float]:
    """Runs a second, and runs in all."""
    command = [str(BIN.parent / "bench/bin/ingest"), "against", server.address, DUMPS[size]]
    rate, runs = map(float, subprocess.check_output(command).split())
    return rate, runs


def ingest(size: str, postgres: Postgres, stores: dict[str, dict[str, str]]) -> None:
    with serve_on({}) as server:
        baseline, _ = push(server, size)
    log_position = "SELECT pg_current_wal_lsn() - '0/0'"
    for name, settings in stores.items():
        with serve_on(settings) as server:
            logged = float(postgres.sql(log_position))
            spent = cpu_seconds(postgres.process.pid)
            rate, runs = push(server, size)
            # Writing the pages out is part of their cost.
            logged = float(postgres.sql(f"CHECKPOINT; {log_position}")) - logged
            spent = cpu_seconds(postgres.process.pid) - spent
            own = cpu_seconds(server.pid)
        database = settings["FLEETPROF_STORE"].rpartition("/")[2]
        tables = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        subject = f"{name}, {size} runs"
        report(Result(f"{subject}: ingest", rate, "runs/s", "at least", 1 / 3, "SQLite", baseline))
        for figure, total, unit in (
            ("database's CPU", 1e6 * spent, "µs/run"),
            ("server's CPU", 1e6 * own, "µs/run"),
            ("tables", float(postgres.sql(tables, database)), "bytes/run"),
            ("write-ahead log", logged, "bytes/run"),
        ):
            report(Result(f"{subject}: {figure}", total / runs, unit, "at most", None))
        postgres.sql(f"DROP DATABASE {database} (FORCE)")


def queries(stores: dict[str, dict[str, str]]) -> None:
    sqlite: dict[str, dict[str, str]] = {"SQLite": {}}
    with contextlib.ExitStack() as running:
        servers = {
            name: running.enter_context(serve_on(settings))
            for name, settings in (sqlite | stores).items()
        }
        for server in servers.values():
            command = [str(BIN / "fleetprof-simulate"), "--server", server.address, *FLEET]
            subprocess.run(command, check=True, capture_output=True)
        for query, (method, request) in QUERIES.items():
            best = dict.fromkeys(servers, float("inf"))
            for _ in range(15):  # In turn, so that a busy moment hits all.
                for name, server in servers.items():
                    best[name] = min(best[name], milliseconds(server.ask, method, request))
            for name in stores:
                row = Result(
                    f"{name}: {query}", best[name], "ms", "at most", 3, "SQLite", best["SQLite"]
                )
                report(row)


def main() -> None:
    parts = [*DUMPS, "queries"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    if not Postgres.programs() or not Seaweed.program():
        parser.error("this needs PostgreSQL, and SeaweedFS's weed on PATH")
    with Postgres() as postgres, Seaweed() as seaweed:
        for part in [only] if only else parts:
            bucket = seaweed.env | {"FLEETPROF_BLOBS": seaweed.new_prefix()}
            stores = {
                "PostgreSQL": {"FLEETPROF_STORE": postgres.new_database()},
                "PostgreSQL and S3": {"FLEETPROF_STORE": postgres.new_database()} | bucket,
            }
            if part == "queries":
                queries(stores)
            else:
                ingest(part, postgres, stores)


if __name__ == "__main__":
    main()
