"""How a benchmark written in Python reports; result.h is the same for C++."""

import dataclasses
import json
from typing import Literal


@dataclasses.dataclass
class Result:
    """One figure beside a baseline from the same run.

    `target` bounds ours / baseline or, with no baseline, `ours` itself. A figure that
    is only there to be seen has none.
    """

    name: str
    ours: float
    unit: str
    goal: Literal["at least", "at most"]
    target: float | None
    baseline_name: str = ""
    baseline: float = 0


def report(result: Result) -> None:
    """Prints one line of JSON, which scripts/bench turns into a row."""
    print(json.dumps(dataclasses.asdict(result)), flush=True)
