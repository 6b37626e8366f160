"""Training the joint network on a small folder, and using the result."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from inkmatch.cli.app import main
from inkmatch.errors import InputError, UsageError
from inkmatch.marks import Among, Hint, Kind, QueryKind
from inkmatch.media.images import read_picture
from inkmatch.search.engine import Engine
from inkmatch.train.artwork import Artwork
from inkmatch.train.batches import Batches
from inkmatch.train.folder import read_tattoos
from inkmatch.train.identities import Identities
from inkmatch.train.joint import Trainer
from inkmatch.train.recipe import Recipe
from inkmatch.train.scenes import Scenes
from inkmatch.vision.backbone import read_backbone
from inkmatch.vision.files import ModelFiles

STAR = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">
<path d="M4 0 7 9 0 3h9L2 9z"/></svg>"""


def inkmatch(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


def test_the_test_split_is_never_read_and_tattoos_are_held_out_whole(folder):
    exhibits = read_tattoos(folder)
    assert {each.tattoo for each in exhibits if each.held_out} == {f"t{n}" for n in range(6, 12)}
    assert len(exhibits) == 24 + 4 + 1


def test_without_a_validation_split_one_is_chosen_by_tattoo(folder, tmp_path):
    shutil.copy(folder / "train-boxes.csv", tmp_path)
    listed = (folder / "images.csv").read_text("utf-8-sig")
    (tmp_path / "images.csv").write_text(listed.replace("validation", "train"), "utf-8")
    held, kept = ({e.tattoo for e in read_tattoos(tmp_path) if e.held_out == h} for h in (1, 0))
    assert held and kept and not held & kept


def test_a_photo_without_a_box_row_is_not_taken_for_bare_skin(folder, tmp_path):
    shutil.copy(folder / "images.csv", tmp_path)
    header, _, *rows = (folder / "train-boxes.csv").read_bytes().splitlines()
    (tmp_path / "train-boxes.csv").write_bytes(b"\n".join([header, *rows]))
    with pytest.raises(InputError, match=r"row 2: tattoo-000\.jpg has no row"):
        read_tattoos(tmp_path)


def test_stitching_puts_several_photos_in_one_scene(folder):
    scenes = Scenes(read_tattoos(folder), (), Artwork())
    most = [
        max(len(s.targets) for s in scenes.batch(12, np.random.default_rng(0), stitching)[1])
        for stitching in (False, True)
    ]
    assert most[0] == 1 < most[1]


def test_workers_draw_the_same_batches_as_the_trainer_itself(folder):
    exhibits, art = read_tattoos(folder), Artwork((STAR,))
    identities = Identities(exhibits, art)
    anchors = np.eye(len(identities), dtype=np.float32)
    batches = Batches(Recipe(scenes=2, pairs=4), Scenes(exhibits, (), art), identities, anchors)
    alone, shared = (list(batches.of_steps(range(3, 6), workers)) for workers in (0, 2))
    np.testing.assert_equal(shared, alone)
    assert not np.array_equal(alone[0][1].crops.ink, alone[1][1].crops.ink, equal_nan=True)


def test_a_resumed_run_equals_an_unbroken_one(folder, tmp_path):
    backbone, exhibits = read_backbone(ModelFiles().backbone_path()), read_tattoos(folder)

    def trainer(seed=1):
        recipe = Recipe(steps=2, seed=seed, scenes=1, pairs=3)
        return Trainer(recipe, backbone, exhibits, art=Artwork((STAR,)))

    unbroken, resumed, checkpoint = trainer(), trainer(), tmp_path / "checkpoint"
    unbroken.start_from(None)
    steps = unbroken.run()
    first = next(steps)
    unbroken.save(checkpoint)
    halfway = {name: value.copy() for name, value in unbroken.weights().items()}
    resumed.resume(checkpoint)
    unbroken._replay.clear()  # all that a checkpoint leaves out
    last = next(steps)
    assert list(resumed.run()) == [last] != [first]
    for name, value in unbroken.weights().items():
        assert np.array_equal(value, resumed.weights()[name]), name
    adapter = "backbone.blocks.9.qkv.up"
    assert not np.array_equal(halfway[adapter], resumed.weights()[adapter])
    with pytest.raises(UsageError, match="other settings or data"):
        trainer(seed=2).resume(checkpoint)


def test_the_command_writes_a_model_that_searches(engine, folder, pictures, tmp_path, capsys):
    assert inkmatch("train", "network", folder, tmp_path, "--steps", 1) == 0
    assert "real queries, rank-1" in capsys.readouterr().out
    own = Engine(tmp_path)
    assert own.version(Kind.TATTOO) != engine.version(Kind.TATTOO)
    assert own.version(Kind.FACE) == engine.version(Kind.FACE)
    photos = [read_picture(pictures.tattoo(seed)) for seed in range(3)]
    stored = [own.encode(photo, own.locate(photo, Kind.TATTOO)[0]).features for photo in photos]
    matcher = own.matcher(QueryKind.TATTOO, Among.PHOTOS)
    probe = matcher.probes(read_picture(pictures.tattoo(1, view=1)), Hint())[0]
    assert np.argmax([each.score for each in matcher.compare(probe, stored)]) == 1


def test_groups_are_proposed_for_the_photos_of_one_tattoo(pictures, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for seed, view in (0, 0), (0, 1), (1, 0), (2, 0), (3, 0), (3, 1):
        Image.open(pictures.tattoo(seed, view)).save(photos / f"{seed}{view}.jpg")
    out = tmp_path / "groups.csv"
    assert inkmatch("train", "groups", photos, out, "--rate", 0.001) == 0
    groups = {}
    for row in csv.DictReader(out.read_text("utf-8-sig").splitlines()):
        groups.setdefault(row["tattoo"], []).append(row["path"][-6:-4])
    assert sorted(groups.values()) == [["00", "01"], ["30", "31"]]
    assert inkmatch("train", "groups", photos, out) == 2
