"""A runner on ONNX Runtime that can take turns: a chain of LAYERS matrix products.

python onnx_runner.py LAYERS
"""

import sys

import fleetprof
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

WIDTH = 128
INFERENCES = 1200  # As many as in a launch that takes turns.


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


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model(int(sys.argv[1])), options)
    inputs = {"x0": np.ones((WIDTH, WIDTH), dtype=np.float32)}
    fleetprof.bench(lambda: session.run(None, inputs), count=INFERENCES)


if __name__ == "__main__":
    main()
