"""Lays a candidate over its query, by turning, scaling and shifting it: its shape is not bent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inkmatch.gallery import Candidate
from inkmatch.marks import Box, Detection, Point

type Pairs = Sequence[tuple[Point, Point]]

# Fewer points, or points in one small patch, fit by chance and would throw the rest far off.
_FEWEST_POINTS = 5
_LEAST_SPREAD = 0.05


@dataclass(frozen=True, slots=True)
class Alignment:
    """`matrix` is (a, b, c, d, e, f): the candidate's x, y is the query's ax+cy+e, bx+dy+f.

    `points` pairs places in the query with places in the candidate.
    """

    basis: Literal["points", "landmarks", "boxes"]
    matrix: tuple[float, float, float, float, float, float]
    mirrored: bool
    points: tuple[tuple[Point, Point], ...]


def align(query: Detection, candidate: Candidate, landmarks: Sequence[Point]) -> Alignment:
    """`landmarks` are the candidate's, if it is a face."""
    points = candidate.points or tuple(zip(query.landmarks, landmarks, strict=False))
    mirrored = candidate.mirrored
    ours, theirs = np.reshape(points, (-1, 2, 2)).astype(float).view(complex)[..., 0].T
    (our_centre, our_size), (their_centre, their_size) = map(_extent, (query.box, candidate.box))
    spread = len(points) >= _FEWEST_POINTS and (
        min(ours.std() / our_size, theirs.std() / their_size) >= _LEAST_SPREAD
    )
    if mirrored:
        theirs, their_centre = -theirs.conj(), -their_centre.conjugate()
    factor = complex(our_size / their_size)
    if spread:
        # Least squares for ours = factor * theirs + shift, with points as complex numbers.
        our_centre, their_centre = complex(ours.mean()), complex(theirs.mean())
        fitted = np.vdot(theirs - their_centre, ours - our_centre) / (len(points) * theirs.var())
        factor = complex(fitted) or factor
    shift, flip = our_centre - factor * their_centre, -1 if mirrored else 1
    return Alignment(
        "boxes" if not spread else "points" if candidate.points else "landmarks",
        (flip * factor.real, flip * factor.imag, -factor.imag, factor.real, shift.real, shift.imag),
        mirrored,
        points,
    )


def _extent(box: Box) -> tuple[complex, float]:
    return complex(box.x1 + box.x2, box.y1 + box.y2) / 2, (box.width * box.height) ** 0.5
