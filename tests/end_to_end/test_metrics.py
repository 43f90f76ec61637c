"""Metrics other than latency, from the API to every answer."""

import csv
import io
import shutil

import pytest
from harness import SAMPLES, answer, fleetprof
from launches import CONVNET, Farm, verdict


@pytest.fixture
def farm(server):
    return Farm(server)


def named(messages):
    return {one["name"]: one for one in messages}


def report(farm, build, *metrics, count=5, context=(), **run):
    """Launches that differ by a little. A metric is its name, value, unit and more."""
    for i in range(count):
        given = [
            {"name": name, "values": [value * (1 + i / 1000)], "unit": unit} | dict(*more)
            for name, value, unit, *more in metrics
        ]
        last = farm.push({"build": build}, {"metrics": given} | dict(context), **run)
    return last


def test_a_rate_is_judged_worded_and_listed_the_right_way_round(farm):
    server = farm.server
    for build, rate in [(1, 25), (2, 22.5), (3, 24.75)]:
        run = report(farm, build, ("decode_rate", rate, "tokens/s"), ("energy", 900, "mJ"))
    assert "is 10.0% lower in decode_rate" in farm.compare("REGRESSED")["summary"]
    assert "10.0% higher" in farm.compare("IMPROVED", base="build=2", head="build=3")["summary"]

    (series,) = server.answer("trend")["series"]
    assert (series["metric"], series["higher_is_better"]) == ("decode_rate", True)
    assert [verdict(point["step"]) for point in series["points"][1:]] == ["REGRESSED", "IMPROVED"]
    (energy,) = server.answer("trend", "--metric", "energy")["series"]
    assert (energy["unit"], energy["points"][0]["latency"]) == (
        "UNIT_JOULES",
        pytest.approx(0.9018),
    )
    assert "decode_rate, energy" in server.fleetprof("trend", "--metric", "x", status=3).stderr

    shown = named(server.answer("show", run.id)["metrics"])["decode_rate"]
    assert (shown["unit"], shown["count"]) == ("UNIT_PER_SECOND", 1)
    assert shown["p50"] == pytest.approx(24.75 * 1.004)
    assert "24.85/s" in server.fleetprof("show", run.id).stdout
    assert "decode_rate=24.85/s" in server.fleetprof("runs").stdout
    rows = csv.DictReader(io.StringIO(server.fleetprof("show", run.id, "--format", "csv").stdout))
    assert [row["name"] for row in rows] == ["decode_rate", "energy"]
    gauges = server.metrics()
    (change,) = (v for k, v in gauges.items() if "metric_change" in k and "decode_rate" in k)
    assert change == pytest.approx(0.1)


def test_memory_joins_the_case_of_its_launch_and_is_its_greatest_reading(farm):
    for build, most in [(1, 100), (2, 200)]:
        for launch in range(4):
            context = {"launch_id": f"{build}-{launch}"}
            farm.push({"build": build, "method": "forward"}, context, payload=CONVNET)
            for reading in (10, 20, most + launch):
                report(farm, build, ("peak_memory", reading, "MiB"), count=1, context=context)
    for flags in ([], ["--where", "method=forward"]):
        (cell,) = farm.compare("REGRESSED", *flags)["cells"]
        assert cell["deciding_metric"] == "peak_memory"
        assert named(cell["metrics"])["peak_memory"]["head"] == pytest.approx(201.5 * 2**20, 1e-4)


def test_a_launch_in_several_runs_has_one_first_inference(farm):
    for build, cold in [(1, 20), (2, 800)]:
        for launch in range(5):
            for first in (cold + launch / 10, 10, 10.1):
                given = [{"name": "latency", "values": [first, 10, 10], "unit": "ms"}]
                farm.push({"build": build}, {"launch_id": f"{build}-{launch}", "metrics": given})
    (cell,) = farm.compare("REGRESSED")["cells"]
    assert cell["deciding_metric"] == "first_inference"


def test_reported_latency_has_a_warm_up_and_is_never_pooled_with_a_trace(farm):
    given = [{"name": "latency", "values": [30, 12, 10, 11], "unit": "ms"}]
    run = farm.push({"build": 1}, {"metrics": given}, payload=CONVNET)
    reported = named(m for m in farm.server.answer("show", run.id)["metrics"] if m["reported"])
    assert (reported["first_inference"]["p50"], reported["latency"]["p50"]) == (30e6, 11e6)
    assert sorted(s["traced"] for s in farm.server.answer("trend")["series"]) == [False, True]


def test_unlike_units_are_converted_or_never_compared(farm):
    higher = {"better": "higher"}
    report(farm, 1, ("copy", 2, "GB/s", higher))
    report(farm, 2, ("copy", 2000, "MB per second", higher))
    report(farm, 3, ("copy", 2e9, "items/s", higher))
    farm.compare("UNCHANGED")
    assert "unlike units" in farm.compare("NO_DATA", head="build=3")["summary"]


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ([{"name": "load", "values": [1], "unit": "MB"}], "load takes a time"),
        ([{"name": "load", "values": [1]}], "no unit"),
        ([{"name": "load", "values": [-1], "unit": "s"}], "negative"),
        ([{"name": "a b", "values": [1]}], "not a metric's name"),
        ([{"name": "a", "values": [float("nan")]}], "finite"),
        ([{"name": "a", "values": [1], "better": "more"}], '"lower" or "higher"'),
        ([{"name": f"m{i}", "values": [1]} for i in range(257)], "limit of 256"),
    ],
)
def test_a_faulty_metric_is_refused_with_its_cause(farm, metrics, cause):
    assert cause in farm.client.fails(
        "INVALID_ARGUMENT", "Ingest/Push", context={"metrics": metrics}
    )


def test_a_programs_size_counts_its_weight_files(server, tmp_path):
    program = (SAMPLES / "convnet.pte").stat().st_size
    for build, weights in [(1, 1000), (2, 1000 + program // 5)]:
        (folder := tmp_path / str(build)).mkdir()
        shutil.copy(SAMPLES / "convnet.pte", folder)
        (folder / "convnet.ptd").write_bytes(bytes(weights))
        (folder / "more.ptd").write_bytes(bytes(500))
        files = ["--attach", folder / "convnet.pte", "--attach", folder / "more.ptd"]
        server.push(SAMPLES / "base", "--build", build, *files)
    flags = ["--base", "build=1", "--head", "build=2"]
    (cell,) = server.answer("compare", *flags, status=1)["cells"]
    metrics = named(cell["metrics"])
    assert cell["deciding_metric"] == "program_size"
    assert metrics["program_size"]["base"] == pytest.approx(program + 1500)
    shown = answer("show", SAMPLES / "convnet_x10.etdp", *files)
    planned = shown["groups"][-1]["planned_memory_bytes"]
    assert metrics["planned_memory"]["head"] == pytest.approx(int(planned))
    lone = fleetprof("show", SAMPLES / "convnet_x10.etdp", *files[2:], status=2)
    assert "attach its .pte too" in lone.stderr
