"""The sub-problems of the alternating minimisation. None can raise the cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from inkmatch.transform.coding import Matrix, hard_threshold


class Solution(NamedTuple):
    """A transform, its output on the rows that it was fitted to, and its regulariser's value."""

    transform: Matrix
    output: Matrix
    penalty: float


class TransformProblem:
    """Equation 5 for fixed rows: min |rows T' - Z|^2 + lam (eps |T|^2 - log |det T|).

    With rows' rows + lam eps I = L L' and L^-1 rows' Z = Q S R', the minimum is
    T = R (S + sqrt(S^2 + 2 lam)) / 2 Q' L^-1 (Ravishankar and Bresler). All that depends on the
    rows alone is computed once, and log det T falls out of S.
    """

    def __init__(self, rows: Matrix, lam: float, eps: float) -> None:
        self._lam, self._eps = lam, eps
        exact = rows.astype(np.float64, copy=False)
        gram = exact.T @ exact
        gram[np.diag_indices_from(gram)] += lam * eps
        try:
            lower = np.linalg.cholesky(gram)
        except np.linalg.LinAlgError:
            raise ValueError(
                "the features are linearly dependent and too large for the regulariser: "
                "scale them down, whiten them, or raise lam"
            ) from None
        self._log_det = float(np.log(lower.diagonal()).sum())
        self._inverse = np.linalg.inv(lower).astype(rows.dtype, copy=False)
        self._white = rows @ self._inverse.T

    def solve(self, codes: Matrix) -> Solution:
        cross = (codes.T @ self._white).astype(np.float64, copy=False)
        # The eigenvectors of the square cost a third of an SVD, but lose its small end.
        squares, left = np.linalg.eigh(cross @ cross.T)
        if squares[0] > 1e-9 * squares[-1]:
            singular = np.sqrt(squares)
            gains = self._gains(singular)
            left *= np.sqrt(gains / singular)
            whitened = left @ left.T @ cross
        else:
            left, singular, right = np.linalg.svd(cross)
            gains = self._gains(singular)
            whitened = (left * gains) @ right
        whitened = whitened.astype(codes.dtype, copy=False)
        transform = whitened @ self._inverse
        log_det = float(np.log(gains).sum()) - self._log_det
        penalty = self._lam * (self._eps * squared_norm(transform) - log_det)
        return Solution(transform, self._white @ whitened.T, penalty)

    def _gains(self, singular: Matrix) -> Matrix:
        return (singular + np.sqrt(singular**2 + 2 * self._lam)) / 2


class Pull(NamedTuple):
    """The term `weight |Z - target|^2`, or `weight |Z through' - target|^2`, of some codes Z."""

    weight: float
    target: Matrix
    through: Matrix | None = None


def update_codes(codes: Matrix, pulls: Sequence[Pull], keep: int) -> Matrix:
    """Codes with `keep` entries a row that lower the sum of `pulls` (equations 4, 11, 12, 20, 21).

    The minimum is exact unless the codes are both sparse and pulled through a matrix. Thresholding
    the least-squares solution could then raise the cost, so the quadratic is majorised at `codes`
    by an isotropic one, whose sparse minimum is a threshold.
    """
    if len(pulls) == 1 and pulls[0].through is None:
        return hard_threshold(pulls[0].target, keep)
    direct = sum(pull.weight for pull in pulls if pull.through is None)
    linear = np.zeros_like(codes)
    curvatures = []
    for weight, target, through in pulls:
        if through is None:
            linear += target if weight == 1 else weight * target
        else:
            linear += target @ (weight * through)
            curvatures.append(weight * (through.T @ through))
    if not curvatures:
        linear /= direct
        return hard_threshold(linear, keep)
    hessian = np.sum(curvatures, axis=0)
    hessian[np.diag_indices_from(hessian)] += direct
    if keep >= codes.shape[1]:
        return np.ascontiguousarray(np.linalg.solve(hessian, linear.T).T)
    bound = np.linalg.eigvalsh(hessian)[-1]
    hessian[np.diag_indices_from(hessian)] -= bound
    linear -= codes @ hessian
    linear /= bound
    return hard_threshold(linear, keep)


def fit_mapping(source: Matrix, target: Matrix, ridge: float) -> tuple[Matrix, float]:
    """The least M that minimises |target - source M'|^2 + ridge |M|^2, and that minimum.

    Equations 13, 22 and 23.
    """
    gram, cross = source.T @ source, source.T @ target
    gram[np.diag_indices_from(gram)] += ridge
    factorise, condition = linalg.get_lapack_funcs(("potrf", "pocon"), (gram,))
    upper, failed = factorise(gram)
    # The normal equations square the condition number: trust them with a third of the digits left.
    trusted = np.finfo(gram.dtype).eps ** (2 / 3)
    if not failed and condition(upper, np.abs(gram).sum(axis=0).max())[0] > trusted:
        mapping = linalg.cho_solve((upper, False), cross, check_finite=False).T
    else:
        left, singular, right = np.linalg.svd(source, full_matrices=False)
        real = singular > singular[0] * max(source.shape) * np.finfo(source.dtype).eps
        gains = singular[real] / (singular[real] ** 2 + ridge)
        mapping = (target.T @ left[:, real] * gains) @ right[real]
    return mapping, squared_norm(target) - float(np.sum(mapping * cross.T, dtype=np.float64))


def squared_norm(values: Matrix) -> float:
    flat = values.ravel(order="K").astype(np.float64, copy=False)
    return float(flat @ flat)
