import shutil
from dataclasses import replace

import pytest

from inkmatch import Gallery, GalleryError, Hint, NotFoundError, Upload, UsageError
from inkmatch.gallery.store import Store
from inkmatch.marks import Kind
from inkmatch.media.images import read_picture

SUBJECT = "Müller-Quux"


def test_every_byte_of_a_subject_goes(gallery, location, engine, query, pictures, traces):
    gallery.search(query(2))
    gallery.rename(SUBJECT, "Second-Name")
    gallery.correct_details({"note": "walks-with-a-limp"}, subject="Second-Name")
    (image,) = gallery.images("Second-Name")
    (mark,) = image.marks
    encoding = engine.encode(read_picture(image.path), mark.detection)
    files = [pictures.tattoo(2).read_bytes()[5000:5064], encoding.codes[:8], encoding.codes[-8:]]
    rows = [encoding.features[40:100], encoding.features[-60:], gallery.thumbnail(mark.id)[900:960]]
    rows += [t.encode() for t in (SUBJECT, "Second-Name", "walks-with", "BK-ccc", image.path)]
    needles = files + (rows if gallery.database.folder else [])
    assert all(traces(needle) for needle in needles)

    with Gallery(location, engine=engine) as other:
        receipt = other.remove("Second-Name")
        assert traces(*needles) == []
    assert (receipt.subjects, receipt.marks) == (("Second-Name",), 1)
    assert {c.subject for c in gallery.search(query(2))} == {"007", "NA", "no-details"}
    assert "Quux" not in repr(gallery.audit())
    with pytest.raises(NotFoundError):
        gallery.thumbnail(mark.id)
    assert gallery.verify().ok


def test_the_preview_is_the_receipt_and_changes_nothing(gallery, query, pictures, boxes):
    gallery.enroll(pictures.tattoo(2), subject="twin", kind="tattoo", box=boxes[2])
    gallery.acting("bob", "CASE-7").search(query(2), top=2)
    head = gallery.audit_head()
    preview = gallery.preview_removal(SUBJECT)
    assert gallery.audit_head() == head
    receipt = gallery.remove(SUBJECT)
    assert replace(receipt, entry=None) == preview
    assert (receipt.also_under, receipt.cases) == (("twin",), ("CASE-7",))
    assert all(w in " ".join(receipt.unreachable) for w in ("source", "Exports", "Backups", "twin"))
    assert gallery.original(next(gallery.images("twin")).id) == pictures.tattoo(2).read_bytes()


def test_an_image_or_a_booking_leaves_the_rest_of_its_subject(gallery, pictures, boxes):
    gallery.enroll(pictures.tattoo(4), subject="007", kind="tattoo", box=boxes[4])
    assert gallery.remove(booking="BK-aaa-1").subjects == ()
    assert [image.path for image in gallery.images("007")] == [str(pictures.tattoo(4))]
    assert gallery.remove(image=pictures.tattoo(4)).subjects == ("007",)
    assert gallery.remove(image=next(gallery.images("NA")).sha256).subjects == ("NA",)
    assert (gallery.counts().subjects, gallery.counts().marks[Kind.TATTOO]) == (4, 2)


def test_an_unknown_identifier_fails(gallery):
    for target in ({"subject": "7"}, {"image": 99}, {"image": "x.jpg"}, {"booking": "BK"}):
        with pytest.raises(NotFoundError):
            gallery.remove(**target)
    for target in ({}, {"subject": ""}, {"subject": 7}, {"image": 10**30}):
        with pytest.raises(UsageError):
            gallery.remove(**target)
    with pytest.raises(NotFoundError):
        gallery.remove(subject="007", booking="BK-bbb-2")
    assert gallery.counts().images == 6


def test_an_erased_picture_stays_out_unless_asked_for(gallery, manifest, pictures, tmp_path):
    erased = gallery.remove("face-1").images[0]
    renamed = shutil.copy(pictures.face(1), tmp_path / "other-name.jpg")
    report = gallery.enroll(manifest, renamed)
    assert [outcome.subject for outcome in report.erased] == ["face-1", "other-name"]
    assert (report.enrolled, report.failures) == (0, ())
    assert gallery.enroll(manifest, include_erased=True).enrolled == 1
    assert next(gallery.images("face-1")).marks[0].id > erased.marks[0].id


def test_a_new_picture_of_an_erased_subject_is_enrolled(folder_gallery, pictures, boxes):
    folder_gallery.remove("007")
    upload = Upload("new.jpg", pictures.tattoo(4).read_bytes(), "007", Hint(boxes[4]))
    assert folder_gallery.enroll(upload, kind="tattoo").enrolled == 1


def test_a_reader_in_the_way_is_reported_and_the_erasure_finished_later(
    folder_gallery, engine, traces, monkeypatch
):
    monkeypatch.setattr(Store.settle, "__defaults__", (0,))
    folder_gallery.record("start")
    with folder_gallery.database.read() as db:
        db.exec_driver_sql("SELECT count(*) FROM names").all()
        with pytest.raises(GalleryError, match="traces remain"):
            folder_gallery.remove(SUBJECT)
        assert traces(SUBJECT.encode())
    with Gallery(folder_gallery.name, engine=engine):
        assert traces(SUBJECT.encode()) == []
