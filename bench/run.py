"""Runs benchmarks one after another and gathers their lines of JSON.

A benchmark is a program in build/bench/bin, or an executable bench/NAME/run.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def benchmarks() -> dict[str, Path]:
    found = {path.name: path for path in Path("build/bench/bin").iterdir()}
    found |= {path.parent.name: path for path in Path("bench").glob("*/run")}
    return dict(sorted(found.items()))


def judged(row: Row) -> Row:
    ratio = row["ours"] / row["baseline"] if row["baseline"] else None
    value = row["ours"] if ratio is None else ratio
    if (target := row["target"]) is None:
        return row | {"ratio": ratio, "met": None}
    met = value >= target if row["goal"] == "at least" else value <= target
    return row | {"ratio": ratio, "met": met}


def table(rows: list[Row]) -> str:
    lines = [["path", "ours", "beside", "ratio", "target", ""]]
    for row in rows:
        beside = f"{row['baseline']:,.4g} {row['baseline_name']}"
        lines.append(
            [
                row["name"],
                f"{row['ours']:,.4g} {row['unit']}",
                beside if row["baseline"] else "",
                f"{row['ratio']:.3g}" if row["baseline"] else "",
                "" if row["target"] is None else f"{row['goal']} {row['target']:g}",
                {True: "met", False: "MISSED", None: ""}[row["met"]],
            ]
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def main() -> int:
    known = benchmarks()
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")

    rows: list[Row] = []
    failed = []
    for name in arguments.names or known:
        print(f"running {name}", file=sys.stderr)
        done = subprocess.run([known[name]], check=False, stdout=subprocess.PIPE, text=True)
        lines = (line for line in done.stdout.splitlines() if line.startswith("{"))
        rows += (judged(json.loads(line) | {"benchmark": name}) for line in lines)
        if done.returncode != 0:
            failed.append(name)
    print(json.dumps(rows, indent=2) if arguments.json else table(rows))
    if failed:
        print(f"did not finish: {', '.join(failed)}", file=sys.stderr)
    return 2 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
