"""A manifest's rows as items: their file, subject, box and metadata."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from inkmatch.errors import InputError
from inkmatch.marks import Box, Hint, Kind, Point, SketchType
from inkmatch.media import limits
from inkmatch.media.content import Content
from inkmatch.media.item import Item, default_subject, subject_text
from inkmatch.media.paths import resolve_path
from inkmatch.media.tables import Row, field_name, scan_table
from inkmatch.media.values import (
    AmbiguousValue,
    Spelling,
    by_spelling,
    readings,
    settle,
    spelling_shown,
)

__all__ = ["BOX_COLUMNS", "EYE_COLUMNS", "Manifest", "read_box", "read_places", "resolve_path"]

BOX_COLUMNS = ("x1", "y1", "x2", "y2")
EYE_COLUMNS = ("eye1_x", "eye1_y", "eye2_x", "eye2_y")
_NOT_METADATA = {"path", "subject", *BOX_COLUMNS, *EYE_COLUMNS}
_FAILED_FORMULAS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")


class Manifest:
    """Iterates over items, and the errors of rows that cannot be used.

    `note` is told, once for each, of what may be read otherwise than it was meant.
    """

    def __init__(self, path: Path, note: Callable[[str], None]) -> None:
        self._path = path
        self._content = Content(path)
        self._note = note
        self._noted: set[str] = set()

    def __iter__(self) -> Iterator[Item | InputError]:
        for row in scan_table(self._content, ("path",)):
            yield row if isinstance(row, InputError) else self._item(row)

    def _item(self, row: Row) -> Item | InputError:
        if not row["path"]:
            return self._content.refusal(f"{row.place}: the path is empty")
        if doubt := _doubt(row):
            self._note_once(doubt, f"{row.place}: {doubt}")
        path = resolve_path(row["path"], self._path)
        item = Item(
            path,
            subject_text(row["subject"]) or default_subject(path, self._path.parent),
            subject_given=bool(row["subject"]),
            manifest=self._path,
            row=row.number,
            sheet=row.sheet,
        )
        if item.subject in _FAILED_FORMULAS:
            return item.failure(f"the subject is the spreadsheet error {item.subject}")
        try:
            hint = Hint(read_box(row), _read_eyes(row), _choice(row, "sketch_type", SketchType))
        except ValueError as error:
            return item.failure(str(error))
        # `kind` is a common name for a column of one's own, which is metadata like any other.
        kind = _choice(row, "kind", Kind, strict=False)
        taken = _NOT_METADATA | {"sketch_type", "kind" if kind else ""}
        metadata = {
            column: self._settled(row, column)
            for column, cell in row.cells.items()
            if cell and column not in taken
        }
        return replace(item, hint=hint, kind=kind, metadata=metadata)

    def _settled(self, row: Row, column: str) -> str:
        text = row[column].replace("\N{NO-BREAK SPACE}", " ")
        if not any(mark in text for mark in ".,/-") or not readings(text):
            return text
        text = settle(text, self._spellings[column])
        if column not in self._noted and len(values := readings(text)) > 1:
            advice = f"{AmbiguousValue(text, values)}. Until then a filter accepts either."
            self._note_once(column, f"{row.place}, column {column!r}: {advice}")
        return text

    def _note_once(self, topic: str, message: str) -> None:
        if topic not in self._noted:
            self._noted.add(topic)
            self._note(f"{self._content.name}: {message}")

    @cached_property
    def _spellings(self) -> dict[str, set[Spelling]]:
        """The conventions that each column shows. It takes a second pass over the file."""
        shown: dict[str, set[Spelling]] = defaultdict(set)
        for row in scan_table(self._content, ("path",)):
            if isinstance(row, Row):
                for column, cell in row.cells.items():
                    if column not in _NOT_METADATA and (spelling := spelling_shown(cell)):
                        shown[column].add(spelling)
        return shown


def _doubt(row: Row) -> str | None:
    """Why the row's subject may not be the one that was meant."""
    if "subject" not in row.cells:
        meant = next((name for name in row.cells if "subject" in name), None)
        return meant and (
            f"the column {meant!r} is kept as metadata. "
            "To take the subjects from it, name it 'subject'."
        )
    if not row["subject"]:
        return (
            "the subject is empty, as below a merged cell. "
            "This row and any like it take their subject from the file's name."
        )
    if _ROUNDED.fullmatch(row["subject"]):
        return (
            "the subject looks like a long number that a spreadsheet has rounded, "
            "which can make one subject of several."
        )
    return None


def read_box(row: Row) -> Box | None:
    """The row's box, or None if it gives none. Raises ValueError with the cause."""
    if (numbers := read_places(row, BOX_COLUMNS, "a box")) is None:
        return None
    shown = ",".join(f"{number:g}" for number in numbers)
    if max(numbers) <= 1 and any(number % 1 for number in numbers):
        raise ValueError(f"the box {shown} is in fractions of the image: give it in pixels")
    box = Box(*map(round, numbers))
    if box.width <= 0 or box.height <= 0:
        raise ValueError(f"the box {shown} is empty: x2 and y2 are its far corner, not its size")
    return box


def _read_eyes(row: Row) -> tuple[Point, Point] | None:
    if (numbers := read_places(row, EYE_COLUMNS, "a pair of eyes")) is None:
        return None
    x1, y1, x2, y2 = numbers
    if (x1, y1) == (x2, y2):
        raise ValueError("both eyes are at the same place")
    return (x1, y1), (x2, y2)


def read_places(row: Row, columns: Sequence[str], what: str) -> list[float] | None:
    """Two or more points, as x, y, x, y, or None if the row gives none. Raises ValueError.

    Whether 1.200 is 1.2 or 1200 follows from the other numbers.
    """
    if not any(row[column] for column in columns):
        return None
    cells = [by_spelling(row[column].removesuffix("px")) for column in columns]
    for column, cell in zip(columns, cells, strict=True):
        if not row[column]:
            raise ValueError(f"{column} is missing, and {what} needs {', '.join(columns)}")
        if not any(isinstance(value, float) for value in cell.values()):
            raise ValueError(f"{column} is {row[column]!r}, which is not a number")
    options = {
        tuple(value for cell in cells if isinstance(value := cell.get(spelling), float))
        for spelling in (Spelling.DECIMAL_POINT, Spelling.DECIMAL_COMMA)
    }
    whole = [option for option in options if len(option) == len(columns)]
    if len(whole) > 1:
        whole = [option for option in whole if _plausible(option, columns is BOX_COLUMNS)]
    if len(whole) != 1:
        typed = " ".join(row[column] for column in columns)
        raise ValueError(f"{typed} can be read in two ways: write {what} in whole pixels")
    return list(whole[0])


def _plausible(numbers: Sequence[float], box: bool) -> bool:
    x1, y1, x2, y2, *_ = numbers
    span = min(x2 - x1, y2 - y1) if box else math.hypot(x2 - x1, y2 - y1)
    return max(numbers) <= limits.EDGE and 8 <= span <= (limits.EDGE if box else 4000)


def _choice[T: StrEnum](row: Row, column: str, options: type[T], strict: bool = True) -> T | None:
    typed = field_name(row[column])
    chosen = next((option for option in options if field_name(option) == typed), None)
    if strict and typed and not chosen:
        raise ValueError(f"{column} is {row[column]!r}: write {' or '.join(options)}")
    return chosen
