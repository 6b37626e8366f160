"""Batches for the detection head: photos and faces, stitched at random into one image."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from inkmatch.media.images import read_picture
from inkmatch.media.picture import Pixels
from inkmatch.train import artwork, wear
from inkmatch.train.folder import Exhibit, Face
from inkmatch.vision.backbone import Floats
from inkmatch.vision.cells import turn
from inkmatch.vision.patches import Grid, resize, to_grey

_GRIDS = [Grid(21, 16), Grid(21, 16), Grid(16, 21), Grid(18, 18), Grid(23, 15), Grid(22, 18)]
_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
_SMALLEST = 7


@dataclass(frozen=True, slots=True)
class Target:
    box: Floats  # x1, y1, x2, y2 as shares of the image
    ignored: bool = False  # too small or too cut to be asked for, yet no mistake to find
    landmarks: Floats | None = None  # a face's, as `vision.cells` places them
    turns: int = 0
    drawn: bool = False

    @property
    def area(self) -> float:
        return float((self.box[2:] - self.box[:2]).prod())


@dataclass(frozen=True, slots=True)
class Scene:
    pixels: Pixels
    targets: tuple[Target, ...]
    faces_labelled: bool


class Scenes:
    def __init__(
        self, exhibits: Sequence[Exhibit], faces: Sequence[Face], art: artwork.Artwork
    ) -> None:
        self._photos = [exhibit for exhibit in exhibits if not exhibit.drawing]
        portraits: dict[Path, list[Face]] = defaultdict(list)
        for face in faces:
            portraits[face.path].append(face)
        self._portraits = list(portraits.values())
        self._art = art

    def batch(self, count: int, rng: Generator, stitching: bool) -> tuple[Grid, list[Scene]]:
        grid = _GRIDS[rng.integers(len(_GRIDS))]
        return grid, [self._scene(grid, rng, stitching) for _ in range(count)]

    def _scene(self, grid: Grid, rng: Generator, stitching: bool) -> Scene:
        width, height = grid.size
        tiles = [(0, 0, width, height)]
        for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 2, 3]) if stitching else 0):
            x, y, across, down = tiles.pop(0)
            share = rng.uniform(0.38, 0.62)
            if across > down:
                seam = int(across * share)
                tiles += [(x, y, seam, down), (x + seam, y, across - seam, down)]
            else:
                seam = int(down * share)
                tiles += [(x, y, across, seam), (x, y + seam, across, down - seam)]
        canvas = np.zeros((height, width, 3), np.uint8)
        targets = []
        labelled = True
        for x, y, across, down in tiles:
            if self._portraits and rng.random() < (0.13 if len(tiles) == 1 else 0.27):
                tile, found = self._portrait((across, down), rng)
            else:
                tile, found = self._photo((across, down), rng)
                labelled = False
            if rng.random() < 0.12:
                tile = np.repeat(to_grey(tile)[..., None], 3, axis=2)
            tile = wear.to_pixels(tile * rng.normal(1, 0.05, 3).astype(np.float32))
            tile = wear.stamp(tile, int(rng.integers(2**30))) if rng.random() < 0.08 else tile
            canvas[y : y + down, x : x + across] = wear.wear(tile, rng, strength=0.4)
            for target in found:
                inside = target.box.clip(0, (across, down) * 2)
                size, whole = inside[2:] - inside[:2], target.box[2:] - target.box[:2]
                if size.min() > 1:
                    ignored = size.prod() < max(0.25 * whole.prod(), _SMALLEST**2)
                    box = target.box if target.landmarks is not None else inside
                    shares = ((box + (x, y) * 2) / (grid.size * 2)).astype(np.float32)
                    targets.append(replace(target, box=shares, ignored=bool(ignored)))
        return Scene(canvas, tuple(targets), labelled)

    def _photo(self, size: tuple[int, int], rng: Generator) -> tuple[Pixels, list[Target]]:
        exhibit = self._photos[rng.integers(len(self._photos))]
        picture = read_picture(exhibit.path)
        pixels = picture.pixels
        boxes = np.reshape(exhibit.boxes, (-1, 4)) * (pixels.shape[1] / picture.size[0])
        if self._art and len(boxes) and rng.random() < 0.3:
            pixels, boxes = self._add_tattoos(pixels.copy(), boxes, rng)
        crosswise = (size[0] > size[1]) != (pixels.shape[1] > pixels.shape[0])
        turns = 2 * (rng.random() < 0.12) + rng.choice([1, 3]) * (
            rng.random() < 0.1 + 0.4 * crosswise
        )
        zoom = float(rng.choice(rng.uniform([0.92, 1, 0.6], [1.1, 1.6, 1])))
        angle = turns * 90 + (rng.normal(0, 9) if rng.random() < 0.25 else 0)
        tile, matrix = _place(pixels, size, None, zoom, angle, rng.random() < 0.5, rng)
        return tile, [Target(_moved(box, matrix)) for box in boxes]

    def _portrait(self, size: tuple[int, int], rng: Generator) -> tuple[Pixels, list[Target]]:
        faces = self._portraits[rng.integers(len(self._portraits))]
        picture = read_picture(faces[0].path)
        scale = picture.pixels.shape[1] / picture.size[0]
        turns, mirrored = int(rng.choice([0, 0, 0, 0, 1, 2, 3])), rng.random() < 0.5
        tight = faces[0].box * scale if rng.random() < 0.2 else None
        zoom = rng.uniform(0.8, 1.05) if tight is not None else min(1, rng.uniform(0.4, 1.6))
        angle = turns * 90 + rng.normal(0, 9)
        tile, matrix = _place(picture.pixels, size, tight, zoom, angle, mirrored, rng)
        targets = []
        for face in faces:
            box = _moved(face.box * scale, matrix)
            points = face.landmarks * scale @ matrix[:, :2].T + matrix[:, 2]
            points = points[_MIRRORED_LANDMARKS] if mirrored else points
            shape = turn(((points - box[:2]) / (box[2:] - box[:2])).astype(np.float32), -turns)
            targets.append(Target(box, landmarks=shape, turns=turns, drawn=face.drawn))
        return tile, targets

    def _add_tattoos(
        self, pixels: Pixels, boxes: np.ndarray, rng: Generator
    ) -> tuple[Pixels, np.ndarray]:
        """Renders small tattoos on smooth places that have the colour of the skin in a real one."""
        x1, y1, x2, y2 = boxes[0].astype(int)
        known = pixels[y1 : y2 + 1 : 3, x1 : x2 + 1 : 3].reshape(-1, 3)
        skin = np.median(known[known[:, 0] >= np.percentile(known[:, 0], 65)], axis=0)
        wanted = len(boxes) + rng.integers(1, 4)
        for _ in range(40 if skin[0] > 1.12 * skin[2] else 0):
            size = (max(pixels.shape) * rng.uniform(0.04, 0.2) * rng.uniform(0.7, 1.3, 2)).astype(
                int
            )
            corner = rng.uniform(0, np.maximum(1, pixels.shape[1::-1] - size)).astype(int)
            area = pixels[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
            if (
                size.min() < 2 * _SMALLEST
                or ((boxes[:, :2] < corner + size) & (boxes[:, 2:] > corner)).all(1).any()
                or np.abs(area[::4, ::4] / (area[::4, ::4, :1] + 1.0) - skin / skin[0]).max() > 0.13
                or np.abs(area[::4, ::4, 0] / skin[0] - 1).max() > 0.3
            ):
                continue
            design = np.rot90(self._art.design(int(rng.integers(2**30))), int(rng.integers(4)))
            shrink = min(area.shape[0] / design.shape[0], area.shape[1] / design.shape[1])
            down, across = (max(4, int(side * shrink)) for side in design.shape)
            ink = cv2.resize(design.copy(), (across, down), interpolation=cv2.INTER_AREA)
            area = area[:down, :across]
            area[:] = artwork.tattoo(area.astype(np.float32), np.sqrt(ink.clip(0)), rng)
            boxes = np.vstack([boxes, [*corner, corner[0] + across, corner[1] + down]])
            if len(boxes) == wanted:
                break
        return pixels, boxes


def _place(
    pixels: Pixels,
    size: tuple[int, int],
    region: Floats | None,
    zoom: float,
    degrees: float,
    mirrored: bool,
    rng: Generator,
) -> tuple[Pixels, np.ndarray]:
    """Fits `region`, or all of `pixels`, to a tile. Gives the tile and the 2x3 matrix used."""
    whole = np.array(pixels.shape[1::-1], float)
    low, high = (np.zeros(2), whole) if region is None else (region[:2], region[2:])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    extent = (high - low)[:: 1 if abs(cos) > abs(sin) else -1]
    fit = size / extent
    scales = zoom * np.sqrt(fit.prod()) * (fit / np.sqrt(fit.prod())) ** rng.uniform(0, 0.5)
    linear = np.diag(scales) @ [[cos, -sin], [sin, cos]] @ np.diag([-1 if mirrored else 1, 1])
    middle = np.divide(size, 2) + rng.uniform(-0.5, 0.5, 2) * np.abs(extent * scales - size)
    shift = middle - linear @ (low + high) / 2
    reduced = np.maximum(1, whole * min(1, scales.max())).astype(int)
    tile = cv2.warpAffine(
        resize(pixels, tuple(reduced)),
        np.column_stack([linear * (whole / reduced), shift]),
        size,
        borderMode=cv2.BORDER_CONSTANT,
        borderValue=(int(rng.choice([0, 255, rng.integers(256)])),) * 3,
    )
    return np.asarray(tile, np.uint8), np.column_stack([linear, shift])


def _moved(box: np.ndarray, matrix: np.ndarray) -> Floats:
    """The box around the ellipse in `box`, after `matrix`."""
    centre = matrix[:, :2] @ (box[:2] + box[2:]) / 2 + matrix[:, 2]
    half = np.linalg.norm(matrix[:, :2] * (box[2:] - box[:2]) / 2, axis=1)
    return np.concatenate([centre - half, centre + half]).astype(np.float32)
