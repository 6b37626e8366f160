"""The paper's two matchers. Both score pairs, so a new subject needs no training."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neural_network import MLPClassifier
from sklearn.utils import check_random_state, gen_batches

from inkmatch.transform.checks import check_count, check_pairs, check_same_width, check_x, check_y
from inkmatch.transform.coding import Matrix, unit_rows
from inkmatch.transform.paired import PairedEstimator, PairedTransformer

_BATCH_VALUES = 1 << 22


class _Matcher(PairedEstimator):
    transformer: PairedTransformer | None

    def _fit_space(self, X: ArrayLike, y: ArrayLike) -> None:
        first, second = check_pairs(self, X, y)
        if self.transformer is None:
            check_same_width(first, second)
            self.transformer_ = None
        else:
            self.transformer_ = clone(self.transformer).fit(first, second)

    def _embed(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Matrix]:
        first, second = check_x(self, X), check_y(self, y)
        if self.transformer_ is None:
            return first, second
        return self.transformer_.transform_x(first), self.transformer_.transform_y(second)


class EuclideanMatcher(_Matcher):
    """Minus the distance between two rows, after `transformer` if there is one.

    `normalize` scales rows to length one first. A least-squares map shrinks its output, and
    without that the gallery's shortest codes would be near every probe.
    """

    def __init__(
        self, transformer: PairedTransformer | None = None, *, normalize: bool = True
    ) -> None:
        self.transformer = transformer
        self.normalize = normalize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._fit_space(X, y)
        return self

    def similarity(self, X: ArrayLike, y: ArrayLike) -> Matrix:
        views = self._embed(X, y)
        alike: Matrix = -euclidean_distances(*(map(unit_rows, views) if self.normalize else views))
        return alike


class NetworkMatcher(_Matcher):
    """The log odds that two rows are mates, from a network with two hidden layers.

    The network sees the product and the absolute difference of the two rows, at length one and
    after `transformer` if there is one.

    Parameters
    ----------
    hidden : the widths of the two layers.
    n_strangers : non-mated pairs drawn for each mated one.
    alpha : the weight decay.
    max_iter : passes over the pairs.
    """

    def __init__(
        self,
        transformer: PairedTransformer | None = None,
        *,
        hidden: tuple[int, int] = (64, 16),
        n_strangers: int = 4,
        alpha: float = 1.0,
        max_iter: int = 20,
        random_state: int | None = 0,
    ) -> None:
        self.transformer = transformer
        self.hidden = hidden
        self.n_strangers = n_strangers
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, subjects: ArrayLike | None = None) -> Self:
        """`subjects` labels the pairs where one subject has several, as after augmentation."""
        if np.shape(self.hidden) != (2,):
            raise ValueError(f"hidden == {self.hidden!r}, must be the widths of two layers.")
        each = check_count(self.n_strangers, "n_strangers")
        self._fit_space(X, y)
        first, second = map(unit_rows, self._embed(X, y))
        labels = np.arange(len(first)) if subjects is None else np.asarray(subjects)
        if labels.shape != (len(first),):
            raise ValueError(f"subjects has shape {labels.shape}, but X has {len(first)} rows")
        random = check_random_state(self.random_state)
        probes = np.tile(np.arange(len(first)), each)
        others = _strangers(labels, probes, random)
        inputs = np.vstack([_joined(first, second), _joined(first[probes], second[others])])
        self.input_mean_ = inputs.mean(axis=0)
        inputs -= self.input_mean_
        network = MLPClassifier(
            self.hidden,
            alpha=self.alpha,
            max_iter=self.max_iter,
            random_state=random,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(inputs, np.arange(len(inputs)) < len(first))
        self.coefs_, self.intercepts_ = network.coefs_, network.intercepts_
        self.costs_, self.n_iter_ = np.array(network.loss_curve_), network.n_iter_
        return self

    def similarity(self, X: ArrayLike, y: ArrayLike) -> Matrix:
        first, second = map(unit_rows, self._embed(X, y))
        alike = np.empty((len(first), len(second)), first.dtype)
        # Log odds, not MLPClassifier's probabilities: those round to 1 and tie at the top.
        for rows in gen_batches(len(first), max(1, _BATCH_VALUES // second.size)):
            values = _joined(first[rows, None], second[None]) - self.input_mean_
            for weights, bias in zip(self.coefs_[:-1], self.intercepts_, strict=False):
                values = np.maximum(values @ weights + bias, 0)
            alike[rows] = (values @ self.coefs_[-1] + self.intercepts_[-1])[..., 0]
        return alike


def _joined(first: Matrix, second: Matrix) -> Matrix:
    """Both parts near unit scale, for rows of length one."""
    width: int = first.shape[-1]
    return np.concatenate([first * second * width, np.abs(first - second) * width**0.5], axis=-1)


def _strangers(
    labels: NDArray[np.generic], probes: NDArray[np.intp], random: np.random.RandomState
) -> NDArray[np.intp]:
    """For each of `probes`, a row drawn evenly from those with another label."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError("all pairs show one subject, so there are no strangers to learn from")
    ends = sizes.cumsum()[group[probes]]
    steps = random.randint(len(labels) - sizes[group[probes]])
    return np.asarray(np.argsort(group, kind="stable")[(ends + steps) % len(labels)])
