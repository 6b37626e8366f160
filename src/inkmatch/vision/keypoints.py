"""SIFT keypoints of a tattoo, in 36 bytes each."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.media.picture import Pixels
from inkmatch.vision.backbone import Floats
from inkmatch.vision.patches import resize

MOST_KEYPOINTS = 236
KEYPOINT = np.dtype([("place", "u1", 2), ("angle", "u1"), ("size", "u1"), ("bins", "u1", 32)])

_AREA = 190**2
_STEPS = np.array([0.042, 0.085, 0.14], np.float32)  # RootSIFT's range in four levels
_SHIFTS = np.arange(0, 8, 2)


def find_keypoints(grey: Pixels, ink: Floats) -> np.ndarray:
    """The strongest keypoints on the tattoo. `ink`, 0 to 1, is a coarse map of where that lies."""
    scale = (_AREA / grey.size) ** 0.5
    width, height = (min(max(16, round(side * scale)), 640) for side in grey.shape[::-1])
    grey = resize(grey, (width, height))
    weights = cv2.resize(ink, (width, height))
    sift = cv2.SIFT.create(2 * MOST_KEYPOINTS, contrastThreshold=0.02, edgeThreshold=14)
    found, histograms = sift.detectAndCompute(grey, None)
    if not found:
        return np.zeros(0, KEYPOINT)
    x, y, angle, size, response = np.array([(*k.pt, k.angle, k.size, k.response) for k in found]).T
    on_ink = weights[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)]
    worth = response * np.sqrt(size) * on_ink
    best = np.lexsort((angle, y, x, -worth))
    best = best[on_ink[best] > 0.25 * weights.max()][:MOST_KEYPOINTS]
    bins = np.asarray(histograms)[best]
    levels = np.digitize(np.sqrt(bins / (bins.sum(1, keepdims=True) + 1e-6)), _STEPS)
    keypoints = np.zeros(len(best), KEYPOINT)
    keypoints["place"] = (np.stack([x / width, y / height], 1)[best] * 256).clip(0, 255)
    keypoints["angle"] = np.rint(angle[best] * 256 / 360) % 256
    keypoints["size"] = (np.log2(size[best]) * 32).clip(0, 255)
    keypoints["bins"] = _pack(levels)
    return keypoints


def mirror(bins: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """In a mirror, a descriptor's rows of cells swap ends and its directions run backwards."""
    levels = (bins[..., None] >> _SHIFTS & 3).reshape(-1, 4, 4, 8)
    return _pack(levels[:, ::-1][..., -np.arange(8)])


def _pack(levels: np.ndarray) -> NDArray[np.uint8]:
    return np.asarray((levels.reshape(-1, 32, 4) << _SHIFTS).sum(2), np.uint8)
