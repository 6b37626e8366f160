"""Precise landmarks from rough ones: a cascade of linear regressions on SIFT around them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from inkmatch.errors import InputError
from inkmatch.marks import Box, Detection, Point
from inkmatch.media.picture import Picture
from inkmatch.vision.face_geometry import (
    REACH,
    TEMPLATE,
    Canvas,
    Floats,
    Points,
    as_points,
    centre_of,
    from_eyes,
    mirror,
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
_LEAST_EYE_DISTANCE = 2.0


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

    def locate(self, picture: Picture, face: Detection, eyes: Sequence[Point] | None) -> Points:
        """Landmarks from `eyes`, else from the face's rough landmarks, else from its box."""
        if eyes:
            first, second = as_points(eyes).tolist()
            if abs(first - second) < _LEAST_EYE_DISTANCE:
                raise InputError("the eyes", "they are less than two pixels apart")
            canvas = Canvas.around(picture, (first + second) / 2, REACH * abs(first - second))
            # Given eyes stay where they are, and may come in either order.
            starts = [from_eyes(first, second), from_eyes(second, first)]
            return self._best(canvas, starts, pinned=2)[1]
        box = face.box
        canvas = Canvas.around(picture, centre_of(box), max(box.width, box.height))
        if not face.landmarks:
            return self._polished(canvas, self._best(canvas, _starts(box, _EYE_SHARES))[1])
        quality, found = self.follow(canvas, as_points(face.landmarks), 1)
        if quality < _FACE_LIKE:
            better, other = self._best(canvas, _starts(box, _EYE_SHARES[-2:]))
            found = other if better >= _FACE_LIKE else found
        return self._polished(canvas, found)

    def _polished(self, canvas: Canvas, landmarks: Points) -> Points:
        """The mean of one more pass over the face and one over its mirror image."""
        again = self.follow(canvas, landmarks, 2)[1]
        return (again + mirror(self.follow(canvas.mirrored(), mirror(landmarks), 2)[1])) / 2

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
    """The mean face at each size and right angle: `box` may be tight, or a whole page."""
    centre = centre_of(box)
    side = min(box.width, box.height)
    return [
        centre + side * share * turn * (TEMPLATE - 0.4j)
        for share in shares
        for turn in (1, 1j, -1, -1j)
    ]
