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
