"""Transform learning on one view."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from inkmatch.transform.checks import FLOATS, check_settings, check_x, nonzeros
from inkmatch.transform.coding import Matrix, sparse_codes
from inkmatch.transform.solver import View, minimise


class TransformLearning(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A square transform T under which the rows are nearly sparse (equations 3 to 7).

    Minimises `|X T' - Z|^2 / n + lam (eps |T|^2 - log |det T|)` over T and sparse codes Z.

    Parameters
    ----------
    sparsity : the entries kept in each code: a count, a share of the features, or None for all.
    lam : the regulariser's weight per sample; the paper's lambda is `lam * n`.
    eps : balances the scale of T. At 0.5 the regulariser is least for an orthogonal T.
    max_iter, tol : stop after so many iterations, or when the cost falls by less than this share.

    Attributes
    ----------
    components_ : T, (features, features).
    costs_ : the cost after each iteration.
    """

    def __init__(
        self,
        sparsity: float | None = 0.5,
        *,
        lam: float = 1.0,
        eps: float = 0.5,
        max_iter: int = 20,
        tol: float = 1e-4,
    ) -> None:
        self.sparsity = sparsity
        self.lam = lam
        self.eps = eps
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        settings = check_settings(self)
        rows = validate_data(self, X, dtype=FLOATS)
        self.n_nonzero_ = nonzeros(self.sparsity, rows.shape[1])
        view = View(rows, 1, self.n_nonzero_, settings)
        self.costs_ = minimise([view], [], settings)
        self.components_ = view.layers[0].transform
        self.n_iter_ = len(self.costs_)
        self._n_features_out = rows.shape[1]
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The sparse codes (equation 7)."""
        return sparse_codes(check_x(self, X), [self.components_], self.n_nonzero_)

    def inverse_transform(self, X: ArrayLike) -> Matrix:
        """The rows whose transform is exactly the codes X."""
        check_is_fitted(self)
        return np.linalg.solve(self.components_, check_array(X, dtype=FLOATS).T).T

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the mean squared distance from a row to the row that its code stands for."""
        rows = check_x(self, X)
        return -float(np.square(self.inverse_transform(self.transform(X)) - rows).sum(1).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
