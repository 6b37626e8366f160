"""Whole tattoo designs: a motif with foliage, flowers and lettering around it."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from inkmatch.demo import motifs
from inkmatch.demo.shapes import (
    BARE,
    BLACK,
    Design,
    Shape,
    band,
    curve,
    mirrored,
    placed,
    polygon,
    turn,
)

_WORDS = (
    *("HOPE", "HOLD FAST", "LUCK", "TRUE", "FREE", "HOME", "COURAGE", "WILD"),
    *("ALWAYS", "ROAM", "NORTH", "BRAVE", "DREAM", "ONWARD", "STEADY", "LOVE", "RISE"),
)


def design(seed: int) -> Design:
    """Neighbouring seeds have different motifs, and no two seeds have the same design."""
    rng = np.random.default_rng([seed, 0])
    motif = motifs.MOTIFS[seed % len(motifs.MOTIFS)]
    shapes = motif(rng)
    match motif:
        case motifs.mandala | motifs.tribal | motifs.mountains:
            return shapes
        case motifs.lotus:
            return [*placed(motifs.mandala(rng), 0.8, -0.6j), *shapes]
        case motifs.butterfly:
            return [*placed(_spray(rng), 0.5, 0.75j), *placed(shapes, turn(rng.normal(0, 0.03)))]
        case motifs.rose | motifs.bloom:
            shapes = [*_foliage(rng, 7, 0.55, 1), *shapes]
        case motifs.anchor | motifs.compass | motifs.star | motifs.heart:
            depth = 0.62j if motif is motifs.heart else -0.7j
            shapes += placed(_spray(rng), rng.uniform(0.3, 0.36), rng.choice([-0.52, 0.52]) + depth)
    banner = _banner(_WORDS[seed % len(_WORDS)], rng)
    depth = 0.1j if motif in (motifs.anchor, motifs.heart) else 1j
    return shapes + placed(banner, turn(rng.uniform(-0.03, 0.03)), depth)


def _foliage(rng: Generator, count: int, start: float, size: float) -> Design:
    directions = [turn((index + rng.random() * 0.7) / count) for index in range(count)]
    return [
        shape
        for out in directions
        for shape in placed(motifs.leaf(), 1j * out * size * rng.uniform(0.8, 1.1), start * out)
    ]


def _spray(rng: Generator) -> Design:
    return [*_foliage(rng, 5, 0.6, 1.3), *(motifs.rose, motifs.bloom)[rng.integers(2)](rng)]


def _banner(word: str, rng: Generator) -> Design:
    sag = rng.choice([-1, 1]) * rng.uniform(0.1, 0.22)
    tail = polygon(np.array([0.55 - 0.05j, 1.08 - 0.05j, 0.95 + 0.12j, 1.08 + 0.3j, 0.55 + 0.3j]))
    ribbon = Shape(band(curve([-0.78, -0.4, 0, 0.4, 0.78]), 0.19))
    shapes = [*mirrored([Shape(tail.path, BARE, 0.6 + 0.1j)]), ribbon, *_lettering(word)]
    return [Shape(s.path - 1j * sag * s.path.real**2, s.fill, s.shade, s.weight) for s in shapes]


def _lettering(word: str) -> Design:
    """A word's outlines, 1.3 units wide, with the holes in its letters on top."""
    sheet = Image.new("L", (720, 120))
    ImageDraw.Draw(sheet).text(
        (10, 10), word, fill=255, font=ImageFont.load_default(90), stroke_width=3
    )
    mask = (np.asarray(sheet.crop(sheet.getbbox())) > 127).astype(np.uint8)
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    scale = np.array([1.3 / mask.shape[1], 0.23j / mask.shape[0]])
    return [
        Shape(contour[:, 0] @ scale - (0.65 + 0.115j), BLACK if parent < 0 else BARE, weight=0)
        for contour, parent in zip(contours, np.asarray(tree)[0, :, 3], strict=True)
    ]
