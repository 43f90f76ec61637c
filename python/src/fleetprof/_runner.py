"""Runners: programs that print metrics and take turns. This needs only the standard library."""

import inspect
import json
import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Literal, SupportsFloat, cast


def report(
    name: str,
    values: SupportsFloat | Iterable[SupportsFloat],
    unit: str = "",
    *,
    better: Literal["lower", "higher"] | None = None,
    method: str | None = None,
) -> None:
    """Prints a metric of this launch, for `fleetprof experiment` or `fleetprof-agent run`."""
    if isinstance(values, str | bytes):
        raise TypeError(f"the values of {name} are text, not numbers")
    try:
        readings = iter(cast("Iterable[SupportsFloat]", values))
    except TypeError:  # An array with no dimensions claims to be iterable, too.
        readings = iter([cast("SupportsFloat", values)])
    numbers = [float(reading) for reading in readings]
    if not numbers or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} needs at least one value, and all must be finite")
    line = {"name": name, "values": numbers, "unit": unit, "better": better, "method": method}
    _say("FLEETPROF_METRIC " + json.dumps({key: it for key, it in line.items() if it}))


def bench(
    function: Callable[[], object], *, count: int = 100, warmup: int = 3, method: str | None = None
) -> list[int]:
    """Times calls of `function`, and reports them as `latency`.

    After `warmup` calls it makes `count` more or, under `fleetprof experiment --take-turns`, as
    many as it is asked for. A coroutine is awaited and a generator run to its end. Work that is
    left running, as on a GPU, is not timed. Returns the nanoseconds of the calls after the warm-up.
    """
    if count < 1 or warmup < 1:
        raise ValueError("count and warmup must be at least 1")
    with ExitStack() as resources:
        time_one = _timer(function, resources)
        first, *_ = [time_one() for _ in range(warmup)]
        times = [time_one() for length in _turns(count) for _ in range(length)]
    # fleetprof takes a launch's first value as its first inference, and the rest as steady.
    report("latency", [first, *times], "ns", method=method)
    return times


def _timer(function: Callable[[], object], resources: ExitStack) -> Callable[[], int]:
    wait: Callable[[object], object] | None = None

    def time_one() -> int:
        nonlocal wait
        start = time.perf_counter_ns()
        result = function()
        end = time.perf_counter_ns()
        if inspect.isgenerator(result):
            finish: Callable[[object], object] = _exhaust
        elif inspect.iscoroutine(result) or inspect.isasyncgen(result):
            finish = wait = wait or _waiter(resources)
        else:
            return end - start
        resumed = time.perf_counter_ns()
        finish(result)
        return end - start + time.perf_counter_ns() - resumed

    return time_one


def _exhaust(generator: object) -> None:
    deque(cast("Iterable[object]", generator), maxlen=0)


def _waiter(resources: ExitStack) -> Callable[[object], object]:
    import asyncio  # It is large, and few runners need it.

    async def finish(result: object) -> None:
        if inspect.isasyncgen(result):
            async for _ in result:
                pass
        elif inspect.iscoroutine(result):
            await result

    loop = resources.enter_context(asyncio.Runner()).get_loop()
    return lambda result: loop.run_until_complete(finish(result))


def _turns(count: int) -> Iterator[int]:
    """The number of calls in each turn."""
    if os.environ.get("FLEETPROF_TURNS") != "1":
        yield count
        return
    while True:
        _say("FLEETPROF_TURN")
        length = int(sys.stdin.readline().strip() or 0)
        if length <= 0:
            return
        yield length


def _say(line: str) -> None:
    # The function may have left a line unfinished, as a progress bar does.
    print("\n" + line, flush=True)
