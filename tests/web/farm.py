"""Fills a server with a case of each kind of verdict, and prints the builds' hashes.

python3 farm.py GRPC_ADDRESS EMPTY_FOLDER, with tests/end_to_end on PYTHONPATH
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from harness import fleetprof
from launches import MLP, Farm
from repository import Repository

address, folder = sys.argv[1:]
farm = Farm(SimpleNamespace(address=address))
repo = Repository(Path(folder) / "repo")
subjects = ["Start", "Tidy up", "Add a test", "Pad the filter", "Update the docs", "Fuse the loops"]
commits = [repo.commit(subject) for subject in subjects]


def record(*flags):
    fleetprof("builds", "record", "--repo", repo.folder, "--server", address, *flags)


def launch(build, model, factor=1, **labels):
    farm.launch(build, factor, count=4, dump=MLP, model=model, **labels)


def report(build, rate, **labels):
    for i in range(4):
        metric = {"name": "decode_rate", "values": [rate + i / 50], "unit": "1/s"}
        labels |= {"model": "talker", "build": build}
        farm.push(labels, {"metrics": [metric | {"better": "higher"}]})


record()
builds = [commits[0], commits[1], commits[5]]
for build in builds:
    last = build == builds[-1]
    for kind in ("type-a", "type-b"):
        place = {"branch": "main", "device_type": kind, "device": f"{kind}-9"}
        launch(build, "steady", **place)
        launch(build, "twin", 1.5 if last else 1, backend="cpu", **place)
        launch(build, "twin", 0.5 if last else 1, backend="npu", **place)
        report(build, 16 if last else 20, **place)
        if last:
            farm.crash(build, 4, model="crashing", **place)
            farm.crash(build, 4, model="stillborn", **place)
        else:
            launch(build, "crashing", **place)
        if not last or kind == "type-a":
            launch(build, "partial", **place)
        check = {"outcome": {"check": "CHECK_FAILED" if last else "CHECK_PASSED"}}
        launch(build, "wrong", context=check, **place)

repo.git("checkout", "-b", "try")
change = repo.commit("Try a larger tile")
record()
launch(change, "steady", 2, branch="try", device_type="type-a", device="type-a-9")

# The simulator's builds 3 and 4, between which its convnet slows down.
record("--build", 3, "--rev", commits[1])
record("--build", 4, "--rev", commits[4])
print(json.dumps({"builds": builds, "change": change}))
