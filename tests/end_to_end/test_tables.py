"""What scripts rely on: many runs as CSV, labels as columns, runs' ids and operators' names."""

import csv
import io
import json
import random
import re

import dumps
from harness import SAMPLES, agent, fleetprof

MLP = SAMPLES / "mlp_x10.etdp"


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def exported(server, *what, **options):
    return server.fleetprof("export", *what, "--to", "csv", "-o", "-", **options)


def test_a_selection_is_exported_as_its_runs_are_one_by_one(server, tmp_path):
    # This one fills several batches.
    (tmp_path / "long.etdp").write_bytes(dumps.shared_tables(events=500, blocks=300))
    files = "--attach", SAMPLES / "convnet.pte", "--attach", SAMPLES / "convnet.etrecord"
    runs = server.push(SAMPLES / "convnet_x10.etdp", *files, "--build", 1, "--label", "rack==a,b")
    runs += server.push(tmp_path / "long.etdp", "--build", 1, "--label", "name=mine")
    runs += server.push(SAMPLES / "mlp_outputs.etdp", "--build", 1)
    server.push(MLP, "--build", 2)

    together = rows(exported(server, "--where", "build=1"))
    apart = [
        row | {"run_id": run["id"]} for run in runs for row in rows(exported(server, run["id"]))
    ]
    assert len(together) == sum(run["event_count"] for run in runs)
    for one, other in zip(together, apart, strict=True):
        assert one.items() >= other.items()
    assert {row["rack"] for row in together} == {"'=a,b", ""}
    assert {row["label_name"] for row in together} == {"mine", ""}


def test_launches_of_one_program_keep_their_own_times_names_and_units(server, tmp_path):
    chance = random.Random(1)
    convnet = (SAMPLES / "convnet_x10.etdp").read_bytes()
    files = "--attach", SAMPLES / "convnet.pte", "--attach", SAMPLES / "convnet.etrecord"
    launches = [
        (dumps.stretched(convnet, lambda _: chance.uniform(1, 2)), flags)
        for flags in ((), (), ("--time-unit", "us"), files, files, ("--method", "other"))
    ]
    for start, end in ((10, 500), (20, 700), (2**32 - 100, 300)):  # The last one wraps.
        launches.append((dumps.dump(dumps.inference(start, end)), ()))
    runs = []
    for number, (content, flags) in enumerate(launches):
        (tmp_path / "launch.etdp").write_bytes(content)
        runs += server.push(tmp_path / "launch.etdp", "--build", number, *flags)

    done = exported(server, "--where", "build!=none")
    apart = [row for run in runs for row in rows(exported(server, run["id"]))]
    for one, other in zip(rows(done), apart, strict=True):
        assert one.items() >= other.items()
    assert re.search(f"run {runs[-1]['id']}.*wrap", done.stderr)


def test_an_export_needs_one_source_and_keeps_a_file_if_there_are_no_rows(server, tmp_path):
    server.push(MLP, "--model", "mlp")
    assert "TARGET" in exported(server, status=2).stderr
    assert "TARGET" in exported(server, MLP, "--where", "model=mlp", status=2).stderr
    old = tmp_path / "old.csv"
    old.write_text("kept")
    command = "export", "-o", old, "--where"
    assert "one run" in server.fleetprof(*command, "model=mlp", "--to=pprof", status=2).stderr
    assert "mlp" in server.fleetprof(*command, "model=mpl", "--to=csv", status=3).stderr
    assert old.read_text() == "kept"


def test_every_where_must_hold_and_labels_are_columns(server):
    for build in (1, 2):
        for rack in ('a,"b"', "c"):
            server.push(MLP, "--build", build, "--label", f"rack={rack}")
    flags = "--where", "{build=2}", "--where", 'rack=`a,"b"`'
    (row,) = rows(server.fleetprof("runs", *flags, "--format", "csv"))
    assert (row["build"], row["rack"]) == ("2", 'a,"b"')
    # An unset shell variable must not widen what is deleted.
    fleetprof("admin", "delete", "--where=build=1", "--where", "", "--data", server.data, status=2)
    assert len(server.runs()) == 4


def test_run_gives_the_ids_of_its_runs(server):
    line = 'FLEETPROF_METRIC {"name": "latency", "values": [2, 1], "unit": "ms"}'
    flags = "--server", server.address, "--repeat", 3, "--format", "json", "--model", "m"
    ids = json.loads(agent("run", *flags, "--", "echo", line).stdout)["run_ids"]
    assert len(ids) == 3
    assert ids == [run["id"] for run in reversed(server.runs())]


def test_an_operator_has_one_name_and_it_can_be_copied(server):
    for build in ("base", "slow"):
        runs = server.push(SAMPLES / build, "--build", build, "--model", "convnet")
    shown = server.fleetprof("show", runs[0]["id"], "--top", 0).stdout
    names = set(re.findall(r"^ +\d+  (\S+)", shown, re.MULTILINE))
    ranked = server.fleetprof("ops", "--where", "build=slow").stdout
    assert names == set(re.findall(r"^ ?\d+  (\S+)", ranked, re.MULTILINE))
    compared = server.answer("compare", "--base=build=base", "--head=build=slow", "--all", status=1)
    assert names == {operator["name"] for operator in compared["operators"]}
    for name in names:
        assert server.answer("trend", "--operator", name)["series"][0]["operator_name"] == name


def test_a_long_name_is_printed_whole(server, tmp_path):
    kernel = "gemm<" + "float, " * 20 + "\t>"
    events = dumps.inference(1, 900, *dumps.operator(kernel, 10, 800, 0))
    (tmp_path / "a.etdp").write_bytes(dumps.dump(events, events))
    (run,) = server.push(tmp_path / "a.etdp")
    for command in (("show", run["id"]), ("ops",)):
        (name,) = re.findall("native_call_.*>", server.fleetprof(*command).stdout)
        assert server.answer("trend", "--operator", name)["series"]
