"""95% confidence intervals for shares of items that are not independent."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from inkmatch.evaluate.metrics import Floats

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 500


@dataclass(frozen=True, slots=True)
class Estimate:
    """A share from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


def wilson(share: float, count: float) -> Estimate:
    """Wilson's score interval for a share of `count` independent items."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt((share * (1 - share) + pull / 4) / count) / (1 + pull)
    return Estimate(share, min(share, max(0, centre - reach)), max(share, min(1, centre + reach)))


def estimate(
    share: Callable[[Floats], ArrayLike], clusters: ArrayLike, counts: ArrayLike = 1
) -> Estimate:
    """`share` of a weight for each item, with an interval from resampling whole clusters.

    `clusters` names each item's subject or image, and `counts` is what it adds to the share's
    denominator. The resampled variance gives the number of independent items that the sample is
    worth, and the interval is Wilson's for that number. Unlike percentiles, it does not shrink to a
    point when every item is right: each cluster then counts as one item.
    """
    names, cluster = np.unique(np.asarray(clusters), return_inverse=True)
    counted = np.broadcast_to(counts, cluster.shape)
    value = float(np.clip(share(np.ones(len(cluster))), 0, 1))
    # Exponential weights (Rubin's Bayesian bootstrap) never leave a resample without a mate.
    rng = np.random.default_rng(0)
    variance = np.var([share(rng.exponential(size=len(names))[cluster]) for _ in range(_RESAMPLES)])
    if variance < 1e-12 or value in (0, 1):
        return wilson(value, len(np.unique(cluster[counted > 0])))
    # Such weights give (n - 1) / (n + 1) of the variance of a mean of n.
    variance *= (len(names) + 1) / (len(names) - 1)
    return wilson(value, float(min(counted.sum(), value * (1 - value) / variance)))


def mean(values: ArrayLike, clusters: ArrayLike) -> Estimate:
    """The mean of values from 0 to 1."""
    items = np.asarray(values, np.float64)
    return estimate(lambda weights: weights @ items / weights.sum(), clusters)
