"""Generates a pen sketch from a photo of a tattoo."""

import cv2
import numpy as np
from numpy.random import Generator

from inkmatch.media.picture import Pixels
from inkmatch.train.noise import blur
from inkmatch.train.wear import to_pixels


def trace(grey: Pixels, rng: Generator) -> Pixels:
    """Black strokes on white: along dark lines, and around broad shapes. About 300 px in."""
    values = grey.astype(np.float32)
    values = np.log(values + 20) * 90 - 260
    detail = rng.uniform(0.9, 1.8)
    valley = blur(values, 2 * detail) - blur(values, detail)
    deepest = (valley >= cv2.dilate(valley, np.ones((1, 5), np.uint8))) | (
        valley >= cv2.dilate(valley, np.ones((5, 1), np.uint8))
    )
    lines = _long(deepest & (valley > np.percentile(valley, rng.uniform(78, 92))), rng)
    smooth = to_pixels(blur(values, 1.6 * detail))
    slope = np.abs(cv2.Sobel(smooth, cv2.CV_32F, 1, 0)) + np.abs(
        cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    )
    strong = float(np.percentile(slope, rng.uniform(84, 95)))
    edges = cv2.Canny(smooth, 0.5 * strong, strong) > 0
    beside = cv2.dilate(lines.astype(np.uint8), np.ones((int(5 * detail) | 1,) * 2, np.uint8)) > 0
    strokes = (lines | _long(edges & ~beside, rng)).astype(np.float32)
    return to_pixels(255 - blur(strokes, rng.uniform(0.7, 1.1)) * 750)


def _long(strokes: np.ndarray, rng: Generator) -> np.ndarray:
    """Leaves out the short strokes, and a few others, as a person would."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(strokes.astype(np.uint8))
    length = stats[:, cv2.CC_STAT_AREA]
    kept = (length > rng.uniform(6, 22)) & ((rng.random(count) > 0.1) | (length > 80))
    kept[0] = False
    return np.asarray(kept[np.asarray(labels, np.int32)])
