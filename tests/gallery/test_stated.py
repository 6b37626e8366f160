"""Transactions say what each picture shows. Blank ones make every mark a guess."""

import io

import pytest
from PIL import Image

from inkmatch import Gallery, Kind, Upload, UsageError
from inkmatch.media.nist.export import Exhibit, write_transaction


def transaction(*kinds):
    Image.new("RGB", (80, 80), "grey").save(blank := io.BytesIO(), "PNG")
    return Upload("s.an2", write_transaction("s", [Exhibit(blank.getvalue(), k) for k in kinds]))


@pytest.fixture
def new(tmp_path, engine):
    with Gallery(tmp_path / "new", engine=engine, create=True) as gallery:
        yield gallery


@pytest.mark.parametrize(
    ("stated", "kind", "marks"),
    [
        ((Kind.FACE, Kind.TATTOO), "auto", [(0, "face"), (0, "tattoo"), (1, "tattoo")]),
        ((Kind.FACE, Kind.TATTOO), "face", [(0, "face")]),
        ((Kind.FACE, Kind.TATTOO), "tattoo", [(1, "tattoo")]),
        ((Kind.FACE,), "tattoo", [(0, "tattoo")]),
    ],
)
def test_what_is_enrolled_of_a_transaction(new, stated, kind, marks):
    new.enroll(transaction(*stated), kind=kind)
    assert [(mark.page, mark.kind) for mark in next(new.images()).marks] == marks


def test_a_mugshot_is_no_tattoo_query_unless_there_is_no_other(new):
    assert [mark.page for mark in new.search(transaction(Kind.FACE, Kind.TATTOO)).marks] == [1]
    assert [mark.page for mark in new.search(transaction(Kind.FACE)).marks] == [0]


@pytest.mark.parametrize("wrong", [b"bytes", [["a.jpg"]], Image.new("L", (9, 9)), None])
def test_a_query_of_the_wrong_type_is_explained(new, wrong):
    with pytest.raises(UsageError, match="a path or an Upload"):
        new.search(wrong)
