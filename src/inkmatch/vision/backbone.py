"""DINOv2-S's published weights, under the names and shapes that our network uses."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

type Floats = NDArray[np.float32]
type Weights = dict[str, Floats]

DEPTH = 12
WIDTH = 384
HEADS = 6
POSITIONS = "backbone.positions"

_LINEARS = {
    "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "out": ["attention.output.dense"],
    "grow": ["mlp.fc1"],
    "shrink": ["mlp.fc2"],
}


def read_backbone(path: Path) -> Weights:
    """Matrices come out as (inputs, outputs), and a patch's inputs as (y, x, colour)."""
    published = load_file(path)
    positions = published["embeddings.position_embeddings"][0]
    side = round((len(positions) - 1) ** 0.5)
    patch = published["embeddings.patch_embeddings.projection.weight"]
    weights = {
        POSITIONS: positions[1:].reshape(side, side, WIDTH),
        "backbone.start": published["embeddings.cls_token"] + positions[0],
        "backbone.embed.weight": patch.transpose(2, 3, 1, 0).reshape(-1, WIDTH),
        "backbone.embed.bias": published["embeddings.patch_embeddings.projection.bias"],
        "backbone.norm.weight": published["layernorm.weight"],
        "backbone.norm.bias": published["layernorm.bias"],
    }
    for index in range(DEPTH):
        theirs, ours = f"encoder.layer.{index}", f"backbone.blocks.{index}"
        for field in ("weight", "bias"):
            for name, parts in _LINEARS.items():
                joined = np.concatenate([published[f"{theirs}.{part}.{field}"] for part in parts])
                weights[f"{ours}.{name}.{field}"] = joined.T
            for half in "12":
                weights[f"{ours}.norm{half}.{field}"] = published[f"{theirs}.norm{half}.{field}"]
        for half in "12":
            weights[f"{ours}.scale{half}"] = published[f"{theirs}.layer_scale{half}.lambda1"]
    return {name: np.ascontiguousarray(value) for name, value in weights.items()}


def adapt(backbone: Weights, trained: Weights) -> Weights:
    """Adds the heads, and folds each low-rank adapter into the matrix that it corrects."""
    weights = backbone | {name: value.astype(np.float32) for name, value in trained.items()}
    for name in trained:
        if name.endswith(".down"):
            layer = name.removesuffix(".down")
            correction = weights.pop(f"{layer}.down") @ weights.pop(f"{layer}.up")
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"] + correction
    return weights
