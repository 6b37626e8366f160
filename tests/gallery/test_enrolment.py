import hashlib
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from inkmatch import Gallery, Hint, Kind, NotFoundError, Origin, Upload, UsageError
from inkmatch.gallery import Status


class Counting(ThreadPoolExecutor):
    jobs = 0

    def submit(self, *arguments):
        self.jobs += 1
        return super().submit(*arguments)


@pytest.fixture
def photo(pictures, tmp_path):
    def place(name, seed=4):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copyfile(pictures.tattoo(seed), path))

    return place


def test_a_folder_is_enrolled_and_a_bad_file_stops_nothing(empty, photo, tmp_path):
    good = photo("in/north/007.jpg")
    (tmp_path / "in/cut.jpg").write_bytes(good.read_bytes()[:3000])
    (tmp_path / "in/Thumbs.db").write_text("stray")
    heard = []
    report = empty.enroll(tmp_path / "in", tmp_path / "absent.jpg", progress=heard.append)
    assert (report.enrolled, report.passed_over) == (1, 1)
    assert [(Path(f.source).name, f.message) for f in report.failures] == [
        ("cut.jpg", "the file is cut short"),
        ("absent.jpg", "no such file"),
    ]
    assert [outcome.status for outcome in heard] == ["failed", "enrolled", "failed"]
    (image,) = empty.images()
    assert (image.subject, image.path) == ("north/007", str(good))
    assert empty.original(image.id) == good.read_bytes()
    assert image.sha256 == hashlib.sha256(good.read_bytes()).hexdigest()


def test_a_failure_that_nobody_listens_for_is_logged(template, caplog):
    template.enroll("mistyped/")
    assert "mistyped': no such file" in caplog.text


def test_enrolling_again_changes_nothing_and_runs_no_network(gallery, location, engine, manifest):
    before = list(gallery.images()), gallery.audit_head()
    with Counting(1) as executor, Gallery(location, engine=engine, executor=executor) as again:
        report = again.enroll(manifest)
    assert (report.enrolled, report.unchanged, report.warnings, executor.jobs) == (0, 6, (), 0)
    assert (list(gallery.images()), gallery.audit_head()) == before


def test_the_executor_does_the_work(tmp_path, engine, photo, boxes):
    with Counting(1) as executor, Gallery(tmp_path / "g", engine=engine, executor=executor) as new:
        assert new.enroll(photo("a.jpg"), kind="tattoo", box=boxes[4]).enrolled == 1
    assert executor.jobs == 1


def test_another_box_adds_a_mark_to_the_same_image(gallery, pictures):
    for _ in range(2):
        gallery.enroll(pictures.tattoo(0), subject="007", kind="tattoo", box=(10, 10, 200, 200))
    (image,) = gallery.images("007")
    assert [mark.origin for mark in image.marks] == [Origin.GIVEN] * 2
    assert image.marks[1].box == (10, 10, 200, 200)


def test_several_rows_of_one_file_are_one_image(empty, pictures, tmp_path):
    rows = "".join(f"{pictures.tattoo(0)},a,0,0,{edge},99\n" for edge in (50, 60))
    (tmp_path / "rows.csv").write_text("path,subject,x1,y1,x2,y2\n" + rows)
    report = empty.enroll(tmp_path / "rows.csv", kind="tattoo")
    assert (report.enrolled, report.marks, report.warnings) == (1, 2, ())


def test_a_second_subject_for_a_picture_is_a_warning(gallery, pictures, boxes):
    report = gallery.enroll(pictures.tattoo(0), subject="alias", kind="tattoo", box=boxes[0])
    assert (report.enrolled, report.failures) == (1, ())
    assert "'007'" in report.warnings[0].message


def test_changed_details_are_not_dropped_in_silence(gallery, pictures, boxes):
    report = gallery.enroll(
        pictures.tattoo(0), subject="007", kind="tattoo", box=boxes[0], metadata={"Age": "32"}
    )
    assert report.unchanged == 1
    assert "other details" in report.warnings[0].message


def test_two_files_never_become_one_subject_by_name(empty, photo, boxes):
    first, second = photo("a/x.jpg", 4), photo("b/x.jpg", 3)
    empty.enroll(first, kind="tattoo", box=boxes[4])
    (failure,) = empty.enroll(second).failures
    assert failure.source == str(second)
    assert str(first) in failure.message
    moved = photo("c/x.jpg", 4)
    assert empty.enroll(moved, kind="tattoo", box=boxes[4]).unchanged == 1


def test_clashing_uploads_in_one_batch_are_told_apart(empty, pictures, boxes):
    uploads = [
        Upload("C:\\in\\x.jpg", pictures.tattoo(seed).read_bytes(), hint=Hint(boxes[seed]))
        for seed in (0, 1, 0)
    ]
    heard = []
    empty.enroll(uploads, kind="tattoo", progress=heard.append)
    assert [o.status for o in heard] == [Status.ENROLLED, Status.FAILED, Status.UNCHANGED]
    assert [image.subject for image in empty.images()] == ["x"]
    assert empty.verify().notes == ()


def test_a_replaced_file_is_noticed(empty, photo, boxes):
    options = {"kind": "tattoo", "box": boxes[4]}
    empty.enroll(photo("x.jpg", 4), **options)
    replaced = photo("x.jpg", 3)
    assert "has changed" in empty.enroll(replaced, **options).failures[0].message
    assert "has changed" in empty.enroll(replaced, subject="x", **options).warnings[0].message
    assert len(list(empty.images("x"))) == 2


def test_a_blank_image_is_kept_as_a_flagged_guess(empty, tmp_path):
    Image.new("RGB", (200, 150), "grey").save(tmp_path / "blank.png")
    assert empty.enroll(tmp_path / "blank.png").guessed == 1
    (mark,) = next(empty.images()).marks
    assert (mark.kind, mark.origin) == (Kind.TATTOO, Origin.GUESSED)


def test_each_page_keeps_its_place(folder_gallery, pictures, tmp_path):
    first, second = (Image.open(pictures.tattoo(seed)) for seed in (4, 0))
    first.save(tmp_path / "two.tif", save_all=True, append_images=[second.resize((256, 320))])
    folder_gallery.enroll(tmp_path / "two.tif", kind="tattoo")
    marks = next(folder_gallery.images("two")).marks
    assert {mark.page for mark in marks} == {0, 1}
    assert folder_gallery.picture(marks[-1].id).size == (256, 320)


@pytest.mark.parametrize("subject", ["a\0b", "%_\\", "'; DROP TABLE names; --", "\udce9"])
def test_any_text_can_be_a_subject(gallery, pictures, boxes, subject):
    upload = Upload(subject, pictures.tattoo(4).read_bytes(), subject, Hint(boxes[4]))
    assert gallery.enroll(upload, kind="tattoo", metadata={"note": subject}).enrolled == 1
    assert len(gallery.subjects(subject)) == 1
    assert gallery.remove(subject).marks == 1


def test_only_a_right_enrolment_makes_a_gallery(empty, pictures, tmp_path):
    with pytest.raises(UsageError, match="kind"):
        empty.enroll(pictures.tattoo(0), kind="scar")
    with pytest.raises(UsageError, match="empty path"):
        empty.enroll("")
    for call in (lambda: empty.search(pictures.tattoo(0)), empty.counts, empty.verify):
        with pytest.raises(NotFoundError, match="no gallery"):
            call()
    assert not empty.exists
    assert not (tmp_path / "gallery").exists()


def test_swapped_arguments_leave_the_photos_alone(engine, photo, tmp_path):
    kept = photo("photos/a.jpg")
    with (
        Gallery(kept.parent, engine=engine) as wrong,
        pytest.raises(UsageError, match="other files"),
    ):
        wrong.enroll(tmp_path / "gallery")
    assert list(kept.parent.iterdir()) == [kept]


def test_a_gallery_is_private_movable_and_not_its_own_source(engine, photo, tmp_path, query, boxes):
    photo("all/a.jpg")
    with Gallery(tmp_path / "all/gallery", engine=engine) as gallery:
        for _ in range(2):
            report = gallery.enroll(tmp_path / "all", kind="tattoo", box=boxes[4])
        assert (report.enrolled, report.unchanged) == (0, 1)
        gallery.search(query(4))
        made = [tmp_path / "all/gallery", *(tmp_path / "all/gallery").rglob("*")]
        assert [p for p in made if p.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []
    (tmp_path / "all/gallery").rename(tmp_path / "moved ?#%20")
    (tmp_path / "all/a.jpg").unlink()
    with Gallery(tmp_path / "moved ?#%20", engine=engine) as moved:
        assert moved.picture(moved.search(query(4))[0].mark_id).size == (512, 640)
        assert moved.verify().ok


def test_subjects_are_found_and_paged(gallery):
    pages = [gallery.subjects(limit=4)]
    pages.append(gallery.subjects(before=pages[0][-1].id, limit=4))
    listed = [summary.subject for page in pages for summary in page]
    assert listed == [image.subject for image in gallery.images()][::-1]
    assert [s.subject for s in gallery.subjects("FACE")] == ["face-1", "face-0"]
    assert [s.subject for s in gallery.subjects("MÜLLER")] == ["Müller-Quux"]
    assert gallery.subjects("%") == []
    gallery.rename("007", "face")
    found, before = [], None
    while page := gallery.subjects("face", before, limit=1):
        found, before = [*found, page[0].subject], page[0].id
    assert found == ["face", "face-1", "face-0"]
    assert gallery.thumbnail(gallery.subjects("NA")[0].mark_id).startswith(b"\xff\xd8")
