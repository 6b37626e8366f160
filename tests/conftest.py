"""Fixtures for every test: the real engine and pictures that the project draws itself."""

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "inkmatch",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("inkmatch")


@pytest.fixture(scope="session")
def engine():
    from inkmatch.search.engine import Engine

    return Engine()


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """Drawn on first use and shared by all tests: copy a file before changing it."""
    from inkmatch.demo.pictures import Pictures

    return Pictures(tmp_path_factory.mktemp("pictures"))


@pytest.fixture(scope="session")
def simulate():
    """Adds tattoos of one to three codes, so alike that many distances tie. Most have an age."""
    import numpy as np

    from inkmatch.gallery import intake
    from inkmatch.gallery.analysis import NewMark
    from inkmatch.gallery.store import Store
    from inkmatch.marks import Box, Detection, Encoding, Kind

    def add(gallery, count, seed):
        rng, store = np.random.default_rng(seed), Store(gallery.database)
        names = [f"{seed}-{number}" for number in range(count)]
        marks = [
            NewMark(
                Detection(Kind.TATTOO, Box(0, 0, 9, 9), 1.0),
                Encoding(np.packbits(rng.random(256 * rng.integers(1, 4)) < 0.02).tobytes(), b""),
                b"",
                metadata={"age": str(rng.integers(18, 80))} if rng.random() < 0.8 else {},
            )
            for _ in names
        ]
        with store.write() as db:
            ids = intake.add_images(store, db, [intake.NewImage(n, n, n, 1) for n in names])
            intake.add_marks(db, gallery.engine, list(zip(ids, marks, strict=True)))

    return add
