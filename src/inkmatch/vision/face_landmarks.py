"""Precise landmarks from rough ones: a cascade of linear regressions on SIFT around them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from inkmatch.marks import Box
from inkmatch.vision.face_geometry import (
    TEMPLATE,
    Canvas,
    Floats,
    Points,
    centre_of,
    from_eyes,
    pose,
)
from inkmatch.vision.face_sift import cells, direction_maps, root_normalised

# How wide each stage's patches are, in eye distances. The first stage is for starts without
# landmarks; the last sees what the judge of the result sees.
SPANS = (2.4, 1.6, 1.1, 0.8, 0.8)
_PATCH, _CELL = 24, 4
_EYE_SHARES = (0.13, 0.18, 0.25, 0.34, 0.46)
_UPRIGHT_PRIOR = 0.1
_FACE_LIKE = 0.5


def describe(canvas: Canvas, landmarks: Points, span: float) -> Floats:
    """SIFT at each landmark and of the whole face, then a 1 for the regression's constant."""
    _, unit = pose(landmarks)
    views = [*((point, span) for point in landmarks), (landmarks.mean(), 1.4 + 1.5 * span)]
    size = _PATCH, _PATCH
    patches = [canvas.sample(centre, unit * width / _PATCH, size) for centre, width in views]
    histograms = cells(direction_maps(np.array(patches, np.float32)), _CELL)
    return np.append(root_normalised(histograms.reshape(len(views), -1), 0.1), np.float32(1))


def moved(landmarks: Points, step: Floats) -> Points:
    """`step` is x and y of each landmark in turn, in the face's own frame."""
    return landmarks + pose(landmarks)[1] * (step[::2] + 1j * step[1::2])


@dataclass(frozen=True, slots=True, eq=False)
class Cascade:
    """`steps` is (stages, 10, features). `judge` gives about 1 on a face and 0 off it."""

    steps: Floats
    judge: Floats

    def refine(self, canvas: Canvas, rough: Points, box: Box) -> Points:
        """Follow the detector's landmarks, or search `box` where they lead to no face."""
        quality, found = self.follow(canvas, rough, 1)
        if quality >= _FACE_LIKE:
            return found
        better, other = self._best(canvas, _starts(box, _EYE_SHARES[-2:]))
        return other if better >= _FACE_LIKE else found

    def search(self, canvas: Canvas, box: Box) -> Points:
        """The most face-like landmarks in `box`, at any right angle, be it tight or a whole page."""
        return self._best(canvas, _starts(box, _EYE_SHARES))[1]

    def complete(self, canvas: Canvas, first: complex, second: complex) -> Points:
        """The nose and mouth for given eyes, which stay where they are and may be in any order."""
        starts = from_eyes(first, second), from_eyes(second, first)
        return self._best(canvas, starts, pinned=2)[1]

    def _best(
        self, canvas: Canvas, starts: Iterable[Points], pinned: int = 0
    ) -> tuple[float, Points]:
        def merit(result: tuple[float, Points]) -> float:
            unit = pose(result[1])[1]
            return result[0] + _UPRIGHT_PRIOR * (unit.real > abs(unit.imag))

        stage = 1 if pinned else 0
        return max((self.follow(canvas, start, stage, pinned) for start in starts), key=merit)

    def follow(
        self, canvas: Canvas, landmarks: Points, stage: int, pinned: int = 0
    ) -> tuple[float, Points]:
        for span, weights in zip(SPANS[stage:], self.steps[stage:], strict=True):
            features = describe(canvas, landmarks, span)
            step = weights @ features
            step[: 2 * pinned] = 0
            landmarks = moved(landmarks, step)
        return float(self.judge @ features), landmarks


def _starts(box: Box, shares: Iterable[float]) -> list[Points]:
    centre = centre_of(box)
    side = min(box.width, box.height)
    return [
        centre + side * share * turn * (TEMPLATE - 0.4j)
        for share in shares
        for turn in (1, 1j, -1, -1j)
    ]
