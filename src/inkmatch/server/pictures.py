"""Pictures for a browser: turned, cropped and encoded."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image

from inkmatch.gallery import Gallery, NotFoundError, SavedSearch
from inkmatch.marks import Box
from inkmatch.media.picture import Picture, Pixels, fitted


def turned(picture: Picture, degrees: int, mirror: bool) -> Picture:
    """Mirrored left to right if asked, then turned clockwise by a multiple of 90 degrees."""

    def turn(pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, -degrees // 90))

    enlarge, (width, height) = picture.enlarge, picture.size
    return replace(
        picture,
        pixels=turn(picture.pixels),
        size=(height, width) if degrees % 180 else (width, height),
        enlarge=enlarge and (lambda scale: turn(enlarge(scale))),
    )


def jpeg(picture: Picture, side: int, box: Box | None = None) -> bytes:
    """The picture, or `box` of it, no larger than `side`."""
    image = Image.fromarray(picture.crop(box or picture.frame, side))
    image = fitted(image, side)
    image.save(file := BytesIO(), "JPEG", quality=92, subsampling=0)
    return file.getvalue()


def inline(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def thumbnails(gallery: Gallery, mark_ids: Iterable[int | None]) -> dict[int, str]:
    """For a page to carry within it: they are then seen only where that page was audited."""
    found = {}
    for mark_id in filter(None, mark_ids):
        with suppress(NotFoundError):  # Erased a moment ago.
            found[mark_id] = inline(gallery.thumbnail(mark_id))
    return found


def query_crops(
    gallery: Gallery, saved: SavedSearch, marks: Iterable[int], side: int
) -> dict[int, str]:
    """Some of the marks that were searched with, but for those that were erased."""
    return {
        number: inline(jpeg(picture, side, mark.detection.box))
        for number in marks
        if saved.files[(mark := saved.result.marks[number]).view].sha256
        for picture in [gallery.cases.query_picture(saved.id, number)]
    }
