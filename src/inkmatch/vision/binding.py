"""Puts weights into a bare graph, and turns the backbone's matrix products into 8-bit ones."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from inkmatch.errors import ModelError
from inkmatch.vision.backbone import Weights

# Seven bits: on a CPU without VNNI, sums of two full 8-bit products overflow, so one picture would
# get different codes on different machines.
_LARGEST = 63


def bind(graph_path: Path, weights: Weights, quantised: bool) -> bytes:
    model = onnx.load(graph_path)
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    values = {}
    for tensor in graph.initializer:
        if tensor.name not in used:
            continue
        if tensor.raw_data:
            values[tensor.name] = numpy_helper.to_array(tensor)
        elif tensor.name in weights and weights[tensor.name].shape == tuple(tensor.dims):
            values[tensor.name] = weights[tensor.name]
        else:
            raise ModelError(
                f"{graph_path}: the trained weights do not fit it ({tensor.name}). "
                "Keep the files of one training run together."
            )
    if quantised:
        _quantise(graph, values)
    graph.ClearField("initializer")
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in values.items())
    return bytes(model.SerializeToString())


def _quantise(graph: onnx.GraphProto, values: dict[str, np.ndarray]) -> None:
    """Replaces each product in the backbone's blocks, and the bias after it, by one node."""
    products = {
        node.output[0]: node
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1].startswith("backbone.blocks.")
    }
    for node in graph.node:
        if node.op_type == "Add" and node.input[0] in products:
            source, name = products[node.input[0]].input
            step = np.abs(values[name]).max(axis=0) / _LARGEST
            values[name] = np.round(values[name] / step).astype(np.int8)
            values[f"{name}.step"] = step
            inputs = [source, name, f"{name}.step", "", node.input[1]]
            node.CopyFrom(
                helper.make_node(
                    "DynamicQuantizeMatMul", inputs, node.output, domain="com.microsoft"
                )
            )
    for product in products.values():
        graph.node.remove(product)
