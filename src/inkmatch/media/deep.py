"""Colour of more than 8 bits a channel, and doubles: Pillow cuts or cannot open them."""

import cv2
import numpy as np
from PIL import Image

from inkmatch.media.colour import find_levels, to_eight_bits

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

_ANY = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
_STRIP_ROWS = 256


def decode_deep(data: bytes) -> Image.Image | None:
    """The first page of a PNG or TIFF, in 8 bits. The caller has checked its size."""
    try:
        values = cv2.imdecode(np.frombuffer(data, np.uint8), _ANY)
    except cv2.error:
        return None
    if values is None:
        return None
    values = values[..., ::-1] if values.ndim == 3 else values
    height, width = values.shape[:2]
    step = max(1, max(height, width) // 512)
    levels = find_levels(values[::step, ::step])
    image = Image.new("RGB", (width, height))
    for top in range(0, height, _STRIP_ROWS):
        image.paste(to_eight_bits(values[top : top + _STRIP_ROWS], levels), (0, top))
    return image
