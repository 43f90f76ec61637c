"""Chrome traces and Ethos-U cycles in the fleet's answers."""

import csv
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
    row = fleetprof("show", tmp_path / "trace.json").stdout.splitlines()[-1].split()
    assert (row[1], row[-1]) == ("/stem/conv_kernel_time", "Conv")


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


def inference_operators(report):
    """Each operator's count and median in microseconds, of a trace with one kind of inference."""
    (group,) = (group for group in report["groups"] if group["name"] == "Execute")
    return {op["name"]: (op["count"], op["p50"] / 1000) for op in group["operators"]}


@pytest.fixture
def show_slices(tmp_path):
    def report(*slices):
        keys = ("cat", "name", "ts", "dur", "pid", "args")
        events = [{"ph": "X", "pid": 9} | dict(zip(keys, one, strict=False)) for one in slices]
        (tmp_path / "trace.json").write_text(json.dumps(events))
        return answer("show", tmp_path / "trace.json")

    return report


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("ort-late-kernels/trace.json", {"conv_gpu": 2900}),
        ("same-node-name/subgraph.json", {"MatMul_0": 100, "If_1/MatMul_0": 3000}),
        ("same-node-name/nameless.json", {"Conv_0": 1000, "Conv_1": 2000}),
        ("backslashes/all.json", {"aten::linear": 600}),
        ("backslashes/some.json", {"aten::linear": 100, "aten::addmm": 500}),
        ("accelerator-events/trace.json", {"device_job": 700}),
    ],
)
def test_operators_of_the_corpus_faults(corpus, file, expected):
    report = answer("show", corpus / "faults" / file)
    found = {k.removesuffix("_kernel_time"): v for k, v in inference_operators(report).items()}
    count = report["run"]["inference_count"]
    assert count >= 2 and not report["warnings"]
    assert {name: found[name] for name in expected} == {n: (count, t) for n, t in expected.items()}


def test_a_webgpu_shader_is_blamed(corpus):
    sides = corpus / "faults/ort-webgpu"
    comparison = answer("compare", "--base", sides / "base", "--head", sides / "head", status=1)
    assert regressed(comparison) == ["conv&Conv&Conv2dMM"]


def test_steps_add_up_once(corpus):
    trace = corpus / "faults/steps-twice/trace.json"
    rows = csv.DictReader(fleetprof("export", trace, "--to", "csv", "-o", "-").stdout.splitlines())
    assert sum(float(row["self_value"]) for row in rows) == 3e6


@pytest.mark.parametrize(
    ("starts", "blocks"),
    [((500, 600), "01"), ((15, 25, 35, 115), "0001"), ((15, 70, 170), "001")],
)
def test_onnx_runtimes_kernels_go_with_their_node(show_slices, tmp_path, starts, blocks):
    show_slices(
        *(("Session", "model_run", at, 50) for at in (0, 100)),
        *(("Node", "c_kernel_time", at, 5) for at in (10, 110)),
        *(("Kernel", "k", at, 2, -1, {"parent_name": "c_kernel_time"}) for at in starts),
    )
    exported = fleetprof("export", tmp_path / "trace.json", "--to", "csv", "-o", "-").stdout
    rows = csv.DictReader(exported.splitlines())
    assert "".join(row["block"] for row in rows if row["name"] == "k") == blocks


def test_a_loops_turns_stay_one_node(show_slices):
    def node(name, at, duration):
        return ("Node", name + "_kernel_time", at, duration, 9, {"op_name": "Add"})

    body = []
    for at in (20, 40):
        turn = ("Session", "SequentialExecutor::Execute", at, 15)
        body += [turn, node("add", at + 1, 3), node("", at + 5, 1), node("", at + 7, 2)]
    run = ("Session", "model_run", 0, 99)
    assert inference_operators(
        show_slices(run, node("add", 1, 5), node("loop", 10, 60), *body)
    ) == {
        "add_kernel_time": (1, 5),
        "loop_kernel_time": (1, 48),
        "loop/add_kernel_time": (2, 3),
        "Add_0_kernel_time": (2, 1),
        "Add_1_kernel_time": (2, 2),
    }


def test_unescaped_backslashes_stand_for_themselves(tmp_path):
    event = r'{"ph": "X", "name": "C:\users\new\\a \"b\" \x", "ts": %d, "dur": 2.5}'
    (tmp_path / "trace.json").write_text(f"[{','.join(event % (3 * i) for i in range(3000))}]")
    report = answer("show", tmp_path / "trace.json")
    assert inference_operators(report) == {r'C:\users\new\a "b" \x': (3000, 2.5)}


@pytest.mark.parametrize(("duration", "warned"), [(3000, False), (10**9, True)])
def test_a_device_event_far_longer_than_the_trace_is_named(show_slices, duration, warned):
    report = show_slices(
        ("user_annotation", "ProfilerStep#0", 0, 1000),
        ("cpu_op", "aten::mm", 10, 500),
        ("overhead", "Activity Buffer Request", 20, 5, -1),
        ("hpu_op", "gemm", 100, duration, 0),
    )
    assert inference_operators(report) == {"aten::mm": (1, 500), "gemm": (1, duration)}
    assert any('"gemm" lasts' in warning for warning in report["warnings"]) == warned
