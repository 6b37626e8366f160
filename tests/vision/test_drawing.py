"""Lifting a drawing off its paper."""

import cv2
import numpy as np
import pytest

from inkmatch.vision.boxes import box_overlaps
from inkmatch.vision.drawing import flatten, ink_box

STROKES = (437, 117, 564, 244)


def sheet(ink, paper=(250, 248, 240), shadow=1.0):
    pixels = np.full((600, 800, 3), paper, np.uint8)
    cv2.circle(pixels, (500, 180), 60, ink, 5)
    cv2.line(pixels, (460, 140), (540, 220), ink, 5)
    cv2.circle(pixels, (90, 500), 2, ink, -1)  # a speck
    light = np.where(np.arange(800) < 490, shadow, 1.0)[:, None]
    return (pixels * light).astype(np.uint8)


@pytest.mark.parametrize(
    "pixels",
    [
        pytest.param(sheet((0, 0, 0)), id="black"),
        pytest.param(sheet((230, 40, 40)), id="red"),
        pytest.param(sheet((240, 220, 60)), id="yellow"),
        pytest.param(sheet((185, 185, 185)), id="faint pencil"),
        pytest.param(sheet((30, 40, 150), shadow=0.45), id="half in shadow"),
        pytest.param(sheet((30, 30, 30), paper=(240, 220, 90)), id="yellow paper"),
        pytest.param(sheet((255, 255, 255), paper=(20, 20, 20)), id="white on black"),
    ],
)
def test_any_pen_on_any_paper_gives_black_strokes_on_white(pixels):
    flat = flatten(pixels)
    assert flat[180, 440] < 60 and flat[180, 560] < 60
    assert flat[300:450, :470].min() > 230 and flat[300:450, 510:].min() > 230
    assert box_overlaps(ink_box(flat), STROKES)[0, 0] > 0.9


def test_a_blank_sheet_has_no_strokes():
    assert ink_box(flatten(np.full((300, 200, 3), 240, np.uint8))) is None
