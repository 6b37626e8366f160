"""Spreads a scan over the nodes: brings each shard up to date, asks it, and merges the answers."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from inkmatch.cluster.shard import Holding, Scan, Shard, Update
from inkmatch.gallery.index import Codes, Index, Mask
from inkmatch.gallery.spaces import Space
from inkmatch.gallery.store import Store
from inkmatch.search.hamming import BLOCK_SLOTS, Nearest, blocks_for

NAMESPACE = "inkmatch"

_PIECE_BLOCKS = 8192  # 21 MB
_STARTING_SECONDS = 60
_MOST_VISITS = 50  # beyond those that fill a shard
_SHARD: Any = ray.remote(num_cpus=0)(Shard)


@dataclass(frozen=True, slots=True)
class Part:
    """Shard `number` of `count`, as this machine's index says that it should be."""

    number: int
    count: int
    index: Index
    space: Space
    codes: Codes

    @property
    def blocks(self) -> int:
        return len(range(self.number, blocks_for(self.space.slots), self.count))

    def update(self, held: Holding) -> Update | None:
        """The next step from `held`. None if it is new enough, and of this gallery's history."""
        space = self.space
        changed = np.empty(0, np.int64)
        if held.blocks and held[:2] != (space.changes, space.token):
            below = min(held.blocks * self.count * BLOCK_SLOTS, space.slots)
            slots = self.index.changed_since(space, held.number, held.token, below)
            if slots is None:
                held = Holding()
            else:
                blocks, shards = np.divmod(np.unique(slots // BLOCK_SLOTS), self.count)
                changed = blocks[shards == self.number]
        if held.number >= space.changes and held.blocks >= self.blocks:
            return None
        end = min(held.blocks + _PIECE_BLOCKS, self.blocks)
        own = np.concatenate([changed, np.arange(held.blocks, end)])
        blocks = own * self.count + self.number
        slots = blocks[:, None] * BLOCK_SLOTS + np.arange(BLOCK_SLOTS)
        owners = self.codes.owners.take(slots, mode="clip") * (slots < space.slots)
        holding = Holding(space.changes, space.token, end)
        return Update(holding, own, self.codes.words[blocks], owners)

    def scan(self, probes: Sequence[bytes], k: int, bits: np.ndarray | None) -> Scan:
        """`bits` holds the mask, with a row for each block."""
        last = (self.blocks - 1) * self.count + self.number
        spare = max(0, (last + 1) * BLOCK_SLOTS - self.space.slots)
        mask = None if bits is None else bits[self.number :: self.count].ravel()
        return Scan(self.blocks * BLOCK_SLOTS - spare, probes, k, mask)

    def placed(self, found: Nearest) -> Nearest:
        """With the gallery's slots for the shard's own."""
        blocks, lanes = np.divmod(found.slots, BLOCK_SLOTS)
        return Nearest((blocks * self.count + self.number) * BLOCK_SLOTS + lanes, found.distances)


class Sharding:
    """Shards are named after the gallery and outlive this process, so that others can use them."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._known: dict[str, tuple[Any, Holding]] = {}
        self._threads = ThreadPoolExecutor(256, thread_name_prefix="shards")

    def nearest(
        self, store: Store, space: Space, probes: Sequence[bytes], k: int, mask: Mask | None
    ) -> list[Nearest]:
        codes = store.index.codes(space)
        try:
            answers = self._gather(store, space, codes, probes, k, mask)
        except (ray.exceptions.RayError, TimeoutError) as error:
            cause = str(error).partition("\n")[0]
            logging.getLogger("inkmatch").warning(
                "A shard did not answer (%s), so this machine scanned the whole gallery.", cause
            )
            return codes.nearest(probes, k, mask)
        return [_merged(each, codes, k) for each in zip(*answers, strict=True)]

    def _gather(
        self,
        store: Store,
        space: Space,
        codes: Codes,
        probes: Sequence[bytes],
        k: int,
        mask: Mask | None,
    ) -> list[list[Nearest]]:
        known = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = sorted(n["NodeID"] for n in known if n["Alive"] and "CPU" in n["Resources"])
        if not (nodes := nodes[: blocks_for(space.slots)]):
            raise TimeoutError("the cluster has no node with a CPU")
        bits = None
        if mask is not None:
            packed = np.packbits(mask)
            bits = np.pad(packed, (0, -len(packed) % 8)).reshape(-1, BLOCK_SLOTS // 8)

        def ask(number: int) -> list[Nearest]:
            part = Part(number, len(nodes), store.index, space, codes)
            name = f"{store.home}-{space.id}-{number}-of-{len(nodes)}"
            try:
                found = self._ask(name, nodes[number], part, part.scan(probes, k, bits))
            except ray.exceptions.ActorDiedError:  # It had been idle, or its node was replaced.
                found = self._ask(name, nodes[number], part, part.scan(probes, k, bits))
            return list(map(part.placed, found))

        return list(self._threads.map(ask, range(len(nodes))))

    def _ask(self, name: str, node: str, part: Part, scan: Scan) -> list[Nearest]:
        shard, held = self._known.get(name) or (_shard(name, node), None)
        try:
            if held is None:
                first = shard.visit.remote(Holding(), None, None)
                held, _ = ray.get(first, timeout=_STARTING_SECONDS)
            for _ in range(_MOST_VISITS + part.blocks // _PIECE_BLOCKS):
                update = part.update(held)
                whole = (update.holding if update else held).blocks >= part.blocks
                visit = shard.visit.remote(held, update, scan if whole else None)
                held, found = ray.get(visit, timeout=self._patience)
                self._known[name] = shard, held
                if found is not None:
                    return list(found)
        except ray.exceptions.ActorDiedError:
            self._known.pop(name, None)
            raise
        raise TimeoutError("others kept changing it")


def _shard(name: str, node: str) -> Any:
    return _SHARD.options(
        name=name,
        namespace=NAMESPACE,
        lifetime="detached",
        get_if_exists=True,
        scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
    ).remote()


def _merged(answers: Sequence[Nearest], codes: Codes, k: int) -> Nearest:
    """A mark whose slots lie in two blocks can come from two shards: the nearer slot stands."""
    slots, distances = map(np.concatenate, zip(*answers, strict=True))
    order = np.lexsort((slots, distances))
    _, firsts = np.unique(codes.owners[slots[order]], return_index=True)
    kept = order[np.sort(firsts)[:k]]
    return Nearest(slots[kept], distances[kept])
