"""Lifts a drawing off its paper: any ink colour, uneven light, anywhere on the sheet."""

import cv2
import numpy as np

from inkmatch.marks import Box
from inkmatch.media.picture import Pixels
from inkmatch.vision.patches import resize

_PAPER_SIDE = 96
_INK_LEVEL = 170


def flatten(pixels: Pixels) -> Pixels:
    """RGB in; grey out, with white paper and black ink."""
    height, width = pixels.shape[:2]
    scale = _PAPER_SIDE / max(height, width)
    small = resize(pixels, (max(1, round(width * scale)), max(1, round(height * scale))))
    darker, middle, lighter = np.percentile(small.mean(axis=2), [1, 50, 99])
    if middle < 80 and lighter - middle > 2 * (middle - darker):  # light strokes on a dark ground
        pixels, small = 255 - pixels, 255 - small
    # A closing wipes out strokes but keeps the edges of shadows and of the sheet. The floor keeps
    # a large field of solid ink from being taken for paper.
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((17, 17), np.uint8))
    floor = (0.35 * np.percentile(closed, 90, axis=(0, 1))).astype(np.uint8)
    paper = cv2.resize(np.maximum(closed, floor), (width, height))
    lifted = cv2.divide(pixels, np.maximum(paper, 1), scale=255)
    grey = np.minimum(np.minimum(lifted[..., 0], lifted[..., 1]), lifted[..., 2])
    black = min(float(np.percentile(grey[::2, ::2], 0.2)), 190.0)
    ramp = (np.arange(256) - black) * (255 / (235 - black))
    return np.asarray(cv2.LUT(grey, ramp.clip(0, 255).astype(np.uint8)), np.uint8)


def ink_box(flat: Pixels) -> Box | None:
    """Where the strokes of a flattened drawing lie, less specks and the edges of the sheet."""
    height, width = flat.shape
    ink = (flat < _INK_LEVEL).astype(np.uint8)
    reach = max(3, max(height, width) // 40)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(ink, np.ones((reach, reach), np.uint8))
    )
    mass = np.bincount(np.asarray(labels, np.int32)[ink > 0], minlength=count).astype(float)
    left, top, across, down = np.asarray(stats[:, :4], np.int64).T
    at_edge = (left == 0) | (top == 0) | (left + across == width) | (top + down == height)
    # The edge of a sheet or of a shadow is one long line; a drawing has far more ink for its span.
    mass[at_edge & (stats[:, cv2.CC_STAT_AREA] < 2.5 * reach * (across + down))] *= 0.01
    if not mass.any():
        return None
    kept = (mass >= np.where(at_edge, 0.5, 0.02) * mass.max())[np.asarray(labels, np.int32)]
    x, y, across_ink, down_ink = cv2.boundingRect(ink * kept)
    return Box(x, y, x + across_ink, y + down_ink)
