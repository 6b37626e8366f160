"""Arithmetic on boxes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkmatch.marks import Box


def box_overlaps(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union of (n, 4) and (m, 4) boxes, as (n, m)."""
    a = np.asarray(first, np.float64).reshape(-1, 1, 4)
    b = np.asarray(second, np.float64).reshape(1, -1, 4)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    return np.asarray(shared / np.maximum(union, 1e-12))


def box_within(corners: ArrayLike, frame: Box) -> Box:
    """The nearest box of whole pixels, at least one across, that lies inside `frame`."""
    x1, y1, x2, y2 = np.rint(np.asarray(corners, np.float64)).astype(int).tolist()
    x1, y1 = min(max(x1, frame.x1), frame.x2 - 1), min(max(y1, frame.y1), frame.y2 - 1)
    return Box(x1, y1, min(max(x2, x1 + 1), frame.x2), min(max(y2, y1 + 1), frame.y2))


def to_image(shares: ArrayLike, box: Box) -> NDArray[np.float64]:
    """Pixels of the image, for (x, y) points given as shares of the width and height of `box`."""
    return np.asarray(shares, np.float64) * (box.width, box.height) + box[:2]
