"""`fleetprof compare` on folders and on stored runs."""

import csv
import gzip
import io
import json
import shutil

import numpy as np
import pytest
from harness import SAMPLES, answer, fleetprof, run, sides
from launches import verdict
from scipy import stats

SLOWER = ["--base", SAMPLES / "base", "--head", SAMPLES / "slow"]
BUILDS = ["--base", "build=1", "--head", "build=2"]


def blamed(found):
    return [(op["instruction_id"], verdict(op)) for op in found["operators"]]


def simulate(server, *flags):
    run("fleetprof-simulate", "--server", server.address, *flags)


def write_launch(path, inferences, **sidecar):
    """An ONNX Runtime profile. Each inference maps its nodes to microseconds."""
    events, now = [], 0
    for nodes in inferences:
        span = {"ph": "X", "pid": 1, "tid": 1}
        start = now
        for name, time in nodes.items():
            node = {"cat": "Node", "name": f"{name}_kernel_time", "args": {"op_name": "Conv"}}
            events.append(span | node | {"ts": now, "dur": time})
            now += time
        whole = {"cat": "Session", "name": "model_run", "ts": start, "dur": now - start}
        events.append(span | whole)
        now += 10
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(events))
    path.with_suffix(".fleetprof.json").write_text(json.dumps(sidecar))


def assert_bounds_are_scipys(change, test):
    """At either end of a 95% interval, SciPy's two-sided p-value is 0.05."""
    for end in ("low", "high"):
        assert test(np.log1p(change[end])).pvalue == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize(
    ("head", "status", "operators"),
    [("mild", 1, [(5, "REGRESSED")]), ("slow", 1, [(5, "REGRESSED")]), ("base2", 3, [])],
)
def test_real_launches_get_scipys_interval(corpus, tmp_path, head, status, operators):
    steady = {}
    for side, name in [("base", "base"), ("head", head)]:
        (tmp_path / side).mkdir()
        steady[side] = []
        for dump in sorted(corpus.glob(f"etdump/regression/{name}_??.etdp")):
            shutil.copy(dump, tmp_path / side)
            blocks = json.loads(dump.with_suffix(".expected.json").read_text())["event_blocks"]
            (whole,) = (e for e in blocks[1]["events"] if e["name"] == "Method::execute")
            steady[side].append(whole["raw"][1:])
    found = answer("compare", *sides(tmp_path), status=status)
    assert blamed(found) == operators
    for quantity, percent in [("latency", 50), ("p90", 90)]:
        old, new = (np.log(np.percentile(times, percent, axis=1)) for times in steady.values())
        change = found["cells"][0][quantity]
        assert change["change"] == pytest.approx(np.expm1(new.mean() - old.mean()))
        assert_bounds_are_scipys(
            change, lambda shift, a=new, b=old: stats.ttest_ind(a - shift, b, equal_var=False)
        )


@pytest.mark.parametrize("pairing", ["ACROSS_DEVICES", "UNPAIRED"])
def test_one_launch_a_device_gets_scipys_interval(tmp_path, pairing):
    random = np.random.default_rng(4)
    speeds = random.lognormal(17, 0.2, 8)
    times = [np.round(speeds * random.lognormal(mean, 0.02, 8)) for mean in (0, 0.1)]
    for side, launches in zip(("base", "head"), times, strict=True):
        for i, time in enumerate(launches):
            device = f"{side}{i}" if pairing == "UNPAIRED" else str(i)
            write_launch(tmp_path / side / f"{i}.json", [{"a": int(time)}] * 2, device=device)
    (cell,) = answer("compare", *sides(tmp_path), status=None)["cells"]
    assert cell["pairing"] == f"PAIRING_{pairing}"
    old, new = np.log(times)
    assert_bounds_are_scipys(
        cell["latency"],
        lambda shift: (
            stats.ttest_ind(new - shift, old, equal_var=False)
            if pairing == "UNPAIRED"
            else stats.ttest_rel(new - shift, old)
        ),
    )


def test_exit_status_follows_the_verdict():
    reverse = ["--base", SAMPLES / "slow", "--head", SAMPLES / "base"]
    lone = ["--base", SAMPLES / "base/base_00.etdp", "--head", SAMPLES / "slow/slow_00.etdp"]
    for flags, status, expected in [
        (SLOWER, 1, "REGRESSED"),
        (reverse, 0, "IMPROVED"),
        ([*SLOWER, "--margin", "60%"], 0, "UNCHANGED"),
        ([*SLOWER, "--margin", "20%"], 3, "INCONCLUSIVE"),
        (lone, 3, "INCONCLUSIVE"),
        ([*lone, "--deterministic"], 1, "REGRESSED"),
        ([*SLOWER, "--where", "model=none"], 3, "NO_DATA"),
    ]:
        assert verdict(answer("compare", *flags, status=status)) == expected, flags


def test_every_format_names_the_operator():
    command = ["compare", *SLOWER, "--attach", SAMPLES / "convnet.etrecord", "--format"]
    text, markdown, table = (
        fleetprof(*command, form, status=1).stdout for form in ("table", "markdown", "csv")
    )
    assert text.startswith("Regressed")
    assert markdown.startswith("**Regressed")
    assert "block3.conv" in text
    assert "block3.conv" in markdown
    assert "assumed one launch a run" in markdown
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [row["quantity"] for row in rows] == [
        "median",
        "mean",
        "p90",
        "first inference",
        "load",
        "operator",
    ]
    assert (rows[-1]["instruction_id"], rows[-1]["module"]) == ("5", "block3.conv")


def test_labels_stay_text(tmp_path):
    label = "=1|<b>@team"
    for side, time in [("base", 1000), ("head", 2000)]:
        write_launch(tmp_path / side / "run.json", [{label: time}] * 2, model=label)
    command = ["compare", *sides(tmp_path), "--deterministic", "--format"]
    markdown = fleetprof(*command, "markdown", status=1).stdout
    assert "<b>" not in markdown
    assert "1|" not in markdown
    assert "@team" not in markdown
    rows = csv.DictReader(io.StringIO(fleetprof(*command, "csv", status=1).stdout))
    assert {row["model"] for row in rows} == {"'" + label}


def test_mistakes_are_explained(tmp_path):
    for flags, cause in [
        (["--base", SAMPLES / "base"], "give --base and --head"),
        (["--base", SAMPLES / "base", "--head", "build=2"], "push"),
        (["--base", "41", "--head", "42"], "build=41"),
        (["--base", 'build=~"("', "--head", "build=2"], "--base"),
        ([*SLOWER, "--margin", "lots"], "--margin"),
        ([*SLOWER, "--margin", "100%"], "below 100%"),
        ([*SLOWER, "--since", "1d"], "stored runs"),
        ([*SLOWER, "--noise"], "--base alone"),
    ]:
        assert cause in fleetprof("compare", *flags, status=2).stderr, flags
    empty = fleetprof("compare", "--base", tmp_path, "--head", SAMPLES / "slow", status=3)
    assert f"{tmp_path}: the folder holds no run" in empty.stderr


def test_copies_add_no_certainty_and_damage_is_no_pass(tmp_path):
    shutil.copytree(SAMPLES / "slow", tmp_path / "base")
    shutil.copytree(SAMPLES / "base", tmp_path / "head")
    first = (tmp_path / "head/base_00.etdp").read_bytes()
    (tmp_path / "head/copy.etdp").write_bytes(first)
    (tmp_path / "head/copy.etdp.gz").write_bytes(gzip.compress(first))
    assert answer("compare", *sides(tmp_path))["cells"][0]["head"]["launch_count"] == 7
    (tmp_path / "head/cut.etdp").write_bytes(first[:1000])
    assert "cut.etdp" in fleetprof("compare", *sides(tmp_path), status=2).stderr


def test_real_program_that_lost_its_delegate():
    base, head = (SAMPLES / f"mobilenet_v2_{name}.etdp" for name in ("xnnpack_x10", "x10"))
    found = answer("compare", "--base", base, "--head", head, "--deterministic", status=1)
    left = [op["type"] for op in found["program_changes"] if op["kind"] == "KIND_LEFT_DELEGATE"]
    assert left.count("convolution.out") == 52
    assert "185 times as long" in found["summary"]
    assert "fell out of a delegate" in found["summary"]


def test_one_simulator_trace_a_side_names_the_npu_operator(corpus, tmp_path):
    overlay = corpus / "ethos-u/overlay"
    trace = json.loads(gzip.decompress((overlay / "regor-kws.trace.gz").read_bytes()))
    truth = json.loads((overlay / "regor-kws.truth.json").read_text())
    reads = [int(e["ts"]) for e in trace["traceEvents"] if e.get("tid") == "qread"]
    start, _ = max(zip(reads, reads[1:], strict=False), key=lambda gap: gap[1] - gap[0])
    for event in trace["traceEvents"]:
        if int(event.get("ts", 0)) > start:
            event["ts"] = str(int(event["ts"]) + 20_000)
    (tmp_path / "slower.json").write_text(json.dumps(trace))
    flags = ["--base", overlay / "regor-kws.trace.gz", "--head", tmp_path / "slower.json"]
    flags += ["--attach", overlay / "regor-kws_debug.xml"]
    assert verdict(answer("compare", *flags, status=3)) == "INCONCLUSIVE"
    found = answer("compare", *flags, "--deterministic", status=1)
    (operator,) = found["operators"]
    assert (operator["unit"], round(operator["time_added"])) == ("UNIT_CYCLES", 20_000)
    assert round(operator["base"]) in [op["cycles"] for op in truth["operators"]]


def test_stored_runs_compare_as_their_files_do(server):
    server.push(SAMPLES / "base", "--build", 1)
    server.push(SAMPLES / "slow", "--build", 2)
    stored = server.answer("compare", *BUILDS, status=1)
    local = answer("compare", *SLOWER, status=1)
    assert stored["summary"].split(", ", 1)[1] == local["summary"].split(", ", 1)[1]
    assert stored["operators"] == [pytest.approx(op) for op in local["operators"]]
    assert server.api("Compare?base=build%3D1&head=build%3D2") == stored
    assert any("not interleaved" in warning for warning in stored["warnings"])
    assert server.answer("compare", *BUILDS, "--headline-only", status=1)["operators"] == []
    typo = server.fleetprof("compare", "--base", "build=1", "--head", "build=22", status=3)
    assert '"2"' in typo.stdout
    assert server.http("/api/v1/Compare?base=build%3D1")[0] == 400


def test_simulated_fleet_regresses_in_one_model_from_one_build(server):
    slowed = ["--slow-from-build", 3, "--slow-instruction", 5, "--slow-by", 1]
    simulate(server, "--models", 2, "--builds", 3, "--launches", 8, *slowed)
    calm = server.answer("compare", *BUILDS, "--margin", "5%")
    assert (verdict(calm), blamed(calm)) == ("UNCHANGED", [])
    later = ["--base", "build=2", "--head", "build=3", "--margin", "5%"]
    found = server.answer("compare", *later, status=1)
    assert sorted((c["model"], c["device_type"], verdict(c)) for c in found["cells"]) == [
        ("convnet", "type-a", "REGRESSED"),
        ("convnet", "type-b", "REGRESSED"),
        ("mlp", "type-a", "UNCHANGED"),
        ("mlp", "type-b", "UNCHANGED"),
    ]
    assert blamed(found) == [(5, "REGRESSED")] * 2
    server.fleetprof("compare", *later, "--where", "model=mlp")


def test_a_bundle_that_comes_later_still_breaks_the_build(server, tmp_path):
    right = SAMPLES / "mlp_outputs.debug.bin"
    (np.fromfile(right, "<f4") * np.float32(2)).tofile(tmp_path / "wrong.bin")
    for build, buffer in [(1, right), (2, tmp_path / "wrong.bin")]:
        server.push(
            SAMPLES / "mlp_outputs.etdp", "--build", build, "--test-case", 0, "--attach", buffer
        )
    assert verdict(server.api("GetOverview")["cells"][0]) == "INCONCLUSIVE"
    server.fleetprof("attach", SAMPLES / "mlp.bpte", "--where", 'build!=""')
    assert verdict(server.answer("compare", *BUILDS, status=1)) == "BROKEN"
    assert verdict(server.api("GetOverview")["cells"][0]) == "BROKEN"


def test_cycles_are_not_set_against_time(server):
    server.push(SAMPLES / "base", "--build", 1)
    server.push(SAMPLES / "slow", "--build", 2, "--time-unit", "cycles")
    assert "cycles and the other time" in server.answer("compare", *BUILDS, status=3)["summary"]


def test_noise_tries_the_margin_of_the_policy(server, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('metrics.latency.margin = "7%"')
    folder = "compare", "--noise", "--base", SAMPLES / "base"
    assert server.answer(*folder, "--policy", policy)["margin"] == 0.07
    server.push(SAMPLES / "base", "--build", 1)
    server.fleetprof("admin", "policy", "set", policy)
    stored = "compare", "--noise", "--base", "build=1"
    assert server.answer(*stored)["margin"] == 0.07
    assert server.answer(*stored, "--margin", "1%")["margin"] == 0.01


def test_noise_is_what_the_simulator_put_in(server):
    simulate(server, "--builds", 1, "--launches", 30, "--launch-noise", 0.1)
    cells = server.answer("compare", "--noise", "--base", "build=1")["cells"]
    assert [cell["device_type"] for cell in cells] == ["type-a", "type-b"]
    for cell in cells:
        assert cell["launch_noise"] == pytest.approx(0.1, abs=0.025)
        assert 0.05 < cell["supported_margin"] < 0.11
    fleetprof("compare", "--noise", "--base", SAMPLES / "base/base_00.etdp", status=3)


def test_wrong_outputs_break_the_build(server, tmp_path):
    right = SAMPLES / "mlp_outputs.debug.bin"
    (np.fromfile(right, "<f4") * np.float32(2)).tofile(tmp_path / "wrong.bin")
    dump, bundle = SAMPLES / "mlp_outputs.etdp", ["--attach", SAMPLES / "mlp.bpte"]
    for build, side, buffer in [(1, "base", right), (2, "head", tmp_path / "wrong.bin")]:
        server.push(dump, *bundle, "--build", build, "--test-case", 0, "--attach", buffer)
        (tmp_path / side).mkdir()
        shutil.copy(dump, tmp_path / side / "run.etdp")
        sidecar = {"test_case": 0, "attach": [str(buffer)]}
        (tmp_path / side / "run.fleetprof.json").write_text(json.dumps(sidecar))
    for flags in (BUILDS, [*sides(tmp_path), *bundle]):
        done = server.fleetprof("compare", *flags, "--format", "json", status=1)
        found = json.loads(done.stdout)
        assert (found["base_failed_checks"], found["head_failed_checks"]) == (0, 1)
        assert "1 head run failed an output check" in done.stderr
        assert "gave wrong outputs in 1 of 1 launch" in found["summary"]
