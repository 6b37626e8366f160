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
