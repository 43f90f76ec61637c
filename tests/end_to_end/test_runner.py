"""fleetprof-runner under a real ExecuTorch. Skipped where the runner was not built."""

import base64
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BIN, SAMPLES, agent, answer, run

pytestmark = pytest.mark.skipif(
    not (BIN / "fleetprof-runner").exists(), reason="ExecuTorch is not installed"
)
MLP = SAMPLES / "mlp.bpte"
TEN_OF_CASE_0 = ("--testset_idx=0", "--warmup=0", "--repeat=10")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def runner(*args, **options):
    return run("fleetprof-runner", *args, **options)


def run_if_backend_is_built(*args):
    done = runner(*args, "--format=json", status=None)
    if "XnnpackBackend is not registered" in done.stdout:
        pytest.skip("ExecuTorch was built without XNNPACK")
    return done


def event_list(dump):
    return [
        (group["name"], event["name"], event["chain"], event["instruction_id"], event["count"])
        for group in answer("show", dump)["groups"]
        for event in group["events"]
    ]


@pytest.mark.parametrize(
    "name",
    "cond convnet convnet_mild convnet_slow encoder map_loop mixed_types mlp mlp_wrong"
    " split_xnnpack two_methods".split(),
)
def test_verdicts_are_those_of_example_runner(corpus, name):
    recorded = json.loads((corpus / "bundled/verification.expected.json").read_text())
    expected = {
        (case["method"], case["test_case"]): case["passed"]
        for case in recorded["cases"]
        if case["file"] == f"{name}.bpte"
    }
    if name == "two_methods":  # example_runner runs only the first.
        expected |= {("encode", 0): True, ("encode", 1): True}
    done = run_if_backend_is_built(corpus / f"bundled/{name}.bpte", "--warmup=0", "--repeat=2")
    assert {
        (case["method"], case["test_case"]): case["verdict"]
        for case in json.loads(done.stdout)["cases"]
    } == {key: "VERDICT_PASSED" if ok else "VERDICT_FAILED" for key, ok in expected.items()}
    assert done.returncode == (0 if all(expected.values()) else 1)


def test_the_events_are_those_that_etdumpgen_wrote():
    runner(MLP, *TEN_OF_CASE_0)
    assert event_list("etdump.etdp") == event_list(SAMPLES / "mlp_x10.etdp")


@pytest.mark.parametrize("name", ["convnet_x10", "encoder_x10", "map_loop_x3", "split_xnnpack_x10"])
def test_so_are_those_of_loops_and_delegates(corpus, name):
    model, count = name.rsplit("_x", 1)
    run_if_backend_is_built(corpus / f"bundled/{model}.pte", "--warmup=0", "--repeat", count)
    assert event_list("etdump.etdp") == event_list(corpus / f"etdump/{name}.etdp")


def test_intermediate_tensors_are_those_that_etdumpgen_logged(corpus):
    runner(MLP, "--testset_idx=0", "--warmup=0", "--repeat=1", "--dump_intermediate_outputs")
    theirs = corpus / "etdump/mlp_debug_intermediate"
    against = (f"--against={theirs}.etdp", f"--against-attach={theirs}.debug.bin")
    (block,) = answer("verify", "etdump.etdp", *against)["blocks"]
    assert block["result"] == "CHECK_RESULT_PASSED"
    assert len(block["values"]) > 1


def test_upstreams_schema_decodes_the_dump():
    source = os.environ.get("EXECUTORCH_SOURCE")
    if not source:
        pytest.skip("set EXECUTORCH_SOURCE to a checkout of ExecuTorch")
    runner(MLP, "--testset_idx=2", "--warmup=0", "--repeat=2", "--dump_outputs")
    schema = Path(source) / "devtools/etdump/etdump_schema_flatcc.fbs"
    flags = "--json --strict-json --defaults-json --size-prefixed".split()
    subprocess.run(["flatc", *flags, schema, "--", "etdump.etdp"], check=True)
    load, first, second = json.loads(Path("etdump.json").read_text())["run_data"]
    assert [block["name"] for block in (load, first, second)] == ["Default", "Execute", "Execute"]
    assert second["bundled_input_index"] == 2
    assert second["events"][-1]["profile_event"]["name"] == "Method::execute"
    (logged,) = (event["debug_event"] for event in first["events"] if "debug_event" in event)
    assert logged["debug_entry"]["tensor"]["scalar_type"] == "FLOAT"


def test_a_pushed_run_has_its_method_cases_verdicts_and_program(corpus, server):
    bundle = corpus / "bundled/mlp_wrong.bpte"
    runner(bundle, "--warmup=0", "--repeat=1", "--build=7", "--server", server.address, status=1)
    (stored,) = server.runs()
    expected = {"model": "mlp_wrong", "method": "forward", "backend": "portable", "build": "7"}
    assert expected.items() <= stored["labels"].items()
    program = (corpus / "bundled/mlp.pte").read_bytes()
    assert stored["program_sha256"] == hashlib.sha256(program).hexdigest()
    assert [
        (group["input_index"], block["outcome"]["check"])
        for group in server.answer("show", stored["id"])["groups"][1:]
        for block in group["blocks"]
    ] == [(0, "CHECK_PASSED"), (1, "CHECK_PASSED"), (2, "CHECK_FAILED"), (3, "CHECK_PASSED")]

    server.push("etdump.etdp")
    assert len(server.runs()) == 1


def test_dumped_outputs_verify_against_the_bundle():
    runner(MLP, "--dump_outputs", "--repeat=1")
    assert answer("verify", "etdump.etdp", "--attach", MLP)["result"] == "CHECK_RESULT_PASSED"


@pytest.mark.parametrize("collect", [(), ("--collect", "etdump.etdp")])
def test_a_farm_host_labels_and_counts_the_launches(server, collect):
    agent(
        *("run", "--repeat=2", "--model=m", "--device=d", "--server", server.address, *collect),
        *("--", BIN / "fleetprof-runner", MLP, *TEN_OF_CASE_0),
    )
    runs = server.runs()
    assert [(r["labels"]["model"], r["labels"]["device"], r["inference_count"]) for r in runs] == [
        ("m", "d", 10)
    ] * 2
    assert len({r["context"]["launch_id"] for r in runs}) == 2


def test_two_programs_take_turns_and_the_slower_operator_is_named(corpus, server):
    base, head = (
        f"{BIN}/fleetprof-runner {corpus}/bundled/{name}.bpte --testset_idx=0 --warmup=1"
        for name in ("convnet", "convnet_slow")
    )
    flags = ["--take-turns", "--turn-length=2", "--model=convnet", "--max-pairs=20"]
    found = server.answer("experiment", "--base", base, "--head", head, *flags, status=1)
    assert found["verdict"] == "VERDICT_REGRESSED"
    assert "convolution.out at instruction 5" in found["summary"]
    runs = server.runs()
    assert len(runs) == 2 * found["cells"][0]["pair_count"]
    for stored in runs:
        turns = int(stored["labels"]["launch_turns"].removesuffix("x2"))
        assert stored["inference_count"] == 1 + 2 * turns


def test_a_recording_is_pushed_exported_and_replayed(server):
    runner(MLP, "--warmup=0", "--repeat=1", "--save-calls=calls")
    (stored,) = server.push("calls")
    server.fleetprof("export", stored["id"], "--to=iree-calls", "-o", "home")
    runner("--replay=home")

    stream = Path("home/calls.yaml")
    text = stream.read_text()
    last_result = re.findall(r"[A-Za-z0-9+/]{20,}=*", text)[-1]
    zeros = base64.b64encode(bytes(len(base64.b64decode(last_result)))).decode()
    stream.write_text(text.replace(last_result, zeros))
    assert "mlp.forward" in runner("--replay=home", status=1).stdout


def test_a_missing_kernel_is_a_verdict_and_not_a_crash():
    Path("odd.bpte").write_bytes(MLP.read_bytes().replace(b"aten::relu", b"aten::uler"))
    cases = json.loads(runner("odd.bpte", "--format=json", status=2).stdout)["cases"]
    assert len(cases) == 4
    for case in cases:
        assert case["verdict"] == "VERDICT_ERROR"
        assert "aten::uler" in case["reason"]
