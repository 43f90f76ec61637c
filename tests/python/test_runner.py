import asyncio
import io
import json
import subprocess
import sys
import time
from pathlib import Path

import fleetprof
import numpy as np
import onnx
import pytest
from harness import ROOT, agent, answer
from onnx import TensorProto, helper, numpy_helper


def reported(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [json.loads(line.split(" ", 1)[1]) for line in lines if "METRIC" in line]


def save_chain(layers, path):
    weights = numpy_helper.from_array(np.eye(256, dtype=np.float32), "w")
    nodes = [helper.make_node("MatMul", [f"x{i}", "w"], [f"x{i + 1}"]) for i in range(layers)]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, ["batch", 64, 256])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], [weights])
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def test_the_example_tells_two_onnx_models_apart():
    save_chain(4, "old.onnx")
    save_chain(12, "new.onnx")
    runner = f"{sys.executable} {ROOT / 'examples/python/onnx_runner.py'}"
    sides = "--base", f"{runner} old.onnx", "--head", f"{runner} new.onnx"
    found = answer("experiment", "--take-turns", *sides, status=1, timeout=600)
    (latency,) = (m for m in found["cells"][0]["metrics"] if m["name"] == "latency")
    assert latency["verdict"] == "VERDICT_REGRESSED"


def test_the_agent_stores_what_a_runner_reports(server):
    Path("runner.py").write_text(
        "import fleetprof\n"
        "fleetprof.bench(lambda: print('.', end=''), count=20_000, method='forward')\n"
        "fleetprof.report('accuracy', 0.75, better='higher')\n"
    )
    agent("run", "--server", server.address, "--model=m", "--", sys.executable, "runner.py")
    metrics = {one["name"]: one for run in server.runs() for one in run["metrics"]}
    assert (metrics["latency"]["count"], metrics["latency"]["method"]) == (20_000, "forward")
    assert (metrics["accuracy"]["p50"], metrics["accuracy"]["higher_is_better"]) == (0.75, True)


@pytest.mark.parametrize(("told", "asked"), [("2\n3\n0\n9\n", 3), ("5\n", 2)])
def test_it_makes_the_calls_that_its_turns_ask_for(monkeypatch, capsys, told, asked):
    monkeypatch.setenv("FLEETPROF_TURNS", "1")
    monkeypatch.setattr(sys, "stdin", io.StringIO(told))
    assert len(fleetprof.bench(lambda: print("x", end=""), warmup=4)) == 5
    output = capsys.readouterr().out
    assert output.splitlines().count("FLEETPROF_TURN") == asked
    assert output.count("x") == 4 + 5


async def coroutine():
    await asyncio.sleep(0.003)


def generator():
    yield
    time.sleep(0.003)


async def async_generator():
    yield
    await coroutine()


@pytest.mark.parametrize("function", [coroutine, generator, async_generator])
def test_work_that_a_call_only_starts_is_finished(function, capsys):
    times = fleetprof.bench(function, count=2)
    assert min(times) >= 2e6
    assert reported(capsys)[0]["values"][1:] == times


def test_report_takes_numbers_of_any_kind_and_nothing_else(capsys):
    for values in (2, np.float32(2), np.array(2), np.array([2]), iter([2])):
        fleetprof.report("mine", values)
    assert reported(capsys) == [{"name": "mine", "values": [2]}] * 5
    for values in ([], float("nan"), "12"):
        with pytest.raises((ValueError, TypeError), match="mine"):
            fleetprof.report("mine", values)


def test_a_runner_loads_no_library():
    script = "import sys, fleetprof; fleetprof.bench(int); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "fleetprof" in loaded
    assert not {"grpc", "pyarrow", "google.protobuf", "numpy"} & set(loaded)
