import cmath
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inkmatch.marks import Box, Detection, Kind
from inkmatch.server.alignment import align

THEIRS = np.random.default_rng(0).uniform(100, 300, (12, 2))


def moved(matrix, points):
    return np.c_[points, np.ones(len(points))] @ np.reshape(matrix, (3, 2))


@given(st.floats(0.3, 4), st.floats(-3.1, 3.1), st.floats(-500, 500), st.booleans())
def test_any_turn_scale_shift_and_mirror_is_recovered(scale, angle, shift, mirrored):
    placed = (THEIRS @ [-1 if mirrored else 1, 1j]) * cmath.rect(scale, angle) + shift
    ours = np.c_[placed.real, placed.imag]
    query = Detection(Kind.TATTOO, Box(0, 0, round(200 * scale), round(200 * scale)), 1)
    points = tuple(zip(map(tuple, ours), map(tuple, THEIRS), strict=True))
    candidate = SimpleNamespace(points=points, mirrored=mirrored, box=Box(100, 100, 300, 300))
    alignment = align(query, candidate, ())
    assert alignment.basis == "points"
    np.testing.assert_allclose(moved(alignment.matrix, THEIRS), ours, atol=1e-6)


def test_too_few_points_leave_it_to_the_boxes():
    query = Detection(Kind.TATTOO, Box(10, 20, 110, 70), 1)
    for points in (), (((0, 0), (9, 9)), ((50, 0), (9, 90))), (((5, 5), (9, 9)),) * 8:
        candidate = SimpleNamespace(points=points, mirrored=True, box=Box(0, 0, 200, 100))
        alignment = align(query, candidate, ())
        assert alignment.basis == "boxes"
        assert moved(alignment.matrix, [[200, 0], [0, 100]]).tolist() == [[10, 20], [110, 70]]
