"""Enrolment, re-encoding and sharded search on a Ray cluster."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inkmatch.cluster.executor import Cluster

__all__ = ["Cluster"]


def __getattr__(name: str) -> object:
    # `inkmatch --help` imports `nodes`, and must not wait for the gallery's libraries.
    if name == "Cluster":
        from inkmatch.cluster.executor import Cluster

        return Cluster
    raise AttributeError(f"module 'inkmatch.cluster' has no attribute {name!r}")
