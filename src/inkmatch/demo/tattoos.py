"""A design as a photo of a tattooed limb, and as a pen sketch on paper."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from inkmatch.demo.designs import design
from inkmatch.demo.shapes import BARE, BLACK, Layer, fitted, paint, placed, strokes, turn
from inkmatch.demo.texture import blend, blur, noise, photographed, sample, skin_tone
from inkmatch.marks import Box
from inkmatch.media.picture import Pixels

_SIZE = (640, 512)
_STENCIL = 600


def photo(seed: int, view: int = 0, inked: bool = True) -> tuple[Pixels, Box]:
    """A limb with the tattoo of `seed`, and its box. Each view has its own pose, light and room."""
    body, rng = np.random.default_rng([seed, 1]), np.random.default_rng([seed, 2, view])
    down, across = np.indices(_SIZE, np.float32)
    middle = complex(*(np.array(_SIZE[::-1]) / 2 + rng.uniform(-22, 22, 2)))
    pose = turn(rng.uniform(-0.05, 0.05)) / (rng.uniform(0.9, 1.08) * 165)
    place = (across + 1j * down - middle) * pose

    # Lengths are in units of the limb's radius at the tattoo.
    along = place.imag
    swell = body.uniform(0.07, 0.14) * np.cos(1.25 * along + body.uniform(0.2, 0.9))
    radius = 0.95 + swell - body.uniform(0.04, 0.09) * along
    side = (place.real - body.uniform(-0.06, 0.06) * np.sin(1.4 * along)) / radius
    limb = ((1 - np.abs(side)) * 70).clip(0, 1)
    angle = np.arcsin(side.clip(-1, 1))

    scale = _STENCIL / body.uniform(2.15, 2.45)
    x = (angle * radius + rng.uniform(-0.14, 0.14)) * scale + _STENCIL / 2
    y = (along + 0.1 * np.cos(angle)) * scale + _STENCIL / 2
    ink = sample(_healed(seed, body), x, y) if inked else np.ones((*_SIZE, 3), np.float32)
    rows, columns = np.nonzero((ink.min(-1) < 0.6) & (limb > 0) if inked else limb)
    box = Box(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)

    # Golden-ratio steps spread any run of seeds over all skin tones.
    skin = _skin(skin_tone((0.2 + seed * 0.618) % 1), rng) * ink
    lamp = rng.uniform(-0.7, 0.7)
    relief = angle + 0.06 * noise(rng, _SIZE, 130) + 0.025 * noise(rng, _SIZE, 1.6)
    facing = np.cos(relief - lamp).clip(0, 1)
    light = (0.42 + 0.62 * facing) * (1 - 0.045 * along) * (0.8 + 0.2 * np.cos(angle))
    # Red light travels farthest under the skin, so shadows there are warm.
    lit = skin * light[..., None] ** np.array([0.85, 1.05, 1.12], np.float32)
    lit += (np.cos(relief - lamp / 2).clip(0, 1) ** 36 * rng.uniform(0.04, 0.1))[..., None]

    shadow = blur(np.roll(limb, int(-45 * lamp), axis=1), 16)
    scene = blend(_room(rng) * (1 - 0.4 * shadow[..., None]), lit, limb)
    hem = -along - rng.uniform(1.5, 1.9) - 0.13 * np.cos(angle)
    scene *= (1 - 0.5 * limb * np.exp(hem.clip(None, 0) * 12))[..., None]
    folds = light * (1 + 0.12 * noise(rng, _SIZE, 45) + 0.05 * noise(rng, _SIZE, 1.5))
    cloth = folds[..., None] * (rng.uniform(0.1, 0.4) + rng.uniform(0, 0.13, 3))
    scene = blend(scene, cloth, np.minimum(hem, 1.07 - np.abs(side)) * 80)
    return photographed(scene, rng), box


def sketch(seed: int) -> Pixels:
    """The design of `seed` in ballpoint, by an unsteady hand, on unevenly lit paper."""
    rng = np.random.default_rng([seed, 3])
    size = (_STENCIL, _STENCIL)
    outlines = [
        replace(shape, fill=shape.fill and (BLACK if shape.fill == BLACK else BARE), shade=None)
        for shape in placed(design(seed), turn(rng.uniform(-0.02, 0.02)))
    ]
    down, across = np.indices(size, np.float32)
    x, y = (
        axis + 3 * noise(rng, size, 110) + 0.6 * noise(rng, size, 14) for axis in (across, down)
    )
    drawn = 1 - sample(paint(fitted(outlines, _STENCIL, 0.8), *size, pen=2), x, y)[..., 0]
    solid = blur(cv2.erode(drawn, np.ones((5, 5), np.uint8)), 0.7)
    scribble = 0.3 + 0.3 * np.sin(1.3 * (x + y) + 1.5 * noise(rng, size, 12))
    pressure = (drawn - solid * scribble) * (0.92 + 0.1 * noise(rng, size, 9))
    light = 0.93 + 0.02 * noise(rng, size, 350) + 0.006 * noise(rng, size, 2)
    paper = light[..., None] * np.array([1, 0.99, 0.96], np.float32)
    return photographed(blend(paper, (0.1, 0.13, 0.3), pressure), rng)


def _healed(seed: int, rng: Generator) -> Layer:
    """The design as it lies in skin: spread a little, and faded in patches."""
    ink = 1 - paint(fitted(design(seed), _STENCIL, 0.94), _STENCIL, _STENCIL, pen=3.6)
    kept = rng.uniform(0.88, 0.96) + 0.025 * noise(rng, ink.shape, 40)
    kept += 0.035 * noise(rng, ink.shape, 2.5)
    spread = 0.85 * blur(ink, 0.9) + 0.15 * blur(ink, 3)
    return np.asarray(1 - spread * kept.clip(0, 1)[..., None])


def _skin(tone: Layer, rng: Generator) -> Layer:
    flush = 0.014 * noise(rng, _SIZE, 60) + 0.01 * noise(rng, _SIZE, 9)
    freckles = (noise(rng, _SIZE, 4) - 2.4).clip(0, 1)
    roots = rng.random((900, 2)) @ np.array([_SIZE[1], 1j * _SIZE[0]])
    growth = rng.normal(8, 3, (900, 1)) * np.exp(1j * rng.normal(0.9, 0.3, (900, 1)))
    hair = strokes(roots[:, None] + growth * np.array([0, 0.5 + 0.08j, 1]), _SIZE)
    dark = 0.014 * noise(rng, _SIZE, 1.7) + 0.3 * freckles + rng.uniform(0.02, 0.09) * hair
    redder = flush[..., None] * np.array([0.3, 1, 1], np.float32)
    return np.asarray(tone * (1 - dark[..., None] - redder))


def _room(rng: Generator) -> Layer:
    """A wall and some furniture, out of focus."""
    wall = rng.uniform(0.25, 0.8) + rng.uniform(-0.04, 0.04) * np.array([1, 0, -1.3])
    room = np.full((_SIZE[0] // 8, _SIZE[1] // 8, 3), wall, np.float32)
    for top, left, height, width in rng.integers((0, 0, 8, 5), (70, 60, 50, 25), (7, 4)):
        room[top : top + height, left : left + width] *= rng.uniform(0.7, 1.18) + rng.normal(
            0, 0.02, 3
        )
    return np.asarray(cv2.resize(blur(room, 1.5), _SIZE[::-1], interpolation=cv2.INTER_CUBIC))
