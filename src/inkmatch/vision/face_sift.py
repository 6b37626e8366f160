"""Dense SIFT: histograms of gradient direction on a grid, as two matrix products."""

from functools import cache

import numpy as np

from inkmatch.vision.face_geometry import Floats

BINS = 8
_ANGLES = np.arange(BINS) * 2 * np.pi / BINS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)


def direction_maps(images: Floats) -> Floats:
    """Each gradient's length, shared between its two nearest directions: (..., BINS, h, w)."""
    *batch, height, width = images.shape
    gradient = np.zeros((*batch, 2, height, width), np.float32)
    np.subtract(images[..., 2:], images[..., :-2], out=gradient[..., 0, :, 1:-1])
    np.subtract(images[..., 2:, :], images[..., :-2, :], out=gradient[..., 1, 1:-1, :])
    flat = gradient.reshape(*batch, 2, -1)
    maps = _DIRECTIONS @ flat
    # A projection exceeds this floor only within one bin of its direction; no arctangent is needed.
    maps -= np.sqrt(np.square(flat).sum(axis=-2, keepdims=True)) * _DIRECTIONS[1, 0]
    np.maximum(maps, 0, out=maps)
    return np.asarray(maps).reshape(*batch, BINS, height, width)


def cells(maps: Floats, cell: int) -> Floats:
    """The mean of `maps` about the middle of each square of `cell` pixels, weighted bilinearly."""
    *batch, height, width = maps.shape
    across = (maps.reshape(-1, width) @ _pooling(width, cell).T).reshape(*batch, height, -1)
    return _pooling(height, cell) @ across


def root_normalised(histograms: Floats, floor: float) -> Floats:
    """RootSIFT along the last axis. Contrast below `floor` grey levels is not amplified."""
    total = histograms.sum(axis=-1, keepdims=True) + floor * histograms.shape[-1] / BINS
    return np.asarray(np.sqrt(histograms / total))


@cache
def _pooling(length: int, cell: int) -> Floats:
    middles = (np.arange(length // cell) + 0.5) * cell - 0.5
    weights = np.maximum(1 - np.abs(np.arange(length) - middles[:, None]) / cell, 0) / cell
    return np.asarray(weights, np.float32)
