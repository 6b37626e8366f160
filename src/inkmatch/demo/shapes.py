"""Designs as lists of shapes, painted in order. A point is complex: x + iy, with y down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

type Path = NDArray[np.complexfloating]
type Colour = tuple[float, float, float]
type Layer = NDArray[np.floating]

BARE: Colour = (1, 1, 1)
BLACK: Colour = (0.07, 0.08, 0.1)
UP = -1j


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """A line, or an outlined area that hides what lies under it and darkens towards `shade`."""

    path: Path
    fill: Colour | None = BARE
    shade: complex | None = None
    weight: float = 1


type Design = list[Shape]


def line(path: ArrayLike, weight: float = 0.6) -> Shape:
    return Shape(np.asarray(path, np.complex128), None, weight=weight)


def polygon(corners: ArrayLike, fill: Colour = BARE, shade: complex | None = None) -> Shape:
    return Shape(np.asarray(corners, np.complex128), fill, shade)


def turn(turns: float) -> complex:
    return complex(np.exp(2j * np.pi * turns))


def circle(radius: float, centre: complex = 0) -> Path:
    return centre + radius * np.exp(2j * np.pi * np.linspace(0, 1, 49))


def curve(through: Sequence[complex] | Path, closed: bool = False) -> Path:
    """A Catmull-Rom spline."""
    knots = np.pad(np.asarray(through), (1, 2) if closed else 1, "wrap" if closed else "edge")
    a, b, c, d = np.lib.stride_tricks.sliding_window_view(knots, 4).T[..., None]
    t = np.linspace(0, 1, 10, endpoint=False)
    points = b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
    return np.append(points, knots[-2]).astype(np.complex128)


def band(spine: Path, widths: ArrayLike) -> Path:
    """The outline of a stroke whose half-width passes through `widths`."""
    given = np.atleast_1d(np.asarray(widths, np.float64))
    half = np.interp(np.linspace(0, len(given) - 1, len(spine)), range(len(given)), given)
    side = 1j * np.exp(1j * np.angle(np.gradient(spine))) * half
    return np.concatenate([spine + side, (spine - side)[::-1]])


def symmetric(half: Path) -> Path:
    return np.concatenate([half, -half.conj()[::-1]])


def placed(design: Iterable[Shape], by: complex = 1, at: complex = 0) -> Design:
    """Turned and scaled `by` a complex factor, then moved."""
    return [
        replace(s, path=s.path * by + at, shade=None if s.shade is None else s.shade * by + at)
        for s in design
    ]


def mirrored(design: Design) -> Design:
    """A design's mirror image, then the design."""
    return [
        replace(s, path=-s.path.conj(), shade=None if s.shade is None else -s.shade.conjugate())
        for s in design
    ] + design


def around(design: Design, count: int, phase: float = 0) -> Design:
    return [s for index in range(count) for s in placed(design, turn((index + phase) / count))]


def fitted(design: Design, side: int, share: float) -> Design:
    """Centred on a square of `side` pixels, and spanning that share of it."""
    points = np.concatenate([shape.path for shape in design])
    low = complex(points.real.min(), points.imag.min())
    span = complex(np.ptp(points.real), np.ptp(points.imag))
    scale = share * side / max(span.real, span.imag)
    return placed(design, scale, side * (0.5 + 0.5j) - (low + span / 2) * scale)


def paint(design: Design, width: int, height: int, pen: float) -> Layer:
    """The share of red, green and blue that the ink lets through, for a design in pixels."""
    canvas = np.ones((height, width, 3), np.float32)
    for shape in design:
        thickness = max(1, round(pen * shape.weight))
        x, y = shape.path.real, shape.path.imag
        left, top = (max(0, int(axis.min()) - thickness) for axis in (x, y))
        right, bottom = (max(0, int(axis.max()) + thickness + 2) for axis in (x, y))
        patch = canvas[top:bottom, left:right]
        if not patch.size:
            continue
        path = shape.path - complex(left, top)
        if shape.fill:
            colour = np.array(shape.fill, np.float32)
            if shape.shade is not None:
                down, across = np.ogrid[top : top + patch.shape[0], left : left + patch.shape[1]]
                far = np.hypot(across - shape.shade.real, down - shape.shade.imag)
                light = (far / np.abs(shape.path - shape.shade).max() * 1.35).clip(0, 1) ** 1.6
                colour = colour * (0.12 + 0.88 * light[..., None]).astype(np.float32)
            patch += (colour - patch) * area(path, patch.shape)[..., None]
        if shape.weight:
            outline = np.append(path, path[0]) if shape.fill else path
            ink = np.array(BLACK, np.float32)
            patch += (ink - patch) * strokes([outline], patch.shape, thickness)[..., None]
    return canvas


def area(path: Path, size: Sequence[int]) -> Layer:
    """How much of each pixel lies inside a path, for an image of `size` (height, width)."""
    mask = np.zeros(size[:2], np.uint8)
    cv2.fillPoly(mask, [_sixteenths(path)], 255, cv2.LINE_AA, 4)
    return mask.astype(np.float32) / 255


def strokes(paths: Iterable[Path], size: Sequence[int], thickness: int = 1) -> Layer:
    mask = np.zeros(size[:2], np.uint8)
    cv2.polylines(mask, list(map(_sixteenths, paths)), False, 255, thickness, cv2.LINE_AA, 4)
    return mask.astype(np.float32) / 255


def _sixteenths(path: Path) -> NDArray[np.int32]:
    return (np.stack([path.real, path.imag], -1) * 16).round().astype(np.int32)
