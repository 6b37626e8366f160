"""What every estimator of two paired views shares."""

from abc import ABC, abstractmethod
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances

from inkmatch.transform.checks import check_paired
from inkmatch.transform.coding import Matrix


class PairedEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """Fitted on rows of X and y that show the same subjects; compares rows of any subjects."""

    @abstractmethod
    def similarity(self, X: ArrayLike, y: ArrayLike) -> Matrix:
        """How alike each row of X is to each row of y: (rows of X, rows of y)."""

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The mean reciprocal rank of each row's mate among all of y. Ties count against it."""
        alike = self.similarity(X, y)
        check_paired(alike, alike.T)
        return float(np.mean(1 / (alike >= alike.diagonal()[:, None]).sum(axis=1)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags


class PairedTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PairedEstimator):  # type: ignore[misc]
    """Takes both views to one space, in which mates lie close."""

    @abstractmethod
    def transform_x(self, X: ArrayLike) -> Matrix:
        """Rows of the first view in the common space."""

    @abstractmethod
    def transform_y(self, y: ArrayLike) -> Matrix:
        """Rows of the second view in the common space."""

    @overload
    def transform(self, X: ArrayLike, y: None = None) -> Matrix: ...

    @overload
    def transform(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Matrix]: ...

    def transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Matrix | tuple[Matrix, Matrix]:
        """X in the common space, or with y both. They need not be paired."""
        return self.transform_x(X) if y is None else (self.transform_x(X), self.transform_y(y))

    def similarity(self, X: ArrayLike, y: ArrayLike) -> Matrix:
        """Minus the Euclidean distance in the common space."""
        alike: Matrix = -euclidean_distances(self.transform_x(X), self.transform_y(y))
        return alike

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
