"""Where a face's five landmarks lie, and sampling a picture in the face's own frame."""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import Box, Point
from inkmatch.media.picture import Picture
from inkmatch.vision.boxes import box_within
from inkmatch.vision.patches import to_grey

type Floats = NDArray[np.float32]
type Grey = NDArray[np.uint8]
# Points are complex numbers, x + iy, so that a rotation with a scale is one product.
type Points = NDArray[np.complex128]

# The mean frontal face, in eye distances from the point between the eyes.
TEMPLATE: Points = np.array([-0.5, 0.5, 0.56j, -0.42 + 0.98j, 0.42 + 0.98j])
_CENTRED = TEMPLATE - TEMPLATE.mean()
CORNERS = np.array([-1.08 - 0.98j, 1.08 - 0.98j, -1.08 + 1.78j, 1.08 + 1.78j])  # of its box
_SIDE = 512

# An aligned face: (width, height) in pixels, with the point between the eyes in the middle.
FACE_SIZE = (168, 196)
EYE_DISTANCE = 50
REACH = 3.0  # eye distances from between the eyes that hold an aligned face at any angle
# Each pixel's place in eye distances from the point between the eyes.
ACROSS, DOWN = np.meshgrid(
    *(((np.arange(side) - (side - 1) / 2) / EYE_DISTANCE).astype(np.float32) for side in FACE_SIZE)
)
_PLACES = ACROSS + 1j * DOWN


def as_points(pairs: Sequence[Point]) -> Points:
    return np.array([complex(*pair) for pair in pairs], np.complex128)


def mirror(landmarks: Points) -> Points:
    """The same landmarks on `Canvas.mirrored`."""
    return -landmarks[[1, 0, 2, 4, 3]].conj()


def pose(landmarks: Points) -> tuple[complex, complex]:
    """The least-squares `origin` and `unit` for which `origin + unit * TEMPLATE` is `landmarks`."""
    unit = complex(np.vdot(_CENTRED, landmarks) / np.vdot(_CENTRED, _CENTRED))
    return complex(landmarks.mean() - unit * TEMPLATE.mean()), unit


def from_eyes(left: complex, right: complex) -> Points:
    return (left + right) / 2 + (right - left) * TEMPLATE


def centre_of(box: Box) -> complex:
    return complex(box.x1 + box.x2, box.y1 + box.y2) / 2


def face_box(landmarks: Points, frame: Box) -> Box:
    """From forehead to chin and ear to ear, within `frame`."""
    origin, unit = pose(landmarks)
    corners = origin + unit * CORNERS
    xs, ys = corners.real, corners.imag
    return box_within((xs.min(), ys.min(), xs.max(), ys.max()), frame)


class Canvas:
    """The grey pixels of part of a picture, addressed in the pixels of the whole."""

    def __init__(self, grey: Grey, corner: complex = 0, scale: float = 1.0) -> None:
        self._levels, self._corner, self._scale = [grey], corner, scale

    @classmethod
    def around(cls, picture: Picture, centre: complex, reach: float) -> Self:
        """What lies within `reach` of `centre`, across and down."""
        x, y = centre.real, centre.imag
        box = box_within((x - reach, y - reach, x + reach, y + reach), picture.frame)
        grey = to_grey(picture.crop(box, _SIDE))
        return cls(grey, complex(box.x1, box.y1), sum(grey.shape) / (box.width + box.height))

    def mirrored(self) -> Canvas:
        """The mirror image about x = 0."""
        grey = self._levels[0]
        corner = -self._corner.conjugate() - (grey.shape[1] - 1) / self._scale
        return Canvas(np.ascontiguousarray(grey[:, ::-1]), corner, self._scale)

    def sample(self, centre: complex, step: complex, size: tuple[int, int]) -> Grey:
        """A (width, height) view about `centre`, in which one pixel rightwards is `step`."""
        centre, step = (centre - self._corner) * self._scale, step * self._scale
        level = 0
        while abs(step) >= 1.5 and min(self._levels[level].shape) > 1:
            level, centre, step = level + 1, centre / 2, step / 2
            if level == len(self._levels):
                self._levels.append(np.asarray(cv2.pyrDown(self._levels[-1]), np.uint8))
        first = centre - step * complex(size[0] - 1, size[1] - 1) / 2
        matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
        view = cv2.warpAffine(
            self._levels[level],
            matrix,
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(view, np.uint8)


def aligned(picture: Picture, landmarks: Points) -> Grey:
    """The upright head from crown to chin, `FACE_SIZE` large: what every feature is taken from."""
    origin, unit = pose(landmarks)
    canvas = Canvas.around(picture, origin, REACH * abs(unit))
    places, frame = origin + unit * _PLACES, picture.frame
    xs, ys = places.real, places.imag
    seen = (xs >= frame.x1) & (xs < frame.x2) & (ys >= frame.y1) & (ys < frame.y2)
    return softened(canvas.sample(origin, unit / EYE_DISTANCE, FACE_SIZE), seen)


def softened(face: Grey, seen: NDArray[np.bool]) -> Grey:
    """Blurs what lay beyond the picture, where its repeated edge would pass for strokes."""
    return face if seen.all() else np.where(seen, face, cv2.GaussianBlur(face, (0, 0), 12))
