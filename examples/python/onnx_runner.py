"""A runner for an ONNX model whose inputs are floats. To compare two:

fleetprof experiment --take-turns \
    --base 'python onnx_runner.py old.onnx' --head 'python onnx_runner.py new.onnx'
"""

import sys

import fleetprof
import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # Idle threads spin, and would take from the other build's turn.
session = onnxruntime.InferenceSession(sys.argv[1], options)
shapes = {i.name: [n if isinstance(n, int) else 1 for n in i.shape] for i in session.get_inputs()}
inputs = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
fleetprof.bench(lambda: session.run(None, inputs))
