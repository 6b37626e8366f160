"""Alternating minimisation over any stack of layers: equations 3, 8, 14, 17 and 24 in one loop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inkmatch.transform.coding import Matrix, hard_threshold
from inkmatch.transform.updates import (
    Pull,
    TransformProblem,
    fit_mapping,
    squared_norm,
    update_codes,
)


@dataclass(frozen=True, slots=True)
class Settings:
    """`lam` and `ridge` are per sample, so that one value suits any number of rows."""

    lam: float
    eps: float
    max_iter: int
    tol: float
    mu: float = 0.0
    ridge: float = 0.0


class Layer:
    """One transform and its codes. It starts as the identity."""

    def __init__(self, rows: Matrix, keep: int) -> None:
        self.keep = keep
        self.transform: Matrix = np.eye(rows.shape[1], dtype=rows.dtype)
        self.output = rows
        self.codes = hard_threshold(rows, keep)
        self.penalty = 0.0


class View:
    """The layers of one domain that are trained together, on fixed `rows`."""

    def __init__(self, rows: Matrix, depth: int, keep: int, settings: Settings) -> None:
        self._weights = settings.lam * len(rows), settings.eps
        self._first = TransformProblem(rows, *self._weights)
        self.layers = [Layer(rows, keep) for _ in range(depth)]

    @property
    def codes(self) -> Matrix:
        return self.layers[-1].codes

    def update_transforms(self) -> None:
        for depth, layer in enumerate(self.layers):
            problem = self._first
            if depth:
                problem = TransformProblem(self.layers[depth - 1].codes, *self._weights)
            layer.transform, layer.output, layer.penalty = problem.solve(layer.codes)

    def update_codes(self, coupling: Sequence[Pull]) -> None:
        for layer, above in zip(self.layers, self.layers[1:], strict=False):
            pulls = Pull(1, layer.output), Pull(1, above.codes, above.transform)
            layer.codes = update_codes(layer.codes, pulls, layer.keep)
            above.output = layer.codes @ above.transform.T
        last = self.layers[-1]
        last.codes = update_codes(last.codes, [Pull(1, last.output), *coupling], last.keep)

    def cost(self) -> float:
        return sum(squared_norm(each.output - each.codes) + each.penalty for each in self.layers)


class Link:
    """The mapping from one view's last codes to another's."""

    def __init__(self, source: View, target: View, settings: Settings) -> None:
        self.source, self.target = source, target
        self._mu, self._ridge = settings.mu, settings.ridge * len(source.codes)
        self.update()

    def update(self) -> None:
        self.mapping, self._miss = fit_mapping(self.source.codes, self.target.codes, self._ridge)

    def pull(self, view: View) -> Pull:
        if view is self.source:
            return Pull(self._mu, self.target.codes, self.mapping)
        return Pull(self._mu, self.source.codes @ self.mapping.T)

    def cost(self) -> float:
        return self._mu * self._miss


def minimise(views: Sequence[View], links: Sequence[Link], settings: Settings) -> Matrix:
    """Train in place. Returns the cost per sample after each iteration."""
    costs: list[float] = []
    for _ in range(settings.max_iter):
        for view in views:
            view.update_transforms()
        for view in views:
            view.update_codes([link.pull(view) for link in links])
        for link in links:
            link.update()
        total = sum(view.cost() for view in views) + sum(link.cost() for link in links)
        costs.append(total / len(views[0].codes))
        if len(costs) > 1 and abs(costs[-2] - costs[-1]) < settings.tol * abs(costs[-1]):
            break
    return np.array(costs)
