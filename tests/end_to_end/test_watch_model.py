"""Scripts write, append, overwrite, rename and delete at random under `watch`."""

import itertools
import os
import random

import dumps
import pytest
from devices import hashes
from watched import Device, section

SEEDS = range(int(os.environ.get("FLEETPROF_WATCH_SEEDS", "4")))
STEPS = 50


class Script:
    """Writes the dumps of one name, with their sidecars in an order of its own."""

    def __init__(self, model, stem, habit):
        self.model, self.device, self.random = model, model.device, model.random
        self.stem, self.habit = stem, habit
        self.path = self.device.dumps / f"{stem}.etdp"
        self.sidecar = self.device.dumps / f"{stem}.fleetprof.json"
        self.build = ""
        self.payload = None
        self.actions = self.live()

    def describe(self):
        self.build = str(next(self.model.numbers))
        self.device.describe(self.stem, build=self.build)
        print(self.stem, "sidecar", self.build)

    def launch(self):
        """Each `yield` is a point at which the agent may look."""
        if self.habit == "sidecar first":
            self.describe()
            yield
        if self.habit == "no sidecar" or self.payload is None or self.random.random() < 0.7:
            self.payload = dumps.simple(1000 + next(self.model.numbers))
        way = self.random.choice(["overwrite", "delete first", "temporary name", "slowly"])
        if way == "delete first":
            self.path.unlink(missing_ok=True)
            yield
        if way == "temporary name":
            self.path.with_suffix(".tmp").write_bytes(self.payload)
            yield
            self.path.with_suffix(".tmp").rename(self.path)
        elif way == "slowly":
            with self.path.open("wb", buffering=0) as file:
                file.write(self.payload[:100])
                yield
                file.write(self.payload[100:])
        else:
            self.path.write_bytes(self.payload)
        print(self.stem, way, hashes([self.payload])[0][:6])
        if self.habit == "sidecar last":
            if self.model.settles_slowly:
                yield
            self.describe()
        self.model.owed.append((hashes([self.payload])[0], self.build))

    def tidy(self):
        if not self.path.exists():
            return
        way = self.random.choice(["leave", "leave", "chmod", "rename", "delete"])
        print(self.stem, way)
        if way == "chmod":
            self.path.chmod(0o600)
        elif way == "rename":
            stem = f"kept-{next(self.model.numbers)}"
            self.path.rename(self.path.with_stem(stem))
            if self.sidecar.exists():
                self.sidecar.rename(self.sidecar.with_name(f"{stem}.fleetprof.json"))
        elif way == "delete":
            self.path.unlink()
            self.sidecar.unlink(missing_ok=True)

    def live(self):
        while True:
            for _ in self.launch():
                yield False
            yield True
            self.tidy()
            yield True


class Board:
    """Appends to a console log, in pieces that end anywhere."""

    def __init__(self, model):
        self.model = model
        self.actions = self.live()

    def live(self):
        while True:
            text = section(next(self.model.numbers))
            cut = self.model.random.randrange(1, len(text))
            self.model.device.append("uart.log", text[:cut])
            yield False
            self.model.device.append("uart.log", text[cut:])
            self.model.inferences += 1
            yield True


class Model:
    def __init__(self, device, seed, settles_slowly):
        self.device, self.random, self.settles_slowly = device, random.Random(seed), settles_slowly
        self.numbers = itertools.count(1)
        self.owed, self.inferences = [], 0
        habits = ["sidecar first", "sidecar last", "no sidecar"]
        self.writers = [Script(self, f"out{i}", habit) for i, habit in enumerate(habits)]
        self.writers.append(Board(self))
        self.at_rest = dict.fromkeys(self.writers, True)

    def advance(self, writer):
        self.at_rest[writer] = next(writer.actions)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("pace", ["agent keeps up", "agent falls behind"])
def test_each_whole_dump_is_stored_once_with_its_labels_or_counted(tmp_path, server, pace, seed):
    device = Device(tmp_path)
    model = Model(device, seed, settles_slowly=seed % 2 == 0)
    flags = ["--patience", "1h"] + ["--remove"] * (seed % 4 == 3)
    with device.watch(server.address, *flags, "--settle", "0s" if seed % 2 else "1h") as watch:
        for _ in range(STEPS if pace == "agent keeps up" else STEPS // 2):
            with watch.step():
                if pace == "agent keeps up":
                    turns = model.random.sample(model.writers, 3)
                else:
                    turns = model.random.choices(model.writers, k=model.random.randrange(20))
                print("the agent has looked")
                for writer in turns:
                    model.advance(writer)
        while busy := [writer for writer, resting in model.at_rest.items() if not resting]:
            with watch.step():
                for writer in busy:
                    model.advance(writer)
        assert watch.stop() == 0
    device.once(server.address, *flags)

    runs = server.runs()
    logs = [run for run in runs if run["format"] == "console-log"]
    assert sum(run["inference_count"] for run in logs) == model.inferences
    found = [(r["payload_sha256"], r["labels"].get("build", "")) for r in runs if r not in logs]
    assert len(set(found)) == len(found)
    assert not (wrong := set(found) - set(model.owed)), [(sha[:6], b) for sha, b in wrong]
    assert len(found) + watch.missed() == len(model.owed)
    if pace == "agent keeps up":
        assert watch.missed() == 0
