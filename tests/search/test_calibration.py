import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from inkmatch.search.calibration import (
    Calibration,
    crowding,
    rate_in_words,
    stands_out,
    stranger_rate,
)

STRANGERS = {
    "normal": stats.norm(),
    "exponential": stats.expon(),
    "gumbel": stats.gumbel_r(),
    "counts": stats.geom(0.4, loc=-1),
}


@pytest.mark.parametrize("strangers", STRANGERS.values(), ids=STRANGERS)
def test_scores_are_true_within_the_data_and_modest_beyond_it(strangers):
    calibration = Calibration.fit(strangers.rvs(100_000, random_state=0))
    raw = strangers.isf(10.0 ** -np.arange(1, 10))
    truth = -np.log10(strangers.sf(raw - 1e-9))
    assert calibration(raw)[:3] == pytest.approx(truth[:3], abs=0.15)
    assert (calibration(raw) < truth + 0.1).all()
    assert calibration(raw)[-1] > 5.5


@given(
    seed=st.integers(0, 2**32),
    pairs=st.sampled_from([50, 333, 20_000]),
    name=st.sampled_from([*STRANGERS, "two values", "heavy"]),
)
def test_is_positive_and_strictly_increasing_everywhere(seed, pairs, name):
    strangers = (STRANGERS | {"two values": stats.bernoulli(0.3), "heavy": stats.t(2)})[name]
    calibration = Calibration.fit(strangers.rvs(pairs, random_state=seed % 2**32))
    raw = np.sinh(np.linspace(-12, 12, 4001))
    scores = calibration(raw)
    assert scores[0] > 0
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()
    restored = Calibration.from_arrays(calibration.to_arrays("photo."), "photo.")
    assert (restored(raw) == scores).all()


@pytest.mark.parametrize("values", [[], range(10), [1.0] * 99, [np.nan, *range(99)]])
def test_too_little_to_fit(values):
    with pytest.raises(ValueError, match="calibration needs"):
        Calibration.fit(values)


def test_the_rate_is_how_often_the_best_of_many_strangers_gets_there():
    rng = np.random.default_rng(0)
    best = Calibration.fit(rng.normal(size=200_000))(rng.normal(size=(4000, 100)).max(1))
    assert np.mean(stranger_rate(best, 100) <= 0.2) == pytest.approx(0.2, abs=0.025)


def test_the_rate_at_its_extremes():
    assert stranger_rate(20, 10**7) == pytest.approx(1e-13, rel=1e-6, abs=0)
    assert stranger_rate(0, 5) == 1
    assert stranger_rate(0, 0) == stranger_rate(999, 5) == 0
    assert stands_out(stranger_rate(5, 100))
    assert not stands_out(stranger_rate(5, 100_000))


@pytest.mark.parametrize(
    ("rate", "words"),
    [
        (1, "almost every search"),
        (0.7, "more than 1 in 2 searches"),
        (0.05, "about 1 in 20 searches"),
        (1 / 399, "about 1 in 300 searches"),
        (1 / 2500, "about 1 in 2,000 searches"),
        (0, "under 1 in 10,000 searches"),
    ],
)
def test_words_never_overstate(rate, words):
    assert words in rate_in_words(rate)


def test_a_search_whose_strangers_all_score_high_states_a_truer_rate():
    rng, marks = np.random.default_rng(0), 500

    def false_alarms(lift):
        searches = -np.sort(np.log10(rng.random((400, marks))) - lift)
        rates = [stranger_rate(each[0] - crowding(each, marks), marks) for each in searches]
        return np.mean(np.array(rates) <= 0.05)

    assert 0.02 < false_alarms(0) < 0.08
    assert false_alarms(1) < 0.08


def test_a_gallery_of_nothing_but_mates_still_gives_a_lead():
    assert stranger_rate(7 - crowding([7.0] * 30, 30), 30) < 0.001
