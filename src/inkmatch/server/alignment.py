"""Lays a candidate over its query, by turning, scaling and shifting it: its shape is not bent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inkmatch.gallery import Candidate
from inkmatch.marks import Box, Detection, Point

type Matrix = tuple[float, float, float, float, float, float]

# Fewer points, or points in one small patch, fit by chance and would throw the rest far off.
_FEWEST_POINTS = 5
_LEAST_SPREAD = 0.05


@dataclass(frozen=True, slots=True)
class Alignment:
    """`matrix` is (a, b, c, d, e, f): the candidate's x, y is the query's ax+cy+e, bx+dy+f.

    `points` pairs places in the query with places in the candidate.
    """

    basis: Literal["points", "landmarks", "boxes"]
    matrix: Matrix
    mirrored: bool
    points: tuple[tuple[Point, Point], ...]


def align(query: Detection, candidate: Candidate, landmarks: Sequence[Point]) -> Alignment:
    """`landmarks` are the candidate's, if it is a face."""
    points = candidate.points or tuple(zip(query.landmarks, landmarks, strict=False))
    mirrored = candidate.mirrored
    ours, theirs = np.reshape(points, (-1, 2, 2)).astype(float).view(complex)[..., 0].T
    if len(points) < _FEWEST_POINTS or (
        min(ours.std() / _size(query.box), theirs.std() / _size(candidate.box)) < _LEAST_SPREAD
    ):
        return Alignment("boxes", by_boxes(query.box, candidate.box, mirrored), mirrored, points)
    # Least squares for ours = factor * theirs + shift, with points as complex numbers.
    seen = -theirs.conj() if mirrored else theirs
    factor = np.vdot(seen - seen.mean(), ours - ours.mean()) / (len(points) * seen.var())
    matrix = _matrix(complex(factor), complex(ours.mean()), complex(theirs.mean()), mirrored)
    return Alignment("points" if candidate.points else "landmarks", matrix, mirrored, points)


def by_boxes(ours: Box, theirs: Box, mirrored: bool = False) -> Matrix:
    """Gives the boxes one centre and one area, and turns nothing."""
    return _matrix(_size(ours) / _size(theirs), _centre(ours), _centre(theirs), mirrored)


def _matrix(factor: complex, ours: complex, theirs: complex, mirrored: bool) -> Matrix:
    """Turns and scales by `factor`, and takes the point `theirs` to `ours`."""
    flip = -1 if mirrored else 1
    shift = ours - factor * complex(flip * theirs.real, theirs.imag)
    return flip * factor.real, flip * factor.imag, -factor.imag, factor.real, shift.real, shift.imag


def _centre(box: Box) -> complex:
    return complex(box.x1 + box.x2, box.y1 + box.y2) / 2


def _size(box: Box) -> float:
    return math.sqrt(box.width * box.height)
