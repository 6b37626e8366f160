"""Fitting one head to mated features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from inkmatch.marks import CODE_BITS
from inkmatch.transform import DeepTransformer, PairWhitening
from inkmatch.vision.face_geometry import Floats
from inkmatch.vision.face_head import Grids, Head, Subspaces, project, regions

_CHANNELS = 96  # a grid with more than this shares one reduction of them among its cells
_COHORT = 512


@dataclass(frozen=True, slots=True)
class Recipe:
    """A head's sizes and shrinkages. It leaves out a feature of weight 0, unless all are."""

    weights: Mapping[str, float]
    region_values: int
    region_axes: int
    width: int
    shrinkage: float
    coupling: Literal["semi", "symmetric"]
    coupled_width: int
    deep_share: float
    code_width: int


# Chosen on validation pairs. An artist keeps fine detail, and a kit only the broad traits.
_FINE = Recipe(
    weights={"tokens": 1.7, "onnx": 1.7},
    region_values=400,
    region_axes=32,
    width=320,
    shrinkage=2.0,
    coupling="semi",
    coupled_width=160,
    deep_share=0.25,
    code_width=128,
)
_BROAD = Recipe(
    weights={"tokens": 1.3, "onnx": 1.3, "sift-edges": 0, "sift-lines": 0},
    region_values=900,
    region_axes=36,
    width=80,
    shrinkage=5.0,
    coupling="semi",
    coupled_width=80,
    deep_share=0.5,
    code_width=64,
)
RECIPES = {"drawn": _FINE, "composite": _BROAD, "link": replace(_BROAD, coupling="symmetric")}


def used(recipe: Recipe, features: list[str]) -> list[str]:
    return [name for name in features if recipe.weights.get(name, 1)] or features


def fit_head(first: Grids, second: Grids, recipe: Recipe, random: np.random.Generator) -> Head:
    """Row i of `first` and of `second` show one subject."""
    subspaces = {
        name: fit_subspaces(first[name], second[name], recipe, recipe.weights.get(name) or 1)
        for name in first
    }
    views = project(subspaces, first, 0), project(subspaces, second, 1)
    whitening = PairWhitening(recipe.width, shrinkage=recipe.shrinkage).fit(*views)
    x, y = (view[:, : recipe.coupled_width] for view in whitening.transform(*views))
    scale = x.std()
    # With few pairs a mapping fits any of them, and says nothing of other faces.
    coupled = max(1, min(x.shape[1], len(x) // 20))
    deep = DeepTransformer(coupling=recipe.coupling, max_iter=10)
    deep.fit(x[:, :coupled] / scale, y[:, :coupled] / scale)
    head = Head(
        subspaces,
        np.array([whitening.x_mean_, whitening.y_mean_]),
        np.asarray(whitening.components_.T / scale, np.float32),
        np.array([deep.x_transforms_, deep.y_transforms_]),
        np.array([m for m in (deep.mapping_, deep.reverse_mapping_) if m is not None]),
        np.array(deep.x_nonzero_),
        np.array(recipe.deep_share * coupled / recipe.coupled_width, np.float32),
        _planes(min(recipe.code_width, len(whitening.components_)), random),
        cohorts=np.empty(0, np.float32),
    )
    some = random.permutation(len(x))[:_COHORT]
    cohorts = [
        head.directions({name: grids[some] for name, grids in view.items()}, side)
        for side, view in enumerate((first, second))
    ]
    return replace(head, cohorts=np.array(cohorts))


def fit_subspaces(first: Floats, second: Floats, recipe: Recipe, weight: float) -> Subspaces:
    faces, rows, columns, depth = first.shape
    channels: Floats = np.eye(depth, dtype=np.float32)
    if depth > _CHANNELS and rows * columns > 1:
        x, y = ((view - view.mean(axis=0)).reshape(-1, depth)[::5] for view in (first, second))
        channels = np.asarray(
            PairWhitening(_CHANNELS, shrinkage=0.3).fit(x, y).components_.T, np.float32
        )
        first, second = (
            (view.reshape(-1, depth) @ channels).reshape(faces, rows, columns, -1)
            for view in (first, second)
        )
    side = max(1, round((recipe.region_values / channels.shape[1]) ** 0.5))
    window = min(side, rows), min(side, columns)
    axes = recipe.region_axes if rows * columns > 1 else recipe.width
    fitted = [
        PairWhitening(axes, shrinkage=1.0).fit(x, y)
        for x, y in zip(regions(first, window), regions(second, window), strict=True)
    ]
    kept = min(len(each.components_) for each in fitted)
    return Subspaces(
        channels,
        np.array(window),
        np.array([[each.x_mean_, each.y_mean_] for each in fitted]).swapaxes(0, 1)[:, :, None],
        np.array([each.components_[:kept].T for each in fitted]),
        np.array(weight, np.float32),
    )


def _planes(width: int, random: np.random.Generator) -> Floats:
    """Random planes, at right angles as far as `width` allows, so that bits repeat least."""
    draws = random.normal(size=(-(-CODE_BITS // width), width, width))
    return np.hstack(list(np.linalg.qr(draws)[0]), dtype=np.float32)[:, :CODE_BITS]
