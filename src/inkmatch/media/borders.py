"""Where the photos lie in a screenshot, a letterboxed frame or a scan with margins."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import Box
from inkmatch.media.picture import Picture, Pixels

_CELLS = 320
_TOLERANCE = 10
_LEAST_AREA = 0.015


def content_box(picture: Picture) -> Box:
    """The box around the photos that lie on a plain background, or else the whole frame.

    A photo is told from a drawing, or from a limb before a plain backdrop, by its straight edges.
    """
    height, width = picture.pixels.shape[:2]
    step = max(1, max(height, width) // _CELLS)
    pixels = np.ascontiguousarray(picture.pixels[::step, ::step])
    if min(pixels.shape[:2]) < 16 or (content := _off_background(pixels)) is None:
        return picture.frame
    # Text, rules and strokes are thinner than this.
    solid = np.asarray(cv2.morphologyEx(content, cv2.MORPH_OPEN, np.ones((5, 5))), np.uint8)
    _, _, regions, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    boxes = [
        Box(x, y, x + w, y + h)
        for x, y, w, h, area in regions[1:].tolist()
        if area > _LEAST_AREA * solid.size and max(w, h) < 6 * min(w, h)
    ]
    if not any(_is_photo(solid[box.y1 : box.y2, box.x1 : box.x2]) for box in boxes):
        return picture.frame
    x1, y1 = min(box.x1 for box in boxes), min(box.y1 for box in boxes)
    x2, y2 = max(box.x2 for box in boxes), max(box.y2 for box in boxes)
    across, down = step * picture.size[0] / width, step * picture.size[1] / height
    box = Box(
        round(x1 * across),
        round(y1 * down),
        min(round(x2 * across), picture.size[0]),
        min(round(y2 * down), picture.size[1]),
    )
    return (
        box if box.width * box.height < 0.9 * picture.size[0] * picture.size[1] else picture.frame
    )


def _off_background(pixels: Pixels) -> NDArray[np.uint8] | None:
    """Nonzero where a pixel differs from every colour that fills whole rows or columns."""
    lines = [*pixels[::4], *pixels[:, ::4].swapaxes(0, 1)]
    plain = [line[len(line) // 2] for line in lines if np.ptp(line, axis=0).max() <= _TOLERANCE]
    content = np.full(pixels.shape[:2], 255, np.uint8)
    colours = np.array(plain, np.int16).reshape(-1, 3)
    if len(colours) < 2:
        return None
    while len(colours):
        colour = colours[0]
        content[cv2.inRange(pixels, colour - 1.0 * _TOLERANCE, colour + 1.0 * _TOLERANCE) > 0] = 0
        colours = colours[np.abs(colours - colour).max(axis=1) > _TOLERANCE // 2]
    return content


def _is_photo(region: NDArray[np.uint8]) -> bool:
    """Whether the region fills its box, and reaches along each of its edges."""
    filled = region > 0
    edges = sorted(edge.mean() for edge in (filled[1], filled[-2], filled[:, 1], filled[:, -2]))
    return bool(filled.mean() > 0.6 and edges[0] > 0.3 and edges[1] > 0.6 and edges[2] > 0.8)
