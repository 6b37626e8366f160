from pathlib import Path

import numpy as np
import pytest

from inkmatch.evaluate.protocol import Trial
from inkmatch.evaluate.ranking import Outcome, summarise
from inkmatch.media.item import Item

SUBJECTS = np.array([0, 0, 1, 2, 2])
NONE = -np.inf


def outcome(name, scores, mates=(), excluded=(), group=""):
    item = Item(Path(name), name, metadata={"group": group})
    scores = np.array(scores, float)
    return Outcome.of(Trial(item, set(mates), set(excluded)), SUBJECTS, scores, 10.0**-scores)


def test_ranks_count_subjects_and_precision_counts_rows():
    found = outcome("a", [9, 8, 1, 7, 0.5], mates=[3, 4])
    assert found.rank == 2
    assert found.mate_ranks.tolist() == [3, 5]
    assert (found.mate_rate, found.stranger_rate) == pytest.approx((1e-7, 1e-9), abs=0)


def test_an_excluded_row_is_neither_mate_nor_rival():
    found = outcome("a", [9, 2, 1, 0, 0], mates=[1], excluded=[0])
    assert (found.rank, found.best_score, found.stranger_rate) == (1, 2, 0.1)


def test_every_figure_of_a_small_case():
    outcomes = [
        outcome("strong", [1, 1, 6, 1, 1], mates=[2], group="x"),
        outcome("weak", [0, 0, 1, 0, 0], mates=[2], group="x"),
        outcome("second", [9, 0, 8, 0, 0], mates=[2], group="y"),
        outcome("failed", [NONE] * 5, mates=[2], group="y"),
        *(outcome(f"stranger {n}", [1.2, 0, 0, 0, 0]) for n in range(5)),
        *(outcome(f"failed stranger {n}", [NONE] * 5) for n in range(50)),
    ]
    results = summarise(outcomes, reranked=True)
    assert {name: figure.value for name, figure in results.figures.items()} == {
        "rank-1": 0.5,
        **{f"rank-{rank}": 0.75 for rank in (5, 10, 20, 50)},
        "mAP": 2.5 / 4,
        "shortlist recall": 0.75,
        "first and stands out": 0.25,
        "first at 10% false alarms": 0.25,
        "stranger stands out": 1 / 8,
    }
    assert results.counts == {"mated probes": 4, "mated subjects": 4, "strangers": 55}
    assert [group.figures["rank-1"].value for group in results.groups.values()] == [1, 0]
    assert results.groups["x"].figures["first at 10% false alarms"].value == 0.5
