"""From a raw similarity to how often a stranger would score that high.

A score is -log10 of the chance that one unrelated mark is at least as alike: 3 is one in a
thousand. It does not depend on the gallery; `stranger_rate` brings in the gallery's size.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]

# A candidate stands out if at most this share of searches for a stranger would give one as strong.
STANDS_OUT_RATE = 0.05
# The rarest rate that is put into words. Strangers wear the same stock design and have doubles.
_RAREST_TOLD = 10_000

_CROWD_RANK = 10
_MOST_CROWDING = 1.5

_FEWEST_PAIRS = 50
_KNOTS = 48
_PAIRS_BEYOND_KNOTS = 20
_TAIL_PAIRS = 200
_HEAVIEST_TAIL = 0.25


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    """A strictly increasing map from raw similarity to score, so it never changes a ranking.

    It is linear between the knots (`raw`, `scores`), which follow the share of non-mated pairs that
    reached each similarity. Past the last knot it follows a generalised Pareto tail with `scale`
    and `shape`. The shape is never negative: the tail falls no faster than an exponential.
    """

    raw: Floats
    scores: Floats
    scale: float
    shape: float

    @classmethod
    def fit(cls, non_mated: ArrayLike) -> Self:
        """Fit to the raw similarities of unrelated pairs, drawn at random, not from a shortlist."""
        values = np.sort(np.asarray(non_mated, np.float64), axis=None)
        pairs = len(values)
        if pairs < _FEWEST_PAIRS or not np.isfinite(values).all() or values[0] == values[-1]:
            raise ValueError(
                f"calibration needs {_FEWEST_PAIRS} or more finite similarities that are not all"
                f" equal; it was given {pairs} values"
            )
        counts = np.concatenate(
            [
                pairs * np.array([1, 0.99, 0.9, 0.75]),
                np.geomspace(pairs / 2, _PAIRS_BEYOND_KNOTS, _KNOTS),
            ]
        )
        raw = np.unique(values[pairs - counts.round().astype(int)])
        reached = pairs - values.searchsorted(raw)
        # One standard error is added to each count, and to the tail's scale.
        scores = -np.log10((reached + np.sqrt(reached)) / (pairs + math.sqrt(pairs) + 1))

        threshold = min(values[-min(_TAIL_PAIRS, pairs // 2)], values[values < values[-1]][-1])
        excess = values[values > threshold] - threshold
        # Probability-weighted moments (Hosking and Wallis, 1987).
        mean = excess.mean()
        weighted = np.mean(excess * (1 - (np.arange(len(excess)) + 0.65) / len(excess)))
        shape = float(np.clip(2 - mean / max(mean - 2 * weighted, 1e-9 * mean), 0, _HEAVIEST_TAIL))
        scale = mean * (1 - shape) + shape * max(0, raw[-1] - threshold)
        return cls(raw, scores, float(scale * (1 + len(excess) ** -0.5)), shape)

    def __call__(self, similarities: ArrayLike) -> Floats:
        """The score of each raw similarity: always above zero."""
        values = np.asarray(similarities, np.float64)
        above = np.maximum(values - self.raw[-1], 0) / self.scale
        below = np.maximum(self.raw[0] - values, 0) / self.scale
        tail = np.log1p(self.shape * above) / self.shape if self.shape else above
        return np.asarray(
            np.interp(values, self.raw, self.scores) / (1 + below) + tail / np.log(10)
        )

    def to_arrays(self, prefix: str = "") -> dict[str, Floats]:
        """Named arrays for a safetensors or NumPy file."""
        arrays = {"raw": self.raw, "scores": self.scores, "tail": (self.scale, self.shape)}
        return {prefix + name: np.array(array, np.float64) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ArrayLike], prefix: str = "") -> Self:
        raw, scores, (scale, shape) = (
            np.asarray(arrays[prefix + name], np.float64) for name in ("raw", "scores", "tail")
        )
        return cls(raw, scores, float(scale), float(shape))


@overload
def stranger_rate(score: float, comparisons: int) -> float: ...
@overload
def stranger_rate(score: Floats, comparisons: ArrayLike) -> Floats: ...
def stranger_rate(score: Any, comparisons: Any) -> Any:
    """The share of searches for a stranger whose best candidate would reach `score`.

    That is 1 - (1 - 10**-score)**comparisons, for as many comparisons as probes times marks.
    """
    chance = np.minimum(10.0 ** -np.maximum(score, 0.0), np.nextafter(1, 0))
    rate = -np.expm1(np.multiply(comparisons, np.log1p(-chance)))
    return rate if rate.ndim else float(rate)


def crowding(scores: Sequence[float], comparisons: int) -> float:
    """By how much one search's runners-up outscore the usual strangers. `scores` come best first.

    A common design, or a gallery unlike the training data, lifts every stranger's score, so this
    is taken off before a rate is stated. It is capped, since the runners-up may all be mates.
    """
    rank = min(_CROWD_RANK, len(scores) // 2)
    if rank < 3:
        return 0.0
    return min(max(scores[rank - 1] - math.log10(comparisons / rank), 0.0), _MOST_CROWDING)


def stands_out(rate: float) -> bool:
    """Whether a candidate with this stranger rate is more than the best of many strangers."""
    return rate <= STANDS_OUT_RATE


def rate_in_figures(rate: float) -> str:
    """A stranger rate for a table's cell, rounded towards the more common."""
    if rate > 0.9:
        return "almost always"
    if rate > 0.5:
        return "more than 1 in 2"
    if rate * _RAREST_TOLD < 1:
        return f"under 1 in {_RAREST_TOLD:,}"
    searches = int(1 / rate + 1e-9)
    return f"about 1 in {searches - searches % 10 ** (len(str(searches)) - 1):,}"


def rate_in_words(rate: float) -> str:
    """A stranger rate as a sentence for the examiner."""
    if rate > 0.9:
        return "A stranger would score this high in almost every search of these records."
    return f"A stranger would score this high in {rate_in_figures(rate)} searches of these records."


NO_CANDIDATE_STANDS_OUT = (
    "No candidate stands out: strangers often score this high. This excludes nobody: the person"
    " may be enrolled, and may be among these candidates."
)
