"""Ten million events from a server into pandas and into Parquet, beside pyarrow's CSV reader.

The CSV file is what `fleetprof export` writes for the same runs, and is in the page cache.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sized
from pathlib import Path

import fleetprof
import pyarrow.csv
from dumps import stretched
from harness import SAMPLES, Server

from bench.support.result import Result, report

ROUNDS = 3
# A process of its own, whose peak is that of this job alone.
TO_PARQUET = """
import fleetprof, re, sys
rows = fleetprof.write_parquet(fleetprof.Client(sys.argv[1]).stream("events"), sys.argv[2])
print(rows, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def fill(client: fleetprof.Client, wanted: int) -> int:
    """Pushes launches of MobileNetV2, in 100 variants, and gives the number of their events."""
    chance = random.Random(1)
    dump = (SAMPLES / "mobilenet_v2_x10.etdp").read_bytes()
    variants = [stretched(dump, lambda _: chance.lognormvariate(0, 0.05)) for _ in range(100)]
    events = runs = 0
    while events < wanted:
        labels = {"model": "mv2", "build": str(runs // 100), "device": f"unit-{runs % 10}"}
        events += client.push(variants[runs % 100], labels | {"device_type": "x"}).event_count
        runs += 1
    return events


def seconds_of(read: Callable[[], Sized], rows: int) -> float:
    start = time.perf_counter()
    table = read()
    elapsed = time.perf_counter() - start
    if len(table) != rows:
        sys.exit(f"got {len(table)} rows of {rows}")
    return elapsed


def measure(server: Server, folder: Path, wanted: int) -> None:
    client = fleetprof.Client(server.address)
    rows = fill(client, wanted)
    csv, parquet = folder / "events.csv", folder / "events.parquet"
    server.fleetprof("export", "--where", "model=mv2", "--to", "csv", "-o", csv)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(seconds_of(lambda: client.events("model=mv2").to_pandas(), rows))
        theirs.append(seconds_of(lambda: pyarrow.csv.read_csv(csv), rows))
    name, medians = f"{rows:,} events", [statistics.median(times) for times in (ours, theirs)]
    report(Result(f"{name} to pandas", medians[0], "s", "at most", 2, "read_csv", medians[1]))

    command = [sys.executable, "-Wignore", "-c", TO_PARQUET, server.address, str(parquet)]
    written, peak_kib = map(int, subprocess.check_output(command).split())
    if written != rows:
        sys.exit(f"wrote {written} rows of {rows}")
    report(Result(f"{name} to Parquet, memory", peak_kib * 1024 / 1e6, "MB", "at most", 300))
    report(Result(f"{name} to Parquet, file", parquet.stat().st_size / 1e6, "MB", "at most", 300))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    wanted = parser.parse_args().events
    warnings.simplefilter("ignore", fleetprof.ServerWarning)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        measure(server, Path(folder), wanted)


if __name__ == "__main__":
    main()
