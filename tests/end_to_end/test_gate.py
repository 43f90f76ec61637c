"""Builds that `fleetprof compare` must stop or let pass, with no flag and no policy."""

import csv
import io
import json
import shutil
from urllib.parse import parse_qs

import pytest
from dumps import dump, inference, operator
from harness import SAMPLES, Server, answer, sides
from launches import CONVNET, MLP, Farm, verdict


@pytest.fixture
def farm(server):
    return Farm(server)


def metric(cell, name):
    (found,) = (one for one in cell["metrics"] if one["name"] == name)
    return found


def test_a_longer_tail_with_an_equal_median_regresses(farm):
    (group,) = (g for g in answer("show", SAMPLES / "convnet_x10.etdp")["groups"] if g["operators"])
    level = [None, *(7e6 / block["duration"] for block in group["blocks"])]
    farm.launch(1, lambda block: level[block] or 1)
    farm.launch(2, lambda block: (level[block] or 1) * (2 if block in (4, 8) else 1))
    (cell,) = farm.compare("REGRESSED")["cells"]
    assert verdict(metric(cell, "latency")) == "UNCHANGED"
    assert metric(cell, "latency_p90")["change"] == pytest.approx(1, abs=0.001)
    assert metric(cell, "latency_mean")["change"] == pytest.approx(2 / 9, abs=0.001)


def test_a_slow_load_regresses(farm):
    farm.launch(1)
    farm.launch(2, lambda block: 1 if block else 40)
    assert farm.compare("REGRESSED")["summary"].startswith(
        "Regressed: in build 2 against build 1, net takes 40 times as long in load"
    )


def test_crashes_on_one_device_type_or_on_all_break_it(farm):
    for kind in "ab":
        farm.launch(1, device_type=kind)
        farm.crash(3, device_type=kind)
    farm.launch(2, device_type="a")
    farm.crash(2, device_type="b")
    found = farm.compare("BROKEN")
    assert [(c["device_type"], verdict(c)) for c in found["cells"]] == [
        ("b", "BROKEN"),
        ("a", "UNCHANGED"),
    ]
    assert "net on b failed in 6 of 6 launches, against 0 of 6" in found["summary"]
    assert farm.compare("BROKEN", head="build=3")["summary"].startswith("Broken in 2 of 2 cases")


@pytest.mark.parametrize(("crashes", "expected"), [(6, "BROKEN"), (3, "INCONCLUSIVE")])
def test_some_crashes_never_pass(farm, crashes, expected):
    farm.launch(1, count=12, method="forward")
    farm.launch(2, count=12 - crashes, method="forward")
    farm.crash(2, count=crashes)
    farm.compare(expected)
    farm.compare(expected, "--where", "method=forward")


def test_an_output_check_that_newly_fails_breaks_it(farm):
    farm.launch(1, context={"outcome": {"check": 1}})
    farm.launch(2, context={"outcome": {"check": 1}})
    farm.launch(2, count=1, context={"outcome": {"check": 2}})
    assert "gave wrong outputs in 1 of 7 launches" in farm.compare("BROKEN")["summary"]


def test_a_device_type_that_the_head_never_ran_on_is_named(farm):
    for build, kind in [(1, "a"), (1, "b"), (2, "a")]:
        farm.launch(build, device_type=kind)
    assert "net on b has no result in the head" in farm.compare("NO_DATA")["summary"]
    back = farm.compare("UNCHANGED", base="build=2", head="build=1")
    assert [cell["new_case"] for cell in back["cells"]] == [False, True]


def test_backends_are_cases_unless_the_sides_differ_in_them(farm):
    for build, backend, factor in [(1, "cpu", 1), (1, "npu", 1), (2, "cpu", 0.8), (2, "npu", 1.25)]:
        farm.launch(build, factor, backend=backend)
    cells = farm.compare("REGRESSED")["cells"]
    assert [(c["backend"], verdict(c)) for c in cells] == [
        ("npu", "REGRESSED"),
        ("cpu", "IMPROVED"),
    ]
    (cell,) = farm.compare("IMPROVED", base="backend=npu", head="backend=cpu")["cells"]
    assert cell["latency"]["change"] == pytest.approx(0.8 / 1.25 - 1)


@pytest.mark.parametrize("flags", [[], ["--headline-only"]])
def test_a_new_program_with_unnamed_methods_is_found(farm, flags):
    def method(*kernels):
        events = [
            e for i, k in enumerate(kernels) for e in operator(k, i * 9000, i * 9000 + 8000, i)
        ]
        return [inference(1, len(kernels) * 9000, *events)] * 4

    small = method("gather.out", "mm.out")
    old = dump(*small, *method("conv.out", "relu.out", "conv.out"))
    new = dump(*small, *method(*["softmax.out"] * 30))
    for build, payload in [(1, old), (2, new)]:
        for _ in range(4):
            farm.push({"build": build}, payload=payload)
    cells = farm.compare("REGRESSED", *flags)["cells"]
    assert [round(cell["latency"]["change"]) for cell in cells] == [9, 0]


def test_two_programs_of_one_launch_are_two_cases(farm):
    for build in (1, 2):
        for launch in range(4):
            for payload, factor in [(CONVNET, 1), (MLP, build)]:
                context = {"launch_id": f"{build}-{launch}"}
                factor *= 1 + launch / 1000
                farm.launch(build, factor, 1, dump=payload, context=context, method="forward")
    cells = farm.compare("REGRESSED")["cells"]
    assert [round(cell["latency"]["change"], 2) for cell in cells] == [1, 0]
    assert len(farm.server.answer("trend")["series"]) == 2


def test_old_launches_do_not_outvote_those_of_the_sitting(farm):
    farm.launch(1, 1.1, count=60, spread=0.01)
    for i in range(5):
        farm.launch(1, 1 + i / 500, count=1)
        farm.launch(2, 1.1 + i / 500, count=1)
    (cell,) = farm.compare("REGRESSED")["cells"]
    assert cell["latency"]["change"] == pytest.approx(0.1, abs=0.005)
    assert cell["base"]["set_aside_count"] == 60


def test_a_build_is_never_its_own_base(farm):
    for build, factor in [("aaaaaaa1", 1), ("bbbbbbb2", 1.5)]:
        for kind in "ab":
            farm.launch(build, factor, count=4, branch="main", device_type=kind)
    farm.launch("bbbbbbb2", 1.5, count=4, branch="release", device_type="b")
    for base in ("branch=main", "branch=main,device_type=a"):
        found = farm.compare("REGRESSED", base=base, head="build=bbbbbbb2")
        assert found["base_build"] == "aaaaaaa1"


def test_one_number_on_two_branches_is_two_builds(farm):
    farm.launch(1, 1, branch="main")
    farm.launch(1, 1.5, branch="old")
    farm.launch(2, 1.06, branch="main")
    (cell,) = farm.compare("REGRESSED")["cells"]
    assert cell["latency"]["change"] == pytest.approx(0.06, abs=0.001)
    unsure = farm.server.fleetprof("compare", "--base", "build=2", "--head", "build=1", status=2)
    assert "main, old" in unsure.stderr


def test_a_method_that_falls_back_in_some_launches_is_no_new_case(farm):
    def ran(kernels, each):
        events = [
            event
            for i, name in enumerate(kernels)
            for event in operator(name, i * each, (i + 1) * each - 1000, i)
        ]
        return dump(*[inference(1, len(kernels) * each, *events)] * 5)

    for i in range(8):
        usual = ran(["delegate", "mm.out"], 90000 + i)
        farm.push({"build": 1, "method": "forward"}, payload=usual)
        fallen = ran(["conv.out"] * 20 + ["mm.out"], 90000 + i)
        farm.push({"build": 2, "method": "forward"}, payload=fallen if i % 2 else usual)
    farm.compare("REGRESSED")
    verdicts = {verdict(cell) for cell in farm.server.api("GetOverview")["cells"]}
    assert "REGRESSED" in verdicts


def test_a_crash_that_names_no_backend_counts_for_a_selected_one(farm):
    farm.launch(1, count=12, backend="npu")
    farm.launch(2, count=6, backend="npu")
    farm.crash(2)
    farm.compare("BROKEN", "--where", "backend=npu")


def test_an_interval_with_a_good_end_past_the_margin_is_no_worse(farm):
    farm.launch(1, spread=0.036)
    farm.launch(2, 0.975, spread=0.036)
    change = farm.compare("NO_WORSE")["cells"][0]["latency"]
    assert (round(change["low"], 2), round(change["high"], 2)) == (-0.06, 0.01)


def test_a_side_is_the_latest_build_that_it_matches(farm):
    # Numbers order them, whenever they arrive.
    for build, factor in [(10, 1), (9, 1.2), (8, 1.2)]:
        farm.launch(build, factor, branch="main")
    farm.launch("pr", 1.1, branch="try")
    found = farm.compare("REGRESSED", base="branch=main", head="branch=try")
    assert (found["base_build"], found["head_build"]) == ("10", "pr")
    # A build is never its own base.
    assert farm.compare("IMPROVED", base="branch=main", head="build=10")["base_build"] == "9"
    first = farm.compare("NO_DATA", base="branch=main", head="build=8")
    assert "no build before the head" in first["summary"]


def test_deleting_runs_does_not_reorder_builds(farm):
    farm.launch("old", count=1, rack="gone")
    farm.launch("new", 1.2)
    farm.launch("old")
    farm.server.fleetprof("admin", "delete", "--where", "rack=gone")
    farm.server.stop()
    farm.server.start()
    (cell,) = farm.server.api("GetOverview")["cells"]
    assert (cell["previous_build"], cell["build"], verdict(cell)) == ("old", "new", "REGRESSED")


def test_seven_digits_name_a_commit(farm):
    first, second, third = "3f2a9c1" + "d" * 33, "77aa001" + "0" * 33, "77aa001" + "1" * 33
    for build, factor in [(first, 1), (second, 1.2), (third, 1)]:
        farm.launch(build, factor)
    found = farm.compare("REGRESSED", base="build=3F2A9C1", head="build=77aa0010")
    assert (found["base_build"], found["head_build"]) == (first, second)
    assert len(farm.server.runs("--where", "build=3f2a9c1")) == 6
    farm.compare("NO_DATA", base="build=3f2a9c", head=f"build={third}")
    both = ["compare", "--base", f"build={first}", "--head", "build=77aa001"]
    assert "give more digits" in farm.server.fleetprof(*both, status=2).stderr


def test_no_count_of_methods_is_cut_short(farm):
    blocks = [{"index": i, "method": f"m{i // 2:03}"} for i in range(200)]
    for build in (1, 2):
        times = [1000] * 199 + [1000 * build]
        run = farm.push({"build": build}, {"blocks": blocks}, inference_times_ns=times)
    assert len(run.latencies) == 200
    assert farm.compare("REGRESSED", "--deterministic")["cells"][0]["method"] == "m099"
    assert len(farm.server.answer("trend")["series"]) == 100


def test_the_answer_names_all_that_a_reviewer_needs(tmp_path):
    with Server(tmp_path / "data", "--public-url", "https://perf.example/") as server:
        farm = Farm(server)
        for build, factor in [(1, 1), (2, 1.5)]:
            farm.launch(build, factor, branch=f"b){build}", device_type="pixel8")
        farm.crash(2, count=1, branch="b)2", model="other")
        command = ["compare", "--base", 'branch="b)1"', "--head", "build=2", "--format"]
        text, markdown, table = (
            server.fleetprof(*command, form, status=1).stdout
            for form in ("table", "markdown", "csv")
        )
    assert text.splitlines()[0].startswith(
        "Regressed in 1 of 2 cases: in build 2 against build 1, net on pixel8 is 50.0% slower in "
        "latency (95% interval"
    )
    assert "Policy: the defaults." in text
    link = markdown.splitlines()[-1].split("(<")[1].removesuffix(">)")
    page, query = link.split("?")
    assert page == "https://perf.example/#/compare"
    assert parse_qs(query) == {"base": ['branch="b)1",build="1"'], "head": ['build="2"']}
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["case_verdict"]]
    assert [(row["model"], row["metric"], row["head_failed"]) for row in rows] == [
        *(("net", name, "0") for name in ("latency", "latency_mean", "latency_p90")),
        *(("net", name, "0") for name in ("first_inference", "load")),
        ("other", "", "1"),
    ]


def test_npu_cycles_are_judged_on_an_fvp(corpus, tmp_path):
    source = corpus / "faults/fvp-npu-doubles"
    (cell,) = answer("compare", *sides(source), "--deterministic", status=1)["cells"]
    cycles = metric(cell, "npu_cycles")
    assert (cycles["base"], cycles["head"]) == pytest.approx((200_000, 400_000))
    assert (cell["deciding_metric"], cycles["unit"]) == ("npu_cycles", "UNIT_CYCLES")

    def compared(edit, status, head="head"):
        for side, name in [("base", "base"), ("head", head)]:
            (tmp_path / side).mkdir(exist_ok=True)
            (tmp_path / side / "uart.log").write_text(
                edit((source / name / "uart.log").read_text())
            )
        return answer("compare", *sides(tmp_path), "--deterministic", status=status)["cells"][0]

    only_npu = compared(lambda log: log[log.index("Ethos-U PMU report") :], 1)
    assert [(m["name"], round(m["change"], 9)) for m in only_npu["metrics"]] == [("npu_cycles", 1)]
    stopped = compared(lambda log: log.replace("50000", "0"), 0, head="base")
    assert verdict(metric(stopped, "first_inference")) == "NO_DATA"
    nothing = compared(lambda log: log.replace("50000", "0").replace("200000", "0"), 3, head="base")
    assert "its clock never advanced" in nothing["finding"]


def test_onnx_runtime_runs_that_die_part_way_break_it(corpus, tmp_path):
    source = corpus / "faults/ort-failed-runs"
    assert verdict(answer("compare", *sides(source), status=1)) == "BROKEN"
    # A classifier's last node gives maps, and a detector's may give an empty tensor.
    failed = (source / "head/0.json").read_text()
    for whole in (failed.replace("Reshape", "ZipMap"), failed.replace("[]", '[{"float":[0]}]')):
        (tmp_path / "whole.json").write_text(whole)
        assert answer("show", tmp_path / "whole.json")["run"]["failure_count"] == 0


def test_two_unlabelled_sessions_are_two_cases(corpus):
    found = answer("compare", *sides(corpus / "faults/two-sessions"), status=1)
    encoder, decoder = found["cells"]
    assert verdict(encoder) == "REGRESSED"
    assert encoder["latency"]["change"] == pytest.approx(0.3, abs=0.02)
    assert decoder["latency"]["change"] == pytest.approx(0, abs=0.02)


def test_a_folder_of_several_builds_is_its_latest(tmp_path):
    for build, source in [("9", "slow"), ("10", "base")]:
        shutil.copytree(SAMPLES / source, tmp_path / "base" / build)
        for one in (tmp_path / "base" / build).iterdir():
            one.with_suffix(".fleetprof.json").write_text(json.dumps({"build": build}))
    found = answer("compare", "--base", tmp_path / "base", "--head", SAMPLES / "slow", status=1)
    assert found["base_build"] == "10"


def test_a_second_attachment_keeps_what_the_first_gave(corpus, server):
    overlay = corpus / "ethos-u/overlay"
    trace = overlay / "regor-kws.trace.gz"
    server.push(trace, "--attach", overlay / "regor-kws_debug.xml")
    before = server.answer("ops")["operators"]
    assert before
    (run,) = server.push(trace, "--attach", SAMPLES / "mlp_outputs.debug.bin")
    assert len(run["artifacts"]) == 2
    assert server.answer("ops")["operators"] == before
