"""From each probe's scores to the closed-set, open-set and reliability figures of a search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from inkmatch.evaluate import intervals, metrics
from inkmatch.evaluate.intervals import Estimate
from inkmatch.evaluate.metrics import Floats
from inkmatch.evaluate.protocol import Trial, group_of
from inkmatch.evaluate.report import Curve, Results
from inkmatch.search.calibration import stands_out

_RANKS = (1, 5, 10, 20, 50)
_CURVE_RANKS = np.arange(1, 101)
_RECALLS = np.linspace(0, 1, 21)
_STATED_RATES = np.geomspace(0.001, 1, 31)
_FALSE_ALARMS = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """How one probe fared.

    `rank` is the mate's place among subjects, as a candidate list shows them; `mate_ranks` are the
    places of all its mates among gallery rows. A rate is None where the search stated none.
    """

    trial: Trial
    rank: float
    mate_ranks: Floats
    best_score: float
    mate_rate: float | None
    stranger_rate: float | None

    @classmethod
    def of(cls, trial: Trial, subjects: NDArray[np.intp], scores: Floats, rates: Floats) -> Outcome:
        """From the subject number, score (or -inf) and stranger rate (or NaN) of each row."""
        mated = np.zeros(len(scores), bool)
        mated[list(trial.mates)] = True
        scores = scores.copy()
        scores[list(trial.excluded)] = -np.inf
        own = scores[mated].max(initial=-np.inf)
        ahead = np.unique(subjects[~mated & (scores >= own)])

        def rate_of_best(rows: metrics.Flags) -> float | None:
            best = np.where(rows, scores, -np.inf).argmax()
            stated = rows[best] and scores[best] > -np.inf and not np.isnan(rates[best])
            return float(rates[best]) if stated else None

        return cls(
            trial,
            len(ahead) + 1 if own > -np.inf else np.inf,
            metrics.mate_ranks(scores, mated),
            float(scores.max()),
            rate_of_best(mated),
            rate_of_best(~mated),
        )


def summarise(outcomes: Sequence[Outcome], reranked: bool) -> Results:
    # A stranger whose search failed says nothing about false alarms.
    strangers = [each for each in outcomes if not each.trial.mates and each.best_score > -np.inf]
    groups = {
        name: _results(
            [each for each in outcomes if group_of(each.trial.item) == name], strangers, reranked
        )
        for name in sorted({group_of(each.trial.item) for each in outcomes} - {""})
    }
    return replace(_results(outcomes, strangers, reranked), groups=groups)


def _results(outcomes: Sequence[Outcome], strangers: Sequence[Outcome], reranked: bool) -> Results:
    """The threshold of the open set comes from all `strangers`: a system has one for all groups."""
    mated = [each for each in outcomes if each.trial.mates]
    subjects = _subjects(mated)
    figures: dict[str, Estimate] = {}
    curves: dict[str, Curve] = {}
    if mated:
        ranks = np.array([each.rank for each in mated])
        figures |= {f"rank-{rank}": intervals.mean(ranks <= rank, subjects) for rank in _RANKS}
        precisions = [metrics.average_precision(each.mate_ranks) for each in mated]
        figures["mAP"] = intervals.mean(precisions, subjects)
        curves["cmc"] = Curve.of(_CURVE_RANKS, metrics.cmc(ranks, _CURVE_RANKS))
        by_recall = [metrics.precision_at_recalls(each.mate_ranks, _RECALLS) for each in mated]
        curves["precision-recall"] = Curve.of(_RECALLS, np.mean(by_recall, axis=0))
        if reranked:
            figures["shortlist recall"] = intervals.mean(ranks < np.inf, subjects)
            leads = [
                e.rank == 1 and e.mate_rate is not None and stands_out(e.mate_rate) for e in mated
            ]
            figures["first and stands out"] = intervals.mean(leads, subjects)
    if mated and strangers:
        hits, curves["open-set"] = _open_set(mated, strangers)
        figures[f"first at {_FALSE_ALARMS:.0%} false alarms"] = hits
    if stated := [each for each in outcomes if each.stranger_rate is not None]:
        rates = np.array([each.stranger_rate for each in stated])
        figures["stranger stands out"] = intervals.mean(
            list(map(stands_out, rates)), _subjects(stated)
        )
        curves["reliability"] = Curve.of(_STATED_RATES, (rates <= _STATED_RATES[:, None]).mean(1))
    counts = {
        "mated probes": len(mated),
        "mated subjects": len(set(subjects)),
        "strangers": len(outcomes) - len(mated),
    }
    return Results(counts, figures, curves)


def _open_set(mated: Sequence[Outcome], strangers: Sequence[Outcome]) -> tuple[Estimate, Curve]:
    own = [each.best_score if each.rank == 1 else -np.inf for each in mated]
    others = [each.best_score for each in strangers]
    hits = intervals.estimate(
        lambda weights: metrics.hit_rate_at_false_alarms(
            own, others, _FALSE_ALARMS, weights[: len(own)], weights[len(own) :]
        ),
        _subjects([*mated, *strangers]),
        counts=[1] * len(own) + [0] * len(others),
    )
    return hits, Curve.of(*metrics.open_set_curve(own, others))


def _subjects(outcomes: Sequence[Outcome]) -> list[str]:
    return [each.trial.item.subject for each in outcomes]
