"""Fitting the landmark cascade (supervised descent, Xiong and De la Torre, 2013)."""

from collections.abc import Sequence

import numpy as np

from inkmatch.transform.updates import fit_mapping
from inkmatch.vision.face_geometry import TEMPLATE, Canvas, Floats, Points, mirror, pose
from inkmatch.vision.face_landmarks import SPANS, Cascade, describe, moved

_STARTS = 3
_RIDGE = 3e-4


def fit_cascade(faces: Sequence[tuple[Canvas, Points]], random: np.random.Generator) -> Cascade:
    faces = [*faces, *((canvas.mirrored(), mirror(landmarks)) for canvas, landmarks in faces)]
    canvases = [canvas for canvas, _ in faces] * _STARTS
    truth = [landmarks for _, landmarks in faces] * _STARTS
    current = [_thrown(landmarks, 0.3, random) for landmarks in truth]
    steps = []
    for stage, span in enumerate(SPANS):
        if stage == 1:
            # The detector's landmarks enter here.
            current[len(faces) :] = [_rough(each, random) for each in truth[len(faces) :]]
        features = np.array([describe(*each, span) for each in zip(canvases, current, strict=True)])
        wanted = np.array([(t - c) / pose(c)[1] for t, c in zip(truth, current, strict=True)])
        # Lost starts and wrong labels would otherwise outweigh all the rest.
        errors = np.abs(wanted).mean(axis=1)
        usual = errors < 3 * np.median(errors)
        steps.append(regress(features[usual], wanted[usual].astype(np.complex64).view(np.float32)))
        current = [moved(*each) for each in zip(current, features @ steps[-1].T, strict=True)]

    unjudged = Cascade(np.array(steps), np.zeros_like(steps[0][0]))
    right, wrong = features[usual][: len(faces)], []
    for canvas, landmarks in faces:
        start = _thrown(landmarks, 0.7, random)
        start = start.mean() + (start - start.mean()) * 1j ** random.integers(4)
        found = unjudged.follow(canvas, start, 0)[1]
        if np.abs(found - landmarks).mean() > 0.25 * abs(pose(landmarks)[1]):
            wrong.append(describe(canvas, found, SPANS[-1]))
    labels = np.arange(len(right) + len(wrong))[:, None] < len(right)
    judge = regress(np.vstack([right, *wrong]), labels.astype(np.float32))
    return Cascade(unjudged.steps, judge[0])


def regress(features: Floats, targets: Floats) -> Floats:
    """Ridge regression. The last feature is the constant, which is not shrunk."""
    mean, target = features.mean(axis=0), targets.mean(axis=0)
    weights, _ = fit_mapping(features - mean, targets - target, _RIDGE * len(features))
    weights[:, -1] = target - weights @ mean
    return weights.astype(np.float32)


def _thrown(landmarks: Points, spread: float, random: np.random.Generator) -> Points:
    """The mean face near `landmarks`, off by about `spread` eye distances."""
    origin, unit = pose(landmarks)
    shift, size = complex(*random.normal(0, spread, 2)), complex(*random.normal(0, spread / 2, 2))
    return np.asarray(origin + unit * (shift + 0.4j + np.exp(size) * (TEMPLATE - 0.4j)))


def _rough(landmarks: Points, random: np.random.Generator) -> Points:
    """As a detector errs: part of the way to the mean face, and each point a little off."""
    share = random.random()
    noise = random.normal(0, 0.05, 10).view(np.complex128) * pose(landmarks)[1]
    return landmarks + share * (_thrown(landmarks, 0.15, random) - landmarks) + noise
