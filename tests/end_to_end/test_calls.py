"""Call recordings: record, look, push, export, compare and replay."""

import base64
import gzip
import hashlib
import json
import math
import shutil
import struct

import numpy as np
import pytest
import yaml
from harness import agent, answer, fleetprof, run

EXAMPLE = "call-capture-example"
CORPUS_RECORDINGS = [
    "upstream-2021.yaml",
    "upstream-2023.yaml",
    "numeric-types",
    "named-types-three-contexts",
]


@pytest.fixture
def recording(tmp_path):
    run(EXAMPLE, "run", env={"FLEETPROF_SAVE_CALLS": "recording"}, cwd=tmp_path)
    return tmp_path / "recording"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def floats(*numbers):
    return base64.b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode()


def numbers_of(value):
    if value["exact_values"]:
        return [int(number) for number in value["exact_values"]]
    special = {"NaN": "nan", "Infinity": "inf", "-Infinity": "-inf"}
    return [special.get(number, number) for number in value["values"]]


def as_expected(value):
    """A value of `fleetprof calls` in the terms of the corpus."""
    kind = value["kind"].removeprefix("KIND_").lower()
    if kind == "scalar":
        return {"kind": kind, "type": value["type"], "value": numbers_of(value)[0]}
    if kind == "list":
        return {"kind": kind, "items": [as_expected(item) for item in value["items"]]}
    if kind == "slot":
        tag, _, index = value["type"].partition(" ")
        place, operation = tag.removeprefix("!").split(".")
        index = int(index) if index else None
        return {"kind": kind, "list": place, "op": operation, "index": index}
    if kind == "tensor":
        same = {key: value[key] for key in ("element_type", "shape", "sha256")}
        return {
            "kind": kind,
            "byte_length": value["size_bytes"],
            "values": numbers_of(value),
        } | same
    return {"kind": kind}


def module_as_expected(module):
    if module["builtin"]:
        return {"name": module["name"], "type": "builtin"}
    found = {"name": module["name"], "type": "bytecode", "path": module["path"]}
    if module["sha256"]:
        found |= {"size": module["size_bytes"], "sha256": module["sha256"]}
    return found


def files_as_expected(listed):
    def values(call, key):
        return [as_expected(value) for value in call[key]] if call[key + "_recorded"] else None

    return [
        {
            "file": stream["name"],
            "frame_types": [f["type"] for f in stream["frames"] for _ in range(f["count"])],
            "modules": [module_as_expected(module) for module in stream["modules"]],
            "calls": [
                {
                    "function": c["function"],
                    "args": values(c, "args"),
                    "results": values(c, "results"),
                }
                for c in listed["calls"]
                if c["stream"] == stream["name"]
            ],
        }
        for stream in listed["streams"]
    ]


@pytest.mark.parametrize("name", CORPUS_RECORDINGS)
def test_the_expected_file_is_met_locally_and_stored(corpus, server, tmp_path, name):
    path = corpus / "iree" / name
    expected = json.loads(path.with_suffix(".expected.json").read_text())["files"]
    (pushed,) = server.push(path)
    for target in (path, pushed["id"]):
        listed = server.answer("calls", target, "--elements", 10**6)
        assert files_as_expected(listed) == expected
    server.fleetprof("export", pushed["id"], "--to", "iree-calls", "-o", tmp_path / "out")
    assert files(tmp_path / "out") == (files(path) if path.is_dir() else {name: path.read_bytes()})


def test_every_expected_file_is_listed(corpus):
    assert len(list(corpus.glob("iree/*.expected.json"))) == len(CORPUS_RECORDINGS)


def test_record_push_export_replay_and_catch_a_changed_result(recording, server, tmp_path):
    (pushed,) = server.push(recording, "--model", "dense")
    weights = (recording / "dense.vmfb").read_bytes()
    assert [a["sha256"] for a in pushed["artifacts"]] == [hashlib.sha256(weights).hexdigest()]
    home = tmp_path / "home"
    server.fleetprof("export", pushed["id"], "--to", "iree-calls", "-o", home)
    assert files(home) == files(recording)
    assert "4 calls: 4 matched" in run(EXAMPLE, "replay", home).stdout
    server.fleetprof("verify", home, "--against", pushed["id"])

    stream = home / "calls.yaml"
    stream.write_text(stream.read_text().replace(floats(17, 1), floats(17, 1.5)))
    replayed = run(EXAMPLE, "replay", home, status=1).stdout
    assert "call 1 of dense.forward: result0: 1 of 2 elements differs: element 1" in replayed
    (changed,) = server.push(home)
    for target in (home, changed["id"]):
        checked = server.answer("verify", target, "--against", pushed["id"], status=1)
        assert [b["index"] for b in checked["blocks"] if "FAILED" in b["result"]] == [1]
        assert checked["first_mismatch"]["difference"]["max_absolute_error"] == 0.5
    server.fleetprof("verify", home, "--against", recording, "--atol", 0.6)


def test_watch_takes_a_folder_as_one_run(recording, server, tmp_path):
    farm = tmp_path / "farm"
    shutil.copytree(recording, farm / "job")
    run(EXAMPLE, "run", env={"FLEETPROF_SAVE_CALLS": farm / "job"})
    agent("watch", farm, "--spool", tmp_path / "spool", "--once", "--server", server.address)
    (stored,) = server.runs()
    assert len(stored["artifacts"]) == 1
    listed = server.api(f"ListCalls?id={stored['id']}&start=3&limit=2")
    assert [call["stream"] for call in listed["calls"]] == ["calls.yaml", "calls__1.yaml"]
    assert (listed["call_count"], listed["next_start"]) == (8, 5)


def test_capture_follows_the_environment(tmp_path):
    assert "Recorded 0 calls" in run(EXAMPLE, "run", cwd=tmp_path).stdout
    assert not files(tmp_path)
    on = {"FLEETPROF_SAVE_CALLS": tmp_path}
    sampled = run(EXAMPLE, "run", env=on | {"FLEETPROF_SAVE_CALLS_EVERY": 2})
    assert "Recorded 2 calls" in sampled.stdout
    before = files(tmp_path)
    full = run(EXAMPLE, "run", env=on | {"FLEETPROF_SAVE_CALLS_MAX_SIZE": "100"})
    assert "size budget" in full.stderr
    assert files(tmp_path) == before


def test_a_cut_keeps_the_earlier_calls(recording):
    stream = recording / "calls.yaml"
    stream.write_bytes(stream.read_bytes()[:-40])
    done = fleetprof("calls", recording)
    assert "is cut" in done.stderr
    assert "tensor<2xf32>  17 1\n" in done.stdout
    assert "failed: forward takes one tensor" in done.stdout
    assert done.stdout.endswith("3 calls\n")


def test_a_stream_as_users_save_it(recording):
    clean = answer("calls", recording)["calls"]
    stream = recording / "calls.yaml"
    text = stream.read_bytes()
    for saved in (
        b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        b"# Taken on a phone\n\n---\n" + text.replace(b"---", b"\n---") + b"\n\n",
        text.rstrip() + b"\n...\n",
        gzip.compress(text),
    ):
        stream.write_bytes(saved)
        assert answer("calls", recording)["calls"] == clean


def test_pyyaml_and_numpy_read_what_was_recorded(tmp_path):
    folder = tmp_path / "recording"
    run("record-every-value", env={"FLEETPROF_SAVE_CALLS": folder})
    frames = list(yaml.safe_load_all((folder / "calls.yaml").read_text()))
    context, builtin, module, scalars, tensors, failed = frames
    assert context["type"] == "context_load"
    assert builtin["module"] == {"name": "hal", "type": "builtin"}
    assert module["module"]["name"] == "../no"
    assert files(folder)[module["module"]["path"]] == b"bytes"
    assert (failed["function"], failed["error"]) == ("null", 'é😀 "x"\n---\n\\ #: \x1b')
    assert "results" not in failed

    def scalar(**number):
        return {"type": "value"} | number

    empty = {"type": "vm.list", "items": []}
    assert scalars["args"] == [
        *(scalar(i8=-128), scalar(i16=300), scalar(i32=-7), scalar(i64=2**63 - 1)),
        scalar(i8=1, boolean=True),
        {"type": "null"},
        {"type": "vm.list", "items": [empty, scalar(i64=1)]},
    ]
    assert math.isnan(scalars["results"].pop()["f64"])
    assert scalars["results"] == [
        scalar(f32=float(np.float32(0.1))),
        *(scalar(f64=number) for number in (1e-5, 1e22, 3.0, -math.inf)),
    ]

    def array(dtype, *shape):
        return np.frombuffer(bytes(range(192)), dtype, math.prod(shape)).reshape(shape)

    wanted = {
        "arg0": ("f32", array("<f4", 6, 8)),
        "arg1": ("i64", array("<i8")),
        "arg2": ("ui8", array("u1", 0, 4)),
        "arg3": ("i1", array("?", 2)),
        "arg4": ("f16", array("<f2", 3)),
        "arg5": ("bf16", array("<u2", 3)),
        "arg6": ("cf64", array("<c8", 2)),
        "result0": ("i16", array("<i2", 2, 3).T),
    }
    read = tensors["args"] + tensors["results"]
    for value, (name, (element_type, elements)) in zip(read, wanted.items(), strict=True):
        assert (value["element_type"], tuple(value["shape"])) == (element_type, elements.shape)
        assert value["contents"] == elements.tobytes()
        fleetprof("calls", folder, "--call", 1, "--save", name, "-o", tmp_path / "value.npy")
        saved = np.load(tmp_path / "value.npy")
        widened = element_type == "bf16"
        same = (elements.astype("<u4") << 16).view("<f4") if widened else elements
        assert (saved.dtype, saved.shape) == (same.dtype, same.shape)
        assert saved.tobytes() == same.tobytes()


def test_each_call_that_differs_has_its_reason(corpus, recording):
    other = "--against", corpus / "iree/numeric-types"
    shown = fleetprof("verify", recording, *other, status=1).stdout
    assert "the other recording calls arithmetic.scalars here" in shown


def test_mistakes_are_named(recording, tmp_path):
    def refusal(*args):
        return fleetprof(*args, status=2).stderr

    profile = tmp_path / "trace.json"
    profile.write_text('[{"ph": "X", "name": "a", "ts": 0, "dur": 1}]')
    assert "not a call recording" in refusal("calls", profile)
    assert "not a call recording" in refusal("verify", recording, "--against", profile)
    assert "compared with another; name it with --against" in refusal("verify", recording)
    assert "fleetprof calls" in fleetprof("show", recording).stdout
    assert "there is no call 9" in refusal("calls", recording, "--call", 9)
    save = ("calls", recording, "-o", tmp_path / "value.npy", "--call", 2, "--save")
    assert "has no result0" in refusal(*save, "result0")
    assert "write arg0" in refusal(*save, "logits")
