"""What each cell of the detection head should say about a batch of scenes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inkmatch.train.scenes import Scene
from inkmatch.vision import cells
from inkmatch.vision.patches import Grid

_BYSTANDER = 0.05  # in a photo of a tattoo a face has no box, and finding it is hardly a mistake


class Assignment[Array](NamedTuple):
    """Lengths are in cells. The first two axes are (scenes, cells), or (faces, cells)."""

    boxes: Array  # the box of the cell's mark, as its distances to the left, top, right and bottom
    shares: Array  # the cell's part in its mark's box; those of one mark sum to 1
    classes: Array  # 1 in the channel of the cell's mark, tattoo or face
    weights: Array  # of each of those two channels' errors
    background: Array  # 1 where the cell lies in no box
    face_scenes: Array
    face_shares: Array
    face_shapes: Array  # the `cells.LANDMARKS` channels
    face_turns: Array
    face_drawn: Array


def assign(scenes: Sequence[Scene], grid: Grid) -> Assignment[np.ndarray]:
    """`grid` is that of the cells. The smaller of two boxes owns a cell that lies in both."""
    extent = np.array(grid[::-1], np.float32)
    centres = grid.centres() * extent
    size = (len(scenes), len(centres))
    boxes, weights = np.ones((*size, 4), np.float32), np.ones((*size, 2), np.float32)
    shares, classes = np.zeros(size, np.float32), np.zeros((*size, 2), np.float32)
    free = np.ones(size, bool)
    faces = []
    for number, scene in enumerate(scenes):
        for target in sorted(scene.targets, key=lambda target: target.area):
            low, high = target.box.reshape(2, 2) * extent
            offset = (centres - (low + high) / 2) / ((high - low) / 2).clip(1)
            inside = (np.abs(offset).max(1) < 1) & free[number]
            free[number] &= ~inside
            if target.ignored or not inside.any():
                weights[number, inside] = 0
                continue
            share = np.exp(-2.5 * np.square(offset).sum(1)) * inside
            share /= share.sum()
            shares[number] += share
            boxes[number, inside] = np.hstack([centres - low, high - centres])[inside]
            classes[number, inside, cells.TATTOO if target.landmarks is None else cells.FACE] = 1
            weights[number, inside] = np.sqrt(120 / inside.sum()).clip(0.5, 4)
            if target.landmarks is not None:
                shape = cells.LANDMARK_GAIN * (target.landmarks - cells.MEAN_FACE)
                faces.append((number, share, shape, target.turns, target.drawn))
        if not scene.faces_labelled:
            weights[number, free[number], cells.FACE] *= _BYSTANDER
    owners, parts, shapes, turns, drawn = zip(*faces, strict=True) if faces else [()] * 5
    return Assignment(
        boxes,
        shares,
        classes,
        weights,
        free,
        np.array(owners, np.int64),
        np.array(parts, np.float32).reshape(-1, len(centres)),
        np.array(shapes, np.float32).reshape(-1, cells.MEAN_FACE.size),
        np.array(turns, np.int64),
        np.array(drawn, np.float32),
    )
