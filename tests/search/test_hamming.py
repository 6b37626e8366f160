import mmap
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inkmatch.search import hamming


def plain_scan(codes, probe, k, mask=None, owners=None):
    differing = codes.view(np.uint64)[:, None] ^ probe.view(np.uint64)
    distances = np.bitwise_count(differing).sum(-1).min(-1)
    order = np.argsort(distances, kind="stable")
    if mask is not None:
        order = order[mask[order]]
    if owners is not None:
        order = order[owners[order] != 0]
        order = order[np.sort(np.unique(owners[order], return_index=True)[1])]
    return order[:k].tolist(), distances[order[:k]].tolist()


def clustered(rng, count, centres, flipped):
    noise = np.packbits(rng.random((997, 256)) < flipped, axis=1)
    return centres[rng.integers(len(centres), size=count)] ^ noise[rng.integers(997, size=count)]


def check(codes, probes, k, **options):
    results = hamming.nearest(hamming.pack(codes), len(codes), probes, k, **options)
    assert len(results) == len(probes)
    for probe, (slots, distances) in zip(probes, results, strict=True):
        assert (slots.tolist(), distances.tolist()) == plain_scan(codes, probe, k, **options)


@given(
    seed=st.integers(0, 2**32),
    count=st.sampled_from([1, 63, 64, 65, 700, 16384, 16385, 40_000]),
    k=st.sampled_from([1, 2, 7, 100, 1000]),
    flipped=st.sampled_from([0, 0.01, 0.2, 0.5]),
    kept=st.sampled_from([None, 0, 0.001, 0.5]),
    grouped=st.booleans(),
    sizes=st.lists(st.integers(1, 9), min_size=1, max_size=3),
)
def test_equals_a_plain_scan(seed, count, k, flipped, kept, grouped, sizes):
    rng = np.random.default_rng(seed)
    centres = rng.integers(256, size=(3, 32), dtype=np.uint8)
    owners = np.cumsum(rng.random(count) < 0.3) + 1
    owners[owners % 5 == 0] = 0
    check(
        clustered(rng, count, centres, flipped),
        [clustered(rng, size, centres, flipped) for size in sizes],
        k,
        mask=None if kept is None else rng.random(count) < kept,
        owners=owners if grouped else None,
    )


@pytest.mark.parametrize("owners", [None, np.arange(257 * 130) // 7 + 1])
@pytest.mark.parametrize("k", [1, 3, 200, 10**9])
def test_codes_that_come_ever_nearer(k, owners):
    codes = np.packbits(np.tri(257, 256, -1, dtype=bool)[::-1], axis=1).repeat(130, axis=0)
    check(codes, [np.zeros((1, 32), np.uint8)], k, owners=owners)


def test_large_scans_from_several_threads_at_once():
    rng = np.random.default_rng(0)
    centres = rng.integers(256, size=(50, 32), dtype=np.uint8)
    codes = clustered(rng, 200_000, centres, 0.02)
    words, owners = hamming.pack(codes), np.arange(len(codes)) // 7
    probes = [clustered(rng, 4, centres, 0.05) for _ in range(2)]
    expected = [plain_scan(codes, probe, 5000, owners=owners) for probe in probes]

    def search(_):
        results = hamming.nearest(words, len(codes), probes, 5000, owners=owners)
        return [(slots.tolist(), distances.tolist()) for slots, distances in results]

    with ThreadPoolExecutor(4) as pool:
        assert all(found == expected for found in pool.map(search, range(24)))


def test_a_file_grows_by_appending_and_is_searched_read_only(tmp_path):
    codes = np.random.default_rng(1).bytes(100 * 32)
    path = tmp_path / "codes"
    path.write_bytes(hamming.pack(codes[: 60 * 32]))
    with path.open("r+b") as file:
        file.truncate(hamming.blocks_for(100) * hamming.BLOCK_BYTES)
        hamming.write(hamming.as_words(mmap.mmap(file.fileno(), 0)), 60, codes[60 * 32 :])
    words = hamming.as_words(np.memmap(path, mode="r"))
    assert hamming.read(words, range(100)) == codes
    [(slots, distances)] = hamming.nearest(words, 100, [hamming.read(words, 77)], 1)
    assert (slots.tolist(), distances.tolist()) == ([77], [0])


def test_nothing_to_search():
    [(slots, distances)] = hamming.nearest(hamming.pack(b""), 0, [bytes(32)], 5)
    assert len(slots) == len(distances) == 0
    assert hamming.nearest(hamming.pack(bytes(32)), 1, [], 5) == []


@pytest.mark.parametrize(
    ("count", "probe", "options"),
    [
        (65, bytes(32), {}),
        (-1, bytes(32), {}),
        (2, b"", {}),
        (2, bytes(40), {}),
        (2, bytes(32), {"mask": np.ones(1, bool)}),
        (2, bytes(32), {"owners": np.ones(1, np.int64)}),
    ],
)
def test_sizes_that_would_read_out_of_bounds_are_refused(count, probe, options):
    with pytest.raises(ValueError, match=r"slots|probe"):
        hamming.nearest(hamming.pack(bytes(64)), count, [probe], 1, **options)


def test_works_with_nowhere_to_cache_and_no_vector_instructions():
    script = (
        "import sys; from inkmatch.search import hamming as h;"
        "words = h.pack(bytes(32) + b'\\7' * 32); assert 'numba' not in sys.modules;"
        "print(h.nearest(words, 2, [b'\\3' * 32], 2)[0].distances)"
    )
    settings = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "",
        "NUMBA_CPU_NAME": "generic",
    }
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
    assert output.strip() == b"[32 64]"
