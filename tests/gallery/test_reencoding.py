import pytest

from inkmatch import Gallery, GalleryError
from inkmatch.gallery import reencoding


def test_codes_of_two_models_never_mix_and_the_work_resumes(
    gallery, location, next_engine, query, pictures, monkeypatch, tmp_path
):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(reencoding, "_BATCH_IMAGES", 2)
    records, before = list(gallery.images()), gallery.search(query(0))
    with Gallery(location, engine=next_engine) as newer:
        with pytest.raises(GalleryError, match="inkmatch reencode"):
            newer.enroll(pictures.tattoo(4), kind="tattoo", box=(0, 0, 99, 99))
        with pytest.raises(KeyboardInterrupt):
            newer.reencode(interrupt)
        with pytest.raises(GalleryError, match="2 of the gallery's 4 tattoo marks"):
            newer.search(query(0))
        assert gallery.search(query(0)) == before
        assert newer.reencode().done == 4
        assert newer.reencode().done == 0
        assert newer.search(query(0)).candidates == before.candidates
        assert list(newer.images()) == records
        found = newer.verify()
        assert (found.problems, found.notes) == ((), ())
    with pytest.raises(GalleryError, match="another model"):
        gallery.search(query(0))
    assert sorted(path.name for path in tmp_path.rglob("*.codes")) == ["3.codes", "4.codes"]


def test_a_lost_original_is_named_and_never_left_out_in_silence(
    folder_gallery, next_engine, query, tmp_path
):
    lost = next(folder_gallery.images("NA"))
    next(tmp_path.rglob(lost.sha256)).unlink()
    with Gallery(folder_gallery.name, engine=next_engine) as newer:
        assert lost.path in newer.reencode().problems[0]
        with pytest.raises(GalleryError, match="1 of"):
            newer.search(query(0))
        newer.remove("NA")
        assert len(newer.search(query(0))) == 3
