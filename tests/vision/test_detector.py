"""Decoding the detection head's cells, and the shipped detector on drawn pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inkmatch.demo import faces, tattoos
from inkmatch.marks import Box, Kind
from inkmatch.media.picture import Picture
from inkmatch.vision import cells
from inkmatch.vision.boxes import box_overlaps
from inkmatch.vision.detector import decode

REGION = Box(100, 50, 500, 350)  # 40 by 30 cells of 10 pixels


def predicting(*marks):
    """Cells that all predict the box they lie in. A later box takes the cells it covers."""
    maps = np.zeros((30, 40, cells.CHANNELS), np.float32)
    maps[..., :3] = -9
    for (x1, y1, x2, y2), logit in marks:
        y, x = np.mgrid[y1:y2, x1:x2] + 0.5
        maps[y1:y2, x1:x2, cells.SIDES] = np.log(np.stack([x - x1, y - y1, x2 - x, y2 - y], -1))
        maps[y1:y2, x1:x2, cells.TATTOO] = logit
    return maps


@given(st.integers(0, 20), st.integers(0, 15), st.integers(1, 20), st.integers(1, 15))
def test_cells_that_agree_give_their_box_once_in_the_pixels_of_the_image(x, y, across, down):
    (found,) = decode(predicting(((x, y, x + across, y + down), 2)), REGION)
    assert found.box == (100 + 10 * x, 50 + 10 * y, 100 + 10 * (x + across), 50 + 10 * (y + down))
    assert found.score == pytest.approx(1 / (1 + np.exp(-2)), abs=1e-3)


def test_a_box_within_a_better_one_scores_less_than_beside_it():
    large = (0, 0, 25, 30), 3
    nested = decode(predicting(large, ((2, 2, 8, 8), 2)), REGION)
    beside = decode(predicting(large, ((30, 2, 36, 8), 2)), REGION)
    assert nested[0].box == beside[0].box == (100, 50, 350, 350)
    assert nested[1].score == pytest.approx(0.6 * beside[1].score, abs=0.01)


def test_nothing_below_the_least_score_is_given():
    maps = predicting(((0, 0, 9, 9), 2), ((20, 20, 29, 29), -1))
    assert [len(decode(maps, REGION, least)) for least in (0.1, 0.5, 0.95)] == [2, 1, 0]


@pytest.mark.parametrize("seed", range(4))
def test_a_tattoo_is_found_on_any_skin(engine, seed):
    pixels, box = tattoos.photo(seed)
    best = engine.detect(Picture.of(pixels))[0]
    assert best.kind is Kind.TATTOO
    assert box_overlaps(best.box, box)[0, 0] > 0.6


def test_bare_skin_has_no_tattoo(engine):
    assert engine.detect(Picture.of(tattoos.photo(1, inked=False)[0])) == []


def test_one_pass_finds_a_tattoo_beside_a_face(engine):
    arm, face = tattoos.photo(2)[0], faces.photo(2)[0]
    both = np.hstack([arm[: len(face)], face[: len(arm)]])
    left = {mark.kind: mark.box.x2 <= arm.shape[1] for mark in engine.detect(Picture.of(both))}
    assert left == {Kind.TATTOO: True, Kind.FACE: False}
