"""DeepTransformer: coupled deep transform learning."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from inkmatch.transform.checks import (
    check_count,
    check_pairs,
    check_settings,
    check_x,
    check_y,
    nonzeros,
)
from inkmatch.transform.coding import Matrix, sparse_codes
from inkmatch.transform.paired import PairedTransformer
from inkmatch.transform.solver import Link, View, minimise
from inkmatch.transform.whitening import PairWhitening


class DeepTransformer(PairedTransformer):
    """Layers of sparsifying transforms for each of two views, and a linear map between them.

    `fit(X, y)` takes paired rows, such as sketches and photos; the views may differ in width.

    Parameters
    ----------
    n_layers : transforms for each view. The last codes are the coupled ones.
    coupling : "semi" maps X's codes to y's (equation 14); "symmetric" maps both ways (24).
    training : "greedy" fits one layer after another (15, 16, 25, 26); "joint" all at once.
    sparsity, lam, eps, max_iter, tol : as in `TransformLearning`, for each layer and stage.
    mu : the weight of the coupling.
    ridge : adds `mu * ridge * |M|^2` to the cost per sample. The paper has none.
    whitening : a `PairWhitening` to fit and apply first, as a pipeline cannot change y.

    Attributes
    ----------
    x_transforms_, y_transforms_ : each view's transforms, (layers, width, width).
    mapping_ : M, from X's last codes to y's.
    reverse_mapping_ : from y's last codes to X's; None unless symmetric.
    costs_ : for each stage, the cost per sample after each iteration. Greedy training has one
        stage a layer, and joint training has one.
    """

    def __init__(
        self,
        n_layers: int = 2,
        *,
        coupling: Literal["semi", "symmetric"] = "semi",
        training: Literal["greedy", "joint"] = "greedy",
        sparsity: float | None = 0.75,
        lam: float = 1.0,
        eps: float = 0.5,
        mu: float = 1.0,
        ridge: float = 0.0,
        max_iter: int = 20,
        tol: float = 1e-4,
        whitening: PairWhitening | None = None,
    ) -> None:
        self.n_layers = n_layers
        self.coupling = coupling
        self.training = training
        self.sparsity = sparsity
        self.lam = lam
        self.eps = eps
        self.mu = mu
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol
        self.whitening = whitening

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        settings = check_settings(self, self.mu, self.ridge)
        layers = check_count(self.n_layers, "n_layers")
        if self.coupling not in ("semi", "symmetric"):
            raise ValueError(f"coupling == {self.coupling!r}, must be 'semi' or 'symmetric'.")
        if self.training not in ("greedy", "joint"):
            raise ValueError(f"training == {self.training!r}, must be 'greedy' or 'joint'.")
        first, second = check_pairs(self, X, y)
        self.whitening_: PairWhitening | None = None
        if self.whitening is not None:
            self.whitening_ = whitening = clone(self.whitening).fit(first, second)
            first, second = whitening.transform_x(first), whitening.transform_y(second)
        self.x_nonzero_ = nonzeros(self.sparsity, first.shape[1])
        self.y_nonzero_ = nonzeros(self.sparsity, second.shape[1])

        depths = [layers] if self.training == "joint" else [1] * layers
        x_transforms, y_transforms, costs = [], [], []
        links: list[Link] = []
        for stage, depth in enumerate(depths, 1):
            x_view = View(first, depth, self.x_nonzero_, settings)
            y_view = View(second, depth, self.y_nonzero_, settings)
            if stage == len(depths):
                links.append(Link(x_view, y_view, settings))
                if self.coupling == "symmetric":
                    links.append(Link(y_view, x_view, settings))
            costs.append(minimise([x_view, y_view], links, settings))
            x_transforms += [layer.transform for layer in x_view.layers]
            y_transforms += [layer.transform for layer in y_view.layers]
            first, second = x_view.codes, y_view.codes

        self.x_transforms_, self.y_transforms_ = np.array(x_transforms), np.array(y_transforms)
        self.mapping_ = links[0].mapping
        self.reverse_mapping_ = links[1].mapping if len(links) > 1 else None
        self.costs_ = costs
        self.n_iter_ = sum(map(len, costs))
        self._n_features_out = second.shape[1] + (first.shape[1] if len(links) > 1 else 0)
        return self

    def x_codes(self, X: ArrayLike) -> Matrix:
        """X's own last codes, before any mapping (equation 27)."""
        rows = check_x(self, X)
        if self.whitening_ is not None:
            rows = self.whitening_.transform_x(rows)
        return sparse_codes(rows, self.x_transforms_, self.x_nonzero_)

    def y_codes(self, y: ArrayLike) -> Matrix:
        """y's own last codes, before any mapping."""
        rows = check_y(self, y)
        if self.whitening_ is not None:
            rows = self.whitening_.transform_y(rows)
        return sparse_codes(rows, self.y_transforms_, self.y_nonzero_)

    def transform_x(self, X: ArrayLike) -> Matrix:
        """X's codes mapped to y's. If symmetric, X's own codes follow, so both maps count."""
        codes = self.x_codes(X)
        mapped = codes @ self.mapping_.T
        return mapped if self.reverse_mapping_ is None else np.hstack([mapped, codes])

    def transform_y(self, y: ArrayLike) -> Matrix:
        """y's codes. If symmetric, their mapping to X's follows."""
        codes = self.y_codes(y)
        back = self.reverse_mapping_
        return codes if back is None else np.hstack([codes, codes @ back.T])

    def predict(self, X: ArrayLike) -> Matrix:
        """The rows of y that X's mapped codes stand for."""
        rows = self.x_codes(X) @ self.mapping_.T
        for transform in self.y_transforms_[::-1]:
            rows = np.linalg.solve(transform, rows.T).T
        return rows if self.whitening_ is None else self.whitening_.inverse_transform_y(rows)
