"""Runs clang-tidy on the C++ files in some folders, or on all of them.

Every file is read with one set of flags and one precompiled header, since
parsing the libraries' headers again would take most of the time.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build")
PRECOMPILED = ["cmake/precompiled.h", "gmock/gmock.h", "fleetprof/v1/services.pb.h"]


def shared_flags() -> list[str]:
    """The include folders and definitions of the whole build."""
    flags: dict[str, None] = {}
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(unit["command"].replace("-isystem ", "-isystem"))
        flags |= dict.fromkeys(w for w in words if w.startswith(("-I", "-isystem", "-D")))
    del flags["-DNDEBUG"]
    return ["-std=c++20", "-pthread", "-w", *flags, *mend_rapidjson()]


def mend_rapidjson() -> list[str]:
    """Hides a member of RapidJSON 1.1 that is never used and that Clang refuses."""
    lines = Path("/usr/include/rapidjson/document.h").read_text().splitlines(keepends=True)
    copy = BUILD / "tidy" / "rapidjson" / "document.h"
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text("".join(line for line in lines if "length = rhs.length;" not in line))
    return [f"-isystem{BUILD}/tidy", "-iquote/usr/include/rapidjson"]


def precompile(flags: list[str]) -> Path:
    header = BUILD / "tidy.h"
    header.write_text("".join(f'#include "{name}"\n' for name in PRECOMPILED))
    output = header.with_suffix(".pch")
    options = ["-fpch-instantiate-templates", "-x", "c++-header"]
    subprocess.run(["clang++-22", *flags, *options, header, "-o", output], check=True)
    return output


def sources(folders: list[str]) -> list[str]:
    """What can be parsed here: ExecuTorch's headers are not a dependency."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *folders]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split()
    return [n for n in names if n.endswith(".cc") and "executorch" not in Path(n).parts]


def main() -> int:
    flags = shared_flags()
    flags += ["-include-pch", str(precompile(flags))]

    def passes(source: str) -> bool:
        command = ["clang-tidy-22", "--quiet", source, "--", *flags]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout or done.stderr, end="", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sources(sys.argv[1:])))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
