"""From a tattoo's box to its 256-bit code and its local features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inkmatch.marks import Box, Detection, Encoding, Kind, Origin, Probe
from inkmatch.media.picture import Picture, Pixels
from inkmatch.vision.boxes import box_within, to_image
from inkmatch.vision.drawing import flatten, ink_box
from inkmatch.vision.keypoints import KEYPOINT, find_keypoints
from inkmatch.vision.network import Description, Network
from inkmatch.vision.patches import Grid, level, resize, sigmoid, to_grey
from inkmatch.vision.tattoo_features import TattooFeatures

PATCHES = 192

_FORMAT = 1  # part of the version: raise it when stored encodings stop being comparable
_SIDE = 384
_SHEET_SIDE = 900


class Pose(NamedTuple):
    quarters: int = 0
    mirrored: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        turned = np.rot90(image, self.quarters)
        return np.ascontiguousarray(turned[:, ::-1] if self.mirrored else turned)

    def undo(self, image: np.ndarray) -> np.ndarray:
        return np.rot90(image[:, ::-1] if self.mirrored else image, -self.quarters)


# The network is trained to ignore pose, and does not wholly: a query is also tried in others.
QUERY_POSES = (Pose(), Pose(2))


class TattooEncoder:
    def __init__(self, network: Network) -> None:
        self._network = network

    @property
    def version(self) -> str:
        return f"tattoo-{_FORMAT}-{self._network.digest}"

    def encode(self, picture: Picture, detection: Detection) -> Encoding:
        grey = to_grey(picture.crop(detection.box, _SIDE))
        (look,) = self._looks(grey, detection.box, [Pose()])
        return Encoding(_code(look), bytes(look))

    def probe(self, picture: Picture, detection: Detection) -> Probe:
        grey = to_grey(picture.crop(detection.box, _SIDE))
        return _probe(detection, self._looks(grey, detection.box, QUERY_POSES))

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
        return _probe(detection, self._looks(flat[y1:y2, x1:x2], box, QUERY_POSES, True))

    def _looks(
        self, grey: Pixels, box: Box, poses: Sequence[Pose], drawing: bool = False
    ) -> list[TattooFeatures]:
        """One look for each pose, all mapped back onto `box`. The first holds the keypoints."""
        grid = Grid.fitting(box.width, box.height, PATCHES)
        pixels = level(resize(grey, grid.size))
        looks: list[TattooFeatures] = []
        for pose in poses:
            latent, local, ink = self._network.describe(pose.apply(pixels), drawing)
            shape = grid[::-1] if pose.quarters % 2 else grid
            local = pose.undo(local.reshape(*shape, -1)).reshape(local.shape)
            ink = pose.undo(ink.reshape(shape))
            keypoints = (
                np.zeros(0, KEYPOINT) if looks else find_keypoints(level(grey), sigmoid(ink))
            )
            description = Description(latent, local, ink.ravel())
            looks.append(TattooFeatures.of(box, grid, description, keypoints))
        return looks


def _code(look: TattooFeatures) -> bytes:
    return np.packbits(look.latent > 0).tobytes()  # Han et al., equation 7


def _probe(detection: Detection, looks: Sequence[TattooFeatures]) -> Probe:
    return Probe(detection, b"".join(map(_code, looks)), b"".join(map(bytes, looks)))
