"""Which patches or keypoints of two marks look alike, wherever they lie."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inkmatch.search.compiled import compiled, popcount
from inkmatch.vision.backbone import Floats

type Indices = NDArray[np.int64]
type Words = NDArray[np.uint64]

_INDEX_BITS = 10
_INDEX = 2**_INDEX_BITS - 1
_ONE = 2**20
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
_WORDS = 6


class Pairs(NamedTuple):
    ours: Indices  # rows and columns that choose each other, surest first
    theirs: Indices
    choice: Indices  # each row's most alike column, and their similarity
    best: Floats


def pair(similarity: Floats, lead: float) -> Pairs:
    """Of up to 1,024 columns, -1 to 1. A pair needs a `lead` over its row's runner-up."""
    return Pairs(*_pair(similarity, lead))


@compiled
def _pair(similarity: Floats, lead: float) -> tuple[Indices, Indices, Indices, Floats]:
    """Each value is packed with its column into one integer, whose maximum the CPU vectorises."""
    rows, columns = similarity.shape
    rows *= min(columns, 1)
    keys = np.empty((rows, columns), np.int32)
    column_best = np.full(columns, -(2**31), np.int32)
    choice, best = np.empty(rows, np.int64), np.empty(rows, np.float32)
    for row in range(rows):
        top = np.int32(-(2**31))
        for column in range(columns):
            value = np.int32(similarity[row, column] * np.float32(_ONE))
            key = np.int32(value << _INDEX_BITS | column)
            keys[row, column], top = key, max(top, key)
            column_best[column] = max(column_best[column], key)
        choice[row] = top & _INDEX
        best[row] = similarity[row, choice[row]]
    ours, merits, count = np.empty(rows, np.int64), np.empty(rows), 0
    for row in range(rows):
        chosen = choice[row]
        if keys[row, chosen] != column_best[chosen]:
            continue
        keys[row, chosen] = second = np.int32(-_ONE << _INDEX_BITS)
        for column in range(columns):
            second = max(second, keys[row, column])
        runner_up = (second >> _INDEX_BITS) / _ONE
        if 1 - best[row] <= (1 - lead) * (1 - runner_up):
            column_best[chosen] = 2**31 - 1
            merit, place = 2 * best[row] - runner_up, count
            while place and merits[place - 1] < merit:
                ours[place], merits[place] = ours[place - 1], merits[place - 1]
                place -= 1
            ours[place], merits[place] = row, merit
            count += 1
    theirs = np.empty(count, np.int64)
    for place in range(count):
        theirs[place] = choice[ours[place]]
    return ours[:count], theirs, choice, best


def unary(bins: NDArray[np.uint8]) -> Words:
    """(6, keypoints): each two-bit bin as three bits, so that differing bits count the distance."""
    return _unary(np.ascontiguousarray(bins).view(np.uint64))


@compiled
def _unary(packed: Words) -> Words:
    words = np.zeros((_WORDS, len(packed)), np.uint64)
    for row in range(len(packed)):
        for word in range(4):
            low, high = packed[row, word] & _LOW_BITS, packed[row, word] & ~_LOW_BITS
            lowered = high >> np.uint64(1)
            words[word, row] = high | lowered | low
            words[4 + word // 2, row] |= (lowered & low) << np.uint64(word % 2)
    return words


@compiled
def keypoint_similarity(ours: Words, theirs: Words) -> Floats:
    """1 for equal descriptors and -1 for opposite ones, by their L1 distance. See `unary`."""
    similarity = np.empty((ours.shape[1], theirs.shape[1]), np.float32)
    for row in range(ours.shape[1]):
        a, b, c = ours[0, row], ours[1, row], ours[2, row]
        d, e, f = ours[3, row], ours[4, row], ours[5, row]
        for column in range(theirs.shape[1]):
            distance = popcount(a ^ theirs[0, column]) + popcount(b ^ theirs[1, column])
            distance += popcount(c ^ theirs[2, column]) + popcount(d ^ theirs[3, column])
            distance += popcount(e ^ theirs[4, column]) + popcount(f ^ theirs[5, column])
            similarity[row, column] = np.float32(192 - distance) * np.float32(1 / 192)
    return similarity
