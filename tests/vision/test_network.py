"""The network at run time: its files, its cache, and its agreement with the trained one."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from inkmatch.demo import tattoos
from inkmatch.errors import ModelError
from inkmatch.marks import CODE_BITS
from inkmatch.train.network import JointNetwork
from inkmatch.vision.backbone import POSITIONS, read_backbone
from inkmatch.vision.files import BACKBONE_FILE, SHIPPED, ModelFiles
from inkmatch.vision.network import WEIGHTS, Network
from inkmatch.vision.patches import Grid, Positions, cut, resize

GRID = Grid(13, 10)


@pytest.fixture(scope="module")
def backbone():
    return read_backbone(ModelFiles().backbone_path())


@pytest.fixture(scope="module")
def pixels():
    return resize(tattoos.photo(3)[0], GRID.size)


def test_the_8_bit_graphs_compute_what_was_trained(engine, backbone, pixels):
    trained = JointNetwork(CODE_BITS)
    trained.load(backbone | load_file(SHIPPED / WEIGHTS))
    inputs = cut(pixels), Positions(backbone[POSITIONS]).of(GRID)
    with torch.no_grad():
        taps = trained.backbone(*(torch.tensor(each).flatten(0, 1)[None] for each in inputs))
        maps = trained.detection(taps, *GRID)[0].numpy()
        for drawing in False, True:
            latent, local, _ = trained.coding(taps, torch.tensor([int(drawing)]))
            described = engine.network.describe(pixels, drawing)
            assert described.latent @ latent[0].numpy() > 0.97
            assert (described.local * local[0].numpy()).sum(1).mean() > 0.97
    assert np.corrcoef(engine.network.cells(pixels).ravel(), maps.ravel())[0, 1] > 0.99


def test_positions_are_resampled_as_the_backbone_does(backbone):
    table = torch.tensor(backbone[POSITIONS]).permute(2, 0, 1)[None]
    expected = torch.nn.functional.interpolate(table, GRID, mode="bicubic")[0].permute(1, 2, 0)
    assert np.allclose(Positions(backbone[POSITIONS]).of(GRID), expected, atol=1e-4)


def test_a_backbone_folder_serves_and_the_cache_then_does(engine, pixels, tmp_path, monkeypatch):
    monkeypatch.setenv("INKMATCH_CACHE", str(tmp_path / "cache"))
    copy = tmp_path / BACKBONE_FILE
    copy.symlink_to(ModelFiles().backbone_path())
    first = Network(ModelFiles(backbone=tmp_path)).describe(pixels)
    copy.unlink()
    again = Network(ModelFiles(backbone=tmp_path)).describe(pixels)
    assert np.array_equal(first.latent, again.latent)
    assert np.array_equal(first.latent, engine.network.describe(pixels).latent)


@pytest.mark.parametrize(("content", "cause"), [(None, "are not there"), (b"<html>", "damaged")])
def test_a_wrong_backbone_folder_says_what_to_do(tmp_path, content, cause):
    if content:
        (tmp_path / BACKBONE_FILE).write_bytes(content)
    with pytest.raises(ModelError, match=f"{cause}.*INKMATCH_BACKBONE"):
        ModelFiles(backbone=tmp_path).backbone_path()


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a model folder"):
        ModelFiles(tmp_path).path(WEIGHTS)


def test_damaged_weights_are_named(engine, pixels, tmp_path):
    shutil.copy(SHIPPED / WEIGHTS, tmp_path)
    assert Network(ModelFiles(tmp_path)).digest == engine.network.digest
    (tmp_path / WEIGHTS).write_bytes((SHIPPED / WEIGHTS).read_bytes()[:9000])
    with pytest.raises(ModelError, match=f"{WEIGHTS}: damaged"):
        Network(ModelFiles(tmp_path)).describe(pixels)
