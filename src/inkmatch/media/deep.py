"""Colour of more than 8 bits a channel, and doubles: Pillow cuts or cannot open them."""

import cv2
import numpy as np
from PIL import Image

from inkmatch.media.colour import find_levels, to_eight_bits

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

_ANY = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
_STRIP_ROWS = 256


def decode_deep(data: bytes, page: int) -> Image.Image | None:
    """A page of a PNG or TIFF, in 8 bits. The caller has checked its size."""
    try:
        _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), _ANY, range=(page, page + 1))
    except cv2.error:
        return None
    if not pages:
        return None
    values = pages[0][..., ::-1] if pages[0].ndim == 3 else pages[0]
    height, width = values.shape[:2]
    step = max(1, max(height, width) // 512)
    levels = find_levels(values[::step, ::step])
    image = Image.new("RGB", (width, height))
    for top in range(0, height, _STRIP_ROWS):
        image.paste(to_eight_bits(values[top : top + _STRIP_ROWS], levels), (0, top))
    return image
