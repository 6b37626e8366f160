"""The losses say what their equations say."""

import numpy as np
import pytest
import torch

from inkmatch.marks import Box
from inkmatch.train import losses
from inkmatch.train.assignment import Assignment, assign
from inkmatch.train.scenes import Scene, Target
from inkmatch.vision import cells
from inkmatch.vision.boxes import box_overlaps
from inkmatch.vision.detector import decode
from inkmatch.vision.patches import Grid


def test_polarization_is_least_for_pure_bits():
    pure, undecided = torch.tensor([[0.0, 1, 1, 0]]), torch.full((1, 4), 0.5)
    assert losses.polarization(pure) == pytest.approx(1 / (0.125 + 0.01))
    assert losses.polarization(undecided) == pytest.approx(100)


def test_dispersity_is_zero_when_half_the_bits_fire():
    assert losses.dispersity(torch.tensor([[0.0, 1, 1, 0]])) == 0
    assert losses.dispersity(torch.tensor([[1.0, 1, 1, 0]])) == pytest.approx(0.25)


def test_identity_and_pairing_vanish_only_for_the_right_partners():
    classes = torch.eye(4)
    assert losses.identity(classes[[2, 0]], torch.tensor([2, 0]), classes) < 1e-4
    assert losses.identity(classes[[2, 0]], torch.tensor([0, 2]), classes) > 10
    assert losses.pairing(classes[[0, 1, 0, 1]]) < 1e-4
    assert losses.pairing(classes[[0, 1, 1, 0]]) > 10


def test_cells_that_minimise_the_detection_loss_decode_to_the_true_boxes():
    boxes = np.array([[0.1, 0.1, 0.5, 0.8], [0.7, 0.55, 0.9, 0.75]], np.float32)
    scene = Scene(np.zeros((1, 1, 3), np.uint8), tuple(map(Target, boxes)), True)
    wanted = Assignment(*map(torch.from_numpy, assign([scene], Grid(20, 20))))
    maps = torch.zeros(1, 20, 20, cells.CHANNELS, requires_grad=True)
    optimiser = torch.optim.Adam([maps], 0.08)
    for _ in range(120):
        optimiser.zero_grad()
        losses.detection(maps, wanted, mining=True).backward()
        optimiser.step()
    found = decode(maps[0].detach().numpy(), Box(0, 0, 200, 200), least=0.5)
    overlaps = box_overlaps([mark.box for mark in found], boxes * 200)
    assert overlaps.shape == (2, 2) and overlaps.max(0).min() > 0.9
