"""CSV and Excel tables as people save them, and CSV that a spreadsheet opens safely."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from inkmatch.errors import InputError
from inkmatch.media import limits
from inkmatch.media.content import Content, Readable, describe, printable

type Cell = str | int | float | None
type _Record = list[str] | csv.Error

_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"

# A spreadsheet that splits at another separator than ours starts a cell after it, too.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=['\" ]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_GUARD = re.compile(_FORMULA.pattern.replace("(?=", "'(?=", 1))
_PADDED = re.compile(r"'*+\s.*|.*\s'*+", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Row:
    """`number` is the one that a spreadsheet shows. `sheet` is named from the second sheet on."""

    number: int
    cells: dict[str, str]
    sheet: str | None = None

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def place(self) -> str:
        return f"row {self.number}" + (f" in sheet {self.sheet!r}" if self.sheet else "")


def field_name(text: str) -> str:
    """The one spelling of a column's or a filter's name: `Body Location` is `body_location`."""
    plain = unicodedata.normalize("NFKC", text).replace("\ufeff", "").lower()
    return "_".join(re.findall(r"[^\s_-]+", plain))


def find_table(folder: Path, name: str) -> Path | None:
    """The folder's table `name`, in any letter case, as CSV, TSV or a workbook."""
    wanted = {name + extension for extension in (".csv", ".tsv", ".xlsx")}
    try:
        found = sorted(path for path in folder.iterdir() if path.name.lower() in wanted)
    except OSError as error:
        raise InputError(printable(folder), describe(error)) from None
    if len(found) > 1:
        names = " and ".join(printable(path.name) for path in found)
        raise InputError(printable(folder), f"it holds {names}: keep only one of them")
    return found[0] if found else None


def read_table(
    table: Readable, required: Sequence[str] = ("path",), name: str | None = None
) -> Iterator[Row]:
    """The rows below the header, which is the row that names the `required` columns."""
    for row in scan_table(Content(table, name), required):
        if isinstance(row, InputError):
            raise row
        yield row


def scan_table(content: Content, required: Sequence[str]) -> Iterator[Row | InputError]:
    """Like `read_table`, but a faulty row is yielded as its error, and the rest follow."""
    content.check(limits.TABLE_BYTES)
    start = content.read(4)
    sheets: Iterable[tuple[str, Iterator[_Record]]]
    if start == b"\xd0\xcf\x11\xe0":
        raise content.refusal("an old or password-protected Excel file: save it as .xlsx or CSV")
    if start == b"PK\x03\x04":
        from inkmatch.media.workbook import read_sheets

        sheets = read_sheets(content)
    else:
        sheets = [("", _read_csv(content, required))]
    found, seen = False, ""
    for title, records in sheets:
        top = list(islice(records, _HEADER_WITHIN))
        seen = seen or next((", ".join(r) for r in top if isinstance(r, list) and any(r)), "")
        width, index = _find_header(top, required)
        if width:
            yield from _rows(content, chain(top[index:], records), index, title if found else None)
            found = True
    if not found:
        wanted = " and ".join(map(repr, required))
        raise content.refusal(f"no row names the column {wanted}; it starts with {seen[:80]!r}")


def write_table(
    target: str | os.PathLike[str] | TextIO, columns: Sequence[str], rows: Iterable[Iterable[Cell]]
) -> None:
    """Write CSV in which no text is a formula, and which `read_table` reads back unchanged."""
    with ExitStack() as stack:
        if isinstance(target, str | os.PathLike):
            # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            target = stack.enter_context(Path(target).open("w", encoding="utf-8-sig", newline=""))
        csv.writer(target).writerows(
            [_guard(cell) if isinstance(cell, str) else cell for cell in row]
            for row in chain([columns], rows)
        )


def _guard(text: str) -> str:
    """`text` with an apostrophe before each would-be formula, and around any outer spaces."""
    text = _FORMULA.sub("'", text)
    return f"'{text}'" if _PADDED.fullmatch(text) else text


def _unguard(cell: str) -> str:
    text = cell.strip()
    if "'" not in text:
        return text
    if text[0] == text[-1] == "'" and _PADDED.fullmatch(text[1:-1]):
        text = text[1:-1]
    return _GUARD.sub("", text)


def _read_csv(content: Content, required: Sequence[str]) -> Iterator[_Record]:
    lines = _lines(content)
    top = list(islice(lines, _HEADER_WITHIN))
    # A table of one column has no separator, so its file names may hold any of them.
    separator = max(
        _NO_SEPARATOR + _SEPARATORS,
        key=lambda separator: _find_header(list(_split(top, separator)), required)[0],
    )
    yield from _split(chain(top, lines), separator)


def _lines(content: Content) -> Iterator[str]:
    with io.TextIOWrapper(content.open(), "utf-8-sig", "surrogateescape", newline="") as stream:
        number = 0
        while line := stream.readline(limits.LINE_CHARACTERS + 1):
            number += 1
            if len(line) > limits.LINE_CHARACTERS:
                raise content.refusal(
                    f"line {number} is past the limit of {limits.LINE_CHARACTERS:,} characters"
                )
            if re.search("[\0\udc80-\udcff]", line):
                raise content.refusal(f"line {number} is not UTF-8 text: save it as CSV UTF-8")
            yield line


def _split(lines: Iterable[str], separator: str) -> Iterator[_Record]:
    # Unless it is strict, a quote left open swallows the rows after it in silence.
    tidy = (re.sub(r'" +(?=\r?\n?\Z)', '"', line) for line in lines)
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            yield from reader
            return
        except csv.Error as error:
            yield error


def _find_header(records: Sequence[_Record], required: Sequence[str]) -> tuple[int, int]:
    """The width and index of the widest record that names the `required` columns, or zeros."""
    best = 0, 0
    for index, record in enumerate(records):
        if isinstance(record, list):
            names = [name for name in map(field_name, record) if name]
            # Empty cells count for a half: `path;` is a header, and not of one column.
            width = 2 * len(names) + (len(names) < len(record))
            if names and set(required) <= set(names) and width // 2 * 2 > best[0]:
                best = width, index
    return best


def _rows(
    content: Content, records: Iterator[_Record], above: int, sheet: str | None
) -> Iterator[Row | InputError]:
    header = next(records)
    assert isinstance(header, list)
    names = [field_name(_unguard(cell)) for cell in header]
    named = [name for name in names if name]
    if len(named) > limits.TABLE_COLUMNS:
        raise content.refusal(f"it has more than the limit of {limits.TABLE_COLUMNS:,} columns")
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise content.refusal(f"two columns are named {twice!r}")
    width = names.index(named[-1]) + 1
    for number, record in enumerate(records, above + 2):
        if isinstance(record, csv.Error):
            fault = "a quotation mark is left open or misplaced"
        else:
            cells = [_unguard(cell) for cell in record]
            if not any(cells) or (
                field_name(cells[0]) == names[0] and list(map(field_name, cells)) == names
            ):
                continue
            if not any(cells[width:]):
                cells += [""] * (width - len(cells))
                yield Row(number, {n: c for n, c in zip(names, cells, strict=False) if n}, sheet)
                continue
            fault = "more cells than the header has: put quotes around text that holds a separator"
        yield content.refusal(f"{Row(number, {}, sheet).place}: {fault}")
