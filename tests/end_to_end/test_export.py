"""`fleetprof export` as the original, a Chrome trace, a pprof profile and CSV."""

import csv
import gzip
import io
import json
import time
from collections import defaultdict
from decimal import Decimal

import pytest
from harness import SAMPLES, answer, fleetprof

DUMP = SAMPLES / "convnet_x10.etdp"
FILES = ["--attach", SAMPLES / "convnet.pte", "--attach", SAMPLES / "convnet.etrecord"]
TOTALS = ("Method::execute", "Program::load_method")


def export(target, to, *flags):
    return fleetprof("export", target, "--to", to, "-o", "-", *flags, text=False).stdout


def rows_of(target, *flags):
    return list(csv.DictReader(io.StringIO(export(target, "csv", *flags).decode())))


def slices_of(trace):
    """The slices of a Chrome trace, which must obey Perfetto's rules of import."""
    assert trace.startswith(b'{"')
    events = json.loads(trace, parse_float=Decimal, parse_constant=pytest.fail)["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    open_ends = defaultdict(list)
    for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
        assert min(event["ts"], event["dur"], event["pid"] - 1, event["tid"] - 1) >= 0
        ends = open_ends[event["tid"]]
        while ends and ends[-1] <= event["ts"]:
            ends.pop()
        assert not ends or event["ts"] + event["dur"] <= ends[-1]
        ends.append(event["ts"] + event["dur"])
    return slices


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        value |= (byte & 127) << shift
        shift += 7
    return value | byte << shift


def fields(message):
    """A protobuf message's values by field number."""
    stream, found = io.BytesIO(message), defaultdict(list)
    while stream.tell() < len(message):
        tag, value = varint(stream), varint(stream)
        found[tag >> 3].append(stream.read(value) if tag & 7 == 2 else value)
    return found


def packed(data):
    stream = io.BytesIO(data)
    return [varint(stream) for byte in data if byte < 128]


def stacks_of(gzipped):
    """The time of each stack of a pprof profile, root first."""
    profile = fields(gzip.decompress(gzipped))
    strings = [text.decode() for text in profile[6]]
    assert strings[0] == ""
    functions = {f[1][0]: strings[f[2][0]] for f in map(fields, profile[5])}
    names = {at[1][0]: functions[fields(at[4][0])[1][0]] for at in map(fields, profile[4])}
    stacks = defaultdict(int)
    for sample in map(fields, profile[2]):
        _, cost = packed(sample[2][0])
        stacks[tuple(names[at] for at in reversed(packed(sample[1][0])))] += cost
    return stacks


def test_every_export_has_the_inspectors_times(corpus):
    for name in ["convnet_x10", "split_xnnpack_x10", "cond_both_branches", "two_methods_x5"]:
        dump = corpus / f"etdump/{name}.etdp"
        blocks = json.loads(dump.with_suffix(".expected.json").read_text())["event_blocks"]
        times = sorted(
            (event["name"], raw) for b in blocks for event in b["events"] for raw in event["raw"]
        )
        slices = slices_of(export(dump, "chrome"))
        assert sorted((event["name"], event["dur"] * 1000) for event in slices) == times
        rows = rows_of(dump)
        assert sorted((row["name"], int(row["value"])) for row in rows) == times
        total = sum(raw for event, raw in times if event in TOTALS)
        assert sum(int(row["self_value"]) for row in rows) == total, name
        assert sum(stacks_of(export(dump, "pprof")).values()) == total, name


def test_every_dump_becomes_a_sound_trace(corpus):
    for dump in sorted(corpus.glob("etdump/*.etdp")):
        if dump.stat().st_size < 100_000:
            spans = [row for row in rows_of(dump) if row["kind"] == "span"]
            assert len(slices_of(export(dump, "chrome"))) == len(spans), dump


def test_exports_carry_names():
    slices = slices_of(export(DUMP, "chrome", *FILES))
    args = next(event["args"] for event in slices if event["args"].get("instruction_id") == 5)
    row = next(row for row in rows_of(DUMP, *FILES) if row["instruction_id"] == "5")
    for found in (args, row):
        assert found["operator"] == "aten::convolution.out"
        assert (found["module"], found["source"]) == ("block3.conv", "models/convnet.py:12")
    stack = ("forward", "Method::execute", "block3", "block3.conv", "native_call_convolution.out")
    assert stack in stacks_of(export(DUMP, "pprof", *FILES))


def test_declared_clock_scales_times():
    plain = rows_of(DUMP)[0]
    scaled = rows_of(DUMP, "--time-unit", "cycles", "--clock-hz", "500MHz")[0]
    assert float(scaled["value"]) == 2 * float(plain["value"])
    assert rows_of(DUMP, "--time-unit", "cycles")[0]["unit"] == "cycles"


def test_exported_trace_can_be_read_back(tmp_path):
    def latency(path):
        groups = answer("show", path)["groups"]
        return [e["total"] for g in groups for e in g["events"] if e["name"] == "Method::execute"]

    fleetprof("export", DUMP, "--to", "chrome", "-o", tmp_path / "trace.json")
    assert latency(tmp_path / "trace.json") == latency(DUMP)


def test_stored_run_exports_alike_by_command_and_http(server):
    (run,) = server.push(DUMP, "--model", "convnet", *FILES)
    remote = ["--server", server.address]
    for to in ["original", "chrome", "pprof", "csv"]:
        status, _, body = server.http(f"/api/v1/ExportRun?id={run['id']}&format={to}")
        assert (status, body) == (200, export(run["id"][:8], to, *remote))
    assert export(run["id"], "original", *remote) == DUMP.read_bytes()
    assert export(run["id"], "csv", *remote) == export(DUMP, "csv", *FILES)
    assert server.http(f"/api/v1/ExportRun?id={run['id']}&format=svg")[0] == 400

    before = time.time_ns()
    profile = fields(gzip.decompress(export(run["id"], "pprof", "--restamp", *remote)))
    assert profile[9][0] >= before - 10**6


def test_failed_export_destroys_nothing(tmp_path):
    copy = tmp_path / "run.etdp"
    copy.write_bytes(DUMP.read_bytes())
    assert "own input" in fleetprof("export", copy, "--to", "csv", "-o", copy, status=2).stderr
    fleetprof("export", DUMP, "--to", "model-explorer", "-o", copy, status=2)
    assert copy.read_bytes() == DUMP.read_bytes()
