"""The local evidence that two pictures show one tattoo, as a row of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from inkmatch.search.geometry import Doubles, best_nearby, expand, fit_warp, mutual_matches
from inkmatch.vision.backbone import Floats
from inkmatch.vision.keypoints import MIRRORED_BINS
from inkmatch.vision.patches import Grid
from inkmatch.vision.tattoo_features import TattooFeatures

CUES = (
    "whole",  # cosine of the latent vectors behind the codes
    "nearest",  # each patch's similarity to its most alike, wherever that lies
    "support",  # weight of the patch pairs that fit one warp
    "share",  # that, as a share of all the pairs
    "aligned",  # similarity of the patches that the warp lays on each other
    "evidence",  # the area over which that is high
    "mirrored",
    "turned",
    "keypoints",  # SIFT pairs that fit one warp, beyond what chance gives
)
AGAINST = ("mirrored", "turned")

_PATCH_TOLERANCE = 0.085
_KEYPOINT_TOLERANCE = 0.035
_CHANCE_KEYPOINTS = 3.0


@dataclass(frozen=True, slots=True)
class Evidence:
    cues: Doubles  # in the order of `CUES`
    points: Doubles  # (pairs, 2, 2): a place in the query and in the mark, as shares of their boxes
    mirrored: bool


class Examination:
    """One probe, made ready to be compared with many marks."""

    def __init__(self, looks: Sequence[TattooFeatures]) -> None:
        self._query = query = looks[0]
        self._latents = np.array([look.latent for look in looks])
        self._locals = [look.local for look in looks]
        self._ink = _weights(np.mean([look.ink for look in looks], axis=0))
        self._centres = _centres(query.grid)
        self._places = _even(self._centres, query)
        self._basis = expand(self._places)
        self._descriptors = query.descriptors, query.descriptors[:, MIRRORED_BINS].copy()

    def weigh(self, mark: TattooFeatures) -> Evidence:
        whole = self._latents @ mark.latent
        similarity = self._locals[int(whole.argmax())] @ mark.local.T
        ink, centres = _weights(mark.ink), _centres(mark.grid)
        nearest = max(
            similarity.max(1) @ self._ink / self._ink.sum(), similarity.max(0) @ ink / ink.sum()
        )
        ours, theirs = mutual_matches(similarity, 0.0)
        weights = self._ink[ours] * ink[theirs] * similarity[ours, theirs].clip(0) ** 2
        warp, fit = fit_warp(
            self._places[ours], _even(centres[theirs], mark), weights, _PATCH_TOLERANCE, 200
        )
        support = fit @ weights
        landed = self._basis @ warp / _shape(mark) + 0.5
        aligned = best_nearby(similarity, landed, *mark.grid)
        inside = ~np.isnan(aligned) & (support > 0)
        aligned, counted = aligned[inside], self._ink[inside]
        (xx, yx), (xy, yy) = warp[1:3].tolist()
        growth = xx * yy - xy * yx
        mirrored = growth < 0
        upright = (yy - xx if mirrored else yy + xx) / (np.linalg.norm(warp[1:3]) * 2**0.5 + 1e-9)
        keypoints, keypoint_support = self._keypoints(mark, mirrored)
        cues = [
            whole.max(),
            nearest,
            np.log1p(support),
            support / (weights.sum() + 2),
            aligned @ counted / (counted.sum() + 4),
            np.log1p((aligned - 0.5).clip(0) @ counted * min(1, abs(growth))),
            mirrored,
            min(1, 4 * (1 - upright)),
            np.log1p(max(0, keypoint_support - _CHANCE_KEYPOINTS)),
        ]
        if len(keypoints) < 12:
            shown = fit * weights > 0.1
            keypoints = np.stack([self._centres[ours[shown]], centres[theirs[shown]]], axis=1)
        return Evidence(np.array(cues, np.float64), keypoints, mirrored)

    def _keypoints(self, mark: TattooFeatures, mirrored: bool) -> tuple[Doubles, float]:
        """Keypoints that agree on one warp, in place and in direction, and their weight."""
        similarity = self._descriptors[mirrored] @ mark.descriptors.T
        ours, theirs = mutual_matches(similarity, 0.12)
        ends = self._query.keypoints[ours], mark.keypoints[theirs]
        points = (np.stack([end["place"] for end in ends], axis=1) + 0.5) / 256
        source, target = _even(points[:, 0], self._query), _even(points[:, 1], mark)
        warp, fit = fit_warp(source, target, np.ones(len(ours)), _KEYPOINT_TOLERANCE, 500)
        before, after = (np.exp(2j * np.pi / 256 * end["angle"]) for end in ends)
        carried = before.real * complex(*warp[1]) + before.imag * complex(*warp[2])
        fit *= np.abs(np.angle(carried / after)) < 0.6
        return points[fit > 0.3], float(fit.sum())


def _weights(ink: Floats) -> Doubles:
    """How much each patch counts. A backdrop, ruler or watermark counts for next to nothing."""
    return np.asarray((ink / max(ink.max(), 0.2)) ** 2 + 1e-3, np.float64)


@lru_cache(maxsize=256)
def _centres(grid: Grid) -> Doubles:
    return grid.centres().astype(np.float64)


def _shape(look: TattooFeatures) -> tuple[float, float]:
    aspect = (look.box.width / look.box.height) ** 0.5
    return aspect, 1 / aspect


def _even(shares: Doubles, look: TattooFeatures) -> Doubles:
    return (shares - 0.5) * _shape(look)
