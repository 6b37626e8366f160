"""The order matters at the end: the last tests kill the nodes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import product

import numpy as np
import pytest
from PIL import Image

from inkmatch import Box, Gallery, Hint, ModelError, Upload
from inkmatch.cluster import Cluster
from inkmatch.cluster.nodes import ClusterError
from inkmatch.gallery import spaces
from inkmatch.gallery.store import Store
from inkmatch.search.engine import Engine
from inkmatch.vision.files import SHIPPED

BOX = Box(100, 150, 400, 500)


def held(gallery):
    """Everything that enrolment computed, in order."""
    with gallery.database.read() as db:
        encoded = [
            spaces.read(db, space.id, range(1000))
            for space in sorted(spaces.every(db), key=lambda space: space.kind)
        ]
    images = [(image.subject, image.sha256, image.marks) for image in gallery.images()]
    return images, encoded, [gallery.thumbnail(m.id) for *_, marks in images for m in marks]


def copies(picture, count):
    data = picture.read_bytes()
    return [Upload(f"{n}.jpg", data + b"%d" % n, hint=Hint(BOX)) for n in range(count)]


def agrees(cluster, gallery):
    store, rng = Store(gallery.database), np.random.default_rng(0)
    with store.read() as db:
        (space,) = spaces.every(db)
    probes = [bytes(32), np.packbits(rng.random(512) < 0.02).tobytes()]
    for k, mask in product((1, 30, 10_000), (None, rng.random(space.slots) < 0.3)):
        expected = store.index.codes(space).nearest(probes, k, mask)
        np.testing.assert_equal(cluster.nearest(store, space, probes, k, mask), expected)


def shard(gallery, number):
    import ray

    return ray.get_actor(f"{Store(gallery.database).home}-1-{number}-of-2", "inkmatch")


@pytest.fixture
def gallery(tmp_path, engine, cluster):
    with Gallery(tmp_path / "gallery", create=True, engine=engine, executor=cluster) as gallery:
        yield gallery


@pytest.fixture
def alone(tmp_path, engine):
    with Gallery(tmp_path / "alone", engine=engine) as gallery:
        yield gallery


def test_enrolment_is_the_same_as_on_one_machine(gallery, alone, pictures, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for picture in (pictures.tattoo(0), pictures.face(0), pictures.face_sketch(0)):
        shutil.copy(picture, folder)
    Image.open(pictures.tattoo(1)).save(folder / "scan.pdf")
    (folder / "cut.jpg").write_bytes(pictures.tattoo(2).read_bytes()[:3000])
    report = gallery.enroll(folder)
    assert (report.enrolled, len(report.failures)) == (4, 1)
    assert report == alone.enroll(folder)
    assert held(gallery) == held(alone)


def test_reencoding_takes_the_operator_s_model_to_the_nodes(alone, cluster, pictures, tmp_path):
    alone.enroll(pictures.face(0), kind="face")
    alone.backup(tmp_path / "sent")
    (folder := tmp_path / "model").mkdir()
    original = (SHIPPED / "faces.safetensors").read_bytes()
    # The last value of the file, changed in its lowest bit.
    (folder / "faces.safetensors").write_bytes(
        original[:-4] + bytes([original[-4] ^ 1]) + original[-3:]
    )
    engine = Engine(folder)
    with (
        Gallery(alone.name, engine=engine) as here,
        Gallery(tmp_path / "sent", engine=engine, executor=cluster) as there,
    ):
        assert there.reencode().done == here.reencode().done == 1
        assert held(there) == held(here)


def test_a_node_that_encodes_otherwise_is_refused(cluster, pictures, tmp_path):
    engine = Engine()
    engine.version = lambda kind: "of another release"
    with (
        Gallery(tmp_path, engine=engine, executor=cluster) as gallery,
        pytest.raises(ModelError, match="Install the same inkmatch"),
    ):
        gallery.enroll(pictures.tattoo(0))


def test_shards_follow_the_gallery_and_agree_with_one_scan(
    gallery, cluster, nodes, pictures, tmp_path, engine, simulate, monkeypatch, caplog
):
    import ray

    monkeypatch.setattr("inkmatch.cluster.sharding._PIECE_BLOCKS", 2)
    simulate(gallery, 400, seed=0)
    agrees(cluster, gallery)
    subprocess.run(["cp", "-r", gallery.name, tmp_path / "twin"], check=True)
    with Cluster(nodes.head) as second:
        for seed, connection in enumerate([cluster, second, cluster], 1):
            simulate(gallery, 3 if seed == 2 else 90, seed)
            for number in (seed, 100 + seed, 399 - seed):
                gallery.remove(f"0-{number}")
            agrees(connection, gallery)

    # A folder that was copied by hand has the same shards, and another history.
    with Gallery(tmp_path / "twin", engine=engine) as twin:
        simulate(twin, 200, seed=9)
        agrees(cluster, twin)
    agrees(cluster, gallery)

    ray.kill(shard(gallery, 0))
    search = {"box": BOX, "rerank": False, "filters": "age<40", "top": 50}
    with Gallery(gallery.name, engine=engine) as plain:
        expected = plain.search(pictures.tattoo(0), **search)
    assert gallery.search(pictures.tattoo(0), **search) == expected
    assert shard(gallery, 0)
    assert "did not answer" not in caplog.text

    stalled = ray.get(shard(gallery, 1).__ray_call__.remote(lambda _: os.getpid()))
    with Cluster(nodes.head, patience=0.05) as hasty:
        agrees(hasty, gallery)
        caplog.clear()
        os.kill(stalled, signal.SIGSTOP)
        try:
            agrees(hasty, gallery)
        finally:
            os.kill(stalled, signal.SIGCONT)
    assert "this machine scanned the whole gallery" in caplog.text


def test_a_shard_that_nobody_searches_forgets_its_codes():
    script = "import inkmatch.cluster.shard as s, time; s.Shard(0.1); time.sleep(60); exit(1)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_node_killed_midway_loses_and_repeats_nothing(nodes, alone, pictures, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for upload in copies(pictures.tattoo(0), 40):
        (folder / upload.name).write_bytes(upload.data)
    location = tmp_path / "gallery"
    box = ",".join(map(str, BOX))
    arguments = ["enroll", location, folder, "--kind", "tattoo", "--box", box]
    # Each input is committed at once, so the node dies with most of them to do.
    script = (
        "import inkmatch.gallery.enrolment as e, inkmatch.cli.app as a\n"
        "e._BATCH_INPUTS = 1; a.main()"
    )
    command = [sys.executable, "-c", script, *arguments, "--cluster", nodes.head]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as enrolment:
        while not list(location.glob("originals/??/*")):
            assert enrolment.poll() is None
            time.sleep(0.01)
        nodes.kill(nodes.running[-1])
        assert len(list(location.glob("originals/??/*"))) < 30
        assert enrolment.communicate()[0] == "Enrolled 40 images with 40 marks.\n"
    alone.enroll(folder, kind="tattoo", box=BOX)
    with Gallery(location, engine=alone.engine) as gallery:
        assert held(gallery) == held(alone)
        assert gallery.verify().ok


def test_without_working_nodes_a_search_is_whole_and_an_enrolment_stops(
    gallery, cluster, nodes, pictures, simulate, monkeypatch, caplog
):
    simulate(gallery, 100, seed=0)
    for node in nodes.running[1:]:
        nodes.kill(node)
    nodes.await_cpus(0)
    agrees(cluster, gallery)
    assert "this machine scanned the whole gallery" in caplog.text
    monkeypatch.setattr("inkmatch.cluster.jobs._IDLE_SECONDS", 0)
    with pytest.raises(ClusterError, match="no node with a CPU"):
        gallery.enroll(pictures.tattoo(0))
