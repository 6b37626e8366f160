import csv
import io
import zipfile
from datetime import date

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from inkmatch.errors import InputError
from inkmatch.media.tables import read_table, write_table

CLEAN = [{"path": "a.jpg", "body_location": "arm"}, {"path": "b, c.jpg", "body_location": ""}]


def cells(text):
    return [row.cells for row in read_table(text.encode() if isinstance(text, str) else text)]


@pytest.mark.parametrize(
    "text",
    [
        'path,body_location\na.jpg,arm\n"b, c.jpg",\n',
        "\ufeffPATH;Body Location\r\na.jpg;arm\r\n;\r\nb, c.jpg;\r\n",
        "path\tbody-location\ra.jpg\tarm\rb, c.jpg",
        "sep=;\nBookings, March;\n\npath ; body location;\n a.jpg ; arm ;\nb, c.jpg;;\n",
        ',"body_location", "path"  \n0,arm, "a.jpg" \n,body_location,path\n1,,"b, c.jpg"\n',
    ],
)
def test_a_table_as_people_save_it(text):
    assert cells(text) == CLEAN


def test_a_lone_column_has_no_separator():
    assert cells("path\nb, c; d.jpg\n") == [{"path": "b, c; d.jpg"}]


def test_rows_have_the_numbers_that_a_spreadsheet_shows():
    rows = read_table(b'Title\n\npath,note\na,"two\nlines"\n\nb,\n')
    assert [row.number for row in rows] == [4, 6]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"file,subject\na,b\n", "no row names the column 'path'; it starts with 'file,subject'"),
        (b"path,Note,note\n", "two columns are named 'note'"),
        (b"path,note\na,rose, red\n", "row 2: more cells than the header"),
        (b'path,note\na,"open\nb,x\n', "row 2: a quotation mark is left open"),
        ("path\nMüller\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("path\na\n".encode("utf-16"), "line 1 is not UTF-8"),
        (b"\xd0\xcf\x11\xe0....", "save it as .xlsx"),
        (b"PK\x03\x04....", "damaged"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(data, words):
    with pytest.raises(InputError, match=words):
        cells(data)


def test_a_workbook_reads_as_excel_shows_it():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title in ("March", "April", "Hidden"):
        sheet = book.create_sheet(title)
        for row in (["Bookings"], [], ["Path", "Subject", "Day", "Height"]):
            sheet.append(row)
        sheet.append([title, 7, date(2024, 2, 1), 0.1 + 0.2])
    book["March"]["B4"].number_format = "000"
    book["Hidden"].sheet_state = "hidden"
    book.save(stream := io.BytesIO())
    rows = list(read_table(stream.getvalue()))
    assert [list(row.cells.values()) for row in rows] == [
        ["March", "007", "2024-02-01", "0.3"],
        ["April", "7", "2024-02-01", "0.3"],
    ]
    assert [row.place for row in rows] == ["row 4", "row 4 in sheet 'April'"]


def test_a_formula_gives_its_saved_result_or_else_stays_as_typed():
    book = openpyxl.Workbook()
    for row in (["path", "subject"], ["a", "b"], [], ["c", "=1+1"], ["d", "=2+2"], ["e", "=T(0)"]):
        book.active.append(row)
    book.save(written := io.BytesIO())
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name).replace(b"2+2</f><v />", b"2+2</f><v>4</v>")
            new.writestr(name, part.replace(b'r="B6"', b'r="B6" t="str"'))
    assert [row["subject"] for row in read_table(saved.getvalue())] == ["b", "=1+1", "4", ""]


@settings(derandomize=True, max_examples=400)
@given(st.text("'\"=+-@ \t\r\n;,a7\uff1d", max_size=7))
@example("007")
@example("=1+1")
@example("'=1+1")
@example("a;=1+1")
def test_written_text_is_no_formula_and_reads_back_as_typed(text):
    write_table(stream := io.StringIO(newline=""), ["path", "subject"], [["a", text]])
    assert cells(stream.getvalue()) == [{"path": "a", "subject": text}]
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(stream.getvalue(), newline=""), delimiter=separator):
            assert not any(cell.lstrip(" ").startswith(tuple("=+-@\uff1d")) for cell in row)


def test_written_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "out.csv", ["a", "b", "c"], [[-1.5, None, "ü"]])
    assert (tmp_path / "out.csv").read_bytes() == "\ufeffa,b,c\r\n-1.5,,ü\r\n".encode()
