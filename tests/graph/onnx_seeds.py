"""onnx_seeds.py FOLDER: writes ONNX's own small test models there, as seeds for fuzz_onnx.

Each comes twice: with its inputs as weights, whose elements a fuzzer can change, and with the first
left as an input, so that the plan runs rather than being folded.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

MOST_BYTES = 4000


def write_seeds(case, folder):
    graph = case.model.graph
    graph.name = case.model.producer_name = ""
    for port in graph.output:
        port.ClearField("type")
    for place, given in reversed(list(enumerate(case.data_sets[0][0]))):
        array = numpy_helper.to_array(given) if isinstance(given, TensorProto) else given
        if not isinstance(array, (np.ndarray, np.generic)):
            return
        if place == 0:
            write(case.model, folder / f"{case.name}.fed")
        graph.initializer.append(numpy_helper.from_array(array, graph.input.pop(place).name))
    write(case.model, folder / case.name)


def write(model, path):
    if model.ByteSize() <= MOST_BYTES:
        path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seeds = Path(sys.argv[1])
    seeds.mkdir(parents=True, exist_ok=True)
    for test_case in collect_testcases(None):
        write_seeds(test_case, seeds)
