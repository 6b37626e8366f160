"""An upright image, decoded no larger than its use needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import Box

type Pixels = NDArray[np.uint8]


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """One still, page or video frame.

    `pixels` is RGB, (height, width, 3), and may be smaller than `size`, the stored (width, height)
    that boxes refer to. `enlarge(scale)` decodes it again, at `scale` times `size` or more.
    """

    pixels: Pixels
    size: tuple[int, int]
    page: int = 0
    time: float | None = None
    enlarge: Callable[[float], Pixels] | None = None

    @classmethod
    def of(cls, pixels: Pixels) -> Picture:
        return cls(pixels, (pixels.shape[1], pixels.shape[0]))

    @property
    def frame(self) -> Box:
        return Box(0, 0, *self.size)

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
