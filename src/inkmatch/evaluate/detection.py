"""Running the detector on a protocol, and its recall against false positives per image."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from inkmatch.errors import InputError
from inkmatch.evaluate import metrics
from inkmatch.evaluate.intervals import estimate
from inkmatch.evaluate.metrics import Flags, Floats
from inkmatch.evaluate.protocol import DetectionProtocol, Scene, group_of
from inkmatch.evaluate.report import Curve, Failed, Progress, Report, Results
from inkmatch.marks import Hint, Kind
from inkmatch.media.images import read_picture
from inkmatch.search.engine import Engine

_LOWEST_SCORE = 0.02
_RATES = (0.01, 0.1, 1)
_CURVE_RATES = np.geomspace(0.01, 10, 61)


@dataclass(frozen=True, slots=True, eq=False)
class _Outcome:
    scene: Scene
    scores: Floats
    right: Flags
    failure: Failed | None = None


def evaluate_detection(
    protocol: DetectionProtocol, engine: Engine, kind: Kind, progress: Progress
) -> Report:
    outcomes: list[_Outcome] = []
    cores = os.process_cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        detect = partial(_detect, engine, kind)
        for outcome in pool.map(detect, protocol.scenes, buffersize=4 * cores):
            outcomes.append(outcome)
            progress("Detecting", len(outcomes), len(protocol.scenes))
    groups = {
        name: _results([each for each in outcomes if group_of(each.scene.item) == name])
        for name in sorted({group_of(scene.item) for scene in protocol.scenes} - {""})
    }
    return Report(
        str(protocol.folder),
        {"task": "detection", "kind": kind, "model": engine.version(kind)},
        replace(_results(outcomes), groups=groups),
        own_group=None,
        failures=[each.failure for each in outcomes if each.failure],
    )


def _detect(engine: Engine, kind: Kind, scene: Scene) -> _Outcome:
    try:
        picture = read_picture(scene.item.path)
        for box in scene.boxes:
            picture.checked(Hint(box), scene.item.name)
    except InputError as error:
        named = scene.item.failure(error.cause)
        return _Outcome(scene, np.empty(0), np.empty(0, bool), Failed(named.source, named.cause))
    wanted = scene.item.kind or kind
    found = [each for each in engine.detect(picture, _LOWEST_SCORE) if each.kind is wanted]
    scores = np.array([each.score for each in found])
    right = metrics.match_detections([each.box for each in found], scores, scene.boxes)
    return _Outcome(scene, scores, right)


def _results(outcomes: Sequence[_Outcome]) -> Results:
    boxes = np.array([len(each.scene.boxes) for each in outcomes])
    counts = {"images": len(outcomes), "boxes": int(boxes.sum())}
    if not boxes.any():
        return Results(counts, {}, {})
    # An unreadable image keeps its boxes, as misses, but earns no allowance of false positives.
    read = np.array([each.failure is None for each in outcomes])
    scores = np.concatenate([each.scores for each in outcomes])
    right = np.concatenate([each.right for each in outcomes])
    image = np.arange(len(outcomes)).repeat([len(each.scores) for each in outcomes])

    def recall(rate: float, weights: Floats) -> float:
        totals = float(weights @ boxes), float(weights @ read) or 1
        return metrics.recall_at_fppi(scores, right, *totals, rate, weights[image])

    figures = {
        f"recall at {rate} FPPI": estimate(partial(recall, rate), range(len(outcomes)), boxes)
        for rate in _RATES
    }
    curve = [recall(rate, np.ones(len(outcomes))) for rate in _CURVE_RATES]
    return Results(counts, figures, {"detection": Curve.of(_CURVE_RATES, curve)})
