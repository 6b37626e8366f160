"""What the detection head says at each cell of its grid. Training and decoding share this."""

import numpy as np

from inkmatch.vision.backbone import Floats

CELLS_PER_PATCH = 2

TATTOO, FACE, DRAWN = 0, 1, 2  # logits; the first two estimate the IoU of the cell's own box
SIDES = slice(3, 7)  # log distance in cells to the left, top, right and bottom of the box
TURNS = slice(7, 11)  # logits of a face's quarter turns, clockwise
LANDMARKS = slice(11, 21)  # offsets from `MEAN_FACE`, in the box of the face turned upright
CHANNELS = 21
LANDMARK_GAIN = 10
# The logits and sides, and the channels that say the same of a mirror image.
PLAIN, MIRRORED = slice(0, 7), [0, 1, 2, 5, 4, 3, 6]

MEAN_FACE = np.array(
    [[0.27, 0.39], [0.73, 0.39], [0.5, 0.58], [0.3, 0.74], [0.7, 0.74]], np.float32
)


def turn(points: Floats, quarters: int) -> Floats:
    """Turns (x, y) points of the unit square clockwise about its centre."""
    for _ in range(quarters % 4):
        points = np.stack([1 - points[..., 1], points[..., 0]], axis=-1)
    return points
