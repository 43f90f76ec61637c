"""The time and memory of processes."""

import re
import subprocess
import time
from pathlib import Path


def cost(command: list[str | Path]) -> tuple[float, float]:
    """The least seconds and the most megabytes of some runs."""
    seconds, megabytes = [], []
    for _ in range(7):
        start = time.perf_counter()
        done = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
        megabytes.append(int(done.stderr.split()[-1]) * 1024 / 1e6)
    return min(seconds), max(megabytes)


def peak_megabytes(pid: int) -> float:
    """Of a process that is running."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
