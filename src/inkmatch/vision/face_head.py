"""From a face's features to a vector in which two domains can be compared."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from inkmatch.transform.coding import sparse_codes, unit_rows
from inkmatch.vision.face_geometry import Floats

# By feature name: (faces, rows, columns, depth).
type Grids = Mapping[str, Floats]


_NEIGHBOURS, _HANDICAP = 8, 0.3


def similarity(probes: Floats, enrolled: Floats) -> Floats:
    """Of embeddings: (probes, enrolled)."""
    # Not a matrix product, which rounds a row differently by its place in the batch.
    cosines: Floats = np.einsum("pw,ew->pe", probes[:, :-1], enrolled[:, :-1])
    return cosines - probes[:, -1:] - enrolled[:, -1]


def regions(grids: Floats, window: tuple[int, int]) -> Floats:
    """Windows of cells that cover the grid evenly: (windows, faces, values)."""
    faces, rows, columns, depth = grids.shape
    places = _windows(rows, columns, *window)
    return grids.reshape(faces, -1, depth)[:, places].reshape(faces, len(places), -1).swapaxes(0, 1)


@cache
def _windows(rows: int, columns: int, height: int, width: int) -> NDArray[np.intp]:
    def starts(length: int, size: int) -> NDArray[np.intp]:
        return np.linspace(0, length - size, -(-length // size)).round().astype(np.intp)

    corners = starts(rows, height)[:, None] * columns + starts(columns, width)
    return (
        corners.reshape(-1, 1) + (np.arange(height)[:, None] * columns + np.arange(width)).ravel()
    )


@dataclass(frozen=True, slots=True, eq=False)
class Subspaces:
    """One feature's discriminant axes, region by region. Side 0 is the probe's, 1 the gallery's."""

    channels: Floats  # (depth, kept): the same for every cell
    window: NDArray[np.int64]  # (height, width) in cells
    means: Floats  # (sides, regions, 1, values)
    axes: Floats  # (regions, values, axes)
    weight: Floats  # the length of the whole projection

    def project(self, grids: Floats, side: int) -> Floats:
        """Each region at the same length, so that no part of the face can outweigh the others."""
        cells = grids.reshape(-1, grids.shape[-1]) @ self.channels
        local = regions(cells.reshape(*grids.shape[:3], -1), tuple(self.window))
        units = unit_rows((local - self.means[side]) @ self.axes)
        units *= self.weight / len(units) ** 0.5
        return np.asarray(units.swapaxes(0, 1).reshape(len(grids), -1), np.float32)


def project(subspaces: Mapping[str, Subspaces], grids: Grids, side: int) -> Floats:
    return np.hstack([subspaces[name].project(grids[name], side) for name in sorted(subspaces)])


@dataclass(frozen=True, slots=True, eq=False)
class Head:
    """Subspaces, a whitening of them all, and a DeepTransformer, for one pair of domains."""

    subspaces: dict[str, Subspaces]
    means: Floats  # (sides, values)
    axes: Floats  # (values, width)
    transforms: Floats  # (sides, layers, coupled width, coupled width)
    mappings: Floats  # (1 if semi-coupled or 2 if symmetric, coupled width, coupled width)
    nonzeros: NDArray[np.int64]
    share: Floats  # of the similarity that comes from the DeepTransformer
    planes: Floats  # (leading width, bits)
    cohorts: Floats  # (sides, faces, width - 1): the directions of some training faces

    @property
    def width(self) -> int:
        return int(self.axes.shape[1] + len(self.mappings) * self.mappings.shape[1] + 1)

    def embed(self, grids: Grids, side: int) -> Floats:
        """(faces, `width`): a face's direction, then a handicap if it resembles many others.

        Without it, a few average faces would be among the candidates of most searches.
        """
        directions = self.directions(grids, side)
        alike = np.sort(directions @ self.cohorts[1 - side].T, axis=1)
        handicap = _HANDICAP * alike[:, -_NEIGHBOURS:].mean(axis=1, keepdims=True)
        return np.hstack([directions, handicap])

    def directions(self, grids: Grids, side: int) -> Floats:
        """Of length one: the whitened features, then the coupled codes."""
        white = (project(self.subspaces, grids, side) - self.means[side]) @ self.axes
        leading = white[:, : self.mappings.shape[1]]
        codes = sparse_codes(leading, self.transforms[side], int(self.nonzeros))
        coupled = [
            codes @ m.T if side == source else codes for source, m in enumerate(self.mappings)
        ]
        parts = [unit_rows(white) * np.sqrt(1 - self.share)]
        parts += [unit_rows(part) * np.sqrt(self.share / len(coupled)) for part in coupled]
        return np.hstack(parts, dtype=np.float32)

    def codes(self, embeddings: Floats) -> NDArray[np.uint8]:
        """(faces, bytes): on which side of each plane a face lies."""
        return np.packbits(embeddings[:, : len(self.planes)] @ self.planes > 0, axis=1)
