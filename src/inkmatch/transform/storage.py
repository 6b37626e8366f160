"""Estimators in `.npz` files: arrays and one JSON text, so that loading runs no code."""

import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from inkmatch.transform.deep import DeepTransformer
from inkmatch.transform.learning import TransformLearning
from inkmatch.transform.matchers import EuclideanMatcher, NetworkMatcher
from inkmatch.transform.whitening import PairWhitening

type Estimator = (
    DeepTransformer | EuclideanMatcher | NetworkMatcher | PairWhitening | TransformLearning
)

_FORMAT = 1
_CLASSES = {kind.__name__: kind for kind in Estimator.__value__.__args__}


def save(estimator: Estimator, path: str | PathLike[str]) -> None:
    """Write an estimator of this package, fitted or not, to exactly `path`."""
    arrays: dict[str, Any] = {}
    text = json.dumps({"format": _FORMAT, "estimator": _pack(estimator, arrays)})
    with Path(path).open("wb") as file:
        np.savez(file, allow_pickle=False, description=text, **arrays)


def load(path: str | PathLike[str]) -> Any:
    """The estimator that `save` wrote."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            description = json.loads(arrays["description"].item())
            if description["format"] == _FORMAT:
                return _unpack(description["estimator"], arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged or was not written by inkmatch.transform") from error
    raise ValueError(f"{path} was written by a later inkmatch: upgrade to read it")


def _pack(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case list():
            return [_pack(item, arrays) for item in value]
        case tuple():
            return {"tuple": _pack(list(value), arrays)}
        case np.ndarray() if value.dtype == object:
            return {"names": value.tolist()}
        case np.ndarray():
            name = f"array{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case dict():
            return {"dict": {key: _pack(item, arrays) for key, item in value.items()}}
        case _ if type(value) in _CLASSES.values():
            return {"class": type(value).__name__, "state": _pack(vars(value), arrays)}
    raise TypeError(f"cannot save a {type(value).__name__}: only inkmatch.transform's estimators")


def _unpack(value: Any, arrays: Any) -> Any:
    match value:
        case list():
            return [_unpack(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(_unpack(items, arrays))
        case {"names": names}:
            return np.array(names, dtype=object)
        case {"array": name}:
            return arrays[name]
        case {"dict": dict(items)}:
            return {key: _unpack(item, arrays) for key, item in items.items()}
        case {"class": name, "state": state}:
            estimator = _CLASSES[name]()
            vars(estimator).update(_unpack(state, arrays))
            return estimator
    return value
