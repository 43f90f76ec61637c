"""`fleetprof show` on logs of 200 MB, beside `grep -F` for one mark in the same file."""

import random
import tempfile
from pathlib import Path

from harness import BIN

from bench.support.cost import cost
from bench.support.result import Result, report

MEGABYTES = 200
WORDS = "Inference model loaded tensor delegate memory count=3 timings of the runner PMU".split()
METRIC = 'FLEETPROF_METRIC {"name": "latency", "value": 12.5, "unit": "ms"}\n'


def megabyte(metric_lines: int) -> str:
    """Lines of logcat whose words are close to the marks of the formats."""
    chance = random.Random(1)
    lines = [METRIC] * metric_lines
    for n in range(12_000):
        words = " ".join(chance.choices(WORDS, k=chance.randrange(3, 14)))
        lines.append(f"03-01 12:00:{n % 60:02}.{n % 997:03}  4321  4330 I runner: {words}\n")
    return "".join(lines)[: 10**6 - 1] + "\n"


def main() -> None:
    logs = {
        "first mark after 100 MB": (megabyte(0), megabyte(1)),
        "200,000 metric lines": (megabyte(1000), megabyte(1000)),
    }
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "run.log"
        for name, halves in logs.items():
            with log.open("w") as file:
                for half in halves:
                    file.writelines([half] * (MEGABYTES // 2))
            seconds, memory = cost([BIN / "fleetprof", "show", log])
            grep, _ = cost(["grep", "-cF", "FLEETPROF_METRIC", log])
            title, rate = f"show, 200 MB log, {name}", MEGABYTES / seconds
            report(Result(title, rate, "MB/s", "at least", 0.05, "grep -F", MEGABYTES / grep))
            report(Result(f"{title}, speed", rate, "MB/s", "at least", 100))
            report(Result(f"{title}, memory", memory, "MB", "at most", 50))


if __name__ == "__main__":
    main()
