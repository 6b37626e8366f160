"""A quick look at a tattoo, at a small part of the cost of weighing its evidence.

It adds two things that the 256 bits lack: the latent vectors unrounded, and how many neighbouring
patches of the query pair up with neighbouring patches of the mark. Neighbours stay neighbours under
any turn or mirror, so no warp is fitted.
"""

import numpy as np
from numpy.typing import NDArray

from inkmatch.search.compiled import compiled, popcount
from inkmatch.search.geometry import Doubles
from inkmatch.search.pairing import Words
from inkmatch.vision.tattoo_features import Glances

type Bytes = NDArray[np.uint8]

# Against the latents' cosine. Fitted to rank mates first among validation photos and drawings.
_NEIGHBOURS_WEIGHT = 0.07
_SIGN_BITS = np.uint64(0x8888_8888_8888_8888)
_INDEX_BITS = 10
_INDEX = 2**_INDEX_BITS - 1
_FARTHEST = 2**31 - 1
_FAINTEST_INK = 51


def promise(looks: Glances, marks: Glances) -> Doubles:
    """For each mark, its likeness to the best of a query's `looks`."""
    ours, theirs = ((each.grids, each.ink, _signs(each.local)) for each in (looks, marks))
    cosines = np.vecdot(looks.latents[:, None], marks.latents)
    likeness = cosines + _NEIGHBOURS_WEIGHT * np.log1p(_neighbours(*ours, *theirs))
    return np.asarray(likeness.max(0), np.float64)


@compiled
def _signs(local: Words) -> Words:
    """One word for each patch: the top bit of each of its 64 values."""
    signs = np.empty(local.shape[:2], np.uint64)
    for mark in range(local.shape[0]):
        for patch in range(local.shape[1]):
            word = np.uint64(0)
            for part in range(4):
                word |= (local[mark, patch, part] & _SIGN_BITS) >> np.uint64(part)
            signs[mark, patch] = word
    return signs


@compiled
def _neighbours(
    grids: Bytes, ink: Bytes, signs: Words, mark_grids: Bytes, mark_ink: Bytes, mark_signs: Words
) -> Doubles:
    """(looks, marks): adjacent patches whose partners are adjacent, as far as all four show ink."""
    counts = np.zeros((len(grids), len(mark_grids)))
    choice, chosen_by = np.empty(signs.shape[1], np.int32), np.empty(mark_signs.shape[1], np.int32)
    shown = np.empty(signs.shape[1])
    for look in range(len(grids)):
        width = np.int64(grids[look, 1])
        patches = grids[look, 0] * width
        for mark in range(len(mark_grids)):
            mark_width = np.int64(mark_grids[mark, 1])
            mark_patches = mark_grids[mark, 0] * mark_width
            chosen_by[:] = _FARTHEST
            # A distance is packed with an index into one integer, whose minimum is vectorised.
            for ours in range(patches):
                word, nearest = signs[look, ours], np.int32(_FARTHEST)
                for theirs in range(mark_patches):
                    distance = popcount(word ^ mark_signs[mark, theirs]) << _INDEX_BITS
                    nearest = min(nearest, np.int32(distance | theirs))
                    chosen_by[theirs] = min(chosen_by[theirs], np.int32(distance | ours))
                choice[ours] = nearest & _INDEX
            fullest = _fullest(ink[look], patches) * _fullest(mark_ink[mark], mark_patches)
            for ours in range(patches):
                theirs = choice[ours]
                mutual = chosen_by[theirs] & _INDEX == ours
                shown[ours] = mutual * (ink[look, ours] / fullest * mark_ink[mark, theirs]) ** 2
                for other in (ours - 1 if ours % width else -1, ours - width):
                    if mutual and other >= 0 and shown[other]:
                        down = theirs // mark_width - choice[other] // mark_width
                        across = theirs % mark_width - choice[other] % mark_width
                        if max(abs(down), abs(across)) == 1:
                            counts[look, mark] += shown[ours] * shown[other]
    return counts


@compiled
def _fullest(ink: Bytes, patches: int) -> float:
    most = _FAINTEST_INK
    for patch in range(patches):
        most = max(most, ink[patch])
    return float(most)
