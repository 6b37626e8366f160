"""Where a face's five landmarks lie, and sampling a picture in the face's own frame."""

from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import Box
from inkmatch.media.picture import Picture

type Floats = NDArray[np.float32]
type Grey = NDArray[np.uint8]
# Points are complex numbers, x + iy, so that a rotation with a scale is one product.
type Points = NDArray[np.complex128]

# The mean frontal face, in eye distances from the point between the eyes.
TEMPLATE: Points = np.array([-0.5, 0.5, 0.56j, -0.42 + 0.98j, 0.42 + 0.98j])
MIRRORED = [1, 0, 2, 4, 3]
_CENTRED = TEMPLATE - TEMPLATE.mean()
_CORNERS = np.array([-1.08 - 0.98j, 1.08 - 0.98j, -1.08 + 1.78j, 1.08 + 1.78j])
_SIDE = 512

# An aligned face: (width, height) in pixels, with the point between the eyes in the middle.
FACE_SIZE = (168, 196)
EYE_DISTANCE = 50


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
    corners = origin + unit * _CORNERS
    return _within(corners.real, corners.imag, frame)


def _within(xs: NDArray[np.float64], ys: NDArray[np.float64], frame: Box) -> Box:
    left = int(np.clip(xs.min(), frame.x1, frame.x2 - 1))
    top = int(np.clip(ys.min(), frame.y1, frame.y2 - 1))
    right = int(np.clip(np.ceil(xs.max()), left + 1, frame.x2))
    return Box(left, top, right, int(np.clip(np.ceil(ys.max()), top + 1, frame.y2)))


class Canvas:
    """The grey pixels of part of a picture, addressed in the pixels of the whole."""

    def __init__(self, grey: Grey, corner: complex = 0, scale: float = 1.0) -> None:
        self._levels, self._corner, self._scale = [grey], corner, scale

    @classmethod
    def around(cls, picture: Picture, centre: complex, reach: float) -> Self:
        """What lies within `reach` of `centre`, across and down."""
        span = np.array([-reach, reach])
        box = _within(centre.real + span, centre.imag + span, picture.frame)
        grey = np.asarray(cv2.cvtColor(picture.crop(box, _SIDE), cv2.COLOR_RGB2GRAY), np.uint8)
        return cls(grey, complex(box.x1, box.y1), sum(grey.shape) / (box.width + box.height))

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


def aligned(canvas: Canvas, landmarks: Points) -> Grey:
    """The upright head from crown to chin, `FACE_SIZE` large: what every feature is taken from."""
    origin, unit = pose(landmarks)
    return canvas.sample(origin, unit / EYE_DISTANCE, FACE_SIZE)
