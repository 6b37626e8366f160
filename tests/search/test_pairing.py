"""Pairing patches and keypoints, against plain NumPy."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inkmatch.search.pairing import keypoint_similarity, pair, unary
from inkmatch.vision.keypoints import find_keypoints, mirror

seeds, counts = st.integers(0, 2**32 - 1), st.integers(0, 40)


@given(seeds, counts, counts, st.sampled_from([0.0, 0.3]))
def test_pairs_choose_each_other_with_a_lead_and_come_surest_first(seed, rows, columns, lead):
    values = np.random.default_rng(seed).choice(np.linspace(-0.99, 0.99, 9973), rows * columns, 0)
    similarity = values.reshape(rows, columns).astype(np.float32)
    merits = {}
    for (row, column), value in np.ndenumerate(similarity):
        runner_up = np.delete(similarity[row], column).max(initial=-1)
        mutual = value == similarity[row].max() == similarity[:, column].max()
        if mutual and 1 - value <= (1 - lead) * (1 - runner_up):
            merits[row, column] = 2 * value - runner_up
    pairs = pair(similarity, lead)
    found = list(zip(pairs.ours, pairs.theirs, strict=True))
    assert sorted(found) == sorted(merits)
    assert (np.diff([merits[each] for each in found]) < 1e-5).all()
    assert pairs.choice.tolist() == (similarity.argmax(1).tolist() if columns else [])


@given(seeds, counts, counts)
def test_keypoints_are_compared_by_the_l1_distance_of_their_bins(seed, rows, columns):
    bins = np.random.default_rng(seed).integers(0, 256, (rows + columns, 32), np.uint8)
    levels = (bins[..., None] >> np.arange(0, 8, 2) & 3).reshape(-1, 128)
    distances = np.abs(levels[:rows, None] - levels[rows:]).sum(2)
    similarity = keypoint_similarity(unary(bins[:rows]), unary(bins[rows:]))
    np.testing.assert_allclose(similarity, 1 - distances / 192, atol=1e-6)


def test_mirroring_a_descriptor_equals_describing_the_mirror_image():
    blots = np.random.default_rng(0).integers(0, 256, (30, 30), np.uint8)
    grey = cv2.resize(blots, (190, 190), interpolation=cv2.INTER_CUBIC)
    plain, seen = (
        find_keypoints(each.copy(), np.ones((4, 4), np.float32))["bins"]
        for each in (grey, grey[:, ::-1])
    )
    unchanged, mirrored = (
        np.median(keypoint_similarity(unary(bins), unary(seen)).max(1))
        for bins in (plain, mirror(plain))
    )
    assert unchanged < 0.75 < 0.9 < mirrored
