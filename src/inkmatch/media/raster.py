"""The image formats that Pillow reads."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image, ImageOps

from inkmatch.media.colour import to_rgb
from inkmatch.media.content import CUT_SHORT, Content
from inkmatch.media.picture import WORKING_SIDE, Picture, Pixels


def read_pages(content: Content, only: int | None = None) -> Iterator[Picture]:
    try:
        with content.open() as stream:
            count = getattr(Image.open(stream), "n_frames", 1)
        for page in range(count) if only is None else [only]:
            pixels, size = _decode(content, page, None)
            yield Picture(pixels, size, page, enlarge=partial(_enlarge, content, page))
    except Image.UnidentifiedImageError:
        raise content.refusal("not an image") from None
    except OSError:
        raise content.refusal(CUT_SHORT) from None


def _enlarge(content: Content, page: int, scale: float) -> Pixels:
    return _decode(content, page, scale)[0]


def _decode(content: Content, page: int, scale: float | None) -> tuple[Pixels, tuple[int, int]]:
    with content.open() as stream:
        image = Image.open(stream)
        image.seek(page)
        width, height = image.size
        side = max(image.size) * scale if scale else WORKING_SIDE
        factor = max(1, int(max(image.size) / side))
        image.draft(None, (max(1, width // factor), max(1, height // factor)))
        if image.getexif().get(274, 1) > 4:
            width, height = height, width
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(to_rgb(image, max(1, int(max(image.size) / side)))), (width, height)


def is_image(content: Content) -> bool:
    return False
