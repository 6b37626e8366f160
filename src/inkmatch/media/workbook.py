"""The sheets of an Excel workbook, as the text that Excel shows."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any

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
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        except InputError:
            raise
        except Exception as error:
            raise _damaged(content) from error
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _rows(content, sheet)


def _rows(content: Content, sheet: Any) -> Iterator[list[str]]:
    # Many programs state a wrong extent, which would hide the rows beyond it.
    sheet.reset_dimensions()
    try:
        for row in islice(sheet.iter_rows(), _EXCEL_ROWS):
            yield [_text(cell) for cell in row]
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
