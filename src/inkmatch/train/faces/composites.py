"""Synthetic composites: each part of a face is replaced by a look-alike's, as a kit does it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.train.faces.distortion import misremembered, rounded
from inkmatch.transform.coding import unit_rows
from inkmatch.vision.face_features import blurred
from inkmatch.vision.face_geometry import ACROSS, DOWN, Floats, Grey

_CHOICES = 6


def _oval(across: float, down: float, width: float, height: float, edge: float = 0.4) -> Floats:
    """1 inside and 0 outside, on both sides of the face; in eye distances."""
    radius = np.hypot((np.abs(ACROSS) - across) / width, (DOWN - down) / height)
    return np.asarray(np.clip((1 - radius) / edge + 0.5, 0, 1), np.float32)


_HEAD = _oval(0, -0.1, 1.55, 1.95, 0.1)
_EYES = _oval(0.5, 0, 0.3, 0.15) > 0.5
_CHEEKS = _oval(0, 0.45, 0.8, 0.5) > 0.5
# In the order of laying down. The hair brings the whole head, and the jaw the lower face.
_PARTS = {
    "hair": np.ones_like(_HEAD),
    "jaw": _oval(0, 1.05, 1.2, 0.95),
    "eyes": _oval(0.45, 0.05, 0.62, 0.4, 0.3),
    "brows": _oval(0.5, -0.3, 0.5, 0.16),
    "nose": _oval(0, 0.42, 0.38, 0.36),
    "mouth": _oval(0, 1.0, 0.58, 0.27),
}
_JUDGED = _PARTS | {"hair": _HEAD * (1 - _oval(0, 0.7, 0.95, 1.25))}


class Kit:
    """The parts of some frontal faces.

    `styles` holds aligned faces (subjects, height, width) for each way of rendering. A part's
    look-alikes are judged on `grids`, features of (subjects, rows, columns, depth). Only `donors`
    give parts.
    """

    def __init__(
        self, styles: Sequence[Grey], grids: Sequence[Floats], donors: NDArray[np.bool]
    ) -> None:
        self._styles = styles
        deepest = max(grid.shape[-1] for grid in grids)
        telling = [grid for grid in grids if grid.shape[-1] == deepest]
        # One witness recalls the outline of a part, and another only what kind it was.
        self._witnesses = [
            {name: _look_alikes(judge(where), donors) for name, where in _JUDGED.items()}
            for judge in (partial(_outlines, grids), partial(_kinds, telling))
        ]

    def composite(self, subject: int, random: np.random.Generator) -> Grey:
        """A likeness of `subject` that holds none of their own pixels."""
        faces = self._styles[int(random.integers(len(self._styles)))]
        alike = self._witnesses[random.integers(len(self._witnesses))]
        image = np.zeros_like(_HEAD)
        for name, where in _PARTS.items():
            donor = faces[random.choice(alike[name][subject])]
            part = _evened(donor, random, symmetric=name != "hair")
            if name not in ("hair", "jaw"):
                rim = where * (1 - where)
                part *= np.clip(np.sum(image * rim) / max(np.sum(part * rim), 1), 0.9, 1.1)
            image += where * (part - image)
        image = np.asarray(cv2.bilateralFilter(image, 5, random.uniform(10, 50), 2), np.float32)
        if random.random() < 0.7:
            image += (1 - _HEAD) * (255 - image)
        return misremembered(rounded(image), random.uniform(0.02, 0.055), random)


def _outlines(grids: Sequence[Floats], where: Floats) -> Iterator[Floats]:
    for grid in grids:
        weights = _on(grid, where)
        yield grid[:, weights >= weights.max() / 3].reshape(len(grid), -1)


def _kinds(grids: Sequence[Floats], where: Floats) -> Iterator[Floats]:
    for grid in grids:
        yield np.einsum("fyxd,yx->fd", grid, _on(grid, where))


def _on(grid: Floats, where: Floats) -> Floats:
    size = grid.shape[2], grid.shape[1]
    return np.asarray(cv2.resize(where, size, interpolation=cv2.INTER_AREA), np.float32)


def _look_alikes(descriptions: Iterable[Floats], donors: NDArray[np.bool]) -> NDArray[np.intp]:
    """For each subject, the other donors whose descriptions are most like theirs."""
    alike = np.zeros((len(donors),) * 2, np.float32)
    for vectors in map(unit_rows, descriptions):
        alike += vectors @ vectors.T
    np.fill_diagonal(alike, -np.inf)
    # Average faces resemble everybody, and would be everybody's donors.
    alike -= np.sort(alike, axis=0)[-min(10, len(alike) - 1) :].mean(axis=0) / 2
    alike[:, ~donors] = -np.inf
    return np.argsort(-alike, axis=1)[:, : min(_CHOICES, donors.sum() - 1)]


def _evened(face: Grey, random: np.random.Generator, *, symmetric: bool) -> Floats:
    """A kit's parts have one skin tone and even light, and the same left and right."""
    image: Floats = face.astype(np.float32)[:, :: random.choice([1, -1])]
    if symmetric:
        left: Floats = np.clip(0.5 - ACROSS * 5, 0, 1)
        image = left * image + (1 - left) * image[:, ::-1]
    else:
        light = blurred(image, 8) + 10
        image *= (light + light[:, ::-1]) / (2 * light)
    skin = float(np.median(image[_CHEEKS]))
    black = min(skin, float(np.quantile(image[_EYES], 0.02)))
    levels = [0, 0.9 * black + 0.1, skin + 1, 256], [0, 30, max(skin, 195), 255]
    return np.interp(image, *levels).astype(np.float32)
