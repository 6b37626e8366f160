import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_curve

from inkmatch.evaluate import metrics

seeds = st.integers(0, 2**32)


def test_a_true_box_is_found_once_by_the_best_detection():
    truth = [(0, 0, 10, 10), (20, 0, 30, 10)]
    boxes = [(0, 0, 10, 10), (0, 0, 10, 20), (20, 0, 30, 21)]
    assert metrics.match_detections(boxes, [0.5, 0.9, 0.7], truth).tolist() == [False, True, False]
    assert metrics.match_detections(boxes, [1, 1, 1], []).tolist() == [False] * 3
    assert metrics.match_detections([], [], truth).tolist() == []


def test_recall_stops_before_a_threshold_that_lets_too_many_through():
    scores, right = [0.9, 0.8, 0.7, 0.6, 0.6], [True, False, True, True, False]
    assert metrics.recall_at_fppi(scores, right, true_boxes=4, images=10) == 0.5
    assert metrics.recall_at_fppi(scores, right, true_boxes=4, images=10, fppi=0.2) == 0.75
    assert metrics.recall_at_fppi([], [], true_boxes=4, images=10) == 0


def test_a_mate_ranks_behind_its_ties_and_nowhere_if_not_returned():
    ranks = metrics.mate_ranks([5, 5, 5, 9, -np.inf], [True, False, False, True, True])
    assert ranks.tolist() == [1, 4, np.inf]
    assert metrics.average_precision(ranks) == pytest.approx((1 + 2 / 4) / 3)
    assert metrics.precision_at_recalls(ranks, [0, 1 / 3, 0.5, 1]).tolist() == [1, 1, 0.5, 0]
    assert metrics.cmc(ranks, [1, 3, 4, 99]) == pytest.approx([1 / 3, 1 / 3, 2 / 3, 2 / 3])


def test_equal_scores_find_nobody():
    assert metrics.first_ranks(np.zeros((3, 3)), np.eye(3)).tolist() == [3, 3, 3]
    assert metrics.hit_rate_at_false_alarms([1] * 5, [1] * 20) == 0


@given(seeds)
def test_average_precision_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    scores, mated = rng.random(30), np.arange(30) <= rng.integers(8)
    ours = metrics.average_precision(metrics.mate_ranks(scores, mated))
    assert ours == pytest.approx(average_precision_score(mated, scores))


@given(seeds)
def test_the_open_set_curve_is_scikit_learns_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores, weights = rng.integers(9, size=30), rng.random(30) + 0.1
    alarms, misses = metrics.open_set_curve(scores[:10], scores[10:], weights[:10], weights[10:])
    false, true, _ = roc_curve(
        np.arange(30) < 10, scores, sample_weight=weights, drop_intermediate=False
    )
    assert alarms == pytest.approx(false)
    assert 1 - misses == pytest.approx(true)


def test_a_mate_that_is_not_first_is_missed_at_any_threshold():
    mates, strangers = [20, 8.5, 8, -np.inf], range(10)
    assert metrics.hit_rate_at_false_alarms(mates, strangers, 0.1) == 0.5
    assert metrics.hit_rate_at_false_alarms(mates, strangers, 1) == 0.75
