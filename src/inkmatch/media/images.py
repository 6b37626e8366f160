"""The one way from a file to its pictures, for training and serving alike."""

from collections.abc import Iterator

from inkmatch.media import raster
from inkmatch.media.content import Content, Readable
from inkmatch.media.formats import Medium
from inkmatch.media.picture import Picture

__all__ = ["Medium", "medium_of", "read_picture", "read_pictures"]


def medium_of(content: Readable, name: str | None = None) -> Medium:
    return Medium.IMAGE


def read_pictures(content: Readable, name: str | None = None) -> Iterator[Picture]:
    file = Content(content, name)
    file.check()
    return raster.read_pages(file)


def read_picture(
    content: Readable,
    name: str | None = None,
    *,
    page: int | None = None,
    time: float | None = None,
) -> Picture:
    file = Content(content, name)
    file.check()
    return next(raster.read_pages(file, page))
