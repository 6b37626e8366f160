"""The local evidence that two pictures show one tattoo, as a row of numbers."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from inkmatch.search.geometry import Angles, Doubles, best_nearby, carried, expand, fit_warp
from inkmatch.search.pairing import Indices, Pairs, keypoint_similarity, pair, unary
from inkmatch.vision.backbone import Floats
from inkmatch.vision.keypoints import mirror
from inkmatch.vision.patches import Grid
from inkmatch.vision.tattoo_features import TattooFeatures

CUES = (
    "whole",  # cosine of the latent vectors behind the codes
    "support",  # weight of the patch pairs that fit one warp
    "share",  # that, as a share of all the pairs
    "aligned",  # similarity of the patches that the warp lays on each other
    "contrast",  # by how much that exceeds their similarity to the mark's other patches
    "rival",  # by how much it falls short of their best, wherever that lies
    "mirrored",
    "turned",
    "bent",
    "keypoints",  # SIFT pairs that fit a warp of their own, beyond what chance gives
    "guided",  # weaker SIFT pairs that fit the patches' warp
)
AGAINST = ("rival", "mirrored", "turned", "bent")

_PATCH_TOLERANCE = 0.085
_KEYPOINT_TOLERANCE = 0.035
_KEYPOINT_LEAD = 0.1
_GUIDED_TOLERANCE = 0.1
_CHANCE_KEYPOINTS = 3.0
_FEWEST_KEYPOINTS_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Evidence:
    cues: Doubles  # in the order of `CUES`
    points: Doubles  # (pairs, 2, 2): a place in the query and in the mark, as shares of their boxes
    mirrored: bool


class _Keypoints(NamedTuple):
    shares: Doubles
    places: Doubles
    angles: Angles

    @classmethod
    def of(cls, look: TattooFeatures) -> _Keypoints:
        shares = (look.keypoints["place"] + 0.5) / 256
        return cls(shares, _even(shares, look), look.keypoints["angle"].copy())


class _Agreement(NamedTuple):
    support: float
    mirrored: bool
    ours: Indices
    theirs: Indices


class Examination:
    """One look at a query, made ready to be compared with many marks."""

    def __init__(self, query: TattooFeatures) -> None:
        self.query = query
        self._ink = _weights(query.ink)
        self._centres = _centres(query.grid)
        self._places = _even(self._centres, query)
        self._basis = expand(self._places)
        self._keypoints = _Keypoints.of(query)
        self._keypoint_basis = expand(self._keypoints.places)
        self._descriptors = unary(query.keypoints["bins"]), unary(mirror(query.keypoints["bins"]))

    def weigh(self, mark: TattooFeatures) -> Evidence:
        similarity = self.query.local @ mark.local.T
        ink, centres = _weights(mark.ink), _centres(mark.grid)
        ours, theirs, _, best = pair(similarity, 0.0)
        weights = self._ink[ours] * ink[theirs] * np.maximum(best[ours], 0) ** 2
        warp, fit = fit_warp(
            self._places[ours], _even(centres[theirs], mark), weights, _PATCH_TOLERANCE, 200
        )
        support = fit @ weights
        aligned = best_nearby(similarity, self._basis @ warp / _shape(mark) + 0.5, *mark.grid)
        inside = ~np.isnan(aligned) & (support > 0)
        aligned, counted = aligned[inside], self._ink[inside]
        area = counted.sum()
        usual = (similarity @ ink.astype(np.float32))[inside] / ink.sum()
        (xx, yx), (xy, yy) = warp[1:3].tolist()
        mirrored = xx * yy < xy * yx
        size = (2 * (xx**2 + xy**2 + yx**2 + yy**2)) ** 0.5 + 1e-9
        upright = (yy - xx if mirrored else yy + xx) / size

        keypoints, descriptors = _Keypoints.of(mark), unary(mark.keypoints["bins"])
        # A warp that is wrong is mirrored half the time, and must not hide the keypoints' own.
        sides = [
            pair(keypoint_similarity(each, descriptors), _KEYPOINT_LEAD)
            for each in self._descriptors[: 1 + mirrored]
        ]
        agreement = max(
            (self._agreement(each, keypoints, bool(side)) for side, each in enumerate(sides)),
            key=lambda each: each.support,
        )
        cues = [
            self.query.latent @ mark.latent,
            np.log1p(support),
            support / (weights.sum() + 2),
            aligned @ counted / (area + 4),
            (aligned - usual) @ counted / (area + 4),
            ((best[inside] - aligned) @ counted + 0.003) / (area + 0.01),
            mirrored,
            min(1, 4 * (1 - upright)),
            np.linalg.norm(warp[3:]),
            np.sqrt(1 + max(0, agreement.support - _CHANCE_KEYPOINTS)),
            np.log1p(self._guided(sides[-1].choice, keypoints, warp)),
        ]
        if len(agreement.ours) >= _FEWEST_KEYPOINTS_SHOWN:
            mirrored = agreement.mirrored
            ends = self._keypoints.shares[agreement.ours], keypoints.shares[agreement.theirs]
        else:
            shown = fit * weights > 0.1
            ends = self._centres[ours[shown]], centres[theirs[shown]]
        return Evidence(np.array(cues, np.float64), np.stack(ends, axis=1), mirrored)

    def _agreement(self, pairs: Pairs, mark: _Keypoints, mirrored: bool) -> _Agreement:
        """Keypoints that agree on one warp, in place and in direction."""
        query, ours, theirs = self._keypoints, pairs.ours, pairs.theirs
        warp, fit = fit_warp(
            query.places[ours], mark.places[theirs], np.ones(len(ours)), _KEYPOINT_TOLERANCE, 500
        )
        fit *= carried(warp, query.angles[ours], mark.angles[theirs])
        return _Agreement(float(fit.sum()), mirrored, ours[fit > 0.3], theirs[fit > 0.3])

    def _guided(self, chosen: Indices, mark: _Keypoints, warp: Doubles) -> int:
        """How many of the mark's keypoints lie where `warp` takes one that has chosen them."""
        if not len(chosen):
            return 0
        reach = _GUIDED_TOLERANCE**2 * abs(warp[1, 0] * warp[2, 1] - warp[2, 0] * warp[1, 1]) ** 0.5
        off = self._keypoint_basis @ warp - mark.places.take(chosen, axis=0)
        alike = carried(warp, self._keypoints.angles, mark.angles[chosen])
        return len(set(chosen[alike & (np.vecdot(off, off) < reach)]))


def _weights(ink: Floats) -> Doubles:
    """How much each patch counts. A backdrop, ruler or watermark counts for next to nothing."""
    return np.asarray((ink / ink.max(initial=0.2)) ** 2 + 1e-3, np.float64)


@lru_cache(maxsize=256)
def _centres(grid: Grid) -> Doubles:
    return grid.centres().astype(np.float64)


def _shape(look: TattooFeatures) -> tuple[float, float]:
    aspect = (look.box.width / look.box.height) ** 0.5
    return aspect, 1 / aspect


def _even(shares: Doubles, look: TattooFeatures) -> Doubles:
    return (shares - 0.5) * _shape(look)
