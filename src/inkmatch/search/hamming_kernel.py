"""The compiled loop of `hamming.nearest`.

A thread keeps, for each probe, the slots that may be among the nearest, as keys that sort by
distance and then by slot. A histogram of their distances gives the limit that a later slot must
beat, so nearly every block is dismissed by one vector comparison.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from inkmatch.marks import CODE_BITS
from inkmatch.search.compiled import compiled, popcount
from inkmatch.search.hamming import BLOCK_BYTES, BLOCK_SHAPE, BLOCK_SLOTS, Words

SLOT_BITS = 48
NO_KEY = np.iinfo(np.int64).max
# Fewer than 2k keys are within the limit at any time; the rest of the room makes sweeps rare.
ROOM = 3

_PLANES = BLOCK_SHAPE[0]
_WORD = ir.IntType(64)
_SLOT = (1 << SLOT_BITS) - 1
_FEWEST_STRIPE_SLOTS = 16384
_MOST_STRIPES = 128
# Every probe visits a tile of blocks while it lies in the first-level cache.
_TILE_BLOCKS = 12
_LINE_BYTES, _AHEAD_BYTES = 64, 2 * BLOCK_BYTES

type Integers = NDArray[np.int64]

# Callers leave out an intrinsic's first argument, which Numba's own annotations do not know.
_intrinsic: Callable[[Any], Callable[..., int]] = intrinsic


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), arguments)


def _fence(builder: Any) -> None:
    """No instruction. It stops LLVM from bunching prefetches, and from copying a block to keep."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)


def _prefetch(builder: Any, address: Any) -> None:
    """A hint, which no address can make fail. Its options: to read, to keep near, as data."""
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))


def _count(builder: Any, vectors: Sequence[Any]) -> Any:
    """The set bits of each lane, over all the vectors."""
    kind = vectors[0].type
    name = f"llvm.ctpop.v{kind.count}{kind.element}"
    return reduce(builder.add, (_call(builder, name, kind, each) for each in vectors))


def _count_by_bytes(builder: Any, vectors: Sequence[Any]) -> Any:
    """AVX2 can count only a byte's bits, so a word's bytes are summed once, for all the planes."""
    octets = ir.VectorType(ir.IntType(8), 32)
    counts = _count(builder, [builder.bitcast(each, octets) for each in vectors])
    return _call(builder, "llvm.x86.avx2.psad.bw", vectors[0].type, counts, octets(None))


@_intrinsic
def _within(context: Any, words: Any, block: Any, codes: Any, row: Any, limit: Any) -> Any:
    """One bit for each slot of a block: is it nearer than `limit` to that row of `codes`?"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        features = context.codegen().magic_tuple()[2].split(",")
        by_bytes = "+avx2" in features and "+avx512vpopcntdq" not in features
        # Part of a plane at a time fits the registers, and spreads the prefetches out.
        lanes = 4 if by_bytes else 16
        vector, groups = ir.VectorType(_WORD, lanes), BLOCK_SLOTS // lanes

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, _WORD(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))

        def address(argument: int, element: Any, stride: int, index: int) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            offset = builder.add(builder.mul(values[argument + 1], _WORD(stride)), _WORD(index))
            return builder.gep(builder.bitcast(array.data, element.as_pointer()), [offset])

        def load(*place: Any) -> Any:
            return builder.load(address(*place), align=1)

        code = [spread(load(2, _WORD, _PLANES, plane)) for plane in range(_PLANES)]
        hits = _WORD(0)
        for group in range(groups):
            # The CPU does not foresee reads that hop between planes.
            _fence(builder)
            for offset in range(0, BLOCK_BYTES // groups, _LINE_BYTES):
                ahead = _AHEAD_BYTES + group * BLOCK_BYTES // groups + offset
                _prefetch(builder, address(0, ir.IntType(8), BLOCK_BYTES, ahead))
            differing = [
                builder.xor(load(0, vector, _PLANES * groups, plane * groups + group), word)
                for plane, word in enumerate(code)
            ]
            distances = (_count_by_bytes if by_bytes else _count)(builder, differing)
            nearer = builder.icmp_signed("<", distances, spread(values[4]))
            bits = builder.zext(builder.bitcast(nearer, ir.IntType(lanes)), _WORD)
            hits = builder.or_(hits, builder.shl(bits, _WORD(group * lanes)))
        return hits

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
