import openpyxl
import pytest

from inkmatch.errors import InputError
from inkmatch.train.folder import LANDMARK_COLUMNS, read_faces, read_tattoos

FACE = "a.jpg;10,5;20;1.200;1.300;" + ";".join(f"{100 + 10 * n},25" for n in range(10))


@pytest.fixture
def folder(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.jpg").touch()

    def write(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name.replace('_', '-')}.CSV").write_text(text)
        return tmp_path

    return write


def landmarks(row):
    return ";".join(["path;x1;y1;x2;y2", *LANDMARK_COLUMNS]) + f"\n{row}\n"


def test_tables_as_a_spreadsheet_saves_them(folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Path", "Kind", "Split", "Tattoo", "Dark skin"])
    book.active.append(["a.jpg", "Photo", "Train", "Zoë", True])
    book.active.append(["b.jpg", "SKETCH", "validation", "Zoe\u0308", "No"])
    book.save(tmp_path / "Images.xlsx")
    photo, sketch = read_tattoos(folder(train_boxes="path;x1;y1;x2;y2\nA.JPG;1;2;30,0;40\n"))
    assert (photo.boxes, photo.dark_skin, photo.held_out) == (((1, 2, 30, 40),), True, True)
    assert (sketch.tattoo, sketch.drawing, sketch.dark_skin) == (photo.tattoo, True, False)


def test_landmarks_with_decimal_commas(folder):
    (face,) = read_faces(folder(images="path\na.jpg\n", landmarks=landmarks(FACE)))
    assert face.box.tolist() == [10.5, 20, 1200, 1300]
    assert face.landmarks[-1].tolist() == [180.25, 190.25]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (FACE.replace("100,25", "NaN"), "eye1_x is 'NaN'"),
        (FACE.replace("190,25", ""), "mouth2_y is missing"),
        ("a.jpg", "needs its box"),
    ],
)
def test_a_faulty_face_is_named(folder, row, words):
    with pytest.raises(InputError, match=f"row 2: .*{words}"):
        read_faces(folder(images="path\na.jpg\n", landmarks=landmarks(row)))


def test_a_skin_tone_is_never_read_as_no(folder):
    with pytest.raises(InputError, match="row 2: dark_skin 'dark'"):
        read_tattoos(
            folder(
                images="path,dark_skin\na.jpg,dark\n",
                train_boxes="path,x1,y1,x2,y2\na.jpg,1,2,30,40\n",
            )
        )
