"""Transform learning and DeepTransformer (Nagpal et al., 2017) as scikit-learn estimators.

Rows are samples throughout, so the paper's `T X` is `X @ T.T` here. The estimators load on first
use: applying a fitted model (`inkmatch.transform.coding`) needs NumPy alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inkmatch.transform.deep import DeepTransformer
    from inkmatch.transform.learning import TransformLearning
    from inkmatch.transform.matchers import EuclideanMatcher, NetworkMatcher
    from inkmatch.transform.storage import load, save
    from inkmatch.transform.whitening import PairWhitening

__all__ = [
    "DeepTransformer",
    "EuclideanMatcher",
    "NetworkMatcher",
    "PairWhitening",
    "TransformLearning",
    "load",
    "save",
]

_MODULES = {
    "DeepTransformer": "deep",
    "EuclideanMatcher": "matchers",
    "NetworkMatcher": "matchers",
    "PairWhitening": "whitening",
    "TransformLearning": "learning",
    "load": "storage",
    "save": "storage",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
