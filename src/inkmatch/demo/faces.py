"""A face that belongs to nobody, as a portrait photo and as a pencil sketch."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inkmatch.demo.shapes import Layer, Path, area, band, circle, curve, strokes, symmetric
from inkmatch.demo.texture import blend, blur, noise, photographed, sample, skin_tone
from inkmatch.marks import Box, Point
from inkmatch.media.picture import Pixels

_SIZE = (500, 400)
# Features are laid out from the point between the eyes, in units of half the eyes' distance.
_ORIGIN = 200 + 228j
_UNIT = 44


@dataclass(frozen=True, slots=True)
class _Build:
    width: float
    jaw: float
    chin: float
    nose: float
    nostrils: float
    mouth: float
    smile: float
    lips: float
    eye: float
    slant: float
    brow: float
    arch: float
    hairline: float
    hair: float

    @classmethod
    def of(cls, rng: Generator) -> _Build:
        low = (2.1, 1.5, 3.4, 1.25, 0.48, 2.1, 0.7, 0.16, 0.15, -0.03, 0.5, 0.05, 1.7, -0.3)
        high = (2.4, 2.05, 3.85, 1.55, 0.68, 2.35, 0.98, 0.3, 0.21, 0.09, 0.72, 0.2, 2.4, 3.5)
        return cls(*rng.uniform(low, high))


def photo(seed: int, view: int = 0) -> tuple[Pixels, Box, tuple[Point, Point]]:
    """A portrait, with the face's box and its eyes. Each view has its own light and backdrop."""
    rng = np.random.default_rng([seed, 5, view])
    scene, box = _portrait(seed, skin_tone((0.2 + seed * 0.618) % 1), rng.uniform(0.55, 0.8), rng)
    eyes = (_ORIGIN.real - _UNIT, _ORIGIN.imag), (_ORIGIN.real + _UNIT, _ORIGIN.imag)
    return photographed(scene, rng), box, eyes


def sketch(seed: int) -> Pixels:
    """The face of `seed` in pencil: edges as lines, shadows hatched, a little out of true."""
    rng = np.random.default_rng([seed, 6])
    grey = _portrait(seed, skin_tone(0), 1, rng)[0].mean(-1)
    down, across = np.indices(_SIZE, np.float32)
    grey = sample(grey, *(axis + 1.8 * noise(rng, _SIZE, 90) for axis in (across, down)))
    lines = (1 - blur(grey, 0.8) / (blur(grey, 3) + 0.01) - 0.015).clip(0, 0.3) * 2.2
    hatching = np.sin(1.5 * (across + 0.7 * down) + 1.6 * noise(rng, _SIZE, 14))
    shading = (0.8 - blur(grey, 1.5)).clip(0, 1) * (0.7 + 0.16 * hatching)
    graphite = (lines + shading) * (1 + 0.16 * noise(rng, _SIZE, 1.3))
    paper = np.full((*_SIZE, 3), 0.96, np.float32)
    return photographed(blend(paper, 0.14, graphite * ((490 - down) / 70).clip(0, 1)), rng)


def _portrait(seed: int, tone: Layer, wall: float, rng: Generator) -> tuple[Layer, Box]:
    body = np.random.default_rng([seed, 4])
    b = _Build.of(body)
    hair = np.array([1, 0.76, 0.56]) * body.choice([0.1, 0.14, 0.24, 0.4])
    cheek = [b.width * 0.75 - 2.3j, b.width - 0.8j, b.width * 0.98 + 0.8j, b.jaw + 2.45j]
    outline = symmetric(curve([-2.9j, *cheek, 0.75 + (b.chin - 0.18) * 1j, b.chin * 1j]))
    head = _cover(outline)
    crown = [1.6 - 3.1j, b.width + 0.3 - 1.7j, b.width + 0.3 + b.hair * 1j, 1 + b.hair * 1j]
    mane = _cover(symmetric(curve([-3.55j, *crown])), 2)
    strands = _strands(body, hair)

    scene = blend(np.full((*_SIZE, 3), wall, np.float32), strands * 0.8, mane)
    neck = _cover(symmetric(curve([1.6 + 1j, 1.5 + 3.6j, 2.1 + 4.7j, 2 + 7j])))
    under_chin = 0.86 - 0.33 * blur(np.roll(head, 16, axis=0), 10)
    scene = blend(scene, tone * (under_chin * blur(neck, 14) ** 0.4)[..., None], neck)
    collar = np.append(curve([5.4j, 1.2 + 5j, 1.8 + 4.1j]), [3 + 4.7j, 5 + 5.4j, 5 + 7j, 7j])
    cloth = (rng.uniform(0.15, 0.5) + rng.uniform(0, 0.12, 3)) * wall
    folds = 1 + 0.07 * noise(rng, _SIZE, 40)
    scene = blend(scene, cloth * folds[..., None], _cover(symmetric(collar)))
    ear = b.width + curve([-0.1, 0.22 - 0.2j, 0.36 + 0.25j, 0.2 + 1j, -0.1 + 1.3j])
    scene = blend(scene, tone * (0.8, 0.7, 0.68), _pair(ear))
    scene = blend(scene, tone * 0.45, 0.7 * _pair(band(ear * 0.96 + 0.03j, 0.04), 2))
    scene = blend(scene, _features(b, _flesh(b, head, tone, rng), tone, hair, body), head)

    parting = body.uniform(-1, 1)
    temple = b.width - 0.1 - 0.1j
    fringe = [-temple.conjugate(), -1.75 - 1.4j, parting - b.hairline * 1j, 1.75 - 1.4j, temple]
    cap = np.append(curve(fringe), [4, 4 - 5j, -4 - 5j, -4])
    scene *= (1 - 0.35 * head * _cover(cap + 0.1j, 6))[..., None]
    ragged = (_cover(cap, 4) - 0.5) * 3 + 0.5 + (strands[..., 0] / hair[0] - 1) * 0.7
    scene = blend(scene, strands, ragged.clip(0, 1) * mane * (_cover(cap, 4) > 0.03))
    low, high = (_ORIGIN + _UNIT * z for z in (-b.width - 2.1j, b.width + b.chin * 1j))
    return scene, Box(int(low.real), int(low.imag), int(high.real), int(high.imag))


def _flesh(b: _Build, head: Layer, tone: Layer, rng: Generator) -> Layer:
    """Skin, shaded by a relief of the skull and nose."""
    hollows = 0.3 * _bump(0.9 - 0.05j, 0.6, 0.4) + 0.07 * _bump(1.5 + 2j, 0.45, 0.6)
    wings = _bump(complex(b.nostrils - 0.17, b.nose - 0.1), 0.18, 0.18)
    relief = (
        2.6 * blur(head, 26)
        - hollows
        + 0.3 * _bump(b.nose * 0.55j, 0.27, 0.7)
        + 0.36 * _bump((b.nose - 0.2) * 1j, 0.3, 0.28)
        + 0.17 * wings
        + 0.16 * _bump(1.3 + 1j, 0.65, 0.6)
        + 0.2 * _bump(b.mouth * 1j, 0.8, 0.42)
        + 0.22 * _bump((b.chin - 0.5) * 1j, 0.6, 0.32)
    )
    slope_y, slope_x = np.gradient(relief * _UNIT)
    facing = (1 + rng.uniform(-0.3, 0.3) * slope_x + 0.42 * slope_y) / np.sqrt(
        1.2 * (1 + slope_x**2 + slope_y**2)
    )
    light = (0.4 + 0.64 * facing.clip(0, 1)) * (1 - 0.45 * hollows)
    light *= 1 + 0.012 * noise(rng, _SIZE, 1.6) + 0.008 * noise(rng, _SIZE, 14)
    skin = tone * light[..., None] ** np.array([0.85, 1.05, 1.1], np.float32)
    skin = blend(skin, skin * (1, 0.86, 0.86), 0.6 * _bump(1.35 + 1.2j, 0.6, 0.55))
    return np.asarray(skin + 0.06 * facing.clip(0, 1)[..., None] ** 24, np.float32)


def _features(b: _Build, face: Layer, tone: Layer, hair: Layer, rng: Generator) -> Layer:
    inner, outer = 0.56 + 0.05j, 1.46 - b.slant * 1j
    lid = curve([inner, 0.82 - b.eye * 0.85j, 1.17 - b.eye * 0.9j, outer])
    under = curve([outer, 1.15 + b.eye * 0.7j, 0.85 + b.eye * 0.65j, inner])
    iris = ((0.25, 0.15, 0.08), (0.16, 0.1, 0.06), (0.28, 0.36, 0.4))[rng.integers(3)]
    eye = blend(np.full_like(face, 0.78), iris, _pair(circle(0.19, 1 - 0.02j)))
    eye = blend(eye, 0.03, _pair(circle(0.08, 1 - 0.02j)))
    eye *= (1 - 0.6 * _pair(band(lid, 0.06), 2.5))[..., None]
    eye = blend(eye, 1, _cover(circle(0.02, 0.94 - 0.07j)) + _cover(circle(0.02, -1.06 - 0.07j)))
    face = blend(face, eye, _pair(np.append(lid, under)))
    face = blend(face, 0.07, 0.9 * _pair(band(lid, [0.005, 0.025, 0.03, 0.015])))

    fold = curve([b.nostrils + b.nose * 1j, b.smile + 0.1 + (b.nose + 0.45) * 1j])
    wing = b.nostrils + b.nose * 1j + curve([-0.1 - 0.36j, 0.02 - 0.14j, -0.08 + 0.04j])
    for crease, depth, softness in (
        (lid - 0.13j, 0.45, 1.3),
        (under, 0.4, 1),
        (under + 0.17j, rng.uniform(0.1, 0.4), 2.5),
        (fold, rng.uniform(0.2, 0.6), 3.5),
        (wing, 0.6, 1.5),
    ):
        face = blend(face, tone * 0.35, depth * _pair(band(crease, [0, 0.025, 0]), softness))
    face = blend(face, tone * 0.2, _bump(complex(b.nostrils * 0.5, b.nose + 0.02), 0.13, 0.06))

    brow = (
        curve([0.4 + 0.08j, 0.85 - b.arch * 0.6j, 1.35 - b.arch * 1j, 1.75 + 0.12j]) - b.brow * 1j
    )
    bushy = _pair(band(brow, np.array([0.9, 1, 0.8, 0.1]) * rng.uniform(0.07, 0.14)), 1.8)
    face = blend(face, hair * 0.8, bushy * (0.85 + 0.15 * noise(rng, _SIZE, 1.5)))

    upper = curve([b.lips * -0.6j, 0.2 - b.lips * 0.8j, b.smile * 0.65 - b.lips * 0.4j, b.smile])
    lower = curve([b.lips * 1.15j, b.smile * 0.55 + b.lips * 0.9j, b.smile])
    for lip, colour in (upper, (0.76, 0.55, 0.57)), (lower, (0.95, 0.7, 0.72)):
        face = blend(face, face * colour, _cover(symmetric(lip) + b.mouth * 1j, 1.3))
    seam = curve([-b.smile, -0.3, 0.04j, 0.3, b.smile]) + b.mouth * 1j
    return blend(face, tone * 0.18, 0.85 * _cover(band(seam, 0.015), 1.1))


def _strands(rng: Generator, colour: Layer) -> Layer:
    """Hair all over the picture, falling both ways from the crown."""
    roots = rng.uniform(-3, 3, 1500) + 1j * rng.uniform(-4, 4, 1500)
    flow = np.sign(roots.real) * np.exp(-(roots.imag + 3.6) * 0.7) + 0.55j
    paths = roots[:, None] + np.outer(flow / np.abs(flow), np.linspace(-0.5, 0.5, 3))
    sheen = blur(strokes(_ORIGIN + _UNIT * paths, _SIZE), 0.6) + 0.5 * _bump(-2.7j, 1.8, 0.5)
    return np.asarray(colour * (0.65 + 0.6 * sheen[..., None]), np.float32)


def _cover(path: Path, softness: float = 0.6) -> Layer:
    return blur(area(_ORIGIN + _UNIT * path, _SIZE), softness)


def _pair(path: Path, softness: float = 0.6) -> Layer:
    """A shape on the right of the face, and its mirror image."""
    right = _cover(path, softness)
    return right + np.roll(right[:, ::-1], 1, axis=1)


def _bump(centre: complex, width: float, height: float) -> Layer:
    """A Gaussian of height 1, on both sides of the face."""
    x = np.abs(np.arange(_SIZE[1]) - _ORIGIN.real) / _UNIT - centre.real
    y = (np.arange(_SIZE[0]) - _ORIGIN.imag) / _UNIT - centre.imag
    return np.outer(np.exp(-((y / height) ** 2)), np.exp(-((x / width) ** 2))).astype(np.float32)
