"""What light, skin, time and cameras do to a picture. Grey or RGB in, the same out."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from inkmatch.media.picture import Pixels
from inkmatch.train.noise import blur, field
from inkmatch.vision.backbone import Floats
from inkmatch.vision.patches import resize, to_grey


def wear(pixels: Pixels, rng: Generator, strength: float = 1.0) -> Pixels:
    """A random mix of every effect; `strength` scales how often each one applies."""
    values = pixels.astype(np.float32)
    for chance, effect in (
        (0.18, fade),
        (0.25, darken_skin),
        (0.8, relight),
        (0.18, glare),
        (0.15, discolour),
        (0.12, add_hair),
        (0.22, defocus),
        (0.25, add_grain),
    ):
        if rng.random() < chance * strength:
            values = effect(values, rng)
    pixels = to_pixels(values)
    if rng.random() < 0.2 * strength:
        height, width = pixels.shape[:2]
        small = rng.uniform(0.33, 0.75)
        tiny = resize(pixels, (max(4, int(width * small)), max(4, int(height * small))))
        pixels = resize(tiny, (width, height))
    return compress(pixels, int(rng.integers(15, 70))) if rng.random() < 0.3 * strength else pixels


def to_pixels(values: np.ndarray) -> Pixels:
    return values.clip(0, 255).astype(np.uint8)


def any_grey(pixels: Pixels, rng: Generator) -> Pixels:
    """Grey as some sensor sees it: mostly by luminance, at times by red alone, like infrared."""
    if rng.random() < 0.6:
        return to_grey(pixels)
    return np.asarray(cv2.transform(pixels, rng.dirichlet([0.8, 0.6, 0.4])[None]), np.uint8)


def fade(values: Floats, rng: Generator) -> Floats:
    """Ink that has spread and paled towards the skin around it."""
    reach = max(values.shape[:2]) // 14 | 1
    skin = blur(np.asarray(cv2.dilate(values, np.ones((reach, reach), np.uint8))), reach / 4)
    left = (rng.uniform(0.4, 0.8) + 0.1 * _over(values, 5, rng)).clip(0.15, 1)
    return np.asarray(skin + (blur(values, reach * rng.uniform(0.02, 0.07)) - skin) * left)


def darken_skin(values: Floats, rng: Generator) -> Floats:
    """Melanin dims what lies beneath it, blue most, while the surface reflects as before."""
    passed = rng.uniform(0.25, 0.6) ** (np.array([0.8, 1.05, 1.2]) if values.ndim == 3 else 1)
    sheen = rng.uniform(5, 22) * (1 + 0.5 * _over(values, 5, rng)).clip(0)
    grain = 1.5 * rng.standard_normal(values.shape, np.float32)
    return np.asarray(values * passed + sheen + grain, np.float32)


def relight(values: Floats, rng: Generator) -> Floats:
    light = np.exp(rng.uniform(0.05, 0.25) * _over(values, 3, rng) + rng.normal(0, 0.2))
    gamma = float(np.exp(rng.normal(0, 0.28)))
    return np.asarray(255 * (values.clip(0) / 255) ** gamma * light, np.float32)


def glare(values: Floats, rng: Generator) -> Floats:
    spots = (_over(values, 5, rng) + 0.35 * _over(values, 48, rng) - 1).clip(0, 1)
    return np.asarray(values + (255 - values) * spots * rng.uniform(0.3, 0.8), np.float32)


def discolour(values: Floats, rng: Generator) -> Floats:
    """Blotches, as of bruising, lividity or decay."""
    blotches = (_over(values, 6, rng) + 0.5 * _over(values, 20, rng)).clip(0, 1.5) / 1.5
    return np.asarray(values * (1 - blotches * rng.uniform(0.1, 0.6, values.shape[2:])), np.float32)


def add_hair(values: Floats, rng: Generator) -> Floats:
    height, width = values.shape[:2]
    count = rng.integers(60, 350)
    lie = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.35, (count, 4)).cumsum(1)
    steps = np.stack([np.cos(lie), np.sin(lie)], -1) * max(height, width) * rng.uniform(0.02, 0.06)
    hairs = steps.cumsum(1) + rng.uniform(0, (2 * width, 2 * height), (count, 1, 2))
    layer = np.zeros((2 * height, 2 * width), np.uint8)
    cv2.polylines(layer, list(hairs.astype(np.int32)), False, (255,))
    cover = resize(layer, (width, height)).reshape(height, width, *[1] * (values.ndim - 2))
    return np.asarray(values * (1 - cover / 255 * rng.uniform(0.5, 1)), np.float32)


def defocus(values: Floats, rng: Generator) -> Floats:
    if rng.random() < 0.75:
        return blur(values, rng.uniform(0.5, 1.6))
    shake = np.zeros((7, 7), np.float32)
    x, y = (int(end) for end in rng.integers(0, 7, 2))
    cv2.line(shake, (x, y), (6 - x, 6 - y), (1.0,))
    return np.asarray(cv2.filter2D(values, -1, shake / shake.sum()), np.float32)


def add_grain(values: Floats, rng: Generator) -> Floats:
    return values + rng.standard_normal(values.shape, np.float32) * rng.uniform(1, 7)


def compress(pixels: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.uint8)


def stamp(pixels: Pixels, seed: int) -> Pixels:
    """A watermark or a ruler. One seed gives one stamp, so that strangers can share it."""
    rng = np.random.default_rng(seed)
    height, width = pixels.shape[:2]
    marked = pixels.copy()
    if rng.random() < 0.5:
        text = "".join(rng.choice(list(string.ascii_letters), rng.integers(5, 12)))
        place = int(width * rng.uniform(0, 0.3)), int(height * rng.uniform(0.15, 0.97))
        cv2.putText(marked, text, place, int(rng.integers(8)), width / 260, (255,) * 3, 1)
        opacity = rng.uniform(0.5, 1)
        return np.asarray(cv2.addWeighted(marked, opacity, pixels, 1 - opacity, 0), np.uint8)
    quarters = int(rng.integers(4))
    edge = np.rot90(marked, quarters)
    depth, step = max(4, int(len(edge) * rng.uniform(0.06, 0.13))), int(rng.integers(3, 6))
    edge[:depth] = 235
    edge[depth * 2 // 3 : depth, ::step] = edge[depth // 4 : depth, :: 5 * step] = 20
    return marked


def _over(values: Floats, knots: int, rng: Generator) -> Floats:
    """A smooth field that broadcasts over `values`."""
    smooth = field(values.shape[:2], knots, rng)
    return smooth if values.ndim == 2 else smooth[..., None]
