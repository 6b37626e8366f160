"""The compiled loop of `hamming.nearest`.

A thread keeps, for each probe, the slots that may be among the nearest, as keys that sort by
distance and then by slot. A histogram of their distances gives the limit that a later slot must
beat, so nearly every block is dismissed by one vector comparison.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from inkmatch.marks import CODE_BITS
from inkmatch.search.compiled import compiled, popcount
from inkmatch.search.hamming import BLOCK_SHAPE, BLOCK_SLOTS, Words

SLOT_BITS = 48
NO_KEY = np.iinfo(np.int64).max
# Fewer than 2k keys are within the limit at any time; the rest of the room makes sweeps rare.
ROOM = 3

_PLANES = BLOCK_SHAPE[0]
_SLOT = (1 << SLOT_BITS) - 1
_FEWEST_STRIPE_SLOTS = 16384
_MOST_STRIPES = 128
# Every probe visits a tile of blocks while it lies in the first-level cache.
_TILE_BLOCKS = 12

type Integers = NDArray[np.int64]

# Callers leave out an intrinsic's first argument, which Numba's own annotations do not know.
_intrinsic: Callable[[Any], Callable[..., int]] = intrinsic


@_intrinsic
def _within(context: Any, words: Any, block: Any, codes: Any, row: Any, limit: Any) -> Any:
    """One bit for each slot of a block: is it nearer than `limit` to that row of `codes`?"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        plane = ir.VectorType(word, BLOCK_SLOTS)
        ctpop = builder.module.declare_intrinsic(
            f"llvm.ctpop.v{BLOCK_SLOTS}i64", fnty=ir.FunctionType(plane, [plane])
        )

        def spread(value: Any) -> Any:
            first = builder.insert_element(plane(None), value, word(0))
            return builder.shuffle_vector(
                first, first, ir.VectorType(ir.IntType(32), BLOCK_SLOTS)(None)
            )

        def load(argument: int, element: Any, index: int) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            offset = builder.add(builder.mul(values[argument + 1], word(_PLANES)), word(index))
            data = builder.bitcast(array.data, element.as_pointer())
            return builder.load(builder.gep(data, [offset]), align=1)

        distances = plane(None)
        for index in range(_PLANES):
            differing = builder.xor(load(0, plane, index), spread(load(2, word, index)))
            distances = builder.add(distances, builder.call(ctpop, [differing]))
        return builder.bitcast(builder.icmp_signed("<", distances, spread(values[4])), word)

    return types.int64(words, types.int64, codes, types.int64, types.int64), emit


@_intrinsic
def _take(context: Any, counter: Any) -> Any:
    """Add one to a counter that threads share, and give what it held."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), emit


def _given(element: Any, dimensions: int) -> Any:
    return types.Array(element, dimensions, "C", readonly=True)


# One compiled version serves writable and read-only inputs alike.
_SIGNATURE = types.void(
    _given(types.uint64, 3),
    types.int64,
    _given(types.boolean, 1),
    _given(types.int64, 1),
    _given(types.uint64, 2),
    _given(types.int64, 1),
    types.int64,
    types.int64[::1],
    types.int64[:, :, ::1],
    types.int64,
)


@njit(inline="always")
def _border(slot: int, count: int, owners: Integers) -> int:
    """The first slot of a stripe, moved on so that one thread sees all the slots of a mark."""
    slot = min(slot, count)
    while len(owners) and 0 < slot < count and owners[slot] and owners[slot] == owners[slot - 1]:
        slot += 1
    return slot


@partial(compiled, signature=_SIGNATURE)
def scan(
    words: Words,
    count: int,
    mask: NDArray[np.bool_],
    owners: Integers,
    codes: Words,
    starts: Integers,
    k: int,
    stripes: Integers,
    keys: Integers,
    thread: int,
) -> None:
    """Scan stripes of slots until none is left, and leave the best in `keys[probe, thread]`.

    A probe's codes are `codes[starts[probe] : starts[probe + 1]]`. An empty `mask` or `owners`
    stands for none.
    """
    probes, room = len(starts) - 1, keys.shape[2]
    histograms = np.zeros((probes, CODE_BITS + 1), np.int32)
    limits = np.full(probes, CODE_BITS + 1)
    nearers = np.zeros(probes, np.int64)
    sizes = np.zeros(probes, np.int64)
    stripe = max(_FEWEST_STRIPE_SLOTS, count // _MOST_STRIPES)
    while True:
        start = _take(stripes) * stripe
        if start >= count:
            return
        first, stop = _border(start, count, owners), _border(start + stripe, count, owners)
        blocks = (stop + BLOCK_SLOTS - 1) // BLOCK_SLOTS
        for tile in range(first // BLOCK_SLOTS, blocks, _TILE_BLOCKS):
            end = min(tile + _TILE_BLOCKS, blocks)
            for probe in range(probes):
                low, high, limit = starts[probe], starts[probe + 1], limits[probe]
                block = tile - 1
                while True:
                    hits = 0
                    block += 1
                    # The hot loop stands apart so that its few values stay in registers.
                    while block < end:
                        hits = _within(words, block, codes, low, limit)
                        for row in range(low + 1, high):
                            hits |= _within(words, block, codes, row, limit)
                        if hits:
                            break
                        block += 1
                    if not hits:
                        break

                    nearer, size = nearers[probe], sizes[probe]
                    while hits:
                        lane = popcount(~hits & (hits - 1))
                        hits &= hits - 1
                        slot = block * BLOCK_SLOTS + lane
                        if not first <= slot < stop or (len(mask) and not mask[slot]):
                            continue
                        distance = limit
                        for row in range(low, high):
                            bits = 0
                            for plane in range(_PLANES):
                                bits += popcount(words[block, plane, lane] ^ codes[row, plane])
                            distance = min(distance, bits)
                        if distance == limit or (len(owners) and not owners[slot]):
                            continue

                        if len(owners) and size:
                            last = keys[probe, thread, size - 1]
                            if owners[last & _SLOT] == owners[slot]:
                                if last >> SLOT_BITS <= distance:
                                    continue
                                size -= 1
                                histograms[probe, last >> SLOT_BITS] -= 1
                                nearer -= last >> SLOT_BITS < limit
                        if size == room:
                            size = 0
                            for index in range(room):
                                key = keys[probe, thread, index]
                                keys[probe, thread, index] = NO_KEY
                                keys[probe, thread, size] = key
                                size += key >> SLOT_BITS <= limit
                        keys[probe, thread, size] = distance << SLOT_BITS | slot
                        size += 1
                        histograms[probe, distance] += 1
                        nearer += 1
                        while nearer >= k:
                            limit -= 1
                            nearer -= histograms[probe, limit]
                    limits[probe], nearers[probe], sizes[probe] = limit, nearer, size
