"""Each closed form against a numerical optimiser or an exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

from inkmatch.transform.coding import hard_threshold
from inkmatch.transform.updates import Pull, TransformProblem, fit_mapping, update_codes


def optimum(cost, start):
    found = minimize(lambda flat: cost(flat.reshape(start.shape)), start.ravel(), tol=1e-9)
    return found.x.reshape(start.shape)


def pulled(codes, pulls):
    return sum(
        weight * np.square((codes if through is None else codes @ through.T) - target).sum()
        for weight, target, through in pulls
    )


@pytest.mark.parametrize("samples", [30, 2])
def test_the_transform_is_the_minimum_of_equation_5(samples):
    random = np.random.default_rng(0)
    rows, codes = random.normal(size=(2, samples, 4))
    lam, eps = 2.0, 0.3

    def penalty(transform):
        return lam * (eps * np.square(transform).sum() - np.linalg.slogdet(transform)[1])

    def cost(transform):
        return np.square(rows @ transform.T - codes).sum() + penalty(transform)

    solution = TransformProblem(rows, lam, eps).solve(codes)
    # A singular matrix costs infinitely much, so each sign of the determinant needs its own start.
    starts = np.eye(4), np.diag([-1.0, 1, 1, 1])
    best = min(cost(optimum(cost, start)) for start in starts)
    assert cost(solution.transform) == pytest.approx(best, rel=1e-6)
    assert solution.penalty == pytest.approx(penalty(solution.transform))
    np.testing.assert_allclose(solution.output, rows @ solution.transform.T, atol=1e-10)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(float, (3, 5), elements=st.integers(-3, 3)), st.integers(1, 6))
def test_thresholding_finds_the_best_support_even_with_ties(values, keep):
    codes = hard_threshold(values, keep)
    for row, code in zip(values, codes, strict=True):
        best = max(np.square(each).sum() for each in combinations(row, min(keep, 5)))
        assert np.count_nonzero(code) <= keep
        assert np.square(row - code).sum() == np.square(row).sum() - best


def test_dense_coupled_codes_are_the_minimum_of_equation_20():
    random = np.random.default_rng(1)
    pulls = [
        Pull(1, random.normal(size=(5, 3))),
        Pull(0.7, random.normal(size=(5, 4)), random.normal(size=(4, 3))),
        Pull(0.7, random.normal(size=(5, 3))),
    ]
    start = np.zeros((5, 3))
    expected = optimum(lambda codes: pulled(codes, pulls), start)
    np.testing.assert_allclose(update_codes(start, pulls, 3), expected, atol=1e-5)


def test_the_majorised_step_descends_where_thresholded_least_squares_climbs():
    random = np.random.default_rng(2)
    pulls = [
        Pull(1, random.normal(size=(40, 8))),
        Pull(5, random.normal(size=(40, 8)), 3 * random.normal(size=(8, 8))),
    ]
    codes = np.zeros((40, 8))
    costs = [pulled(codes, pulls)]
    for _ in range(30):
        codes = update_codes(codes, pulls, 2)
        costs.append(pulled(codes, pulls))
    assert np.all(np.diff(costs) < 0)
    assert np.count_nonzero(codes, axis=1).max() == 2
    assert pulled(hard_threshold(update_codes(codes, pulls, 8), 2), pulls) > costs[-1]


@pytest.mark.parametrize(("samples", "ridge"), [(20, 0.0), (20, 3.0), (2, 0.5)])
def test_the_mapping_is_the_minimum_of_equation_13(samples, ridge):
    random = np.random.default_rng(3)
    source, target = random.normal(size=(samples, 4)), random.normal(size=(samples, 3))
    expected = optimum(
        lambda m: np.square(target - source @ m.T).sum() + ridge * np.square(m).sum(),
        np.zeros((3, 4)),
    )
    np.testing.assert_allclose(fit_mapping(source, target, ridge)[0], expected, atol=1e-5)


def test_an_underdetermined_mapping_is_the_least_one():
    source, target = np.random.default_rng(4).normal(size=(2, 3, 7))
    np.testing.assert_allclose(
        fit_mapping(source, target, 0)[0], (np.linalg.pinv(source) @ target).T
    )
