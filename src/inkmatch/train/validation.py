"""Figures on the validation part of a training folder, through the exported model."""

from collections.abc import Sequence

import numpy as np

from inkmatch.evaluate.metrics import cmc, first_ranks, match_detections, recall_at_fppi
from inkmatch.marks import Kind
from inkmatch.media.images import read_picture
from inkmatch.search.engine import Engine
from inkmatch.search.tattoo_ranker import Ranker
from inkmatch.train.folder import Exhibit
from inkmatch.train.ranker import Trials

_LOWEST_SCORE = 0.15


def detection_recall(engine: Engine, photos: Sequence[Exhibit]) -> float:
    """Recall at 0.1 false positives per image."""
    scores: list[float] = []
    right: list[bool] = []
    for exhibit in photos:
        found = engine.detect(read_picture(exhibit.path), _LOWEST_SCORE)
        found = [mark for mark in found if mark.kind is Kind.TATTOO]
        own = [mark.score for mark in found]
        scores += own
        right += match_detections([mark.box for mark in found], own, exhibit.boxes).tolist()
    return recall_at_fppi(scores, right, sum(len(photo.boxes) for photo in photos), len(photos))


def rank_one(trials: Trials, ranker: Ranker, real: bool) -> tuple[float, int]:
    """The share of real or of generated queries whose mate comes first, and their number.

    The ranker's few weights were fitted on these same trials, which flatters it a little.
    """
    asked = (trials.real == real) & (trials.mated & trials.counted).any(1)
    if not asked.any():
        return float("nan"), 0
    scores = np.where(trials.counted, trials.cues @ ranker.weights, -np.inf)
    return float(cmc(first_ranks(scores[asked], trials.mated[asked]), 1)), int(asked.sum())
