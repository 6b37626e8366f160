"""What training achieves, and how the estimators behave in scikit-learn."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from inkmatch.transform import (
    DeepTransformer,
    EuclideanMatcher,
    NetworkMatcher,
    PairWhitening,
    TransformLearning,
    load,
    save,
)
from inkmatch.transform.coding import hard_threshold
from inkmatch.transform.solver import Link, Settings, View, minimise


def planted(samples=300, widths=(10, 10), noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    x, mapping = random.normal(size=(samples, widths[0])), random.normal(size=widths)
    return x, x @ mapping + noise * random.normal(size=(samples, widths[1])), mapping


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    layers=st.integers(1, 3),
    coupling=st.sampled_from(["semi", "symmetric"]),
    training=st.sampled_from(["greedy", "joint"]),
    sparsity=st.sampled_from([None, 1, 3, 0.5]),
    mu=st.sampled_from([0.0, 0.1, 1.0, 30.0]),
    ridge=st.sampled_from([0.0, 0.2]),
    samples=st.sampled_from([4, 40]),
    seed=st.integers(0, 99),
)
def test_the_cost_never_rises_within_a_stage(layers, samples, seed, **options):
    x, y, _ = planted(samples, (7, 5), noise=1.0, seed=seed)
    model = DeepTransformer(layers, max_iter=12, tol=0, **options).fit(x, y)
    assert len(model.costs_) == (layers if options["training"] == "greedy" else 1)
    for costs in model.costs_:
        assert len(costs) == 12
        assert np.all(np.diff(costs) <= 1e-8 * np.abs(costs[1:]))


def test_the_reported_cost_is_equation_24():
    x, y, _ = planted(50, (6, 4), noise=1.0)
    options = Settings(lam=0.4, eps=0.7, max_iter=3, tol=0, mu=2.0)
    views = [View(rows, 2, 3, options) for rows in (x, y)]
    links = [Link(*views, options), Link(*views[::-1], options)]
    costs = minimise(views, links, options)
    total = 0
    for rows, view in zip((x, y), views, strict=True):
        for layer in view.layers:
            t = layer.transform
            total += np.square(rows @ t.T - layer.codes).sum()
            total += 50 * 0.4 * (0.7 * np.square(t).sum() - np.linalg.slogdet(t)[1])
            rows = layer.codes
    for link in links:
        total += 2 * np.square(link.target.codes - link.source.codes @ link.mapping.T).sum()
    assert costs[-1] == pytest.approx(total / 50)


def test_a_planted_sparsifying_transform_is_recovered():
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.normal(size=(8, 8)))[0]
    rows = hard_threshold(random.normal(size=(2000, 8)), 2) @ basis
    model = TransformLearning(2, max_iter=200, tol=1e-9).fit(rows)
    assert np.abs(model.components_ @ basis.T).max(axis=1).min() > 0.999
    np.testing.assert_allclose(model.inverse_transform(model.transform(rows)), rows, atol=1e-3)


@pytest.mark.parametrize("training", ["greedy", "joint"])
@pytest.mark.parametrize("coupling", ["semi", "symmetric"])
@pytest.mark.parametrize("layers", [1, 2, 3])
def test_a_planted_mapping_is_recovered(layers, coupling, training):
    x, y, mapping = planted()
    model = DeepTransformer(layers, coupling=coupling, training=training, sparsity=None).fit(x, y)
    np.testing.assert_allclose(model.predict(np.eye(10)), mapping, atol=1e-6)
    np.testing.assert_allclose(*model.transform(x, y), atol=1e-6)


@pytest.mark.parametrize("matcher", [EuclideanMatcher, NetworkMatcher])
def test_matchers_find_subjects_that_they_never_saw(matcher):
    x, y, _ = planted(700, (16, 20), noise=0.5)
    model = matcher(DeepTransformer()).fit(x[:600], y[:600])
    assert model.score(x[600:], y[600:]) > 0.9
    whole = model.similarity(x[600:], y[600:])
    np.testing.assert_allclose(model.similarity(x[603:604], y[650:]), whole[3:4, 50:], atol=1e-9)


def test_the_network_never_takes_a_mate_for_a_stranger():
    x, y, _ = planted(40)
    with pytest.raises(ValueError, match="one subject"):
        NetworkMatcher().fit(x, y, subjects=["007"] * 40)
    two = np.repeat(np.eye(2), 200, axis=0)
    model = NetworkMatcher(alpha=0, max_iter=60).fit(two, two, subjects=two[:, 0])
    # Were copies of one subject drawn as strangers, mates would stay at odds of one to two.
    assert model.similarity(np.eye(2), np.eye(2)).diagonal().min() > 3


def test_whitening_the_differences_ignores_what_mates_do_not_share():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400, 12)) + random.normal(size=(2, 400, 12)) * ([9] * 6 + [0.1] * 6)
    white = PairWhitening(6).fit(x, y + 5)
    np.testing.assert_allclose(
        np.cov(np.vstack(white.transform(x, y + 5)).T, ddof=0), np.eye(6), atol=1e-9
    )
    assert white.score(x, y + 5) < 0.2
    assert PairWhitening(6, shrinkage=1e-4).fit(x, y + 5).score(x, y + 5) > 0.95


@pytest.mark.parametrize("whitening", [None, PairWhitening(), PairWhitening(shrinkage=0.1)])
def test_more_features_than_samples(whitening):
    x, y, _ = planted(12, (40, 40))
    assert DeepTransformer(whitening=whitening).fit(x, y).score(x, y) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [TransformLearning(max_iter=3), DeepTransformer(max_iter=3)])
def test_scikit_learns_own_checks(model):
    check_estimator(model)


def test_a_grid_search_over_a_pipeline_picks_the_better_setting():
    x, y, _ = planted(120, noise=0.1)
    pipeline = make_pipeline(StandardScaler(), DeepTransformer(max_iter=3))
    search = GridSearchCV(pipeline, {"deeptransformer__sparsity": [1, None]}, cv=2).fit(x, y)
    assert search.best_params_ == {"deeptransformer__sparsity": None}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    "model", [DeepTransformer, PairWhitening, EuclideanMatcher, NetworkMatcher]
)
def test_bad_arrays_are_named(model):
    x, y, _ = planted(20)
    with pytest.raises(ValueError, match="X has 20 rows and y has 19"):
        model().fit(x, y[1:])
    with pytest.raises(ValueError, match="y contains NaN"):
        model().fit(x, np.where(y > 1, np.nan, y))
    with pytest.raises(ValueError, match="y has 9 features"):
        model().fit(x, y).similarity(x, y[:, 1:])


@pytest.mark.parametrize(
    "option",
    [
        {"n_layers": 0},
        {"coupling": "both"},
        {"training": "fast"},
        {"sparsity": 1.5},
        {"sparsity": 0},
        {"lam": 0},
        {"mu": -1},
        {"eps": float("nan")},
    ],
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        DeepTransformer(**option).fit(*planted(20)[:2])


def test_a_saved_model_scores_the_same(tmp_path):
    x, y, _ = planted(60, noise=0.3)
    deep = DeepTransformer(coupling="symmetric", whitening=PairWhitening(8, shrinkage=0.1))
    model = NetworkMatcher(deep, max_iter=2).fit(x, y)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.similarity(x, y), model.similarity(x, y))
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04cut", pickle.dumps({"a": 1})])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ValueError, match="not written by inkmatch"):
        load(tmp_path / "model")


def test_applying_a_model_does_not_load_scikit_learn():
    code = "import sys, inkmatch.transform.coding; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
