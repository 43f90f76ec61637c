"""A runner on ONNX Runtime that can take turns: a chain of LAYERS matrix products.

python onnx_runner.py LAYERS
"""

import json
import os
import sys
import time
from collections.abc import Iterator

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

WIDTH = 128
WARM_UP = 3
INFERENCES = 60


def model(layers: int) -> bytes:
    weights = numpy_helper.from_array(np.eye(WIDTH, dtype=np.float32), "w")
    nodes = [helper.make_node("MatMul", [f"x{i}", "w"], [f"x{i + 1}"]) for i in range(layers)]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [WIDTH, WIDTH])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], [weights])
    opsets = [helper.make_opsetid("", 17)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def turns() -> Iterator[int]:
    if os.environ.get("FLEETPROF_TURNS") != "1":
        yield INFERENCES
        return
    while True:
        print("FLEETPROF_TURN", flush=True)
        if not (count := int(sys.stdin.readline() or 0)):
            return
        yield count


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model(int(sys.argv[1])), options)
    inputs = {"x0": np.ones((WIDTH, WIDTH), dtype=np.float32)}
    times = []

    def infer(count: int) -> None:
        for _ in range(count):
            start = time.perf_counter_ns()
            session.run(None, inputs)
            times.append(time.perf_counter_ns() - start)

    infer(WARM_UP)
    for count in turns():
        infer(count)
    print("FLEETPROF_METRIC", json.dumps({"name": "latency", "values": times, "unit": "ns"}))


if __name__ == "__main__":
    main()
