"""`fleetprof verify` against a bundle, another run and the fleet."""

import hashlib
import json
import struct

import numpy as np
import pytest
from harness import SAMPLES, answer, fleetprof

DUMP = SAMPLES / "mlp_outputs.etdp"
BUFFER = SAMPLES / "mlp_outputs.debug.bin"
BUNDLE = SAMPLES / "mlp.bpte"


def attaching(*files):
    return [part for file in files for part in ("--attach", file)]


def logged(corpus, name):
    """A dump of the corpus with its debug buffer."""
    return [corpus / f"etdump/{name}.etdp", "--attach", corpus / f"etdump/{name}.debug.bin"]


def bundled_output(path, case):
    """The first expected output of a bundle's first method, read without fleetprof."""
    data = path.read_bytes()

    def follow(at):
        return at + struct.unpack_from("<I", data, at)[0]

    def field(table, slot):
        vtable = table - struct.unpack_from("<i", data, table)[0]
        return follow(table + struct.unpack_from("<H", data, vtable + 4 + 2 * slot)[0])

    at = follow(0)
    for index in (0, case, 0):
        at = follow(field(at, 1) + 4 + 4 * index)
    at = field(field(at, 1), 2)
    return np.frombuffer(data, "<f4", struct.unpack_from("<I", data, at)[0] // 4, at + 4)


def assert_numpy_agrees(difference, expected, actual):
    r, x = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
    error = np.abs(r - x)
    mse = np.mean(error**2)
    figures = {
        "element_count": r.size,
        "mismatch_count": np.sum(~np.isclose(r, x, rtol=1e-3, atol=1e-5)),
        "max_absolute_error": error.max(),
        "max_relative_error": np.max(error / np.maximum(np.maximum(abs(r), abs(x)), 1e-8)),
        "mse": mse,
        "snr_db": 10 * np.log10(np.mean(r**2) / mse) if mse else np.inf,
        "cosine_similarity": r @ x / (np.linalg.norm(r) * np.linalg.norm(x)),
    }
    assert {name: float(difference[name]) for name in figures} == pytest.approx(
        figures, rel=1e-12, abs=0
    )


def checks(server, result):
    return server.total("fleetprof_output_checks_total", f'"{result}"')


@pytest.fixture
def wrong_buffer(tmp_path):
    """The sample's debug buffer with every output 1% too large."""
    path = tmp_path / "wrong.debug.bin"
    (np.fromfile(BUFFER, "<f4") * np.float32(1.01)).tofile(path)
    return path


def test_outputs_pass_for_their_own_test_case_alone():
    for case, status in enumerate([0, 1, 1, 1]):
        fleetprof("verify", DUMP, *attaching(BUFFER, BUNDLE), "--test-case", case, status=status)


def test_inspect_makes_the_same_check(wrong_buffer):
    command = ["inspect", "--etdump_path", DUMP, "--attach", BUNDLE, "--test-case", 0]
    for buffer, status in [(BUFFER, 0), (wrong_buffer, 1)]:
        fleetprof(*command, "--debug_buffer_path", buffer, "--compare_results", status=status)


def test_tolerances_can_be_widened(wrong_buffer):
    command = ["verify", DUMP, *attaching(wrong_buffer, BUNDLE), "--test-case", 0]
    assert fleetprof(*command, status=1).stdout.startswith("FAILED")
    fleetprof(*command, "--rtol", 0.02)
    fleetprof(*command, "--rtol", 0, "--atol", 1)
    assert "0 or more" in fleetprof(*command, "--rtol=-1", status=2).stderr


def test_wrong_bundle_fails_one_element_with_numpys_figures(corpus):
    bundle = corpus / "bundled/mlp_wrong.bpte"
    name = "mlp_debug_outputs_indexed"
    found = answer("verify", *logged(corpus, name), "--attach", bundle, status=1)
    failed = [b["test_case"] for b in found["blocks"] if b["result"] != "CHECK_RESULT_PASSED"]
    assert failed == [2]
    assert found["first_mismatch"]["difference"]["worst"]["index"] == 1

    inspector = json.loads((corpus / f"etdump/{name}.expected.json").read_text())
    outputs = {b["bundled_input_index"]: b["run_output"] for b in inspector["event_blocks"]}
    assert [block["test_case"] for block in found["blocks"]] == [0, 1, 2, 3]
    for case, block in enumerate(found["blocks"]):
        assert_numpy_agrees(
            block["values"][0]["difference"],
            bundled_output(bundle, case),
            outputs[case][0]["first"],
        )


@pytest.mark.parametrize(
    ("name", "bundle", "values"),
    [
        ("mlp_debug_outputs", "mlp", 1),
        ("mlp_debug_intermediate", "mlp", 1),
        ("convnet_debug_intermediate_x3", "convnet", 3),
        ("mixed_types_debug_outputs", "mixed_types", 3),
    ],
)
def test_real_runs_pass(corpus, name, bundle, values):
    bundle = corpus / f"bundled/{bundle}.bpte"
    found = answer("verify", *logged(corpus, name), "--attach", bundle, "--test-case", 0)
    assert sum(len(block["values"]) for block in found["blocks"]) == values


def test_what_is_missing_is_said_and_never_guessed(tmp_path):
    short = tmp_path / "short.debug.bin"
    short.write_bytes(BUFFER.read_bytes()[:8])
    for flags, cause in [
        ([*attaching(BUFFER), "--test-case", 0], "attach a bundle"),
        ([*attaching(BUNDLE), "--test-case", 0], "none is attached"),
        ([*attaching(short, BUNDLE), "--test-case", 0], "short.debug.bin is too short"),
        (attaching(BUFFER, BUNDLE), "give --test-case"),
        ([*attaching(BUFFER, BUNDLE), "--test-case", 4], "no test case 4"),
        ([*attaching(BUFFER, BUNDLE), "--test-case", 0, "--method", "x"], "for forward"),
        ([*attaching(BUFFER), "--against", DUMP], "--against-attach"),
    ]:
        assert cause in fleetprof("verify", DUMP, *flags, status=2).stderr
    silent = fleetprof("verify", SAMPLES / "mlp_x10.etdp", "--attach", BUNDLE, status=3)
    assert "no outputs were logged" in silent.stdout


def test_first_diverging_operator_is_named(corpus, tmp_path):
    name = "convnet_debug_intermediate_x3"
    dump, _, buffer = logged(corpus, name)
    inspector = json.loads((corpus / f"etdump/{name}.expected.json").read_text())
    (tensor,) = next(
        event["debug_data"]
        for event in inspector["event_blocks"][1]["events"]
        if event["name"] == "OPERATOR_CALL" and event["instruction_id"] == 5
    )
    right = np.fromfile(buffer, "<f4")
    start = right.tobytes().index(np.array(tensor["first"], "<f4").tobytes()) // 4
    wrong = right.copy()
    wrong[start:] += np.random.default_rng(1).normal(0, 1e-4, right.size - start)
    wrong.tofile(tmp_path / "wrong.debug.bin")

    files = attaching(tmp_path / "wrong.debug.bin", corpus / "bundled/convnet.etrecord")
    found = answer("verify", dump, *files, "--against", dump, "--against-attach", buffer, status=1)
    first = found["first_mismatch"]
    assert (first["instruction_id"], first["module"]) == (5, "block3.conv")
    own = slice(start, start + np.prod(tensor["shape"]))
    assert_numpy_agrees(first["difference"], right[own], wrong[own])
    fleetprof("verify", dump, "--attach", buffer, "--against", dump, "--attach", buffer)


def test_a_run_that_stopped_early_says_what_went_unchecked(corpus):
    dump, _, buffer = logged(corpus, "mlp_debug_outputs_differing")
    against = "--against", dump, "--against-attach", buffer
    found = answer("verify", *logged(corpus, "mlp_debug_outputs"), *against)
    assert "3 inferences that only the other run has went unchecked" in found["warnings"]
    assert found["blocks"][0]["values"][0]["difference"]["cosine_similarity"] == 1
    whole = answer("verify", dump, "--attach", buffer, *against)
    assert not any("unchecked" in warning for warning in whole["warnings"])


def test_stored_runs_are_checked_and_counted_once(server, wrong_buffer):
    def push(device, buffer):
        flags = ["--model", "mlp", "--device", device, "--test-case", 0]
        return server.push(DUMP, *flags, *attaching(buffer, BUNDLE))[0]["id"]

    good, bad = push("good", BUFFER), push("bad", wrong_buffer)
    push("bad", wrong_buffer)
    server.push(SAMPLES / "mlp_x10.etdp", "--model", "mlp", "--device", "silent")
    assert (checks(server, "passed"), checks(server, "failed")) == (1, 1)
    server.fleetprof("verify", good)
    server.fleetprof("verify", bad, "--against", good, status=1)
    server.fleetprof("verify", good, "--attach", wrong_buffer, status=1)
    assert server.api(f"Verify?id={bad}")["result"] == "CHECK_RESULT_FAILED"

    rows = server.answer("verify", "--where", "model=mlp", status=1)["devices"]
    assert [(row["device"], row["result"]) for row in rows] == [
        ("bad", "CHECK_RESULT_FAILED"),
        ("silent", "CHECK_RESULT_NOT_CHECKED"),
        ("good", "CHECK_RESULT_PASSED"),
    ]
    unsure = server.answer("verify", "--where", "model=mlp,device!=bad", status=3)
    assert unsure["result"] == "CHECK_RESULT_NOT_CHECKED"
    server.push(SAMPLES / "mlp_x10.etdp", "--model", "mlp", "--device", "good")
    server.fleetprof("verify", "--where", "model=mlp,device=good")
    assert rows[0]["example_run_id"] == bad
    assert '"mlp"' in server.fleetprof("verify", "--where", "model=mpl", status=3).stdout


def test_odd_device_disagrees_until_a_bundle_settles_it(server, wrong_buffer):
    for device, buffer in [("a", BUFFER), ("b", wrong_buffer), ("c", wrong_buffer)]:
        flags = ["--model", "mlp", "--device", device, "--test-case", 0]
        server.push(DUMP, *flags, "--attach", buffer)

    def results():
        rows = server.answer("verify", "--where", "model=mlp", status=1)["devices"]
        return {row["device"]: row["result"].removeprefix("CHECK_RESULT_") for row in rows}

    assert results() == {"a": "DISAGREED", "b": "PASSED", "c": "PASSED"}
    assert checks(server, "failed") == 0
    assert "2 runs gave other" in server.fleetprof("attach", BUNDLE, "--where", "model=mlp").stderr
    server.fleetprof("attach", BUNDLE, "--where", "model=mlp")
    assert results() == {"a": "PASSED", "b": "FAILED", "c": "FAILED"}
    assert (checks(server, "passed"), checks(server, "failed")) == (1, 2)


def test_bundle_checks_earlier_and_later_runs_of_its_program(corpus, server, wrong_buffer):
    program = hashlib.sha256((corpus / "bundled/mlp.pte").read_bytes()).hexdigest()
    flags = ["--program-sha256", program, "--test-case", 0, "--attach", wrong_buffer]
    server.push(DUMP, "--device", "earlier", *flags)
    server.fleetprof("attach", BUNDLE)
    server.push(DUMP, "--device", "later", *flags)
    assert checks(server, "failed") == 2


@pytest.mark.parametrize("how", ["push", "attach"])
def test_a_bundle_is_stored_without_its_weights_and_inputs(corpus, server, how):
    program = (corpus / "bundled/mlp.pte").read_bytes()
    flags = ["--test-case", 0, "--attach", BUFFER]
    (run,) = server.push(DUMP, *flags, *(attaching(BUNDLE) if how == "push" else []))
    if how == "attach":
        server.fleetprof("attach", BUNDLE, "--run", run["id"])
    server.fleetprof("verify", run["id"])
    (run,) = server.runs()
    assert run["program_sha256"] == hashlib.sha256(program).hexdigest()

    (bundle,) = (one for one in run["artifacts"] if one["name"] == BUNDLE.name)
    status, _, stored = server.http(f"/api/v1/DownloadArtifact?sha256={bundle['sha256']}")
    assert status == 200 and bundled_output(BUNDLE, 3).tobytes() in stored
    whole = BUNDLE.read_bytes()
    pieces = [whole[at : at + 32] for at in range(0, len(whole), 32)]
    outputs = b"".join(bundled_output(BUNDLE, case).tobytes() for case in range(4))
    dense = [piece for piece in pieces if len(set(piece)) > 20 and piece not in outputs]
    assert len(dense) > 100 and not any(piece in stored for piece in dense)


def test_debug_buffer_can_follow_its_run(server, tmp_path):
    (run,) = server.push(DUMP, "--test-case", 0, "--attach", BUNDLE)
    (tmp_path / "short.debug.bin").write_bytes(b"\1")
    refusal = server.fleetprof("attach", tmp_path / "short.debug.bin", "--run", run["id"], status=2)
    assert "too short" in refusal.stderr
    server.fleetprof("attach", BUFFER, "--run", run["id"])
    server.fleetprof("verify", run["id"])
    assert checks(server, "passed") == 1


def test_folder_is_checked_like_a_fleet(tmp_path, wrong_buffer):
    folder = tmp_path / "runs"
    folder.mkdir()
    for device, buffer in [("a", BUFFER), ("b", wrong_buffer)]:
        (folder / f"{device}.etdp").write_bytes(DUMP.read_bytes())
        sidecar = {"device": device, "test_case": 0, "attach": [str(buffer)]}
        (folder / f"{device}.fleetprof.json").write_text(json.dumps(sidecar))
    rows = answer("verify", folder, "--attach", BUNDLE, status=1)["devices"]
    assert [(row["device"], row["failed_count"]) for row in rows] == [("b", 1), ("a", 0)]
