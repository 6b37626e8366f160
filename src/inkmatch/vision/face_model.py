"""The trained face model and its file."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from inkmatch.errors import ModelError
from inkmatch.vision.face_geometry import Floats
from inkmatch.vision.face_head import Head, Subspaces
from inkmatch.vision.face_landmarks import Cascade

MODEL_FILE = "faces.safetensors"
_FORMAT = 1


class Domain(StrEnum):
    """How a face was pictured. A member's place in this list is stored in galleries."""

    PHOTO = "photo"
    DRAWN = "drawn"
    COMPOSITE = "composite"


def head_for(probe: Domain, enrolled: Domain) -> str:
    return probe.value if enrolled is Domain.PHOTO else "link"


def route(probe: Domain, enrolled: Domain) -> str:
    return f"{probe}-{enrolled}"


# The domains on the two sides of each head.
HEADS = {
    "drawn": (Domain.DRAWN, Domain.PHOTO),
    "composite": (Domain.COMPOSITE, Domain.PHOTO),
    "link": (Domain.COMPOSITE, Domain.DRAWN),
}


def texture(grids: Floats) -> Floats:
    """What is left of a feature without its places, and a constant: a picture's style."""
    means = grids.mean(axis=(1, 2))
    return np.hstack([means, np.ones_like(means[:, :1])])


@dataclass(frozen=True, slots=True, eq=False)
class FaceModel:
    """`sketch_judge` times each feature's `texture` sums to above zero for a composite.

    `calibrations` holds the arrays of a calibration for each `route`.
    """

    cascade: Cascade
    sketch_judge: dict[str, Floats]
    heads: dict[str, Head]
    calibrations: dict[str, dict[str, NDArray[np.float64]]]
    pixel_range: NDArray[np.float64]  # of the operator's network, if that is a feature

    @property
    def features(self) -> list[str]:
        return sorted(set(self.sketch_judge).union(*(h.subspaces for h in self.heads.values())))

    def to_bytes(self) -> bytes:
        """Weights are kept in half precision."""
        arrays = {
            name: array.astype(np.float16 if array.dtype == np.float32 else array.dtype, order="C")
            for name, array in _flattened(self, ())
        }
        return save(arrays, {"inkmatch-faces": json.dumps(_FORMAT)})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            tree = _read(path)
            tree["heads"] = {name: _head(**tree["heads"][name]) for name in HEADS}
            tree["cascade"] = Cascade(**tree["cascade"])
            return cls(**tree)
        except (OSError, SafetensorError, KeyError, TypeError) as error:
            raise ModelError(
                f"{path}: missing, damaged or not a face model ({error}). "
                "Install it again, or write it with `inkmatch train faces`."
            ) from error


def _head(subspaces: Mapping[str, Any], **arrays: Any) -> Head:
    return Head({name: Subspaces(**parts) for name, parts in subspaces.items()}, **arrays)


def _flattened(value: Any, place: tuple[str, ...]) -> Iterator[tuple[str, NDArray[Any]]]:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _flattened(part, (*place, name))
    else:
        yield ".".join(place), np.asarray(value)


def _read(path: Path) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    with safe_open(path, "numpy") as file:
        if file.metadata()["inkmatch-faces"] != json.dumps(_FORMAT):
            raise ModelError(f"{path}: written by a later inkmatch. Upgrade to use it.")
        for name in file.offset_keys():
            *parents, leaf = name.split(".")
            branch = tree
            for parent in parents:
                branch = branch.setdefault(parent, {})
            array = file.get_tensor(name)
            branch[leaf] = array.astype(np.float32) if array.dtype == np.float16 else array
    return tree
