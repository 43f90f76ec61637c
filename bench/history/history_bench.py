"""Sets a server with 1,000,000 runs against one with the first tenth of that history."""

import statistics
import subprocess
import time
from pathlib import Path

from harness import BIN, fleetprof

from bench.support.cost import peak_megabytes
from bench.support.result import Result, report
from bench.support.served import Query, Server, folder_for_stores, milliseconds, selection, serve

DUMP = Path("examples/samples/mlp_x10.etdp")
BUILDS = {"small": 200, "large": 2000}  # Of 500 runs. Every fourth has a branch of its own.
MODEL = "model=model-0"
STARTS = 5
ROUNDS = 11


def queries(builds: int) -> dict[str, Query]:
    base, head = f"build={builds - 1}", f"build={builds}"
    return {
        "overview": ("GetOverview", {}),
        "overview of a model": ("GetOverview", selection(MODEL)),
        "trend of a model": ("GetTrend", selection(MODEL)),
        "devices": ("ListDevices", {}),
        "compare": ("Compare", {"base": base, "head": head}),
        "completing a build": ("ListLabelValues", {"label": "build", "prefix": "1", "limit": 50}),
        "completing a model's device types": (
            "ListLabelValues",
            {"label": "device_type", "selector": MODEL},
        ),
        "regressions": ("ListRegressions", {}),
    }


def push_one(server: Server, builds: int) -> None:
    labels = f"{MODEL}&method=forward&branch=main&build={builds}&device_type=type-0"
    query = f"{labels}&device=device-0&launch-id={time.time_ns()}&clock=ns"
    server.http("/api/v1/push?" + query, DUMP.read_bytes())


def report_growth(name: str, unit: str, values: dict[str, list[float]], target: float) -> None:
    small, large = (statistics.median(values[size]) for size in BUILDS)
    report(Result(f"1M runs: {name}", large, unit, "at most", target, "at 100,000", small))


def first_start(folder: Path) -> None:
    """With no summaries, as after an upgrade, every build is judged and summed up once."""
    for size, builds in BUILDS.items():
        fleetprof("admin", "rebuild", "--data", folder / size, timeout=None)
        with serve(folder / size) as server:
            seconds = milliseconds(server.ask, "ListRegressions") / 1e3
            for query in queries(builds).values():
                server.ask(*query)
            name = f"first start on {500 * builds:,} runs"
            report(Result(f"{name}: judging every build", seconds, "s", "at most", None))
            report(
                Result(f"{name}: peak memory", peak_megabytes(server.pid), "MB", "at most", None)
            )


def later_starts(folder: Path) -> None:
    times: dict[str, list[float]] = {size: [] for size in BUILDS}
    sizes: dict[str, list[float]] = {size: [] for size in BUILDS}
    for _ in range(STARTS):
        for size in BUILDS:
            began = time.perf_counter()
            with serve(folder / size) as server:
                scraped = server.http("/metrics")
                times[size].append(1e3 * (time.perf_counter() - began))
            assert b"fleetprof_latest_build_verdict{" in scraped
            sizes[size].append(len(scraped) / 1e3)
    report_growth("start to the first /metrics", "ms", times, 1.5)
    first = statistics.median(times["large"])
    report(Result("1M runs: start to the first /metrics", first, "ms", "at most", 1000))
    report_growth("size of /metrics", "kB", sizes, 1.5)
    for name in queries(0):
        times = {size: [] for size in BUILDS}
        for _ in range(STARTS):
            for size, builds in BUILDS.items():
                with serve(folder / size) as server:
                    times[size].append(milliseconds(server.ask, *queries(builds)[name]))
        report_growth(f"{name}, after a start", "ms", times, 2)


def running(folder: Path) -> None:
    """Takes the servers in turn, so that a busy moment hits both."""
    with serve(folder / "small") as small, serve(folder / "large") as large:
        servers = {"small": small, "large": large}
        for pushing in (False, True):
            for name in queries(0):
                times: dict[str, list[float]] = {size: [] for size in BUILDS}
                for _ in range(ROUNDS):
                    for size, server in servers.items():
                        if pushing:
                            push_one(server, BUILDS[size])
                        times[size].append(milliseconds(server.ask, *queries(BUILDS[size])[name]))
                report_growth(name + (", after a push" if pushing else ""), "ms", times, 2)
        peaks = {size: [peak_megabytes(server.pid)] for size, server in servers.items()}
    report_growth("peak memory", "MB", peaks, 1.5)
    report(Result("1M runs: peak memory", peaks["large"][0], "MB", "at most", 150))


def main() -> None:
    with folder_for_stores(__doc__) as folder:
        if not (folder / "large").exists():
            for size, builds in BUILDS.items():
                fill = [str(BIN / "fleetprof-fleet-store"), "history", str(folder / size)]
                subprocess.run([*fill, str(DUMP), str(builds)], check=True)
        first_start(folder)
        later_starts(folder)
        running(folder)


if __name__ == "__main__":
    main()
