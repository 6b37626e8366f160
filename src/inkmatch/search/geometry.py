"""The geometric check: do two tattoos' look-alike points lie in the same arrangement?

Places are in units of the square root of their box's area, about the box's centre. A warp is a
(6, 2) matrix on (1, x, y, x², xy, y²): its quadratic part is a limb's curve.
"""

import numpy as np
from numpy.typing import NDArray

from inkmatch.search.compiled import compiled
from inkmatch.vision.backbone import Floats

type Doubles = NDArray[np.float64]
type Angles = NDArray[np.uint8]  # 256 to the full turn

_MOST_STRETCH = 2.3
_MOST_ZOOM = 5.0
_STIFFNESS = 0.06
_MOST_TURN = 0.55  # radians
_DIRECTIONS = np.exp(2j * np.pi / 256 * np.arange(256)).view(np.float64).reshape(-1, 2)


@compiled
def fit_warp(
    source: Doubles, target: Doubles, weights: Doubles, tolerance: float, trials: int
) -> tuple[Doubles, Doubles]:
    """RANSAC on affine maps, then a curved refit. Gives the warp and how well each pair fits it.

    Pairs come best first and early ones are drawn more often, in the same order on every call.
    """
    count = len(source)
    warp, support = np.zeros((6, 2)), 0.0
    state = 12345
    drawn = np.empty(3, np.int64)
    for _ in range(trials * (count >= 4)):
        for slot in range(3):
            state = (state * 1103515245 + 12345) % 2**31
            drawn[slot] = int(count * (state / 2**31) ** 1.6)
        i, j, k = drawn
        ax, ay = source[j, 0] - source[i, 0], source[j, 1] - source[i, 1]
        bx, by = source[k, 0] - source[i, 0], source[k, 1] - source[i, 1]
        area = ax * by - ay * bx
        if abs(area) < 0.004:
            continue
        ux, uy = target[j, 0] - target[i, 0], target[j, 1] - target[i, 1]
        vx, vy = target[k, 0] - target[i, 0], target[k, 1] - target[i, 1]
        xx, xy = (ux * by - vx * ay) / area, (vx * ax - ux * bx) / area
        yx, yy = (uy * by - vy * ay) / area, (vy * ax - uy * bx) / area
        growth = abs(xx * yy - xy * yx)
        if not _MOST_ZOOM**-2 < growth < _MOST_ZOOM**2:
            continue
        if xx**2 + xy**2 + yx**2 + yy**2 > growth * (_MOST_STRETCH + 1 / _MOST_STRETCH):
            continue
        x0 = target[i, 0] - xx * source[i, 0] - xy * source[i, 1]
        y0 = target[i, 1] - yx * source[i, 0] - yy * source[i, 1]
        sharpness = 1 / ((1.3 * tolerance) ** 2 * np.sqrt(growth))
        total = 0.0
        for pair in range(count):
            dx = x0 + xx * source[pair, 0] + xy * source[pair, 1] - target[pair, 0]
            dy = y0 + yx * source[pair, 0] + yy * source[pair, 1] - target[pair, 1]
            total += weights[pair] * max(0.0, 1 - (dx * dx + dy * dy) * sharpness)
        if total > support:
            support = total
            warp[0, 0], warp[1, 0], warp[2, 0] = x0, xx, xy
            warp[0, 1], warp[1, 1], warp[2, 1] = y0, yx, yy
    fit = np.zeros(count)
    if support > 0:
        _bend(warp, fit, source, target, weights, tolerance)
    return warp, fit


@compiled
def _bend(
    warp: Doubles,
    fit: Doubles,
    source: Doubles,
    target: Doubles,
    weights: Doubles,
    tolerance: float,
) -> None:
    """Refits `warp` by reweighted least squares while the tolerance tightens, and fills `fit`."""
    reach = tolerance**2 * np.sqrt(abs(warp[1, 0] * warp[2, 1] - warp[2, 0] * warp[1, 1]))
    basis = expand(source)
    for slack in (4.0, 2.5, 1.5, 1.0):
        normal = np.zeros((6, 8))  # the normal equations, their two right-hand sides last
        for pair in range(len(source)):
            dx, dy = -target[pair, 0], -target[pair, 1]
            for term in range(6):
                dx += basis[pair, term] * warp[term, 0]
                dy += basis[pair, term] * warp[term, 1]
            fit[pair] = max(0.0, 1 - ((dx * dx + dy * dy) / (slack * reach)) ** 2)
            for term in range(6):
                pull = weights[pair] * fit[pair] * basis[pair, term]
                for other in range(6):
                    normal[term, other] += pull * basis[pair, other]
                normal[term, 6] += pull * target[pair, 0]
                normal[term, 7] += pull * target[pair, 1]
        if slack == 1.0:
            return
        # Elimination in place: Numba takes seconds to compile NumPy's solver on first use.
        for term in range(6):
            normal[term, term] += _STIFFNESS if term >= 3 else 1e-4
            for other in range(6):
                factor = normal[other, term] / normal[term, term] * (other != term)
                for column in range(8):
                    normal[other, column] -= factor * normal[term, column]
        for term in range(6):
            warp[term, 0] = normal[term, 6] / normal[term, term]
            warp[term, 1] = normal[term, 7] / normal[term, term]


@compiled
def carried(warp: Doubles, before: Angles, after: Angles) -> NDArray[np.bool_]:
    """Whether `warp` turns each direction in `before` to that in `after`."""
    agrees = np.empty(len(before), np.bool_)
    for row in range(len(before)):
        across, down = _DIRECTIONS[before[row], 0], _DIRECTIONS[before[row], 1]
        x, y = across * warp[1, 0] + down * warp[2, 0], across * warp[1, 1] + down * warp[2, 1]
        along = x * _DIRECTIONS[after[row], 0] + y * _DIRECTIONS[after[row], 1]
        agrees[row] = along > np.cos(_MOST_TURN) * np.sqrt(x * x + y * y)
    return agrees


@compiled
def expand(places: Doubles) -> Doubles:
    basis = np.zeros((len(places), 6))
    for row in range(len(places)):
        x, y = places[row, 0], places[row, 1]
        for term, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
            basis[row, term] = value
    return basis


@compiled
def best_nearby(similarity: Floats, landed: Doubles, rows: int, columns: int) -> Doubles:
    """Each patch's best similarity among the four cells around where it lands; NaN off the grid.

    `landed` holds (x, y) as shares of the other grid.
    """
    best = np.full(len(landed), np.nan)
    for patch in range(len(landed)):
        x, y = landed[patch]
        if 0 <= x <= 1 and 0 <= y <= 1:
            left, top = int(np.floor(x * columns - 0.5)), int(np.floor(y * rows - 0.5))
            value = -1.0
            for row in range(max(top, 0), min(top + 2, rows)):
                for column in range(max(left, 0), min(left + 2, columns)):
                    value = max(value, similarity[patch, row * columns + column])
            best[patch] = value
    return best
