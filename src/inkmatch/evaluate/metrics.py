"""Figures of merit for detection and search: arrays in, numbers out.

A tie never counts in the system's favour. `weights` repeat or drop items, for resampling.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkmatch.vision.boxes import box_overlaps

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]


def match_detections(
    boxes: ArrayLike, scores: ArrayLike, truth: ArrayLike, overlap: float = 0.5
) -> Flags:
    """Which of one image's detections are right. The best goes first; a true box counts once."""
    overlaps = box_overlaps(boxes, truth)
    right = np.zeros(len(overlaps), np.bool_)
    for index in np.argsort(-np.asarray(scores, np.float64), kind="stable"):
        if overlaps[index].max(initial=-1) >= overlap:
            right[index] = True
            overlaps[:, overlaps[index].argmax()] = -1
    return right


def detection_curve(
    scores: ArrayLike,
    right: ArrayLike,
    true_boxes: float,
    images: float,
    weights: ArrayLike = 1,
) -> tuple[Floats, Floats]:
    """False positives per image, and recall, as the threshold falls past each distinct score."""
    found, false = _passing(scores, right, weights)
    return false / images, found / true_boxes


def recall_at_fppi(
    scores: ArrayLike,
    right: ArrayLike,
    true_boxes: float,
    images: float,
    fppi: float = 0.1,
    weights: ArrayLike = 1,
) -> float:
    """The best recall of any threshold that gives at most `fppi` false positives per image."""
    rates, recalls = detection_curve(scores, right, true_boxes, images, weights)
    return float(recalls[rates <= fppi + 1e-12][-1])


def mate_ranks(scores: ArrayLike, mated: ArrayLike) -> Floats:
    """The rank of each of one probe's mates, best first, behind every non-mate that it ties with.

    A mate whose score is -inf was not returned: its rank is infinite.
    """
    values, mates = np.asarray(scores, np.float64), np.asarray(mated, np.bool_)
    own, others = np.sort(values[mates])[::-1], np.sort(values[~mates])
    ranks = len(others) - others.searchsorted(own) + np.arange(1, len(own) + 1)
    return np.where(own > -np.inf, ranks, np.inf)


def first_ranks(scores: ArrayLike, mated: ArrayLike) -> Floats:
    """The rank of each probe's best mate, from (probes, gallery) arrays; infinite if it has none.

    Give -inf as the score of a pair that is to be left out.
    """
    rows = zip(np.asarray(scores), np.asarray(mated), strict=True)
    return np.array([mate_ranks(*row).min(initial=np.inf) for row in rows])


def cmc(ranks: ArrayLike, at: ArrayLike, weights: ArrayLike = 1) -> Floats:
    """The share of probes whose best mate has rank `at` or better."""
    values = np.asarray(ranks, np.float64)
    within = values <= np.asarray(at)[..., None]
    return np.asarray(np.average(within, -1, np.broadcast_to(weights, values.shape)))


def average_precision(ranks: ArrayLike) -> float:
    """One probe's mean precision at each of its mates, from `mate_ranks`."""
    return float(_precisions(ranks).mean())


def precision_at_recalls(ranks: ArrayLike, recalls: ArrayLike) -> Floats:
    """One probe's best precision at each recall or beyond, from `mate_ranks`."""
    best = np.maximum.accumulate(_precisions(ranks)[::-1])[::-1]
    needed = np.ceil(np.asarray(recalls) * len(best) - 1e-9).astype(int).clip(1)
    return np.asarray(best[needed - 1])


def open_set_curve(
    mate_scores: ArrayLike,
    stranger_scores: ArrayLike,
    mate_weights: ArrayLike = 1,
    stranger_weights: ArrayLike = 1,
) -> tuple[Floats, Floats]:
    """The false-alarm rate and the miss rate, as the threshold falls past each distinct score.

    `mate_scores` has each mated probe's score if its mate came first, else -inf. `stranger_scores`
    has each stranger's best score.
    """
    mates, strangers = np.asarray(mate_scores, np.float64), np.asarray(stranger_scores, np.float64)
    scores = np.concatenate([mates, strangers])
    mated = np.arange(len(scores)) < len(mates)
    weights = np.concatenate(
        [
            np.broadcast_to(mate_weights, mates.shape),
            np.broadcast_to(stranger_weights, strangers.shape),
        ]
    )
    found, alarms = _passing(scores, mated, weights * (scores > -np.inf))
    return alarms / weights[~mated].sum(), 1 - found / weights[mated].sum()


def hit_rate_at_false_alarms(
    mate_scores: ArrayLike,
    stranger_scores: ArrayLike,
    false_alarms: float = 0.1,
    mate_weights: ArrayLike = 1,
    stranger_weights: ArrayLike = 1,
) -> float:
    """The share of mates that are first, above a score that `false_alarms` of strangers reach."""
    alarms, misses = open_set_curve(mate_scores, stranger_scores, mate_weights, stranger_weights)
    return float(1 - misses[alarms <= false_alarms + 1e-12][-1])


def _precisions(ranks: ArrayLike) -> Floats:
    values = np.asarray(ranks, np.float64)
    return np.arange(1, len(values) + 1) / values


def _passing(scores: ArrayLike, right: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
    """The weight of right and of wrong items at or above each distinct score, from none to all."""
    levels, level = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
    flags = np.asarray(right, np.bool_)
    found, wrong = (
        np.bincount(level + 1, np.multiply(chosen, weights), len(levels) + 1).cumsum(
            dtype=np.float64
        )
        for chosen in (flags, ~flags)
    )
    return found, wrong
