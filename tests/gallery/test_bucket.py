"""Originals in S3, through s3fs, against moto's server on the loopback address."""

import os

import pytest
import s3fs
from moto.server import ThreadedMotoServer

from inkmatch import Gallery, GalleryError
from inkmatch.gallery.originals import digest, originals_at
from inkmatch.media.content import Content


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir("evidence")
    yield store
    store.rm("evidence", recursive=True)
    server.stop()


def test_a_gallery_lives_in_a_bucket_and_comes_back(
    bucket, template, database_url, engine, query, pictures, boxes, tmp_path
):
    template.backup(database_url, originals="s3://evidence/inkmatch")
    with Gallery(database_url, engine=engine) as gallery:
        gallery.enroll(pictures.tattoo(4), subject="new", kind="tattoo", box=boxes[4])
        first = gallery.search(query(4))[0]
        assert gallery.original(first.image_id) == pictures.tattoo(4).read_bytes()
        assert first.sha256 in str(bucket.find("evidence"))
        gallery.remove("new")
        assert first.sha256 not in str(bucket.find("evidence"))

        root = bucket.ls("evidence/inkmatch")[0]
        bucket.pipe(f"{root}/ab/{'ab' * 32}", b"of no record")
        found = gallery.verify()
        assert (found.problems, len(found.notes)) == ((), 1)
        assert gallery.backup(tmp_path / "back").problems == ()
    with Gallery(tmp_path / "back", engine=engine) as back:
        assert list(back.images()) == list(template.images())
        assert back.verify().ok


def test_a_large_file_is_kept_whole(bucket):
    originals, content = originals_at("s3://evidence/large"), Content(os.urandom(1 << 20) * 17)
    assert originals.keep({digest(content): content}) == {}
    assert originals.fault(digest(content)) is None


def test_a_mistyped_bucket_is_named_and_not_made(bucket, database_url, engine):
    with pytest.raises(GalleryError, match=r"evidenc/inkmatch.*does not exist"):
        Gallery(database_url, create=True, engine=engine, originals="s3://evidenc/inkmatch")
    assert bucket.ls("") == ["evidence"]
