"""Exact nearest codes by Hamming distance, over words that can be mapped from a file.

Codes lie in numbered slots, 64 to a block. A block holds four planes, each with one 64-bit word of
every code, so that a vector instruction works on several codes while memory is read in order. A
file of blocks has no header and grows by appending blocks.
"""

import os
from collections.abc import Buffer, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkmatch.marks import CODE_BYTES

BLOCK_SLOTS = 64
BLOCK_SHAPE = (CODE_BYTES // 8, BLOCK_SLOTS)
BLOCK_BYTES = BLOCK_SLOTS * CODE_BYTES

type Words = NDArray[np.uint64]

# Waking a thread costs about as much as this many comparisons of two codes.
_WORK_PER_THREAD = 250_000
_CORES = os.process_cpu_count() or 1
_POOL = ThreadPoolExecutor(_CORES, thread_name_prefix="hamming")
_NO_MASK = np.empty(0, np.bool_)
_NO_OWNERS = np.empty(0, np.int64)


class Nearest(NamedTuple):
    """One probe's nearest slots, ordered by distance, then by slot."""

    slots: NDArray[np.int64]
    distances: NDArray[np.int64]


def blocks_for(slots: int) -> int:
    """How many blocks hold that many slots."""
    return -(-slots // BLOCK_SLOTS)


def as_words(buffer: Buffer) -> Words:
    """A view of whole blocks, such as a mapped file, as (blocks, 4, 64) words."""
    return np.frombuffer(buffer, np.uint64).reshape(-1, *BLOCK_SHAPE)


def pack(codes: Buffer) -> Words:
    """New blocks that hold `codes` from slot 0 on. The last block is padded with zeros."""
    count = len(_rows(codes))
    words = np.zeros((blocks_for(count), *BLOCK_SHAPE), np.uint64)
    write(words, 0, codes)
    return words


def write(words: Words, slot: int, codes: Buffer) -> None:
    """Put `codes` into the slots from `slot` on. Zero bytes erase them."""
    rows = _rows(codes)
    blocks, lanes = np.divmod(np.arange(slot, slot + len(rows)), BLOCK_SLOTS)
    words[blocks, :, lanes] = rows


def read(words: Words, slots: ArrayLike) -> bytes:
    """The codes of one slot or several, end to end."""
    blocks, lanes = np.divmod(np.asarray(slots, np.int64), BLOCK_SLOTS)
    return words[blocks, :, lanes].tobytes()


def nearest(
    words: Words,
    count: int,
    probes: Sequence[Buffer],
    k: int,
    *,
    mask: NDArray[np.bool_] | None = None,
    owners: NDArray[np.int64] | None = None,
) -> list[Nearest]:
    """The `k` nearest of the first `count` slots, for each probe.

    A probe is one or more codes end to end; its distance to a slot is the least over them. Slots
    where `mask` is false are passed over. `owners` numbers the mark that each slot belongs to, with
    a mark's slots side by side: each mark then appears once, by its nearest slot, and slots of
    owner 0 are passed over.

    The scan releases the GIL, uses every core on a large input, and is safe in many threads.
    """
    from inkmatch.search import hamming_kernel as kernel  # Only a search pays for loading Numba.

    # The kernel checks no bounds.
    if words.shape[1:] != BLOCK_SHAPE or not 0 <= count <= len(words) * BLOCK_SLOTS:
        raise ValueError(f"words of shape {words.shape} do not hold {count} slots")
    if any(column is not None and len(column) < count for column in (mask, owners)):
        raise ValueError(f"the mask and the owners must cover all {count} slots")
    sizes = [memoryview(probe).nbytes for probe in probes]
    if any(size == 0 or size % CODE_BYTES for size in sizes):
        raise ValueError(f"a probe is one or more codes of {CODE_BYTES} bytes")
    k = min(k, count)
    if k <= 0 or not probes:
        return [Nearest(np.empty(0, np.int64), np.empty(0, np.int64)) for _ in probes]

    codes = _rows(b"".join(probes))
    threads = max(1, min(_CORES, count * len(codes) // _WORK_PER_THREAD))
    keys = np.full((len(probes), threads, kernel.ROOM * k), kernel.NO_KEY)
    job = (
        np.asarray(words),
        count,
        _NO_MASK if mask is None else np.asarray(mask),
        _NO_OWNERS if owners is None else np.asarray(owners),
        codes,
        np.array([0, *accumulate(size // CODE_BYTES for size in sizes)], np.int64),
        k,
        np.zeros(1, np.int64),
        keys,
    )
    others = [_POOL.submit(kernel.scan, *job, thread) for thread in range(1, threads)]
    kernel.scan(*job, 0)
    for other in others:
        # Threads share out the slots as they go, so one that has not started has nothing to do.
        if not other.cancel():
            other.result()

    ordered = keys.reshape(len(probes), -1)
    ordered.sort()
    found = ordered[:, : ordered[0].searchsorted(kernel.NO_KEY)][:, :k]
    slots, distances = found & ((1 << kernel.SLOT_BITS) - 1), found >> kernel.SLOT_BITS
    return list(map(Nearest, slots, distances, strict=True))


def _rows(codes: Buffer) -> Words:
    return np.frombuffer(codes, np.uint64).reshape(-1, BLOCK_SHAPE[0])
