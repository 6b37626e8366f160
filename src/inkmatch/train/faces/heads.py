"""Fitting one head to mated features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from inkmatch.marks import CODE_BITS
from inkmatch.transform import DeepTransformer, PairWhitening
from inkmatch.vision.face_geometry import Floats
from inkmatch.vision.face_head import Grids, Head, Subspaces, project, regions

_DEEP = 96  # a grid with more channels than this shares one reduction of them among its cells
_REGION_VALUES = 400


@dataclass(frozen=True, slots=True)
class Recipe:
    """Sizes and shrinkages of a head, as chosen on validation pairs."""

    local_axes: int = 48
    local_shrinkage: float = 1.0
    width: int = 384
    shrinkage: float = 3.0
    coupling: Literal["semi", "symmetric"] = "semi"
    coupled_width: int = 128
    share: float = 0.25
    code_width: int = 128


def fit_head(first: Grids, second: Grids, recipe: Recipe, random: np.random.Generator) -> Head:
    """Row i of `first` and of `second` show one subject."""
    subspaces = {name: fit_subspaces(first[name], second[name], recipe) for name in first}
    whitening = PairWhitening(recipe.width, shrinkage=recipe.shrinkage)
    views = project(subspaces, first, 0), project(subspaces, second, 1)
    x, y = whitening.fit(*views).transform(*views)
    deep = DeepTransformer(coupling=recipe.coupling, ridge=1.0, max_iter=10)
    deep.fit(x[:, : recipe.coupled_width], y[:, : recipe.coupled_width])
    mappings = [m for m in (deep.mapping_, deep.reverse_mapping_) if m is not None]
    return Head(
        subspaces,
        np.array([whitening.x_mean_, whitening.y_mean_]),
        np.asarray(whitening.components_.T, np.float32),
        np.array([deep.x_transforms_, deep.y_transforms_]),
        np.array(mappings),
        np.array(deep.x_nonzero_),
        np.array(recipe.share, np.float32),
        _planes(min(recipe.code_width, x.shape[1]), random),
    )


def fit_subspaces(first: Floats, second: Floats, recipe: Recipe) -> Subspaces:
    faces, rows, columns, depth = first.shape
    channels = np.eye(depth, dtype=np.float32)
    if depth > _DEEP and rows * columns > 1:
        # Seven is prime to the grid's sides, so every place is among the sampled cells.
        x, y = ((view - view.mean(axis=0)).reshape(-1, depth)[::5] for view in (first, second))
        channels = PairWhitening(_DEEP, shrinkage=0.3).fit(x, y).components_.T
        first, second = (
            (view.reshape(-1, depth) @ channels).reshape(faces, rows, columns, -1)
            for view in (first, second)
        )
    side = max(1, round((_REGION_VALUES / channels.shape[1]) ** 0.5))
    window = min(side, rows), min(side, columns)
    fitted = [
        PairWhitening(
            recipe.local_axes if rows * columns > 1 else recipe.width,
            shrinkage=recipe.local_shrinkage,
        ).fit(x, y)
        for x, y in zip(regions(first, window), regions(second, window), strict=True)
    ]
    kept = min(len(each.components_) for each in fitted)
    return Subspaces(
        channels,
        np.array(window),
        np.array([[each.x_mean_, each.y_mean_] for each in fitted]).swapaxes(0, 1)[:, :, None],
        np.array([each.components_[:kept].T for each in fitted]),
    )


def _planes(width: int, random: np.random.Generator) -> Floats:
    """Random planes, at right angles as far as `width` allows, so that bits repeat least."""
    turns = [
        np.linalg.qr(random.normal(size=(width, width)))[0] for _ in range(0, CODE_BITS, width)
    ]
    return np.hstack(turns, dtype=np.float32)[:, :CODE_BITS]
