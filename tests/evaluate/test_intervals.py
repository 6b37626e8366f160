import numpy as np
import pytest
from scipy.stats import binomtest

from inkmatch.evaluate import intervals


@pytest.mark.parametrize("hits", [0, 7, 30, 40])
def test_independent_items_get_wilsons_interval(hits):
    found = intervals.mean(np.arange(40) < hits, np.arange(40))
    expected = binomtest(hits, 40).proportion_ci(method="wilson")
    assert found.value == hits / 40
    assert (found.low, found.high) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("hits", [15, 20])
def test_copies_of_a_probe_do_not_narrow_the_interval(hits):
    right, subjects = np.arange(20) < hits, np.arange(20)
    once = intervals.mean(right, subjects)
    copied = intervals.mean(right.repeat(50), subjects.repeat(50))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.012)


def test_covers_the_truth_when_a_subjects_probes_go_together():
    rng = np.random.default_rng(0)
    subjects = np.arange(30).repeat(8)
    samples = [rng.random(240) < rng.beta(1.6, 0.4, 30)[subjects] for _ in range(150)]
    found = [intervals.mean(sample, subjects) for sample in samples]
    assert 0.9 <= np.mean([each.low <= 0.8 <= each.high for each in found]) < 1
