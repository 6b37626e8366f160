"""Noise, blur and blending, in pictures whose values run from 0 to 1."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from inkmatch.demo.shapes import Layer
from inkmatch.media.picture import Pixels

_SKIN = np.array([(244, 205, 182), (226, 176, 142), (196, 140, 102), (150, 100, 70), (112, 74, 54)])


def skin_tone(depth: float) -> Layer:
    """From pale at 0 to dark at 1."""
    tones = [np.interp(depth, np.linspace(0, 1, len(_SKIN)), channel) for channel in _SKIN.T]
    return np.array(tones, np.float32) / 255


def noise(rng: Generator, size: Sequence[int], grain: float) -> Layer:
    """Smooth noise of about unit spread, with features `grain` pixels across."""
    coarse = rng.standard_normal([int(side / grain) + 2 for side in size[:2]], np.float32)
    return np.asarray(cv2.resize(coarse, (size[1], size[0]), interpolation=cv2.INTER_CUBIC))


def blur(layer: ArrayLike, sigma: float) -> Layer:
    return np.asarray(cv2.GaussianBlur(np.asarray(layer, np.float32), (0, 0), sigma))


def sample(layer: Layer, x: ArrayLike, y: ArrayLike) -> Layer:
    across, down = np.asarray(x, np.float32), np.asarray(y, np.float32)
    return np.asarray(cv2.remap(layer, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def blend(under: Layer, over: ArrayLike, cover: ArrayLike) -> Layer:
    share = np.asarray(cover, np.float32).clip(0, 1)[..., None]
    return np.asarray(under + (np.asarray(over, np.float32) - under) * share)


def photographed(scene: Layer, rng: Generator) -> Pixels:
    """A scene through a lens, onto a noisy sensor."""
    grain = 0.007 * rng.standard_normal((*scene.shape[:2], 1), np.float32)
    return np.asarray((blur(scene, 0.55) + grain).clip(0, 1) * 255 + 0.5, np.uint8)
