"""Another sight of one tattoo: turned, curved over a limb, cut, worn, or redrawn."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from inkmatch.marks import Box
from inkmatch.media.picture import Picture, Pixels
from inkmatch.train import artwork, wear
from inkmatch.train.noise import blur, field
from inkmatch.train.tracing import trace
from inkmatch.vision.backbone import Floats
from inkmatch.vision.drawing import flatten, ink_box
from inkmatch.vision.patches import Grid, level, resize, to_grey

PATCHES = 144
_GRIDS = [Grid(rows, PATCHES // rows) for rows in (6, 8, 9, 12, 16, 18, 24)]
_SIDE = 260
_MARGIN = 0.3


@dataclass(frozen=True, slots=True)
class Specimen:
    """A tattoo or a drawing, about `_SIDE` across, with what surrounds it."""

    pixels: Pixels
    centre: Floats
    half: Floats  # half the width and height of its box
    drawing: bool = False
    ink: Floats | None = None  # known only for rendered tattoos

    @classmethod
    def photographed(cls, picture: Picture, box: Box) -> Specimen:
        reach = round(_MARGIN * max(box.width, box.height))
        around = np.add(box, [-reach, -reach, reach, reach]).clip(0, picture.size * 2)
        scale = _SIDE / max(box.width, box.height)
        width, height = np.maximum(8, (around[2:] - around[:2]) * scale).astype(int).tolist()
        pixels = resize(picture.crop(Box(*around.tolist()), max(width, height)), (width, height))
        corners = (np.reshape(box, (2, 2)) - around[:2]).astype(np.float32) * scale
        return cls(pixels, corners.mean(0), np.maximum(4, (corners[1] - corners[0]) / 2))

    @classmethod
    def drawn(cls, picture: Picture) -> Specimen:
        flat = flatten(picture.pixels)
        sheet = Picture.of(flat)
        return replace(cls.photographed(sheet, ink_box(flat) or sheet.frame), drawing=True)

    @classmethod
    def rendered(cls, design: Floats, rng: Generator, drawing: bool) -> Specimen:
        half = np.array([design.shape[1] / 2, design.shape[0] / 2], np.float32)
        reach = round(_MARGIN * _SIDE)
        centre = np.asarray(half + reach, np.float32)
        ink = np.pad(design, reach)
        if drawing:
            strokes = artwork.outline((ink > 0.65).astype(np.float32), int(rng.integers(2, 5)))
            return cls(wear.to_pixels(255 - 330 * blur(strokes, 0.7)), centre, half, True)
        pixels = artwork.tattoo(artwork.bare_skin(ink.shape, rng), ink, rng)
        return cls(pixels, centre, half, ink=ink)

    def grey(self, rng: Generator) -> Pixels:
        return self.pixels if self.pixels.ndim == 2 else wear.any_grey(self.pixels, rng)

    def traced(self, rng: Generator) -> Specimen:
        strokes = trace(self.grey(rng), rng)
        places = np.moveaxis(np.indices(strokes.shape, np.float32)[::-1], 0, -1)
        strokes[_radius((places - self.centre) / self.half) > 1.05] = 255
        return replace(self, pixels=strokes, drawing=True)


@dataclass(frozen=True, slots=True)
class View:
    pixels: Pixels  # grey, `grid.size`, as the encoder takes them
    grid: Grid
    places: (
        Floats  # (PATCHES, 2): where each patch lies in the specimen, in patches of a whole view
    )
    drawing: bool
    ink: Floats  # (PATCHES,): 1 on the tattoo, 0 off it, NaN where that is not known


def view(
    specimen: Specimen, rng: Generator, backdrop: Pixels, strength: float, stamp: int | None = None
) -> View:
    """`backdrop` is any grey picture that shows no tattoo; `stamp` seeds a watermark or ruler."""
    grid, units = _geometry(specimen, rng, strength)
    source = (units * specimen.half + specimen.centre).astype(np.float32)
    grey = specimen.grey(rng)
    step = float(np.linalg.norm(source[1:, 0] - source[:-1, 0], axis=-1).mean())
    if step > 1.2:
        grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.4 * step), np.uint8)
    reflect = not specimen.drawing and rng.random() < 0.5
    pixels = np.asarray(
        cv2.remap(
            grey,
            source[..., 0],
            source[..., 1],
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE if reflect else cv2.BORDER_CONSTANT,
            borderValue=(255 if specimen.drawing else int(rng.choice([0, 0, 128, 255])),),
        ),
        np.uint8,
    )
    centres = _per_patch(units, grid)
    ink = np.where(np.abs(centres).max(1) > 1.05, 0, np.where(_radius(centres) < 0.6, 1, np.nan))
    if specimen.drawing:
        pixels = _restroke(pixels, rng)
        ink = _per_patch(255 - pixels.astype(np.float32), grid)[:, 0] > 6
    else:
        if specimen.ink is not None:
            drawn = cv2.remap(specimen.ink, source[..., 0], source[..., 1], cv2.INTER_LINEAR)
            ink = _per_patch(np.asarray(drawn, np.float32), grid)[:, 0] > 0.04
        hidden = _hidden(units, rng)
        behind = resize(backdrop, grid.size)
        pixels = wear.wear(wear.to_pixels(pixels * (1 - hidden) + behind * hidden), rng, strength)
        pixels = pixels if stamp is None else wear.stamp(pixels, stamp)
        ink = np.where(_per_patch(hidden, grid)[:, 0] > 0.7, 0, ink)
    patch = 2 * np.sqrt(specimen.half.prod() / PATCHES)
    places = np.asarray(centres * specimen.half / patch, np.float32)
    return View(level(pixels), grid, places, specimen.drawing, ink.astype(np.float32))


def plain_view(specimen: Specimen) -> View:
    """The specimen as it is, within its box."""
    x1, y1 = np.maximum(0, specimen.centre - specimen.half).astype(int)
    x2, y2 = np.ceil(specimen.centre + specimen.half).astype(int)
    pixels, grid = specimen.pixels[y1:y2, x1:x2], _nearest_grid(x2 - x1, y2 - y1)
    grey = level(resize(pixels if pixels.ndim == 2 else to_grey(pixels), grid.size))
    unknown = np.full(PATCHES, np.nan, np.float32)
    return View(grey, grid, grid.centres(), specimen.drawing, unknown)


def _nearest_grid(width: float, height: float) -> Grid:
    return min(_GRIDS, key=lambda grid: abs(np.log(grid.columns / grid.rows * height / width)))


def _geometry(specimen: Specimen, rng: Generator, strength: float) -> tuple[Grid, Floats]:
    """A grid, and for each of its pixels a place in the specimen, whose box spans -1 to 1."""
    half, drawing = specimen.half, specimen.drawing
    part, middle = np.ones(2), np.zeros(2)
    if rng.random() < (0.1 if drawing else 0.38) * strength:
        share, lean = rng.uniform(0.28, 0.85), rng.uniform(0.5, 1)
        part = share ** np.where(half == half.max(), lean, 1 - lean)
        middle = rng.uniform(-1, 1, 2) * (1 - part)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 * strength else rng.normal(0, 0.15)
    cos, sin = np.cos(angle), np.sin(angle)
    mirror = np.diag([-1 if rng.random() < 0.2 * strength else 1, 1])
    forward = (np.eye(2) + rng.normal(0, 0.11, (2, 2))) @ [[cos, -sin], [sin, cos]] @ mirror
    around = np.linspace(0, 2 * np.pi, 24)
    rim = np.stack([np.cos(around), np.sin(around)], axis=1)
    rim /= _radius(rim.astype(np.float32))[:, None]
    extent = np.abs(rim * part * half @ forward.T).max(0)
    low, high = extent * (1.04 + rng.normal(0, 0.04 if drawing else 0.08, (2, 2))) * [[-1], [1]]
    grid = _nearest_grid(*(high - low))

    coarse = Grid(2 * grid.rows, 2 * grid.columns)
    window: np.ndarray = 2 * coarse.centres().reshape(*coarse, 2) - 1
    window = window / (1 + window @ rng.normal(0, 0.07, 2))[..., None]  # perspective
    units = (low + (window + 1) / 2 * (high - low)) @ np.linalg.inv(forward).T / half + middle
    across = int(half.argmin())  # a limb runs along a tattoo's length, and curves across it
    bent = units[..., across].clip(-1.3, 1.3)
    units[..., across] += rng.normal(0, 0.13) * (bent**2 - 1) + rng.normal(0, 0.1) * (
        bent**3 - bent
    )
    units[..., 1 - across] += rng.normal(0, 0.09) * (bent**2 - 0.5) * half.min() / half.max()
    slack = rng.uniform(0.02, 0.07) if drawing else rng.uniform(0, 0.035)
    units += slack * part * np.stack([field(coarse, 5, rng), field(coarse, 5, rng)], axis=-1)
    return grid, np.asarray(cv2.resize(units.astype(np.float32), grid.size), np.float32)


def _hidden(units: Floats, rng: Generator) -> Floats:
    """0 to 1: where another backdrop, or clothing, replaces the specimen's own pixels."""
    hidden: np.ndarray = np.zeros(units.shape[:2], np.float32)
    if rng.random() < 0.45:
        hidden = ((_radius(units) - rng.uniform(0.95, 1.2)) * rng.uniform(4, 25)).clip(0, 1)
    if rng.random() < 0.18:
        angle = rng.uniform(0, 2 * np.pi)
        beyond = units @ np.array([np.cos(angle), np.sin(angle)], np.float32) - rng.uniform(0.4, 1)
        hidden = np.maximum(hidden, (beyond * 25).clip(0, 1))
    return hidden


def _restroke(pixels: Pixels, rng: Generator) -> Pixels:
    """Another pen: bolder or finer, sharper or softer."""
    bold = cv2.erode(pixels, np.ones((2, 2), np.uint8)) if rng.random() < 0.25 else pixels
    values = blur(np.asarray(bold, np.float32), rng.uniform(0.2, 0.7))
    return wear.to_pixels(255 * (values / 255) ** rng.uniform(0.7, 2))


def _radius(units: Floats) -> Floats:
    """1 on the rim of a rounded box: tattoos seldom fill their corners."""
    return np.asarray(np.cbrt(np.abs(units[..., 0]) ** 3 + np.abs(units[..., 1]) ** 3), np.float32)


def _per_patch(values: Floats, grid: Grid) -> Floats:
    means = cv2.resize(values, grid[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32).reshape(PATCHES, -1)
