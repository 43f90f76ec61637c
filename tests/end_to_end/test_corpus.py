"""`show` against what ExecuTorch's own tools said of real dumps, and exact export."""

import json
import re
from collections import defaultdict

import pytest
from harness import CORPUS, answer, fleetprof
from rpc import Client

DUMPS = sorted(path.stem for path in (CORPUS / "etdump").glob("*.etdp")) or ["none"]
# The Inspector keeps one sample of a loop, and is a tick short across a wrap.
INSPECTOR_IS_WRONG = {"map_loop_x3", "api_wraparound"}
FIGURES = {"min": "min", "p10": "p10", "p50": "p50", "p90": "p90", "mean": "avg", "max": "max"}


def shown(corpus, name):
    report = answer("show", corpus / "etdump" / f"{name}.etdp")
    expected = json.loads((corpus / "etdump" / f"{name}.expected.json").read_text())
    return report, expected


@pytest.mark.parametrize("name", DUMPS)
def test_show_agrees_with_the_inspector(corpus, name):
    report, expected = shown(corpus, name)
    decoded = expected["decoded"]
    counts = [decoded[f"{kind}_events"] for kind in ("profile", "debug", "allocation")]
    assert report["run"]["event_count"] == sum(counts)
    assert sum(e["count"] for g in report["groups"] for e in g["events"]) == counts[0]
    if expected["inspector_error"] or name in INSPECTOR_IS_WRONG:
        return
    groups = [group for group in report["groups"] if group["events"]]
    assert len(groups) == len(expected["event_blocks"])
    for group, block in zip(groups, expected["event_blocks"], strict=True):
        assert (group["name"], group["input_index"]) == (
            block["name"],
            block["bundled_input_index"],
        )
        timed = {(e["name"] or "", e["instruction_id"]): e for e in block["events"] if e["raw"]}
        assert {(e["name"], e["instruction_id"]) for e in group["events"]} == set(timed)
        for event in group["events"]:
            theirs = timed[event["name"], event["instruction_id"]]
            assert event["delegated"] == theirs["is_delegated_op"]
            assert (event["count"], event["total"]) == (len(theirs["raw"]), sum(theirs["raw"]))
            for ours, its in FIGURES.items():
                assert event[ours] == pytest.approx(theirs[its], rel=1e-9), event["name"]


@pytest.mark.parametrize("name", DUMPS)
def test_shares_add_up_to_the_inference(corpus, name):
    for group in shown(corpus, name)[0]["groups"]:
        if group["operators"] and "latency" in group:
            shares = sum(operator.get("share", 0) for operator in group["operators"])
            assert shares + group["unattributed_share"] == pytest.approx(1)


def test_a_loop_keeps_every_sample(corpus):
    report, expected = shown(corpus, "map_loop_x3")
    ours = {(e["name"], e["instruction_id"]): e for e in report["groups"][1]["events"]}
    for event in expected["event_blocks"][1]["events"]:
        mine = ours.pop((event["name"], event["instruction_id"]))
        assert mine["count"] in (3, 15)
        assert mine["min"] <= event["min"] <= event["max"] <= mine["max"]
        assert (mine["total"] == sum(event["raw"])) == (mine["count"] == 3)
    assert not ours


def test_a_wrap_is_not_a_tick_short(corpus):
    report, expected = shown(corpus, "api_wraparound")
    (theirs,) = expected["event_blocks"][0]["events"]
    (ours,) = report["groups"][0]["events"]
    assert theirs["raw"][-1] == 899
    assert (ours["min"], ours["total"]) == (900, sum(theirs["raw"]) + 1)


@pytest.mark.parametrize("name", ["api_allocations", "mlp_allocations_x3"])
def test_allocations_are_counted_by_allocator(corpus, name):
    report, expected = shown(corpus, name)
    sizes = defaultdict(list)
    for block in expected["decoded"]["allocations"]:
        for allocator, size in block["events"]:
            sizes[block["allocators"][allocator - 1]].append(size)
    used = [a for a in report["allocators"] if a["count"]]
    assert {a["name"]: (a["count"], a["total_bytes"], a["largest_bytes"]) for a in used} == {
        name: (len(each), sum(each), max(each)) for name, each in sizes.items()
    }


def spans_of(decoded):
    """Every span of a whole decode, whichever layout it has."""
    if isinstance(decoded, dict) and "end_time" in decoded:
        yield decoded
    elif isinstance(decoded, (dict, list)):
        for part in decoded.values() if isinstance(decoded, dict) else decoded:
            yield from spans_of(part)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("tutorial-lenet.etdp", "etdump"),
        ("static-reused.etdp", "etdump"),
        ("layout-v0.1.etdp", "etdump-v0.1"),
        ("legacy-2023.etdp", "etdump-legacy"),
        ("raw-profiler.prof_result.bin", "raw-profiler"),
    ],
)
def test_public_files_agree_with_their_decodes(corpus, name, layout):
    report = answer("show", corpus / "public" / name)
    decode = corpus / "public" / (name.split(".prof")[0].removesuffix(".etdp") + ".expected.json")
    theirs = defaultdict(list)
    for span in spans_of(json.loads(decode.read_text())):
        keys = ("instruction_id", "instruction_idx", "debug_handle")
        instruction = next(span[key] for key in keys if key in span)
        label = span.get("name") or span["delegate_debug_id_str"]
        theirs[label, instruction].append(span["end_time"] - span["start_time"])
    assert report["run"]["format"] == layout
    assert {
        (e["name"], e["instruction_id"]): (e["count"], e["min"], e["max"], e["total"])
        for group in report["groups"]
        for e in group["events"]
    } == {key: (len(each), min(each), max(each), sum(each)) for key, each in theirs.items()}


def test_push_then_export_returns_the_same_bytes(corpus, server, tmp_path):
    files = sorted(corpus.glob("etdump/**/*.etdp")) + sorted(corpus.glob("public/*.etdp"))
    files.append(corpus / "public" / "raw-profiler.prof_result.bin")
    runs = server.push(*files)
    client = Client(server.address)
    for path, run in zip(files, runs, strict=True):
        assert client.download("Query/DownloadRun", id=run["id"]) == path.read_bytes(), path
    for path, run in list(zip(files, runs, strict=True))[::9]:
        server.fleetprof("export", run["id"][:16], "--to", "original", "-o", tmp_path / "back")
        assert (tmp_path / "back").read_bytes() == path.read_bytes()
        assert server.answer("show", run["id"])["groups"] == answer("show", path)["groups"]
    assert server.answer("admin", "check")["problem_count"] == 0


def test_inspect_prints_the_inspectors_table(corpus, tmp_path):
    fleetprof(
        *("inspect", "--etdump_path", corpus / "etdump" / "convnet_x10.etdp"),
        *("--etrecord_path", corpus / "bundled" / "convnet.etrecord", "--tsv_path", tmp_path / "t"),
    )
    heading, *ours = [line.split("\t") for line in (tmp_path / "t").read_text().splitlines()]
    text = (corpus / "etdump" / "convnet_x10.inspector_cli.txt").read_text()
    rows = [[cell.strip() for cell in re.split("[│|]", line)[2:]] for line in text.splitlines()]
    their_heading, *theirs = [row for row in rows if row and row[0]]
    assert heading[:8] == their_heading[:8]
    assert [row[:2] for row in ours] == [row[:2] for row in theirs]
    for mine, its in zip(ours, theirs, strict=True):
        assert list(map(float, mine[2:8])) == pytest.approx(list(map(float, its[2:8])), rel=1e-5)
