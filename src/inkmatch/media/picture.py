"""An upright image, decoded no larger than its use needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from inkmatch.errors import InputError
from inkmatch.marks import Box, Hint, Kind

type Pixels = NDArray[np.uint8]

WORKING_SIDE = 640
"""A picture's `pixels` have from once to twice as many on the longer side, if the file does."""


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """One still, page or video frame.

    `pixels` is RGB, (height, width, 3), and may be smaller than `size`, the stored (width, height)
    that boxes refer to. `enlarge(scale)` decodes it again, at `scale` times `size` or more,
    up to 64 million pixels. `kind` and `metadata` are what the file itself says of this picture.
    """

    pixels: Pixels
    size: tuple[int, int]
    page: int = 0
    time: float | None = None
    enlarge: Callable[[float], Pixels] | None = None
    kind: Kind | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, pixels: Pixels) -> Picture:
        return cls(pixels, (pixels.shape[1], pixels.shape[0]))

    @property
    def frame(self) -> Box:
        return Box(0, 0, *self.size)

    def fits(self, box: Box) -> bool:
        """Whether `box` lies inside, give or take the rounding of a labelling tool."""
        width, height = self.size
        slack = max(2, max(self.size) // 100)
        return (
            -slack <= box.x1 < min(box.x2, width)
            and -slack <= box.y1 < min(box.y2, height)
            and 0 < box.x2 <= width + slack
            and 0 < box.y2 <= height + slack
        )

    def checked(self, hint: Hint, name: object) -> Hint:
        """`hint` with its box clipped to the picture. Refuses a box or eyes that lie outside."""
        width, height = self.size
        outside = f"outside the image, which is {width} x {height} pixels when upright"
        if hint.eyes and not all(0 <= x <= width and 0 <= y <= height for x, y in hint.eyes):
            raise InputError(name, f"the eyes lie {outside}")
        if (box := hint.box) is None:
            return hint
        if not self.fits(box):
            fault = "is empty" if min(box.width, box.height) <= 0 else f"lies {outside}"
            raise InputError(name, f"the box {','.join(map(str, box))} {fault}")
        clipped = Box(max(box.x1, 0), max(box.y1, 0), min(box.x2, width), min(box.y2, height))
        return replace(hint, box=clipped)

    def crop(self, box: Box, side: int) -> Pixels:
        """The pixels of `box`, with `side` or more on the longer edge where the file has them."""
        pixels = self.pixels
        scale = min(1.0, side / max(box.width, box.height))
        if self.enlarge and pixels.shape[1] < int(scale * self.size[0]):
            pixels = self.enlarge(scale)
        across, down = pixels.shape[1] / self.size[0], pixels.shape[0] / self.size[1]
        left, top = int(box.x1 * across), int(box.y1 * down)
        right, bottom = max(left + 1, round(box.x2 * across)), max(top + 1, round(box.y2 * down))
        return pixels[top:bottom, left:right]


def fitted(image: Image.Image, side: int, *, enlarge: bool = False) -> Image.Image:
    """`image` with its longer edge at `side` or less. Pillow's `thumbnail` can leave no rows."""
    if (scale := side / max(image.size)) >= 1 and not enlarge:
        return image
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, reducing_gap=2)
