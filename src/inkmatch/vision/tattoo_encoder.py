"""From a tattoo's box to its 256-bit code and its local features."""

from collections.abc import Sequence

import numpy as np

from inkmatch.marks import Box, Detection, Encoding, Kind, Origin, Probe
from inkmatch.media.picture import Picture, Pixels
from inkmatch.vision.boxes import box_within, to_image
from inkmatch.vision.drawing import flatten, ink_box
from inkmatch.vision.keypoints import find_keypoints
from inkmatch.vision.network import Network
from inkmatch.vision.patches import Grid, level, resize, sigmoid, to_grey
from inkmatch.vision.tattoo_features import TattooFeatures

PATCHES = 192
_PART_PATCHES = 64  # what a third of an enrolled tattoo was given

_FORMAT = 1  # part of the version: raise it when stored encodings stop being comparable
_SIDE = 384
_SHEET_SIDE = 900


class TattooEncoder:
    def __init__(self, network: Network) -> None:
        self._network = network

    @property
    def version(self) -> str:
        return f"tattoo-{_FORMAT}-{self._network.digest}"

    def encode(self, picture: Picture, detection: Detection) -> Encoding:
        grey = to_grey(picture.crop(detection.box, _SIDE))
        (look,) = self._looks(grey, detection.box, [PATCHES])
        return Encoding(_code(look), bytes(look))

    def probe(self, picture: Picture, detection: Detection, partial: bool = False) -> Probe:
        """A mark that may be `partial` is also seen at the scale it has within a larger one."""
        grey = to_grey(picture.crop(detection.box, _SIDE))
        sizes = [PATCHES, _PART_PATCHES] if partial else [PATCHES]
        return _probe(detection, self._looks(grey, detection.box, sizes))

    def probe_drawing(self, picture: Picture, given: Box | None) -> Probe:
        """The drawing on a sheet, or within the `given` part of it."""
        region = given or picture.frame
        pixels = picture.crop(region, _SHEET_SIDE)
        scale = min(1.0, _SHEET_SIDE / max(pixels.shape))
        width, height = (max(1, round(side * scale)) for side in pixels.shape[1::-1])
        flat = flatten(resize(pixels, (width, height)))
        sheet = Box(0, 0, width, height)
        strokes = ink_box(flat)
        origin = Origin.GIVEN if given else Origin.DETECTED if strokes else Origin.GUESSED
        x1, y1, x2, y2 = strokes or sheet
        margin = 0.02 * np.array([x1 - x2, y1 - y2, x2 - x1, y2 - y1])
        x1, y1, x2, y2 = inner = box_within(np.add([x1, y1, x2, y2], margin), sheet)
        shares = np.reshape(inner, (2, 2)) / (width, height)
        box = box_within(to_image(shares, region).ravel(), region)
        detection = Detection(Kind.TATTOO, given or box, float(strokes is not None), origin)
        return _probe(detection, self._looks(flat[y1:y2, x1:x2], box, [PATCHES], True))

    def _looks(
        self, grey: Pixels, box: Box, sizes: Sequence[int], drawing: bool = False
    ) -> list[TattooFeatures]:
        """A look for each number of patches in `sizes`. They share the first one's keypoints."""
        looks: list[TattooFeatures] = []
        for patches in sizes:
            grid = Grid.fitting(box.width, box.height, patches)
            described = self._network.describe(level(resize(grey, grid.size)), drawing)
            ink = sigmoid(described.ink).reshape(grid)
            keypoints = looks[0].keypoints if looks else find_keypoints(level(grey), ink)
            looks.append(TattooFeatures.of(box, grid, described, keypoints))
        return looks


def _code(look: TattooFeatures) -> bytes:
    return np.packbits(look.latent > 0).tobytes()  # Han et al., equation 7


def _probe(detection: Detection, looks: Sequence[TattooFeatures]) -> Probe:
    return Probe(detection, b"".join(map(_code, looks)), b"".join(map(bytes, looks)))
