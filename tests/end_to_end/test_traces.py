"""Chrome traces and Ethos-U cycles in the fleet's answers."""

import gzip
import json
import random

import pytest
from harness import answer, fleetprof

DATABASE = """<debug source="m.tflite">
<table name="source"><![CDATA["id","operator","ext_key"
0,"Conv2D",0
1,"AvgPool",1
]]></table>
<table name="optimised"><![CDATA["id","source_id"
0,0
1,-1
2,1
]]></table>
<table name="queue"><![CDATA["offset","cmdstream_id","optimised_id"
40,0,0
80,0,1
120,0,2
]]></table></debug>"""


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "m_debug.xml"
    path.write_text(DATABASE)
    return path


def write_fvp_trace(path, convolution):
    """The convolution is followed by 100 cycles of no operator and 500 of the pool."""
    ends = {10: 5, 20: convolution + 1, 30: convolution + 101, 31: convolution + 601}
    events = [
        {"ph": "X", "pid": "CC", "tid": "qread", "ts": str(end), "args": {"qread": str(word)}}
        for word, end in ends.items()
    ]
    path.write_bytes(gzip.compress(json.dumps({"traceEvents": events}).encode()))
    return path


def write_samples(path, convolution):
    """The same model as the monitor sees it, every 50 cycles."""
    seen = [(51, 40), (101, 44), (convolution + 1, 80), (convolution + 51, 84)]
    seen += [(convolution + 101, 120), (convolution + 601, 128)]
    lines = [
        {
            "timestamp": 0,
            "qread": qread,
            "status": 32 if qread == 128 else 1,
            "cycleCount": cycles,
            "eventConfig": [0] * 4,
            "eventCount": [0] * 4,
        }
        for cycles, qread in seen
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def medians(ops):
    return {op["name"]: op["p50"] for op in ops["operators"]}


def regressed(comparison):
    return [op["name"] for op in comparison["operators"] if op["verdict"].endswith("REGRESSED")]


@pytest.mark.parametrize("write", [write_fvp_trace, write_samples])
def test_npu_operators_reach_every_answer(server, database, tmp_path, write):
    (base,) = server.push(write(tmp_path / "base", 2000), "--model", "m", "--build", 1)
    server.fleetprof("attach", database, "--run", base["id"])
    server.push(write(tmp_path / "head", 2600), "--model", "m", "--build", 2, "--attach", database)

    ops = server.answer("ops", "--where", "build=1")
    assert medians(ops) == pytest.approx({"Conv2D": 2000, "AvgPool": 500}, rel=0.01)
    assert sum(op["share"] for op in ops["operators"]) == pytest.approx(2500 / 2600, rel=0.001)

    sides = ("compare", "--base", "build=1", "--head", "build=2")
    assert server.answer(*sides, status=3)["verdict"].endswith("INCONCLUSIVE")
    assert "No operator was tested." in server.fleetprof(*sides, status=3).stdout
    assert regressed(server.answer(*sides, "--deterministic", status=1)) == ["Conv2D"]

    trend = server.answer("trend", "--where", "model=m", "--operator", "Conv2D")
    (series,) = trend["series"]
    assert [point["latency"] for point in series["points"]] == pytest.approx([2000, 2600], rel=0.01)

    server.fleetprof("export", base["id"], "--to", "model-explorer", "-o", tmp_path / "overlay")
    nodes = json.loads((tmp_path / "overlay").read_text())["main"]["results"]
    assert nodes == {"main/op0": {"value": 2000}, "main/op1": {"value": 500}}


def test_another_models_database_is_refused_and_the_run_kept(server, corpus, database):
    (pushed,) = server.push(corpus / "ethos-u/overlay/regor-kws.trace.gz")
    done = server.fleetprof("attach", database, "--run", pushed["id"], status=2)
    assert "m_debug.xml" in done.stderr
    assert "another model" in done.stderr
    assert server.answer("show", pushed["id"])["groups"]
    assert "give it with --attach" in fleetprof("show", database, status=2).stderr


def onnx_runtime_events(start, times):
    def event(category, name, at, duration, **args):
        return {"cat": category, "name": name, "ts": at, "dur": duration, "args": args}

    at = start + 1
    for index, (name, duration) in enumerate(times.items()):
        yield event(
            "Node", name + "_kernel_time", at, duration, op_name=name, node_index=str(index)
        )
        at += duration
    yield event("Session", "model_run", start, at + 1 - start)


def pytorch_events(start, times):
    at = start + 1
    for name, duration in times.items():
        yield {"cat": "cpu_op", "name": "aten::" + name, "ts": at, "dur": duration}
        at += duration
    step = f"ProfilerStep#{start}"
    yield {"cat": "user_annotation", "name": step, "ts": start, "dur": at + 1 - start}


@pytest.mark.parametrize(
    ("events_of", "slowed"),
    [(onnx_runtime_events, "Gemm_kernel_time"), (pytorch_events, "aten::Gemm")],
)
def test_other_runtimes_get_ops_and_compare(server, tmp_path, events_of, slowed):
    rng = random.Random(1)
    for build, gemm in (("base", 3000), ("head", 4500)):
        (tmp_path / build).mkdir()
        for launch in range(5):
            events = []
            ids = {"ph": "X", "pid": rng.randrange(9999), "tid": rng.randrange(9999)}
            for inference in range(6):
                times = {"Conv": 5000, "Gemm": gemm, "Relu": 400}
                times = {
                    name: round(time * rng.uniform(0.99, 1.01)) for name, time in times.items()
                }
                events += [event | ids for event in events_of(20_000 * inference, times)]
            (tmp_path / build / f"{launch}.json").write_text(json.dumps(events))
        server.push(tmp_path / build, "--model", "m", "--build", build)

    ops = server.answer("ops", "--where", "build=base")
    assert medians(ops)[slowed] == pytest.approx(3e6, rel=0.02)
    assert {op["count"] for op in ops["operators"]} == {25}  # Without each launch's first.
    stored = server.answer("compare", "--base", "build=base", "--head", "build=head", status=1)
    local = answer("compare", "--base", tmp_path / "base", "--head", tmp_path / "head", status=1)
    assert regressed(stored) == regressed(local) == [slowed]


def test_show_names_onnx_runtimes_nodes(tmp_path):
    events = [event | {"ph": "X"} for event in onnx_runtime_events(0, {"Conv": 50})]
    events[0]["name"] = "/stem/conv_kernel_time"
    (tmp_path / "trace.json").write_text(json.dumps(events))
    assert "Conv /stem/conv " in fleetprof("show", tmp_path / "trace.json").stdout


def test_an_npu_trace_is_not_shown_as_undelegated(corpus):
    overlay = corpus / "ethos-u/overlay"
    files = overlay / "regor-kws.trace.gz", "--attach", overlay / "regor-kws_debug.xml"
    shown = fleetprof("show", *files).stdout
    assert "Unattributed" in shown and "Delegated" not in shown


def test_a_trace_with_no_marker_asks_for_one(corpus):
    trace = corpus / "chrome/pytorch-alexnet-cuda.json"
    span = "[param|pytorch.model.alex_net|0|0|0|measure|forward]"
    assert "--inference-span" in fleetprof("show", trace).stderr
    named = fleetprof("show", trace, "--inference-span", span)
    assert "--inference-span" not in named.stderr
    assert "aten::cudnn_convolution" in named.stdout


def test_python_frames_that_straddle_an_inference_cost_nothing(tmp_path):
    slices = [
        ("python_function", "__enter__", 0, 20),
        ("user_annotation", "forward", 10, 100),
        ("cpu_op", "aten::mm", 30, 50),
        ("python_function", "__exit__", 100, 20),
    ]
    events = [{"ph": "X", "cat": c, "name": n, "ts": ts, "dur": dur} for c, n, ts, dur in slices]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    report = answer("show", tmp_path / "trace.json", "--inference-span", "forward")
    assert [(op["name"], op["share"]) for op in report["groups"][0]["operators"]] == [
        ("aten::mm", 0.5)
    ]
    assert not report["warnings"]
