"""A protocol folder's tables as values. A row that makes no sense refuses the whole protocol."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from inkmatch.errors import InputError, UsageError
from inkmatch.marks import Box
from inkmatch.media.content import printable
from inkmatch.media.item import Item, subject_text
from inkmatch.media.manifest import BOX_COLUMNS, Manifest
from inkmatch.media.paths import absolute, resolve_path
from inkmatch.media.tables import find_table, read_table

_MOST_ROWS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Trial:
    """A probe, with the numbers of the gallery rows that are its mates or are left out for it."""

    item: Item
    mates: frozenset[int]
    excluded: frozenset[int]


@dataclass(frozen=True, slots=True)
class SearchProtocol:
    folder: Path
    gallery: tuple[Item, ...]
    trials: tuple[Trial, ...]


@dataclass(frozen=True, slots=True)
class Scene:
    """An image with all its true boxes."""

    item: Item
    boxes: tuple[Box, ...]


@dataclass(frozen=True, slots=True)
class DetectionProtocol:
    folder: Path
    scenes: tuple[Scene, ...]


def group_of(item: Item) -> str:
    return item.metadata.get("group", "")


def read_protocol(folder: Path) -> SearchProtocol | DetectionProtocol:
    folder = absolute(folder)
    if not folder.is_dir():
        raise UsageError(f"{printable(folder)}: not a folder; name a protocol's folder")
    try:
        tables = [find_table(folder, name) for name in ("gallery", "probes", "boxes")]
    except InputError as error:
        raise UsageError(str(error)) from None
    match tables:
        case Path() as gallery, Path() as probes, None:
            return _search(folder, gallery, probes)
        case None, None, Path() as boxes:
            return _detection(folder, boxes)
    names = ", ".join(path.name for path in tables if path) or "none of them"
    raise UsageError(
        f"{printable(folder)}: a protocol is either gallery.csv with probes.csv, or boxes.csv;"
        f" this folder holds {names}"
    )


def _search(folder: Path, gallery_table: Path, probe_table: Path) -> SearchProtocol:
    groups: dict[str, str] = {}
    items = _items(gallery_table, groups, "subject")
    # A repeated row would count as a second mate.
    gallery = tuple({(item.path, item.subject, item.hint): item for item in items}.values())
    by_subject, by_file = defaultdict(set), defaultdict(set)
    for number, item in enumerate(gallery):
        by_subject[item.subject].add(number)
        by_file[_identity(item.path)].add(number)
    trials = []
    for item in _items(probe_table, groups, "subject"):
        excluded: frozenset[int] = frozenset()
        if cell := item.metadata.get("exclude"):
            path = resolve_path(cell, probe_table)
            excluded = frozenset(by_file[_identity(path)])
            if not excluded and not path.is_file():
                raise UsageError(f"{item.name}: `exclude` names no file: {printable(path)}")
        mates = by_subject[item.subject] if item.subject_given else set()
        trials.append(Trial(item, frozenset(mates - excluded), excluded))
    return SearchProtocol(folder, gallery, tuple(trials))


def _detection(folder: Path, table: Path) -> DetectionProtocol:
    scenes: dict[Path, Scene] = {}
    for item in _items(table, {}, *BOX_COLUMNS):
        scene = scenes.setdefault(item.path, Scene(item, ()))
        if group_of(item) and group_of(item) != group_of(scene.item):
            raise UsageError(f"{item.name}: row {scene.item.row} puts this image in another group")
        if item.hint.box and item.hint.box not in scene.boxes:
            scenes[item.path] = replace(scene, boxes=(*scene.boxes, item.hint.box))
    if not any(scene.boxes for scene in scenes.values()):
        raise UsageError(f"{printable(table)}: there is no box to find")
    return DetectionProtocol(folder, tuple(scenes.values()))


def _items(table: Path, groups: dict[str, str], *columns: str) -> list[Item]:
    """`groups` gathers the first spelling of each group, since letter case tells none apart."""
    try:
        if next(read_table(table, ("path", *columns)), None) is None:
            raise UsageError(f"{printable(table)}: there are no rows below the header")
        rows = list(Manifest(table, note=lambda _: None))
    except InputError as error:
        raise UsageError(str(error)) from None
    if errors := [str(row) for row in rows if isinstance(row, InputError)]:
        raise UsageError("; ".join(errors[:_MOST_ROWS_NAMED]))
    items = []
    for item in (row for row in rows if isinstance(row, Item)):
        group = groups.setdefault((typed := subject_text(group_of(item))).casefold(), typed)
        items.append(replace(item, metadata={**item.metadata, "group": group}))
    return items


def _identity(path: Path) -> Path:
    try:
        return path.resolve()
    except OSError, ValueError:
        return path
