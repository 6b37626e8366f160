"""Kills, a full disk, and several processes at once."""

import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from inkmatch import Gallery, GalleryError, Hint, Upload
from inkmatch.gallery.originals import Originals

KILLS = Path(__file__).parents[2] / "benchmarks" / "kills.py"


@pytest.fixture
def uploads(pictures, boxes):
    data = pictures.tattoo(4).read_bytes()

    def make(numbers, padding=0):
        return [
            Upload(f"{n}.jpg", data + bytes(n + 1 + padding), hint=Hint(boxes[4])) for n in numbers
        ]

    return make


def test_two_writers_killed_at_random_beside_a_reader_lose_nothing(template, location):
    command = [sys.executable, KILLS, "--kills", "4", "--gallery", location]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 kills" in done.stdout


@pytest.mark.parametrize("padding", [0, 2_000_000], ids=["in the database", "in an original"])
def test_a_full_disk_loses_nothing(folder_gallery, uploads, query, padding):
    gallery, new = folder_gallery, uploads(range(3), padding)
    gallery.search(query(0))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(uploads([9])[0].data) + 40_000, limits[1]))
    try:
        with pytest.raises(GalleryError, match="disk is full"):
            gallery.enroll(new, kind="tattoo")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    found = gallery.verify()
    assert (found.problems, found.notes, found.counts.images) == ((), (), 6)
    assert len(list((gallery.database.folder / "originals").glob("*/*"))) == 6
    assert gallery.enroll(new, kind="tattoo").enrolled == 3


def test_a_writer_cut_off_after_anothers_sweep_leaves_no_file(
    gallery, uploads, traces, monkeypatch
):
    (upload,), keep = uploads([50]), Originals.keep

    def overtaken(originals, files):
        gallery.remove("NA")
        keep(originals, files)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Originals, "keep", overtaken)
        gallery.enroll(upload, kind="tattoo")
    assert traces(upload.data)
    found = gallery.verify()
    assert (found.problems, found.notes, traces(upload.data)) == ((), (), [])


def test_two_writers_of_the_same_files_make_one_gallery(location, engine, uploads):
    def enrol(_):
        with Gallery(location, engine=engine) as gallery:
            return gallery.enroll(uploads(range(3)), kind="tattoo")

    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(enrol, range(2)))
    assert sum(report.enrolled for report in reports) == 3
    assert sum(report.unchanged for report in reports) == 3
    with Gallery(location, engine=engine) as gallery:
        assert gallery.verify().ok


def test_a_search_does_not_wait_for_an_enrolment(gallery, location, engine, uploads, query):
    gate = threading.Event()
    with (
        ThreadPoolExecutor(1) as busy,
        ThreadPoolExecutor(1) as caller,
        Gallery(location, engine=engine, executor=busy) as shared,
    ):
        busy.submit(gate.wait, 60)
        enrolling = caller.submit(shared.enroll, uploads([0]), kind="tattoo")
        (result,) = shared.search_many([query(0)])
        assert (result.total, enrolling.done()) == (4, False)
        gate.set()
        assert enrolling.result().enrolled == 1
    assert gallery.search(query(4))[0].subject == "0"
