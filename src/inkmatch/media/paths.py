"""Paths as people type them, on any system, turned into the file that they mean here."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path

from inkmatch.media.content import printable


def absolute(path: str | os.PathLike[str]) -> Path:
    """`path` without `..`, and with its links kept wherever that names the same file."""
    path = Path(path).absolute()
    if ".." not in path.parts:
        return path
    short = Path(os.path.normpath(path))
    if not os.path.exists(path) or (os.path.exists(short) and short.samefile(path)):  # noqa: PTH110
        return short
    return path.resolve()


def resolve_path(cell: str, table: Path) -> Path:
    """The file that a cell of `table` names.

    Windows and macOS ignore letter case and how accents are encoded, so a table made there may.
    """
    typed = table.parent / cell
    if os.path.lexists(typed):
        return absolute(typed)
    path = table.parent / cell.strip('"').replace("\\", "/")
    if os.path.lexists(path):
        return absolute(path)
    found = Path()
    for part in path.absolute().parts:
        if not os.path.lexists(found / part):
            try:
                alike = _listing(found, found.stat().st_mtime_ns).get(_loose(part), [])
            except OSError, ValueError:
                alike = []
            if len(alike) != 1:
                return absolute(path)
            part = alike[0]
        found /= part
    return absolute(found)


def _loose(name: str) -> str:
    return unicodedata.normalize("NFKC", printable(name)).casefold()


@lru_cache(maxsize=8)
def _listing(folder: Path, _changed: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for entry in folder.iterdir():
        names.setdefault(_loose(entry.name), []).append(entry.name)
    return names
