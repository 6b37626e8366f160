"""Whether a page shows anything: cover sheets and the backs of scans do not."""

import numpy as np
from PIL import Image, ImageFilter

from inkmatch.media.picture import Picture

_CELLS = 200
_INK_LEVELS = 10
_DUST = 0.0005


def is_blank(picture: Picture) -> bool:
    """Paper's grain, uneven light, dust and the shadow of its edge are not content."""
    image = Image.fromarray(picture.pixels)
    small = image.reduce(max(1, max(image.size) // _CELLS))
    across, down = small.width // 25, small.height // 25
    small = small.crop((across, down, small.width - across, small.height - down))
    paper = np.asarray(small.filter(ImageFilter.BoxBlur(8)), np.int16)
    ink = (np.abs(np.asarray(small) - paper) > _INK_LEVELS).any(axis=2)
    return bool(ink.mean() <= _DUST)
