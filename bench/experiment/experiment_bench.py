"""Experiments on real ONNX Runtime inference, while a load comes and goes on every core.

bench/experiment/run [EXPERIMENTS]
"""

import contextlib
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import BIN, environment

from bench.support.result import Result, report

RUNNER = Path(__file__).with_name("onnx_runner.py")
LAYERS = 20


def compete(seed: int, parent: int) -> None:
    """Copies memory for up to a second, rests as long, and so on."""
    lengths = random.Random(seed)
    block = bytes(16 << 20)
    while os.getppid() == parent:
        until = time.monotonic() + lengths.random()
        while time.monotonic() < until:
            bytearray(block)
        time.sleep(lengths.random())


@contextlib.contextmanager
def load() -> Iterator[None]:
    rivals = [
        multiprocessing.Process(target=compete, args=(seed, os.getpid()))
        for seed in range(len(os.sched_getaffinity(0)))
    ]
    for rival in rivals:
        rival.start()
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.join()


def experiment(head_layers: int | None, *flags: str) -> dict[str, Any]:
    command = f"OPENBLAS_NUM_THREADS=1 exec {sys.argv[1]} {RUNNER}"
    head = ["--noise"] if head_layers is None else ["--head", f"{command} {head_layers}"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [str(BIN / "fleetprof"), "experiment", "--base", f"{command} {LAYERS}", *head, *flags]
            + ["--format", "json", "--lease-dir", folder],
            env=environment(),
            cwd=folder,
            capture_output=True,
            text=True,
        )
    if done.returncode == 2:
        sys.exit(done.stderr)
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


def pair_noise(*flags: str) -> float:
    return float(experiment(None, *flags)["cells"][0]["pair_noise"]) * 100


def five_percent() -> float:
    """The change in percent, over 20 pairs: a margin at the true change keeps it going."""
    found = experiment(LAYERS + 1, "--take-turns", "--margin", "5%", "--max-pairs", "20")
    return float(found["cells"][0]["latency"]["change"]) * 100


def verdicts(head_layers: int, count: int) -> list[str]:
    found = [experiment(head_layers, "--take-turns", "--budget", "1m") for _ in range(count)]
    return [one["verdict"].removeprefix("VERDICT_") for one in found]


def main() -> None:
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 40
    quiet = five_percent()
    with load():
        apart, in_turns = pair_noise(), pair_noise("--take-turns")
        name = "noise in a pair, taking turns"
        report(Result(name, in_turns, "%", "at most", 0.2, "neighbouring launches", apart))
        busy = five_percent()
        name = f"5% more work reads {busy:+.1f}%, and {quiet:+.1f}% when quiet; the gap"
        report(Result(name, abs(busy - quiet), "points", "at most", 1))
        equal, slower = verdicts(LAYERS, count), verdicts(LAYERS + 2, count)

    passes = ("UNCHANGED", "NO_WORSE", "IMPROVED")
    for name, found, wanted, least in [
        ("equal builds that are not regressed", equal, (*passes, "INCONCLUSIVE"), 1),
        ("equal builds that pass within a minute", equal, passes, 0.95),
        ("builds with 10% more work that are found", slower, ("REGRESSED",), 0.95),
        ("builds with 10% more work that do not pass", slower, ("REGRESSED", "INCONCLUSIVE"), 1),
    ]:
        hits = sum(one in wanted for one in found)
        report(Result(name, hits, "experiments", "at least", least, "in all", count))


if __name__ == "__main__":
    main()
