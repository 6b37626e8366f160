"""What the estimators ask of their parameters and arrays."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from inkmatch.transform.coding import Matrix
from inkmatch.transform.solver import Settings

FLOATS = (np.float64, np.float32)


def check_number(value: Any, name: str, *, zero: bool = False) -> float:
    """A finite number above zero, or with `zero` at it too."""
    check_scalar(value, name, Real, min_val=0, include_boundaries="left" if zero else "neither")
    if not np.isfinite(value):
        raise ValueError(f"{name} == {value}, must be finite.")
    return float(value)


def check_count(value: Any, name: str) -> int:
    return int(check_scalar(value, name, Integral, min_val=1))


def check_settings(estimator: Any, mu: float = 0.0, ridge: float = 0.0) -> Settings:
    return Settings(
        lam=check_number(estimator.lam, "lam"),
        eps=check_number(estimator.eps, "eps"),
        max_iter=check_count(estimator.max_iter, "max_iter"),
        tol=check_number(estimator.tol, "tol", zero=True),
        mu=check_number(mu, "mu", zero=True),
        ridge=check_number(ridge, "ridge", zero=True),
    )


def nonzeros(sparsity: float | None, features: int) -> int:
    """The paper's tau, from a count, a share of the features, or None for all of them."""
    if sparsity is None:
        return features
    if isinstance(sparsity, Integral):
        return min(check_count(sparsity, "sparsity"), features)
    if check_number(sparsity, "sparsity") > 1:
        raise ValueError(f"sparsity == {sparsity}, must be a whole number or a share up to 1.")
    return max(1, round(sparsity * features))


def check_pairs(estimator: Any, X: ArrayLike, y: ArrayLike | None) -> tuple[Matrix, Matrix]:
    """Training pairs in one dtype. Records the width of both views on `estimator`."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None: "
            "y holds the other view of each row of X"
        )
    first = validate_data(estimator, X, dtype=FLOATS, ensure_min_samples=2)
    second = _columns(y, first.dtype)
    check_paired(first, second)
    estimator.n_y_features_in_ = second.shape[1]
    return first, second


def check_paired(first: Matrix, second: Matrix) -> None:
    if len(first) != len(second):
        raise ValueError(
            f"X has {len(first)} rows and y has {len(second)}: "
            "row i of each must show the same subject, so drop the unpaired rows"
        )


def check_same_width(first: Matrix, second: Matrix) -> None:
    if first.shape[1] != second.shape[1]:
        raise ValueError(
            f"X has {first.shape[1]} features and y has {second.shape[1]}: "
            "both views must be in one space, as DeepTransformer.transform puts them"
        )


def check_x(estimator: Any, X: ArrayLike) -> Matrix:
    check_is_fitted(estimator)
    rows: Matrix = validate_data(estimator, X, dtype=FLOATS, reset=False)
    return rows


def check_y(estimator: Any, y: ArrayLike) -> Matrix:
    check_is_fitted(estimator)
    rows = _columns(y, FLOATS)
    if rows.shape[1] != estimator.n_y_features_in_:
        raise ValueError(
            f"y has {rows.shape[1]} features, but {type(estimator).__name__} "
            f"is expecting {estimator.n_y_features_in_} features as input."
        )
    return rows


def _columns(y: ArrayLike, dtype: Any) -> Matrix:
    rows: Matrix = check_array(y, dtype=dtype, ensure_2d=False, input_name="y")
    return rows.reshape(len(rows), -1)
