"""The exact top-100 Hamming scan against FAISS, and against reading the codes once."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import faiss
import numpy as np
import typer
from numba import njit
from timing import CORES, MACHINE, in_turns

from inkmatch.marks import CODE_BITS, CODE_BYTES
from inkmatch.search import hamming

TOP = 100
POOL = ThreadPoolExecutor(CORES)


def random_codes(rng, count):
    return rng.integers(256, size=(count, CODE_BYTES), dtype=np.uint8)


def clustered_codes(rng, count):
    """Codes around 1,000 centres, with one bit in eight flipped."""
    centres = random_codes(np.random.default_rng(1), 1000)
    flips = random_codes(rng, count) & random_codes(rng, count) & random_codes(rng, count)
    return centres[rng.integers(len(centres), size=count)] ^ flips


@njit(nogil=True)
def fold(words):
    total = np.uint64(0)
    for index in range(len(words)):
        total ^= words[index]
    return total


def read_once(parts):
    others = [POOL.submit(fold, part) for part in parts[1:]]
    return [fold(parts[0]), *(other.result() for other in others)]


def measure(draw, count, rounds):
    rng = np.random.default_rng(0)
    codes = draw(rng, count)
    words, index = hamming.pack(codes), faiss.IndexBinaryFlat(CODE_BITS)
    index.add(codes)
    for queries in (1, 100):
        probes = draw(rng, queries)
        contenders = {
            "ours": partial(hamming.nearest, words, count, list(probes), TOP),
            "faiss": partial(index.search, probes, TOP),
            "read": partial(read_once, np.array_split(words.ravel(), CORES)),
        }
        found, (distances, _), _ = (call() for call in contenders.values())
        assert np.array_equal([nearest.distances for nearest in found], distances)
        ours, peer, read = in_turns(contenders, rounds, seconds=0.1).values()
        bandwidth = f"{read.wall / ours.wall:.0%} of {codes.nbytes / read.wall / 1e9:.0f} GB/s"
        print(
            f"| {count:,} {draw.__name__.removesuffix('_codes')} | {queries} |",
            *(f"{timing.wall * 1000 / queries:.3f} |" for timing in (ours, peer)),
            f"{peer.wall / ours.wall:.1f}x | {peer.cpu / ours.cpu:.1f}x |",
            f"{read.wall * 1000:.3f} | {bandwidth} |" if queries == 1 else "| |",
            flush=True,
        )


def main(short: bool = False) -> None:
    """Print milliseconds a query. --short takes fewer turns."""
    faiss.omp_set_num_threads(CORES)
    print(f"{MACHINE}, FAISS {faiss.__version__}\n")
    print("| codes | queries | ours, ms | FAISS, ms | faster | by CPU | reading, ms | bandwidth |")
    print("|---" * 8 + "|")
    for count in (300_000, 10_000_000):
        for draw in (random_codes, clustered_codes):
            measure(draw, count, rounds=3 if short else 9)


if __name__ == "__main__":
    typer.run(main)
