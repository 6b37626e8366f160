"""Line art and lettering, rendered as tattoos to make more identities."""

import io
import json
import string
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import resvg_py
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from inkmatch.errors import InputError
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Pixels
from inkmatch.train.noise import blur, field
from inkmatch.vision.backbone import Floats
from inkmatch.vision.patches import resize, to_grey

SIDE = 256
_LETTERING_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Artwork:
    shapes: tuple[str | Path, ...] = ()  # SVG text, or a picture that is black on white
    fonts: tuple[Path, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Artwork:
        shapes: list[str | Path] = []
        fonts = []
        for path in sorted(folder.rglob("*")):
            match path.suffix.casefold():
                case ".svg":
                    shapes.append(path.read_text(encoding="utf-8"))
                case ".png" | ".jpg" | ".jpeg":
                    shapes.append(path)
                case ".ttf" | ".otf":
                    fonts.append(path)
                case ".json" if path.name == "icons.json":
                    shapes += _iconify(json.loads(path.read_bytes()))
        if not shapes and not fonts:
            raise InputError(folder, "holds no SVG, PNG, JPEG, Iconify icons.json or font")
        return cls(tuple(shapes), tuple(fonts))

    def __bool__(self) -> bool:
        return bool(self.shapes or self.fonts)

    def design(self, number: int) -> Floats:
        """The ink, 0 to 1, of one of endlessly many designs, cropped to its strokes."""
        rng = np.random.default_rng(number)
        if self.fonts and (not self.shapes or rng.random() < _LETTERING_SHARE):
            return _trim(_lettering(self.fonts[rng.integers(len(self.fonts))], rng))
        shape = self.shapes[number % len(self.shapes)]
        if isinstance(shape, Path):
            ink = 255 - to_grey(read_picture(shape).pixels)
        else:
            drawn = resvg_py.svg_to_bytes(svg_string=shape, width=SIDE, skip_system_fonts=True)
            ink = np.asarray(Image.open(io.BytesIO(drawn)).convert("RGBA"))[..., 3]
        solid = _trim(ink)
        if rng.random() < 0.3 or isinstance(shape, Path):
            return solid
        line = outline(solid, int(rng.integers(2, 5)))
        shading = solid * (rng.uniform(0, 0.6) + 0.25 * field(solid.shape, 7, rng))
        return np.asarray(np.maximum(line, shading.clip(0, 1)), np.float32)


def outline(ink: Floats, width: int) -> Floats:
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width + 1, width + 1))
    edge = ink - cv2.erode(ink, pen, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.asarray(edge, np.float32)


def bare_skin(shape: tuple[int, ...], rng: Generator) -> Floats:
    """Grey skin, 0 to 255, of any tone, with a limb's shading and pores."""
    light = 1 + 0.12 * field(shape, 3, rng) + 0.03 * field(shape, 14, rng)
    pores = blur(rng.standard_normal(shape, np.float32), 0.8) * rng.uniform(0.01, 0.08)
    return np.asarray(rng.uniform(70, 215) * (light + pores), np.float32)


def tattoo(skin: Floats, ink: Floats, rng: Generator) -> Pixels:
    """Puts `ink` under `skin` of the same height and width: spread a little, unevenly faded."""
    depth = (rng.uniform(0.45, 0.95) + 0.1 * field(ink.shape, 6, rng)).clip(0.2, 0.95)
    absorbed = blur(ink, rng.uniform(0.4, 1.0) * max(1, max(ink.shape) / 200)) * depth
    if skin.ndim == 3:
        absorbed = absorbed[..., None] * np.array([1.0, 0.93, rng.uniform(0.75, 0.95)], np.float32)
    return np.asarray((skin * (1 - absorbed)).clip(0, 255), np.uint8)


def _iconify(collection: dict[str, dict[str, dict[str, str]]]) -> list[str]:
    view = f"0 0 {collection.get('width', 16)} {collection.get('height', 16)}"
    return [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view}">{icon["body"]}</svg>'
        for icon in collection["icons"].values()
    ]


def _lettering(font: Path, rng: Generator) -> Pixels:
    def word() -> str:
        if rng.random() < 0.15:
            return "".join(rng.choice(list(string.digits), rng.integers(2, 7)))
        letters = [
            str(rng.choice(list("aeiou" if rng.random() < 0.4 else "bcdfghjklmnprstvwyz")))
            for _ in range(rng.integers(3, 9))
        ]
        return "".join(letters).upper() if rng.random() < 0.3 else "".join(letters).title()

    page = Image.new("L", (900, 420))
    lines = "\n".join(word() for _ in range(rng.choice([1, 1, 2, 3])))
    ImageDraw.Draw(page).text(
        (450, 210), lines, 255, ImageFont.truetype(font, 80), anchor="mm", align="center"
    )
    return np.asarray(page)


def _trim(ink: Pixels) -> Floats:
    x, y, width, height = cv2.boundingRect(ink)
    cropped = ink[y : y + height, x : x + width] if width else ink
    scale = SIDE / max(cropped.shape)
    size = (max(16, round(cropped.shape[1] * scale)), max(16, round(cropped.shape[0] * scale)))
    return np.asarray(resize(cropped, size) / 255, np.float32)
