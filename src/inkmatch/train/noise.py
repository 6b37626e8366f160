"""Smooth random fields, for light, skin and deformation."""

import cv2
import numpy as np
from numpy.random import Generator

from inkmatch.vision.backbone import Floats


def field(shape: tuple[int, ...], knots: int, rng: Generator) -> Floats:
    """Unit-variance noise of `shape`, (height, width), with `knots` free values along each side."""
    coarse = rng.standard_normal((knots, knots), np.float32)
    return np.asarray(cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def blur(values: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)
