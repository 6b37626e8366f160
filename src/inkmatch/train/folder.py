"""Reads a training folder (see docs/training.md) and sets its validation part aside."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inkmatch.errors import InputError
from inkmatch.marks import Box
from inkmatch.media.item import subject_text
from inkmatch.media.manifest import BOX_COLUMNS, read_box, read_places, resolve_path
from inkmatch.media.tables import Row, field_name, find_table, read_table
from inkmatch.vision.backbone import Floats

LANDMARK_COLUMNS = tuple(
    f"{point}_{axis}" for point in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"
)
_DRAWINGS = {"sketch", "design"}
_KINDS = {"photo", "negative", "", *_DRAWINGS}
_SPLITS = {"train", "validation", "test", ""}
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0", ""}
# Shares held out. Tattoos with several photos are the only true test of a code, and are few.
_HELD_MATED, _HELD_DRAWN, _HELD_SINGLE = 0.67, 0.36, 0.11
_MOST_HELD = 300


@dataclass(frozen=True, slots=True)
class Exhibit:
    """One training image. A photo's `boxes` start with the largest, which `tattoo` names."""

    path: Path
    tattoo: str
    drawing: bool
    boxes: tuple[Box, ...]
    dark_skin: bool = False
    held_out: bool = False


@dataclass(frozen=True, slots=True)
class Face:
    path: Path
    box: Floats
    landmarks: Floats
    drawn: bool


def read_tattoos(folder: Path) -> list[Exhibit]:
    """Every image but those of the `test` split."""
    table = table_in(folder, "images")
    boxes = _read_boxes(table_in(folder, "train-boxes"))
    exhibits = []
    for row in read_table(table, required=("path",)):
        kind, split = _choice(row, "kind", _KINDS, table), _choice(row, "split", _SPLITS, table)
        if split == "test":
            continue
        path = _existing(row, table)
        found = sorted(boxes.get(path, ()), key=lambda box: -box.width * box.height)
        if kind in {"photo", ""} and path not in boxes:
            raise InputError(table, f"row {row.number}: {path.name} has no row in train-boxes.csv")
        exhibits.append(
            Exhibit(
                path,
                subject_text(row["tattoo"] or row["path"]),
                kind in _DRAWINGS,
                tuple(found),
                dark_skin=_choice(row, "dark_skin", _YES | _NO, table) in _YES,
                held_out=split == "validation",
            )
        )
    if not any(exhibit.boxes for exhibit in exhibits):
        raise InputError(table, "lists no training photo with a box")
    return _hold_out(exhibits)


def read_faces(folder: Path) -> list[Face]:
    """The rows of landmarks.csv, but for images that images.csv puts in the `test` split."""
    index, table = table_in(folder, "images"), table_in(folder, "landmarks")
    listed = {resolve_path(row["path"], index): row for row in read_table(index)}
    faces = []
    for row in read_table(table, required=("path", *BOX_COLUMNS, *LANDMARK_COLUMNS)):
        path = _existing(row, table)
        about = listed.get(path)
        if about and field_name(about["split"]) == "test":
            continue
        try:
            box = read_places(row, BOX_COLUMNS, "a box")
            landmarks = read_places(row, LANDMARK_COLUMNS, "a face")
        except ValueError as error:
            raise InputError(table, f"row {row.number}: {error}") from error
        if not (box and landmarks and box[0] < box[2] and box[1] < box[3]):
            raise InputError(table, f"row {row.number}: a face needs its box and its five points")
        numbers = np.array(box + landmarks, np.float32)
        drawn = bool(about and field_name(about["kind"]) in {"drawn", "composite"})
        faces.append(Face(path, numbers[:4], numbers[4:].reshape(5, 2), drawn))
    return faces


def table_in(folder: Path, name: str) -> Path:
    if (table := find_table(folder, name)) is None:
        raise InputError(folder, f"a training folder needs {name}.csv")
    return table


def _read_boxes(table: Path) -> dict[Path, list[Box]]:
    boxes: dict[Path, list[Box]] = defaultdict(list)
    for row in read_table(table, required=("path", *BOX_COLUMNS)):
        try:
            box = read_box(row)
        except ValueError as error:
            raise InputError(table, f"row {row.number}: {error}") from error
        boxes[resolve_path(row["path"], table)] += [box] if box else []
    return boxes


def _choice(row: Row, column: str, allowed: set[str], table: Path) -> str:
    if (value := field_name(row[column])) not in allowed:
        choices = ", ".join(sorted(allowed - {""}))
        raise InputError(table, f"row {row.number}: {column} {value!r} is not one of {choices}")
    return value


def _existing(row: Row, table: Path) -> Path:
    if not row["path"]:
        raise InputError(table, f"row {row.number}: the path is empty")
    if not (path := resolve_path(row["path"], table)).is_file():
        raise InputError(table, f"row {row.number}: there is no file {path}")
    return path


def _hold_out(exhibits: list[Exhibit]) -> list[Exhibit]:
    """Holds out whole tattoos: those that the folder says, or else by a hash of their names."""
    held = {exhibit.tattoo for exhibit in exhibits if exhibit.held_out}
    if not held:
        groups: dict[str, list[bool]] = defaultdict(list)
        for exhibit in exhibits:
            groups[exhibit.tattoo].append(exhibit.drawing)
        strata: dict[float, list[str]] = defaultdict(list)
        for name, drawings in groups.items():
            drawn = _HELD_DRAWN if len(drawings) > 1 else _HELD_SINGLE
            strata[_HELD_MATED if drawings.count(False) > 1 else drawn].append(name)
        for share, names in strata.items():
            names.sort(key=lambda name: hashlib.sha256(name.encode()).digest())
            held.update(names[: min(_MOST_HELD, int(share * len(names)))])
    return [replace(exhibit, held_out=exhibit.tattoo in held) for exhibit in exhibits]
