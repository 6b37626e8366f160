import os

import pytest

from inkmatch.errors import InputError, UsageError
from inkmatch.marks import Box, Hint, Kind, SketchType
from inkmatch.media.images import read_picture
from inkmatch.media.sources import Item, Sources, SubjectFrom


@pytest.fixture
def put(files, tmp_path):
    """Writes each named file: `data`, or else a photo like no other."""
    made = []

    def put(*names, data=None, format="JPEG"):
        for name in names:
            made.append(path := tmp_path / name)
            path.parent.mkdir(parents=True, exist_ok=True)
            photo = files.saved(files.photo(seed=len(made)), format)
            path.write_bytes(photo if data is None else data)
        return path

    return put


@pytest.fixture
def manifest(put):
    put("a.jpg", "Photos/Müller.JPG")
    return lambda text, **options: Sources([put("m.csv", data=text.encode())], **options)


def subjects(sources):
    return [item.subject if isinstance(item, Item) else item.cause for item in sources]


def test_a_subject_is_the_path_below_the_folder_or_a_lone_files_name(put, tmp_path, monkeypatch):
    put("in/007.jpg", "in/NA.v2.JPG", "in/b/007.jpg", "out/lone.jpg")
    monkeypatch.chdir(tmp_path / "out")
    items = list(Sources(["lone.jpg", "../in"]))
    assert subjects(items) == ["lone", "007", "NA.v2", "b/007"]
    assert items[1].path == tmp_path / "in/007.jpg"


def test_two_different_files_never_share_a_default_subject(put, tmp_path):
    first, second = put("a.jpg"), put("a.png")
    _, error = Sources([tmp_path])
    assert error.source == str(second) and str(first) in error.cause
    assert subjects(Sources([tmp_path], enrolling=False)) == ["a", "a"]
    copy = put("copy/a.jpg", data=first.read_bytes())
    assert subjects(Sources([first, first, copy])) == ["a"] * 3


def test_a_folder_per_person(put, tmp_path):
    put("all/ann/1.jpg", "all/ann/2019/1.jpg", "all/bob/1.jpg", "all/loose.jpg")
    found = subjects(Sources([tmp_path / "all"], subject_from=SubjectFrom.FOLDER))
    assert "no person's folder" in found[0] and found[1:] == ["ann", "ann", "bob"]
    assert subjects(Sources([tmp_path / "all/bob"], subject_from=SubjectFrom.FOLDER)) == ["bob"]


def test_strays_are_counted_but_evidence_is_never_taken_for_one(put, tmp_path):
    put("Thumbs.db", ".DS_Store", "._a.jpg", "list.csv", data=b"\0\x05\x16\x07")
    put("notes.txt", data=b"BMW, blue, seen twice on the same night")
    put("@eaDir/a.jpg/thumb.jpg", "gallery/originals/a.jpg", "no-extension")
    put("bitmap.dat", format="BMP")
    put("empty.jpg", data=b"")
    os.mkfifo(tmp_path / "pipe")
    os.mkfifo(tmp_path / "pipe.jpg")
    sources = Sources([tmp_path], exclude=[tmp_path / "gallery"])
    failures = "the file is empty", "a pipe or a device, not a file"
    assert subjects(sources) == ["bitmap", failures[0], "no-extension", failures[1]]
    assert sources.strays == 7


def test_links_are_followed_once_and_loops_not_at_all(put, tmp_path):
    put("in/real/a.jpg", "elsewhere/b.jpg", "outside.jpg")
    links = {"in/alias": "real", "in/real/up": "../..", "in/x": "../elsewhere", "in/y": "x"}
    links |= {"elsewhere/back": "../in", "in/self.jpg": "self.jpg"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    error, *found = subjects(Sources([tmp_path / "in"]))
    assert "symbolic links" in error and found == ["real/a", "x/b"]


@pytest.mark.parametrize(
    ("name", "subject"),
    [(os.fsdecode(b"caf\xe9"), r"caf\xe9"), ("Mu\u0308ller 李", "Müller 李"), ("-a *\n[b]",) * 2],
)
def test_any_file_name(put, tmp_path, name, subject):
    put(f"{name}.jpg")
    (item,) = Sources([tmp_path])
    assert item.subject == subject and item.name.encode()
    assert read_picture(item.path).size == (96, 64)


def test_inputs_with_nothing_to_read_fail_and_the_rest_go_on(put, tmp_path):
    (tmp_path / "empty").mkdir()
    paths = ["missing.jpg", "missing.csv", "empty", put("m.csv", data=b"path\n"), put("a.csv")]
    *errors, item = Sources(tmp_path / path for path in paths)
    assert [type(error) for error in errors] == [InputError] * 4 and item.subject == "a"
    with pytest.raises(UsageError):
        Sources([""])


def test_a_manifests_columns(manifest, tmp_path):
    first, second, third = manifest(
        "Path,Subject,x1,y1,x2,y2,eye1_x,eye1_y,eye2_x,eye2_y,Kind,Sketch type,Case No\n"
        "a.jpg,007,1,2,30.0,40,,,,,Tattoo,,=1+1\n"
        "photos\\mu\u0308ller.jpg,NA,,,,,10,20,45.678,20,face sketch,Composite,\n"
        f"{tmp_path}/Photos/Müller.JPG,,,,,,,,,,booking,,\n"
    )
    assert (first.subject, first.kind, first.row) == ("007", Kind.TATTOO, 2)
    assert (first.hint, first.metadata) == (Hint(Box(1, 2, 30, 40)), {"case_no": "=1+1"})
    assert (second.subject, second.kind, second.path) == ("NA", Kind.FACE_SKETCH, third.path)
    assert second.hint == Hint(None, ((10, 20), (45.678, 20)), SketchType.COMPOSITE)
    assert (third.subject, third.metadata) == ("Photos/Müller", {"kind": "booking"})


@pytest.mark.parametrize(
    ("cells", "box"),
    [
        ("1.100;20;1.300;260", (1100, 20, 1300, 260)),
        ("11;20;1,200;260", (11, 20, 1200, 260)),
        ("45.678;20;200;260", (46, 20, 200, 260)),
        ("10,2;20,0;200,125;260", (10, 20, 200, 260)),
    ],
)
def test_a_boxs_separators_follow_from_its_shape(manifest, cells, box):
    (item,) = manifest(f"path;x1;y1;x2;y2\na.jpg;{cells}\n")
    assert item.hint.box == box


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("gone.jpg,s", "gone.jpg: no such file"),
        ("Photos,s", "a folder"),
        (",s", "the path is empty"),
        ("a.jpg,#N/A", "spreadsheet error"),
        ("a.jpg,s,1,2,3,", "y2 is missing"),
        ("a.jpg,s,1,2,x,4", "x2 is 'x'"),
        ("a.jpg,s,50,50,20,20", "is empty"),
        ("a.jpg,s,0.1,0.1,0.9,0.9", "fractions"),
        ("a.jpg,s,1,2,3,4,5", "more cells"),
    ],
)
def test_a_faulty_row_is_named_and_the_rest_go_on(manifest, row, words):
    error, item = manifest(f"path,subject,x1,y1,x2,y2\n{row}\na.jpg,fine\n")
    assert words in str(error) and "row 2" in str(error) and "m.csv" in str(error)
    assert item.subject == "fine"


def test_a_column_that_looks_like_the_subject_is_pointed_out(manifest):
    sources = manifest("path,Subject ID\na.jpg,007\na.jpg,007\n")
    assert subjects(sources) == ["a"]
    assert sum("name it 'subject'" in note for note in sources.notes) == 1


def test_a_repeated_row_is_reported(manifest):
    text = "path,subject,case\na.jpg,s,1\n./a.jpg,s,1\na.jpg,s,2\na.jpg,t,1\n"
    first, error, second = sources = manifest(text)
    assert (first.subject, second.subject) == ("s", "t")
    assert "repeats row 2, but with other details (row 4" in error.cause
    assert len(sources.notes) == 1 and "repeats row 2 (row 3" in sources.notes[0]
    assert subjects(manifest(text, enrolling=False)) == ["s", "s", "s", "t"]


def test_a_column_settles_its_own_spelling_or_is_reported(manifest):
    sources = manifest(
        "path;subject;uk;us;unknown;weight\n"
        "a.jpg;s;01/02/2024;01/02/2024 10:30;01/02/2024;1.234\n"
        "a.jpg;t;25/12/2024;12/25/2024;03/04/2024;70,5\n"
    )
    first, _ = sources
    assert list(first.metadata.values()) == ["2024-02-01", "2024-01-02 10:30", "01/02/2024", "1234"]
    assert len(sources.notes) == 1 and "row 2, column 'unknown'" in sources.notes[0]


def test_strays_that_may_hold_evidence_are_pointed_out(put, tmp_path):
    put("a.jpg")
    put("more.zip", "report.docx", "~$report.docx", "list.xlsx", "notes.txt", data=b"PK\3\4")
    sources = Sources([tmp_path])
    assert (subjects(sources), sources.strays) == (["a"], 5)
    table, packed = sources.notes
    assert "list.xlsx: a manifest" in table and "more.zip and 1 more like it" in packed
    with pytest.raises(InputError, match="an archive or a document"):
        read_picture(tmp_path / "more.zip")


def test_a_large_stray_may_be_a_recording(put, tmp_path):
    put("a.jpg")
    put("camera 3.g64", "Thumbs.db", data=b"?" * (5 << 20))
    sources = Sources([tmp_path])
    assert (subjects(sources), sources.strays) == (["a"], 2)
    (note,) = sources.notes
    assert "camera 3.g64: its format is unknown" in note


def test_subjects_that_a_spreadsheet_may_have_changed_are_pointed_out(manifest):
    sources = manifest("path,subject\na.jpg,1E5\na.jpg,1.23457E+15\na.jpg,\na.jpg,2E+15\n")
    assert subjects(sources) == ["1E5", "1.23457E+15", "a", "2E+15"]
    rounded, empty = sources.notes
    assert "row 3" in rounded and "rounded" in rounded and "row 4: the subject is empty" in empty
