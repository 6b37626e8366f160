import csv
import shutil
from pathlib import Path

import pytest

from inkmatch import Gallery, GalleryError, UsageError
from inkmatch.gallery import copying
from inkmatch.media.images import read_pictures


def names(gallery):
    return {image.subject for image in gallery.images()}


def test_a_backup_restores_whole(gallery, engine, query, tmp_path):
    saved = gallery.acting("bob", "C-1").cases.search(query(4))
    assert gallery.backup(tmp_path / "backup").done == 6
    with Gallery(tmp_path / "new", engine=engine) as new:
        assert new.restore(tmp_path / "backup").enrolled == 6
        assert list(new.images()) == list(gallery.images())
        assert new.verify(gallery.audit_head()).ok
        assert new.search(query(1)) == gallery.search(query(1))
        assert new.cases.get(saved.id) == saved


def test_a_restore_undoes_neither_an_erasure_nor_later_work(gallery, pictures, boxes, tmp_path):
    gallery.backup(tmp_path / "backup")
    erased = gallery.remove("007").images[0]
    gallery.rename("NA", "renamed")
    gallery.enroll(pictures.tattoo(4), subject="later", kind="tattoo", box=boxes[4])
    lost = next(gallery.images("renamed")).sha256
    next(path for path in tmp_path.rglob(lost) if "backup" not in path.parts).unlink()
    expected = names(gallery)

    report = gallery.restore(tmp_path / "backup")
    assert ([outcome.subject for outcome in report.erased], report.enrolled) == (["007"], 0)
    assert names(gallery) == expected
    assert gallery.verify().ok

    assert gallery.restore(tmp_path / "backup", include_erased=True).enrolled == 1
    (back,) = gallery.images("007")
    assert (back.metadata, back.marks[0].box) == (erased.metadata, erased.marks[0].box)
    assert back.marks[0].id != erased.marks[0].id


def test_erasures_outlive_the_database(folder_gallery, engine, pictures, boxes, tmp_path, traces):
    options = {"kind": "tattoo", "box": boxes[4], "subject": "later"}
    folder_gallery.backup(tmp_path / "backup")
    folder_gallery.remove("Müller-Quux")
    folder_gallery.enroll(pictures.tattoo(4), **options)
    given_out = next(folder_gallery.images("later")).marks[0].id
    folder_gallery.close()
    (tmp_path / "gallery/gallery.db").unlink()
    with Gallery(tmp_path / "gallery", engine=engine) as gallery:
        assert gallery.restore(tmp_path / "backup").erased[0].subject == "Müller-Quux"
        assert traces(b"Quux", pictures.tattoo(2).read_bytes()) == []
        found = gallery.verify(repair=True)
        assert found.ok
        assert "1 of the files" in found.notes[0]
        gallery.enroll(pictures.tattoo(4), **options)
        assert next(gallery.images("later")).marks[0].id > given_out


def test_an_erasure_during_a_backup_reaches_it(gallery, engine, tmp_path, monkeypatch):
    copy_originals = copying._copy_originals

    def erase_first(*arguments):
        gallery.remove("007")
        return copy_originals(*arguments)

    monkeypatch.setattr(copying, "_copy_originals", erase_first)
    assert gallery.backup(tmp_path / "backup").problems == ()
    with Gallery(tmp_path / "backup", engine=engine) as backup:
        assert names(backup) == names(gallery)
        assert backup.verify().ok


def test_a_backup_replaces_nothing_and_names_what_it_lacks(folder_gallery, tmp_path):
    lost = next(folder_gallery.images()).sha256
    next(tmp_path.rglob(lost)).unlink()
    assert lost in folder_gallery.backup(tmp_path / "backup").problems[0]
    for target in (tmp_path / "backup", tmp_path / "gallery/inside", tmp_path):
        with pytest.raises(UsageError):
            folder_gallery.backup(target)


def test_originals_can_lie_in_a_store_that_fsspec_reaches(
    template, database_url, engine, query, pictures, boxes, tmp_path
):
    url, bucket = database_url, tmp_path / "bucket"
    template.backup(url, originals=bucket.as_uri())
    with Gallery(url, engine=engine) as gallery:
        gallery.enroll(pictures.tattoo(4), subject="new", kind="tattoo", box=boxes[4])
        first = gallery.search(query(4))[0]
        assert gallery.original(first.image_id) == pictures.tattoo(4).read_bytes()
        assert list(bucket.rglob(first.sha256))
        gallery.remove("new")
        assert not list(bucket.rglob(first.sha256))
        found = gallery.verify()
        assert (found.problems, found.notes) == ((), ())
    shutil.rmtree(bucket)
    with pytest.raises(GalleryError, match="they are not there"):
        Gallery(url, engine=engine)


def test_an_export_enrols_as_the_same_gallery(gallery, engine, tmp_path):
    def essence(source):
        return [
            (image.subject, image.sha256, mark.kind, mark.box, mark.metadata)
            for image in source.images()
            for mark in image.marks
        ]

    gallery.rename("NA", "=cmd|../../x")
    gallery.correct_details({"note": "+1", "origin": "north"}, subject="007")
    assert gallery.export(tmp_path / "out").done == 6
    for table in ("manifest.csv", "marks.csv"):
        with (tmp_path / "out" / table).open(encoding="utf-8-sig") as file:
            header, *rows = csv.reader(file)
        assert (len(rows), len(set(header))) == (6, len(header))
        assert not any(cell.startswith("=") for row in rows for cell in row)
        assert all(".." not in Path(row[0]).parts for row in rows)
    with Gallery(tmp_path / "again", engine=engine) as again:
        again.enroll(tmp_path / "out/manifest.csv")
        assert essence(again) == essence(gallery)
    with pytest.raises(UsageError, match="not empty"):
        gallery.export(tmp_path / "out")


@pytest.mark.parametrize(
    ("format", "field"), [("nist", "2.018"), ("nist-xml", "SubjectIdentification")]
)
def test_a_subject_is_exported_as_a_transaction(template, engine, tmp_path, format, field):
    assert template.export(tmp_path / "out", ["007"], format).done == 1
    (file,) = (tmp_path / "out").iterdir()
    (picture,) = read_pictures(file)
    assert (picture.kind, picture.metadata["class"]) == ("tattoo", "PLANT")
    with Gallery(tmp_path / "again", engine=engine) as again:
        again.enroll(file.rename(tmp_path / "unnamed"), subject_field=field)
        assert next(again.images("007")).metadata["class"] == "PLANT"
