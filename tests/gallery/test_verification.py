import os
import shutil
from pathlib import Path

import pytest
from sqlalchemy import select, update

from inkmatch import Gallery, GalleryError, Hint, Upload
from inkmatch.gallery import counters
from inkmatch.gallery.schema import blobs, encodings, marks, names


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))


def kept(tmp_path, image):
    return next(tmp_path.rglob(image.sha256))


def test_a_damaged_or_missing_original_is_found_and_copied_again(gallery, tmp_path):
    damaged, missing, *_ = gallery.images()
    flip(kept(tmp_path, damaged), 5000)
    kept(tmp_path, missing).unlink()
    first, second = gallery.verify().problems
    assert f"{damaged.path} (subject '007') is damaged" in first
    assert f"{missing.path} (subject 'NA') is missing" in second
    with pytest.raises(GalleryError, match="damaged"):
        gallery.original(damaged.id)
    assert len(gallery.verify(repair=True).repaired) == 2
    assert gallery.verify().ok


def test_a_loss_that_cannot_be_repaired_stays_a_problem(folder_gallery, pictures, boxes, tmp_path):
    upload = Upload("gone.jpg", pictures.tattoo(4).read_bytes(), hint=Hint(boxes[4]))
    folder_gallery.enroll(upload, kind="tattoo")
    kept(tmp_path, next(folder_gallery.images("gone"))).unlink()
    assert "cannot be repaired" in folder_gallery.verify(repair=True).problems[0]


def test_all_that_is_derived_is_rebuilt(gallery, query, tmp_path):
    before = gallery.search(query(0))
    with gallery.database.write() as db:
        features = select(encodings.c.features_id).filter_by(mark_id=2).scalar_subquery()
        db.execute(update(blobs).where(blobs.c.id == features).values(value=b"rot"))
        thumbnail = select(marks.c.thumbnail_id).filter_by(id=3).scalar_subquery()
        db.execute(update(blobs).where(blobs.c.id == thumbnail).values(value=b"rot"))
        counters.add(db, "images", 3)
    flip(next(tmp_path.rglob("1.codes")), 3)
    flip(next(tmp_path.rglob("2.owners")), 24)
    assert len(gallery.verify().problems) == 5
    assert gallery.verify(repair=True).ok
    assert gallery.verify().ok
    assert gallery.search(query(0)) == before


@pytest.mark.parametrize("mishap", ["deleted", "cut short"])
def test_a_lost_index_costs_no_candidate(gallery, query, tmp_path, mishap):
    before = gallery.search(query(3))
    codes = next(tmp_path.rglob("1.codes"))
    if mishap == "deleted":
        shutil.rmtree(codes.parent)
    else:
        codes.unlink()
        codes.write_bytes(bytes(100))
    assert gallery.search(query(3)) == before


def test_an_index_from_another_history_is_not_trusted(template, engine, pictures, query, tmp_path):
    for name, seed in (("one", 4), ("two", 5)):
        template.backup(tmp_path / name)
        with Gallery(tmp_path / name, engine=engine) as gallery:
            gallery.enroll(pictures.tattoo(seed), kind="tattoo", box=query(4).views[0].hint.box)
            expected = gallery.search(query(4), rerank=False)
    shutil.copytree(tmp_path / "one/index", tmp_path / "two/index", dirs_exist_ok=True)
    with Gallery(tmp_path / "two", engine=engine) as gallery:
        assert gallery.search(query(4), rerank=False) == expected


def test_an_altered_name_or_list_of_erasures_is_found(folder_gallery, tmp_path):
    folder_gallery.remove("NA")
    flip(tmp_path / "gallery/erased", 20)
    with folder_gallery.database.write() as db:
        db.execute(update(names).filter_by(value="007").values(value="008"))
    found = folder_gallery.verify(repair=True)
    assert (len(found.problems), len(found.repaired)) == (1, 1)
    assert "(subject '008') is damaged" in found.problems[0]


def test_an_older_database_copied_in_by_hand_does_not_undo_an_erasure(folder_gallery, tmp_path):
    folder_gallery.backup(tmp_path / "backup")
    folder_gallery.remove("NA")
    folder_gallery.close()
    shutil.copytree(tmp_path / "backup", tmp_path / "gallery", dirs_exist_ok=True)
    with Gallery(tmp_path / "gallery") as gallery:
        assert "list of erased pictures" in gallery.verify().problems[0]
        assert gallery.verify(repair=True).ok
        assert gallery.subjects("NA") == []


def test_a_damaged_database_is_named_as_such(folder_gallery, engine):
    folder_gallery.close()
    file = folder_gallery._shared.database.folder / "gallery.db"
    file.write_bytes(file.read_bytes()[:50_000])
    with (
        pytest.raises(GalleryError, match="damaged"),
        Gallery(file.parent, engine=engine) as broken,
    ):
        broken.verify()


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_database_is_reported_and_never_replaced_by_a_new_one(
    folder_gallery, template, engine, pictures, tmp_path, lose
):
    folder_gallery.close()
    lose(tmp_path / "gallery/gallery.db")
    with Gallery(tmp_path / "gallery", engine=engine) as gallery:
        for call in (gallery.verify, lambda: gallery.enroll(pictures.tattoo(0))):
            with pytest.raises(GalleryError, match="missing or empty"):
                call()
        assert gallery.restore(template.name).enrolled == 6


def test_a_gallery_on_a_read_only_disk_is_verified_and_restored(
    folder_gallery, engine, tmp_path, monkeypatch
):
    """Permissions do not bind root, so the test also checks that nothing is written."""
    folder = folder_gallery.database.folder
    folder_gallery.record("a first write turns the log on")
    folder_gallery.close()
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder and access(path, mode))
    before = sorted(folder.iterdir())
    with Gallery(folder, engine=engine) as frozen, Gallery(tmp_path / "new", engine=engine) as new:
        assert (frozen.verify().ok, new.restore(folder).enrolled) == (True, 6)
        assert sorted(folder.iterdir()) == before
        with pytest.raises(GalleryError, match="cannot be written"):
            frozen.remove("007")


def test_another_users_gallery_does_not_pass_for_none(tmp_path, engine, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    with Gallery(tmp_path, engine=engine) as gallery, pytest.raises(GalleryError, match="private"):
        gallery.counts()
