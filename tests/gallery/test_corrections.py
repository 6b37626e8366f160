import pytest

from inkmatch import NotFoundError, Origin, UsageError
from inkmatch.demo import faces


def test_a_corrected_box_is_what_is_searched(gallery, query, boxes, manifest):
    before = gallery.search(query(0))[0]
    thumbnail = gallery.thumbnail(before.mark_id)
    moved = gallery.correct_mark(before.mark_id, box=(0, 0, 60, 60))
    assert (moved.id, moved.box, moved.origin) == (before.mark_id, (0, 0, 60, 60), Origin.GIVEN)
    assert gallery.thumbnail(moved.id) != thumbnail
    (after,) = (c for c in gallery.search(query(0), per_mark=True) if c.subject == "007")
    assert after.score < before.score
    assert gallery.enroll(manifest).unchanged == 6
    gallery.correct_mark(moved.id, box=boxes[0])
    assert gallery.search(query(0))[0] == before
    assert gallery.verify().ok


def test_a_sketch_s_type_and_eyes_can_be_corrected(folder_gallery, pictures):
    gallery, (_, box, eyes) = folder_gallery, faces.photo(0, 0)
    gallery.enroll(pictures.face_sketch(0), subject="s", kind="face-sketch", box=box)
    (mark,) = next(gallery.images("s")).marks
    retyped = gallery.correct_mark(mark.id, sketch_type="composite")
    assert (retyped.sketch_type, retyped.landmarks) == ("composite", mark.landmarks)
    placed = gallery.correct_mark(mark.id, eyes=eyes)
    assert placed.sketch_type == "composite"
    assert placed.landmarks[0] == pytest.approx(eyes[0], abs=1)


def test_a_face_becomes_a_sketch_and_back(gallery, pictures):
    def found(among):
        sketch = pictures.face_sketch(0)
        return {c.subject for c in gallery.search(sketch, kind="face-sketch", among=among)}

    (face,) = next(gallery.images("face-0")).marks
    sketch = gallery.correct_mark(face.id, sketch_type="composite")
    assert (sketch.kind, sketch.landmarks) == ("face-sketch", face.landmarks)
    assert (found("photos"), found("sketches")) == ({"face-1"}, {"face-0"})
    assert gallery.correct_mark(face.id, kind="face") == face
    assert gallery.correct_mark(face.id, kind="face-sketch").sketch_type
    assert gallery.verify().ok


def test_details_and_names_can_be_corrected(gallery):
    gallery.correct_details({"Body Location": "neck", "age": "", "new": "1"}, subject="007")
    gallery.rename("007", "0007")
    (image,) = gallery.images("0007")
    assert (image.metadata["body_location"], image.metadata["new"]) == ("neck", "1")
    assert "age" not in image.metadata
    assert gallery.audit(subject="0007")[1].detail["before"]["body_location"] == "left arm"
    with pytest.raises(NotFoundError):
        gallery.images("007")


def test_a_senseless_correction_is_refused(template):
    for call in (
        lambda: template.correct_mark(1),
        lambda: template.correct_mark(1, sketch_type="drawn"),
        lambda: template.correct_mark(1, eyes=((1, 1), (9, 1))),
        lambda: template.correct_mark(1, kind="face"),
        lambda: template.correct_mark(5, kind="face", sketch_type="drawn"),
        lambda: template.correct_mark(99, box=(0, 0, 9, 9)),
        lambda: template.correct_details({"age": "1"}),
        lambda: template.rename("007", "NA"),
    ):
        with pytest.raises(UsageError):
            call()
