"""One node's share of a gallery's codes, held in memory and never on its disk.

Of `n` shards, shard `i` holds the blocks i, i + n, i + 2n and so on, so all grow alike. Any number
of processes update and search it. Each says which state it builds on, and is told if that is past.
"""

import os
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inkmatch.search import hamming

# Bounds how long an erased code can outlast its erasure in a shard that nobody searches.
LIFETIME = 3600.0


class Holding(NamedTuple):
    """The first `blocks` blocks, at least as new as the change `number` that carried `token`."""

    number: int = 0
    token: int = 0
    blocks: int = 0


class Update(NamedTuple):
    """The new content of some of the shard's own blocks, and what it then holds."""

    holding: Holding
    blocks: NDArray[np.int64]
    words: hamming.Words
    owners: NDArray[np.int64]


class Scan(NamedTuple):
    """Of the shard's first `slots` slots. `mask` has a bit for each."""

    slots: int
    probes: Sequence[bytes]
    k: int
    mask: NDArray[np.uint8] | None


class Shard:
    def __init__(self, lifetime: float = LIFETIME) -> None:
        self._holding = Holding()
        self._words = np.zeros((0, *hamming.BLOCK_SHAPE), np.uint64)
        self._owners = np.zeros((0, hamming.BLOCK_SLOTS), np.int64)
        self._used = time.monotonic()
        threading.Thread(target=self._end_when_idle, args=[lifetime], daemon=True).start()

    def visit(
        self, expected: Holding, update: Update | None, scan: Scan | None
    ) -> tuple[Holding, list[hamming.Nearest] | None]:
        """Updates and scans, unless the shard holds something else than `expected`."""
        self._used = time.monotonic()
        if expected != self._holding:
            return self._holding, None
        if update:
            self._apply(update)
        if scan is None:
            return self._holding, None
        mask = None if scan.mask is None else np.unpackbits(scan.mask).view(np.bool_)
        owners = self._owners.ravel()
        found = hamming.nearest(
            self._words, scan.slots, scan.probes, scan.k, mask=mask, owners=owners
        )
        return self._holding, found

    def _apply(self, update: Update) -> None:
        if update.holding.blocks > len(self._words):
            room = update.holding.blocks + update.holding.blocks // 16
            self._words.resize((room, *hamming.BLOCK_SHAPE), refcheck=False)
            self._owners.resize((room, hamming.BLOCK_SLOTS), refcheck=False)
        self._words[update.blocks], self._owners[update.blocks] = update.words, update.owners
        self._holding = update.holding

    def _end_when_idle(self, lifetime: float) -> None:
        while (left := self._used + lifetime - time.monotonic()) > 0:
            time.sleep(left)
        os._exit(0)
