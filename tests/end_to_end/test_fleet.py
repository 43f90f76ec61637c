"""`ops`, `trend`, `devices` and the overview, through the programs."""

import csv
import io
import json
from collections import defaultdict

import numpy as np
import pytest
from harness import SAMPLES, Server, agent, answer, fleetprof, run
from rpc import Client

CONVNET = SAMPLES / "convnet_x10.etdp"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two models, six builds, and convnet slower from the fourth. Tests only read it."""
    with Server(tmp_path_factory.mktemp("fleet") / "data") as server:
        flags = ["--models", 2, "--builds", 6, "--devices", 5, "--launches", 3]
        flags += ["--slow-from-build", 4, "--device-noise", 0.01]
        flags += ["--hot-device", "type-a-2", "--slow-device", "type-b-3"]
        run("fleetprof-simulate", "--server", server.address, *flags)
        labels = {"device": "spare", "device_type": "type-a"}
        Client(server.address).call("Ingest/Heartbeat", labels=labels, spool_runs=150)
        yield server


def steps(series):
    return [(p["build"], p["step"]["verdict"]) for p in series["points"] if "step" in p]


def test_ops_agrees_with_the_inspector_on_files_and_stored_runs(server, corpus):
    dumps = sorted((corpus / "etdump/regression").glob("base_*.etdp"))
    times = defaultdict(list)
    for dump in dumps:
        blocks = json.loads(dump.with_suffix(".expected.json").read_text())["event_blocks"]
        for event in blocks[-1]["events"]:
            if event["name"] == "OPERATOR_CALL":
                times[event["instruction_id"]] += event["raw"][1:]
    local = answer("ops", *dumps)
    server.push(*dumps[:4])
    server.answer("ops")
    server.push(*dumps[4:])
    assert server.answer("ops") == local
    assert {row["instruction_id"] for row in local["operators"]} == set(times)
    for row in local["operators"]:
        exact = times[row["instruction_id"]]
        assert (row["count"], row["total"]) == (len(exact), sum(exact))
        quantiles = [row["p50"], row["p90"], row["p99"]]
        assert quantiles == pytest.approx(np.percentile(exact, [50, 90, 99]), rel=0.01)
    shares = sum(row["share"] for row in local["operators"])
    assert shares + local["sections"][0]["unattributed_share"] == pytest.approx(1)


def test_answers_follow_attaching_and_deleting(server):
    server.push(CONVNET, "--model", "m", "--build", 1)
    server.push(CONVNET, "--model", "m", "--build", 2)
    assert "attach the model's ETRecord" in server.fleetprof("ops", "--per", "module").stderr
    files = SAMPLES / "convnet.pte", SAMPLES / "convnet.etrecord"
    server.fleetprof("attach", *files, "--where", "model=m")
    modules = server.answer("ops", "--per", "module")
    assert modules["sections"][0]["inference_count"] == 18
    heaviest = modules["operators"][0]
    assert "conv" in heaviest["name"]
    (series,) = server.answer("trend", "--operator", heaviest["name"])["series"]
    assert [point["build"] for point in series["points"]] == ["1", "2"]

    server.fleetprof("admin", "delete", "--where", "build=1", "--data", server.data)
    assert server.answer("ops")["sections"][0]["inference_count"] == 9
    assert [point["build"] for point in server.answer("trend")["series"][0]["points"]] == ["2"]
    assert server.api("GetOverview")["run_count"] == 1


def test_ops_splits_by_any_label_and_the_parts_add_up(fleet):
    whole = fleet.answer("ops", "--per", "type")["operators"]
    for label, count in (("device_type", 2), ("device", 10), ("build,model", 12)):
        split = fleet.answer("ops", "--per", "type", "--by", label)
        assert len(split["sections"]) == count
        for row in whole:
            parts = [part for part in split["operators"] if part["name"] == row["name"]]
            assert sum(part["total"] for part in parts) == row["total"]


def test_trend_marks_the_build_of_the_step_and_no_other(fleet):
    slower = [("4", "VERDICT_REGRESSED")]
    found = {(s["model"], s["device_type"]): steps(s) for s in fleet.answer("trend")["series"]}
    assert found == {
        ("convnet", "type-a"): slower,
        ("convnet", "type-b"): slower,
        ("mlp", "type-a"): [],
        ("mlp", "type-b"): [],
    }
    where = "--where", "model=convnet,device_type=type-a"
    first, second = fleet.answer("ops", *where)["operators"][:2]
    for row, expected in ((first, slower), (second, [])):
        (series,) = fleet.answer("trend", *where, "--instruction", row["instruction_id"])["series"]
        assert steps(series) == expected
    assert "<- regressed" in fleet.fleetprof("trend", *where).stdout


def test_an_old_build_stays_old_whatever_the_selection(server):
    for build, device in (("old", "a"), ("new", "b"), ("old", "b")):
        server.push(CONVNET, "--build", build, "--device", device)
    (series,) = server.answer("trend", "--where", "device=b")["series"]
    assert [point["build"] for point in series["points"]] == ["old", "new"]


def test_a_build_that_lacks_the_operator_is_not_called_failed(server, tmp_path):
    labels = "--model", "m", "--device-type", "t"
    server.push(CONVNET, *labels, "--build", 1)
    server.push(SAMPLES / "mlp_x10.etdp", *labels, "--build", 2)
    for build in (2, 3):
        crash = *labels, "--build", build, "--", "false"
        agent("run", "--server", server.address, "--spool", tmp_path / "spool", *crash, status=2)
    trend = server.answer("trend", "--operator", "convolution.out")
    points = [(p["build"], p["failed_run_count"]) for p in trend["series"][0]["points"]]
    assert points == [("1", 0), ("3", 1)]
    assert "left out 1 run in which the operator was not found" in trend["warnings"]


def test_devices_tells_hot_from_slow_and_never_run_from_zero(fleet):
    devices = {device["device"]: device for device in fleet.answer("devices")["devices"]}
    spare = devices.pop("spare")
    assert (spare["run_count"], spare["spool_runs"]) == (0, 150)
    assert "failure_rate" not in spare
    assert all(device["failure_rate"] == 0 for device in devices.values())
    odd = {name: d["speed"] for name, d in devices.items() if d["speed"] != "SPEED_NORMAL"}
    assert odd == {"type-a-2": "SPEED_RAN_HOT", "type-b-3": "SPEED_SLOW"}
    one = fleet.answer("devices", "type-b-3")
    assert (len(one["devices"]), len(one["launches"])) == (5, 36)
    assert '"type-b-3"' in fleet.fleetprof("devices", "type-b3", status=2).stderr


def test_the_overview_gives_the_verdict_of_compare(fleet):
    overview = fleet.api("GetOverview?selection.selector=model%3Dconvnet,build%3D~[34]")
    compared = fleet.answer(
        "compare", "--where", "model=convnet", "--base", "build=3", "--head", "build=4", status=1
    )
    for cell, expected in zip(overview["cells"], compared["cells"], strict=True):
        assert (cell["build"], cell["previous_build"]) == ("4", "3")
        assert cell["verdict"] == expected["verdict"]
        assert cell["change"]["change"] == pytest.approx(expected["latency"]["change"])
    odd = [device["device"] for device in fleet.api("GetOverview")["odd_devices"]]
    assert odd == ["spare", "type-a-2", "type-b-3"]


@pytest.mark.parametrize("command", ["ops", "trend", "devices"])
def test_selector_messages(fleet, command):
    message = fleet.fleetprof(command, "--where", "model=mlp build=2", status=2).stderr
    assert "column 16" in message and "comma" in message
    for selector, hint in (
        ("model=Convnt", '"convnet"'),
        ("model=mlp,build=66", 'runs with model="mlp" have build "6"'),
        ("modle=mlp", 'there are "model"'),
    ):
        assert hint in fleet.fleetprof(command, "--where", selector, status=3).stderr
    assert "time range" in fleet.fleetprof(command, "--until", "1d", status=None).stderr


@pytest.mark.parametrize("command", ["ops", "trend", "devices"])
def test_labels_stay_text(server, command):
    assert "no runs yet" in server.fleetprof(command, status=3).stderr
    server.push(CONVNET, "--model", "=1+1", "--device", "=1+1", "--build", 'a,"b')
    rows = list(csv.reader(io.StringIO(server.fleetprof(command, "--format", "csv").stdout)))
    assert rows[1][0] == "'=1+1"
    assert len({len(row) for row in rows}) == 1


def test_ops_names_a_file_that_it_cannot_read_and_answers_for_the_rest(tmp_path):
    (tmp_path / "cut.etdp").write_bytes(CONVNET.read_bytes()[:500])
    (tmp_path / "whole.etdp").write_bytes(CONVNET.read_bytes())
    done = fleetprof("ops", tmp_path, status=2)
    assert "cut.etdp" in done.stderr and "convolution" in done.stdout


def test_an_empty_answer_says_why(server, corpus, tmp_path):
    server.push(corpus / "iree/numeric-types")
    for command in ("ops", "trend"):
        assert "no timed inference" in server.fleetprof(command, status=3).stderr
    (tmp_path / "empty").mkdir()
    assert "no run to read" in fleetprof("ops", tmp_path / "empty", status=3).stderr
