"""The geometric check."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inkmatch.search.geometry import expand, fit_warp

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.booleans())
def test_a_curved_warp_is_found_among_as_many_wrong_pairs(seed, mirrored):
    rng = np.random.default_rng(seed)
    angle, zoom = rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.6)
    cos, sin, side = np.cos(angle), np.sin(angle), -1 if mirrored else 1
    linear = zoom * np.array([[cos * side, sin * side], [-sin, cos]])
    planted = np.vstack([rng.normal(0, 0.1, 2), linear, rng.uniform(-0.12, 0.12, (3, 2))])
    source, right = rng.uniform(-0.5, 0.5, (120, 2)), np.arange(120) % 2 == 0
    target = np.where(right[:, None], expand(source) @ planted, rng.uniform(-1, 1, (120, 2)))
    warp, fit = fit_warp(source, target, np.ones(120), 0.035, 500)
    assert (fit[right] > 0.5).mean() > 0.9
    assert (fit[~right] > 0.5).sum() <= 3
    assert (np.linalg.det(warp[1:3]) < 0) == mirrored


@given(seeds, st.integers(0, 80))
def test_pairs_at_random_find_little_support(seed, count):
    source, target = np.random.default_rng(seed).uniform(-0.5, 0.5, (2, count, 2))
    assert fit_warp(source, target, np.ones(count), 0.035, 500)[1].sum() < 9
