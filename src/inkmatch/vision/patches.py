"""From pixels to the network's input. Training and serving share this path."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.media.picture import Pixels
from inkmatch.vision.backbone import Floats

PATCH = 14
MOST_ELONGATION = 6.0

MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_LEVELS = ((np.arange(256, dtype=np.float32)[:, None] - MEAN) / SPREAD)[None]


class Grid(NamedTuple):
    rows: int
    columns: int

    @classmethod
    def fitting(cls, width: float, height: float, tokens: int) -> Grid:
        """About `tokens` patches, in the shape of the image."""
        aspect = min(max(width / height, 1 / MOST_ELONGATION), MOST_ELONGATION)
        rows = round((tokens / aspect) ** 0.5)
        return cls(rows, round(tokens / rows))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.columns * PATCH, self.rows * PATCH

    def centres(self) -> Floats:
        """Each cell's (x, y) as a share of the width and height, row by row."""
        rows, columns = np.indices(self, np.float32).reshape(2, -1) + 0.5
        return np.stack([columns / self.columns, rows / self.rows], axis=1)


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    shrinking = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


def to_grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def level(grey: Pixels) -> Pixels:
    """Stretches the contrast, so that dark skin and faded ink use the whole range."""
    below = np.bincount(grey[::2, ::2].ravel(), minlength=256).cumsum()
    low, high = np.searchsorted(below, np.array([0.005, 0.99]) * below[-1])
    ramp = (np.arange(256) - high) * (235 / max(high - low, 24)) + 245
    return np.asarray(cv2.LUT(grey, ramp.clip(0, 255).astype(np.uint8)), np.uint8)


def cut(pixels: Pixels) -> Floats:
    """Grey or RGB pixels, a whole number of patches in size, as (rows, columns, 588)."""
    colour = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return tile(np.asarray(cv2.LUT(colour, _LEVELS), np.float32))


def tile[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    """Gives (rows, columns, a patch's values by y, x and colour)."""
    rows, columns = values.shape[0] // PATCH, values.shape[1] // PATCH
    return values.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


class Positions:
    """The backbone's position embeddings, resampled to any grid as DINOv2 does (bicubic)."""

    def __init__(self, table: Floats) -> None:
        self._table = table
        self.of = lru_cache(maxsize=64)(self._resample)

    def _resample(self, grid: Grid) -> Floats:
        side = len(self._table)
        identity = np.eye(side, dtype=np.float32)
        down, across = (
            cv2.resize(identity, (side, count), interpolation=cv2.INTER_CUBIC) for count in grid
        )
        rows = np.einsum("ry,yxw->rxw", down, self._table)
        return np.ascontiguousarray(np.einsum("cx,rxw->rcw", across, rows), np.float32)
