"""Writes what the run time loads: the trained weights, and graphs that hold no weights at all."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from safetensors.numpy import save
from torch import Tensor, nn

from inkmatch.train.network import JointNetwork
from inkmatch.vision.backbone import WIDTH, Weights
from inkmatch.vision.network import DETECTOR, ENCODER, WEIGHTS
from inkmatch.vision.patches import PATCH


class _Detector(JointNetwork):
    def forward(self, patches: Tensor, positions: Tensor) -> Tensor:
        taps = self.backbone(patches.flatten(0, 1)[None], positions.flatten(0, 1)[None])
        maps: Tensor = self.detection(taps, *patches.shape[:2])
        return maps[0]


class _Encoder(JointNetwork):
    def forward(self, patches: Tensor, positions: Tensor, drawing: Tensor) -> tuple[Tensor, ...]:
        taps = self.backbone(patches.flatten(0, 1)[None], positions.flatten(0, 1)[None])
        return *(part[0] for part in self.coding(taps, drawing)), taps[-1][0]


def export(trained: Weights, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(trained, folder)
    bits = len(trained["coding.latent.bias"])
    image = {"patches": torch.zeros(9, 11, 3 * PATCH**2), "positions": torch.zeros(9, 11, WIDTH)}
    _write_graph(_Detector(bits, rank=0), image, ["cells"], folder / DETECTOR)
    crop = image | {"drawing": torch.zeros(1, dtype=torch.long)}
    outputs = ["latent", "local", "ink", "tokens"]
    _write_graph(_Encoder(bits, rank=0), crop, outputs, folder / ENCODER)


def save_weights(trained: Weights, folder: Path) -> None:
    halved = {name: np.ascontiguousarray(value, np.float16) for name, value in trained.items()}
    (folder / WEIGHTS).write_bytes(save(halved))


def _write_graph(
    network: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path
) -> None:
    grid = {0: "rows", 1: "columns"}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=tuple(grid if value.ndim == 3 else None for value in inputs.values()),
            opset_version=21,
            optimize=False,  # folding would mix these placeholder weights into new constants
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    weights = network.state_dict()
    for tensor in graph.initializer:
        if tensor.name in weights:
            tensor.ClearField("raw_data")
    onnx.save(model, path)
