"""One whitening for two views of the same features."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from inkmatch.transform.checks import (
    FLOATS,
    check_count,
    check_number,
    check_pairs,
    check_same_width,
    check_x,
    check_y,
)
from inkmatch.transform.coding import Matrix
from inkmatch.transform.paired import PairedTransformer


class PairWhitening(PairedTransformer):
    """Centres each view on its own mean, then projects both on shared, whitened axes.

    Parameters
    ----------
    n_components : the most axes to keep. There are never more than the data's rank.
    shrinkage : None gives the principal axes of both views at unit variance. A number whitens
        the differences between mates instead, their covariance raised by that share of its mean
        variance, and keeps the axes along which subjects differ most for that noise.
    n_principal : with `shrinkage`, first keep so many principal axes.

    Attributes
    ----------
    x_mean_, y_mean_ : each view's mean.
    components_ : (axes, features), the strongest first.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: float | None = None,
        n_principal: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.n_principal = n_principal

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for name in ("n_components", "n_principal"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name)
        first, second = check_pairs(self, X, y)
        check_same_width(first, second)
        self.x_mean_, self.y_mean_ = first.mean(axis=0), second.mean(axis=0)
        both = np.vstack([first - self.x_mean_, second - self.y_mean_])
        if self.shrinkage is None:
            variances, axes = _principal_axes(both, self.n_components)
            self.components_: Matrix = axes / np.sqrt(variances)[:, None]
        else:
            shrinkage = check_number(self.shrinkage, "shrinkage")
            axes = None
            if self.n_principal is not None or both.shape[1] > len(both):
                _, axes = _principal_axes(both, self.n_principal)
                both = both @ axes.T
            kept = _discriminants(both[: len(first)], both[len(first) :], shrinkage)
            kept = kept[: self.n_components].copy()
            self.components_ = kept if axes is None else kept @ axes
        self._n_features_out = len(self.components_)
        return self

    def transform_x(self, X: ArrayLike) -> Matrix:
        white: Matrix = (check_x(self, X) - self.x_mean_) @ self.components_.T
        return white

    def transform_y(self, y: ArrayLike) -> Matrix:
        white: Matrix = (check_y(self, y) - self.y_mean_) @ self.components_.T
        return white

    def inverse_transform_y(self, white: ArrayLike) -> Matrix:
        """The rows of y nearest its mean that whiten to `white`."""
        check_is_fitted(self)
        offsets = check_array(white, dtype=FLOATS) @ np.linalg.pinv(self.components_).T
        rows: Matrix = offsets + self.y_mean_
        return rows


def _principal_axes(centred: Matrix, most: int | None) -> tuple[Matrix, Matrix]:
    """Variances and unit axes, largest first, from the smaller of the two Gram matrices."""
    wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    real = _above_rounding(squares)
    squares, vectors = squares[real][::-1][:most], vectors.T[real][::-1][:most].copy()
    axes = vectors @ centred / np.sqrt(squares)[:, None] if wide else vectors
    return squares / len(centred), axes


def _discriminants(first: Matrix, second: Matrix, shrinkage: float) -> Matrix:
    """Axes of unit shrunk noise, by falling variance of the pairs' means."""
    noise, signal = (first - second) / 2**0.5, (first + second) / 2
    within, between = noise.T @ noise / len(noise), signal.T @ signal / len(signal)
    # Views that agree exactly have no noise to scale by.
    level = max(within.trace(), np.finfo(within.dtype).eps * between.trace()) / len(within)
    variances, axes = np.linalg.eigh(within)
    whiten = axes / np.sqrt(np.maximum(variances, 0) + shrinkage * (level or 1))
    strengths, turn = np.linalg.eigh(whiten.T @ between @ whiten)
    strongest: Matrix = (whiten @ turn).T[_above_rounding(strengths)][::-1]
    return strongest


def _above_rounding(variances: Matrix) -> NDArray[np.bool]:
    real: NDArray[np.bool] = variances > variances.max() * 10 * np.finfo(variances.dtype).eps
    if not real.any():
        raise ValueError("the pairs do not differ from one another, so there is nothing to whiten")
    return real
