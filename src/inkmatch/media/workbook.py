"""The sheets of an Excel workbook, as the text that Excel shows."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from functools import cache, partial
from itertools import islice
from typing import Any, BinaryIO

import openpyxl

from inkmatch.errors import InputError
from inkmatch.media import limits
from inkmatch.media.content import Content

_EXCEL_ROWS = 1 << 20

# Its warnings are about styles and extensions, which play no part here.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def read_sheets(content: Content) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each visible sheet's title and rows."""
    with content.open() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                unpacked = sum(part.file_size for part in archive.infolist())
            if unpacked > limits.WORKBOOK_BYTES:
                raise content.refusal(
                    f"the workbook unpacks to more than the limit of "
                    f"{limits.WORKBOOK_BYTES >> 20} MiB: save it as CSV"
                )
            book = _load(stream, data_only=False)
        except InputError:
            raise
        except Exception as error:
            raise _damaged(content) from error
        computed = cache(partial(_load, stream, data_only=True))
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _rows(content, sheet, computed)


def _load(stream: BinaryIO, data_only: bool) -> Any:
    book = openpyxl.load_workbook(stream, read_only=True, data_only=data_only, keep_links=False)
    for sheet in book.worksheets:
        # Many programs state a wrong extent, which would hide the rows beyond it.
        sheet.reset_dimensions()
    return book


def _rows(content: Content, sheet: Any, computed: Callable[[], Any]) -> Iterator[list[str]]:
    """A formula gives its saved result. One that a script wrote has none, and stays as typed."""
    results = None
    try:
        for number, row in enumerate(islice(sheet.iter_rows(), _EXCEL_ROWS)):
            if results is None and any(cell.data_type == "f" for cell in row):
                results = islice(computed()[sheet.title].iter_rows(), number, None)
            yield [
                _text(typed if result.value is None and result.data_type == "n" else result)
                for typed, result in zip(row, next(results) if results else row, strict=True)
            ]
    except Exception as error:
        raise _damaged(content) from error


def _damaged(content: Content) -> InputError:
    return content.refusal("not an Excel workbook, or a damaged one: save it as .xlsx or CSV")


def _text(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case bool(value):
            return str(value).upper()
        case int(value) | float(value) if value % 1 == 0:
            # Excel keeps 007 as the number 7 and the format 000.
            zeros = re.fullmatch("0+", cell.number_format)
            return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
        case float(value):
            return f"{value:.15g}"
        case datetime() as value:
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
        case date() as value:
            return value.isoformat()
        case value:
            return str(value)
