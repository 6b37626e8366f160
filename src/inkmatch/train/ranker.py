"""Fits the re-ranker and its calibration on tattoos that the network was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from inkmatch.errors import UsageError
from inkmatch.marks import Detection, Kind, Probe, QueryKind
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture
from inkmatch.search.calibration import Calibration
from inkmatch.search.engine import Engine
from inkmatch.search.geometry import Doubles
from inkmatch.search.tattoo_evidence import AGAINST, CUES, Examination
from inkmatch.search.tattoo_ranker import Ranker
from inkmatch.search.threads import one_blas_thread
from inkmatch.train.folder import Exhibit
from inkmatch.train.views import Specimen, view
from inkmatch.vision.boxes import box_overlaps
from inkmatch.vision.tattoo_features import TattooFeatures

type _Query = tuple[Exhibit, Probe, bool]  # true if it is real, not generated

_FEWEST_PHOTOS = 12
_MOST_PHOTOS = 400
_MOST_GENERATED = 120
_RIDGE = 3.0


@dataclass(frozen=True, slots=True)
class Trials:
    """Queries against marks. A query's own photo is no trial, unless the query is generated."""

    cues: Doubles  # (queries, marks, cues)
    mated: NDArray[np.bool_]  # (queries, marks): the mark is from a photo of the query's tattoo
    counted: NDArray[np.bool_]  # (queries, marks)
    real: NDArray[np.bool_]  # (queries,)


def validation_photos(exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    held = [exhibit for exhibit in exhibits if exhibit.held_out]
    photos = [exhibit for exhibit in held if exhibit.boxes and not exhibit.drawing][:_MOST_PHOTOS]
    if len(photos) < _FEWEST_PHOTOS:
        raise UsageError(
            f"calibration needs {_FEWEST_PHOTOS} validation photos with a tattoo, and the folder "
            f"gives {len(photos)}. Add photos, or put more in the `validation` split."
        )
    return photos


def run_trials(
    engine: Engine, exhibits: Sequence[Exhibit], rng: Generator
) -> dict[QueryKind, Trials]:
    """Searches held-out photos with each other, their drawings, and generated views."""
    photos = validation_photos(exhibits)
    encoder = engine.tattoos
    marks: list[tuple[Exhibit, TattooFeatures]] = []
    queries: dict[QueryKind, list[_Query]] = {QueryKind.TATTOO: [], QueryKind.TATTOO_SKETCH: []}
    chosen = rng.permutation(len(photos))[:_MOST_GENERATED]
    for index, exhibit in enumerate(photos):
        picture = read_picture(exhibit.path)
        found = engine.locate(picture, Kind.TATTOO)
        probes = [encoder.probe(picture, mark) for mark in found]
        marks += [(exhibit, TattooFeatures.read(probe.features)[0]) for probe in probes]
        named = box_overlaps([mark.box for mark in found], exhibit.boxes[0]).argmax()
        queries[QueryKind.TATTOO].append((exhibit, probes[named], True))
        if index in chosen:
            specimen = Specimen.photographed(picture, exhibit.boxes[0])
            photo, sketch = (_generate(one, rng) for one in (specimen, specimen.traced(rng)))
            whole = Detection(Kind.TATTOO, photo.frame, 1.0)
            queries[QueryKind.TATTOO].append((exhibit, encoder.probe(photo, whole), False))
            drawn = encoder.probe_drawing(sketch, None)
            queries[QueryKind.TATTOO_SKETCH].append((exhibit, drawn, False))
    for exhibit in [one for one in exhibits if one.held_out and one.drawing][:_MOST_PHOTOS]:
        drawn = encoder.probe_drawing(read_picture(exhibit.path), None)
        queries[QueryKind.TATTOO_SKETCH].append((exhibit, drawn, True))
    with one_blas_thread():
        return {kind: _compare(asked, marks) for kind, asked in queries.items()}


def fit_ranker(trials: Trials) -> Ranker:
    """Logistic regression on the cues. Real mates weigh as much as all the generated ones."""
    strangers = trials.cues[trials.counted & ~trials.mated]
    mean, spread = strangers.mean(0), strangers.std(0) + 0.05
    mates = trials.mated & trials.counted
    answered = np.flatnonzero(mates.any(1))
    # Of a mated photo's marks, only one need be the query's tattoo: take the most alike.
    likeness = np.where(mates, trials.cues[..., 0], -np.inf)[answered]
    positives, real = trials.cues[answered, likeness.argmax(1)], trials.real[answered]
    weights = len(real) / 2 / np.where(real, real.sum(), (~real).sum())
    signs = np.array([-1 if cue in AGAINST else 1 for cue in CUES])
    rows = (np.concatenate([positives, strangers]) - mean) / spread * signs
    fused = _logistic(rows, weights) * signs / spread
    # Real queries resemble strangers more than generated ones do, so they set the scale if any.
    calibrating = trials.real if trials.real.sum() >= _FEWEST_PHOTOS else np.ones_like(trials.real)
    unrelated = trials.cues[trials.counted & ~trials.mated & calibrating[:, None]]
    return Ranker(fused, Calibration.fit(unrelated @ fused))


def _logistic(rows: Doubles, weights: Doubles) -> Doubles:
    """Coefficients for `rows`, of which the first `len(weights)` are mates.

    None is negative: with so few mates, correlated cues would otherwise be played off against each
    other, and more evidence could lower a score.
    """
    side = np.where(np.arange(len(rows)) < len(weights), 1, -1)
    weights = np.concatenate([weights, np.ones(len(rows) - len(weights))])

    def cost(fitted: Doubles) -> tuple[float, Doubles]:
        slopes = fitted[1:]
        margins = side * (fitted[0] + rows @ slopes)
        pull = -weights * side * expit(-margins)
        gradient = np.concatenate([[pull.sum()], pull @ rows + 2 * _RIDGE * slopes])
        return _RIDGE * slopes @ slopes - weights @ log_expit(margins), gradient

    bounds = [(None, None)] + [(1e-3, None)] * rows.shape[1]
    return np.asarray(minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x[1:])


def _generate(specimen: Specimen, rng: Generator) -> Picture:
    backdrop = rng.integers(0, 256, (3, 3), np.uint8)
    return Picture.of(np.repeat(view(specimen, rng, backdrop, 1.0).pixels[..., None], 3, axis=2))


def _compare(queries: Sequence[_Query], marks: Sequence[tuple[Exhibit, TattooFeatures]]) -> Trials:
    cues = []
    for _, probe, _ in queries:
        examination = Examination(TattooFeatures.read(probe.features)[0])
        cues.append([examination.weigh(mark).cues for _, mark in marks])
    return Trials(
        np.array(cues),
        np.array([[query.tattoo == other.tattoo for other, _ in marks] for query, *_ in queries]),
        np.array(
            [[not real or query != other for other, _ in marks] for query, _, real in queries]
        ),
        np.array([real for *_, real in queries]),
    )
