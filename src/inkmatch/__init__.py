"""Self-hosted forensic image search: tattoos, tattoo sketches and face sketches."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from inkmatch.errors import InkmatchError, InputError, ModelError, UsageError
from inkmatch.marks import Among, Box, Hint, Kind, Origin, QueryKind, SketchType

if TYPE_CHECKING:
    from inkmatch.gallery import (
        Candidate,
        Failure,
        Filter,
        Gallery,
        GalleryError,
        NotFoundError,
        Query,
        SearchResult,
        Upload,
        View,
    )

    __version__: str

# Unless this is set when it is imported, ONNX Runtime reports to its maker over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Among",
    "Box",
    "Candidate",
    "Failure",
    "Filter",
    "Gallery",
    "GalleryError",
    "Hint",
    "InkmatchError",
    "InputError",
    "Kind",
    "ModelError",
    "NotFoundError",
    "Origin",
    "Query",
    "QueryKind",
    "SearchResult",
    "SketchType",
    "Upload",
    "UsageError",
    "View",
]


def __getattr__(name: str) -> object:
    # The gallery brings NumPy, SQLAlchemy and ONNX Runtime, which `--help` must not wait for.
    if name in __all__:
        return getattr(import_module("inkmatch.gallery"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("inkmatch")
    raise AttributeError(f"module 'inkmatch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
