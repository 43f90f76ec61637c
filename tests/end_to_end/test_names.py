"""Programs and ETRecords name a run's instructions."""

import hashlib
import json
import os
import re

from harness import SAMPLES, answer, fleetprof

DUMP = SAMPLES / "convnet_x10.etdp"
PROGRAM = SAMPLES / "convnet.pte"
RECORD = SAMPLES / "convnet.etrecord"


def sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fifth(report):
    """The operator and the module of instruction 5."""
    event = next(e for e in report["groups"][1]["events"] if e["instruction_id"] == 5)
    return event["operator"], event["module"]


NAMED = ("aten::convolution.out", "block3.conv")


def innermost_shared(paths):
    shared = os.path.commonprefix(paths)
    return shared[-1] if shared else ""


def own_frames(trace):
    frames = re.findall(r'File "(.*)", line (\d+)', trace)
    return [f"{file}:{line}" for file, line in frames if not file.startswith("torch/")]


def test_modules_and_source_lines_are_the_inspectors(corpus):
    files = sorted(corpus.rglob("*.etrecord.expected.json"))
    assert len(files) >= 5
    for path in files:
        expected = json.loads(path.read_text())
        record = corpus / "bundled" / expected["etrecord"]
        groups = answer("show", path.with_name(expected["etdump"]), "--attach", record)["groups"]
        named = 0
        for block, group in zip(expected["event_blocks"], groups, strict=True):
            for theirs, ours in zip(block["events"], group["events"], strict=True):
                assert ours["name"] == theirs["name"]
                stacks = theirs["module_hierarchy"].values()
                modules = [[entry[0] for entry in stack.values()] for stack in stacks]
                frames = [own_frames(trace) for trace in theirs["stack_traces"].values()]
                assert ours["module"] == innermost_shared(modules), (path, theirs)
                assert ours["source"] == innermost_shared(frames), (path, theirs)
                assert ours["op_types"] == theirs["op_types"], (path, theirs)
                if theirs["delegate_backend_name"]:
                    assert ours["backend"] == theirs["delegate_backend_name"]
                named += bool(ours["module"] and ours["source"])
        assert named > 0


def test_programs_of_other_releases_give_operators_shapes_and_memory(corpus):
    lenet = corpus / "public/tutorial-lenet"
    group = answer("show", f"{lenet}.etdp", "--attach", f"{lenet}.bpte")["groups"][1]
    assert (group["method"], int(group["planned_memory_bytes"])) == ("forward", 194080)
    calls = [event for event in group["events"] if event["name"] == "OPERATOR_CALL"]
    assert calls[0]["operator"] == "aten::convolution.out"
    assert calls[0]["shapes"][0] == "float[1,1,32,32]"
    assert calls[-1]["shapes"][-1] == "float[1,10]"


def test_program_tells_methods_apart(corpus):
    program = corpus / "bundled/two_methods.pte"
    groups = answer("show", corpus / "etdump/two_methods_x5.etdp", "--attach", program)["groups"]
    assert sorted(g["method"] for g in groups if g["name"] == "Execute") == ["decode", "encode"]


def test_files_serve_earlier_and_later_runs_of_their_program(server):
    (earlier,) = server.push(DUMP, "--build", 1, "--program-sha256", sha256(PROGRAM))
    (unknown,) = server.push(DUMP, "--build", 2)
    assert server.answer("attach", PROGRAM, RECORD)["same_program_count"] == 1
    (later,) = server.push(DUMP, "--build", 3, "--program-sha256", sha256(PROGRAM))
    server.stop()
    server.start()
    assert fifth(server.answer("show", earlier["id"])) == NAMED
    assert fifth(server.answer("show", later["id"])) == NAMED
    assert fifth(server.answer("show", unknown["id"])) == ("", "")
    assert fifth(server.answer("show", unknown["id"], "--attach", RECORD)) == ("", NAMED[1])


def test_selector_picks_the_runs_that_the_files_fit(server):
    (fitting,) = server.push(DUMP, "--model", "m")
    (other_model,) = server.push(SAMPLES / "mlp_x10.etdp", "--model", "m")
    (other_hash,) = server.push(DUMP, "--model", "m", "--program-sha256", "0" * 64)
    done = server.answer("attach", PROGRAM, RECORD, "--where", "model=m")
    assert done["attached_count"] == 1
    assert [run["id"] for run in done["refused"]] == [other_model["id"], other_hash["id"]]
    assert fifth(server.answer("show", fitting["id"])) == NAMED
    assert fifth(server.answer("show", other_hash["id"])) == ("", "")


def test_program_that_does_not_fit_is_refused_everywhere(server):
    (run,) = server.push(DUMP, "--model", "m")
    wrong = SAMPLES / "mlp.bpte"
    for command in [
        ["show", DUMP, "--attach", wrong],
        ["show", run["id"], "--attach", wrong],
        ["export", DUMP, "--attach", wrong, "--to", "csv", "-o", "-"],
        ["push", DUMP, "--attach", wrong],
        ["attach", wrong, "--where", "model=m"],
    ]:
        refusal = server.fleetprof(*command, status=2).stderr
        assert "mlp.bpte does not fit the run: instruction 0" in refusal, command
    assert [stored["artifacts"] for stored in server.runs()] == [[]]
    assert "--where or --run" in server.fleetprof("attach", RECORD, status=2).stderr


def test_large_program_is_uploaded_as_an_extract(server, tmp_path):
    large = tmp_path / "large.pte"
    large.write_bytes(PROGRAM.read_bytes())
    os.truncate(large, 80 << 20)
    (run,) = server.push(DUMP, "--program-sha256", sha256(large))
    (stored, _) = server.answer("attach", large, RECORD)["artifacts"]
    assert int(stored["size_bytes"]) < 8192
    assert fifth(server.answer("show", run["id"])) == NAMED


def test_weights_of_a_small_program_are_not_uploaded(server):
    (run,) = server.push(DUMP, "--attach", PROGRAM)
    assert int(run["artifacts"][0]["size_bytes"]) < 8192 < PROGRAM.stat().st_size
    assert run["program_sha256"] == sha256(PROGRAM)


def test_record_with_no_maps_says_so(corpus):
    shown = fleetprof("show", DUMP, "--attach", corpus / "public/sample-2023.etrecord")
    assert "maps no instruction" in shown.stderr
