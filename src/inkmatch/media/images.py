"""The one way from a file to its pictures, for training and serving alike.

`content` is a path or a file's bytes, and `name` is what errors call it. The decoders of PDF and
video are imported when such a file is met.
"""

from collections.abc import Iterator
from itertools import chain, islice

from inkmatch.media import limits, raster
from inkmatch.media.blank import is_blank
from inkmatch.media.content import CUT_SHORT, Content, Readable
from inkmatch.media.formats import HEAD_BYTES, Medium, declared_size, is_motion_jpeg, recognise
from inkmatch.media.picture import Picture

__all__ = ["Medium", "medium_of", "read_picture", "read_pictures", "screen"]


def medium_of(content: Readable, name: str | None = None) -> Medium:
    """Which reader the file needs. Refuses one that is missing, empty or too large."""
    return _medium(Content(content, name))


def read_pictures(content: Readable, name: str | None = None) -> Iterator[Picture]:
    """Each page that is not blank, or else the first; of a video, the sampled frames."""
    file = Content(content, name)
    if (medium := _medium(file)) is Medium.VIDEO:
        from inkmatch.media import video

        return video.read_frames(file)
    return _without_blanks(_pages(file, medium, None))


def read_picture(
    content: Readable,
    name: str | None = None,
    *,
    page: int | None = None,
    time: float | None = None,
) -> Picture:
    """The picture that had this `page` or `time`; without either, the first that is not blank."""
    file = Content(content, name)
    if (medium := _medium(file)) is not Medium.VIDEO:
        return next(_without_blanks(_pages(file, medium, page)))
    from inkmatch.media import video

    if time is None:
        return next(_without_blanks(video.read_frames(file)))
    return video.read_frame(file, time)


def screen(file: Content) -> None:
    """Refuses what the file's header alone shows to be past a limit."""
    if (medium := _medium(file)) is Medium.VIDEO:
        from inkmatch.media import video

        video.screen(file)
    elif medium is Medium.IMAGE:
        raster.screen(file)


def _medium(file: Content) -> Medium:
    size = file.check()
    head = file.read(HEAD_BYTES)
    medium = Medium.VIDEO if is_motion_jpeg(head, file.read) else recognise(head) or Medium.IMAGE
    if medium is not Medium.VIDEO and size > limits.FILE_BYTES:
        file.check(limits.FILE_BYTES)
    end = declared_size(head)
    if size < end or (end and medium is Medium.IMAGE and file.stops_before(end)):
        raise file.refusal(CUT_SHORT)
    return medium


def _pages(file: Content, medium: Medium, only: int | None) -> Iterator[Picture]:
    if medium is Medium.PDF:
        from inkmatch.media import pdf

        return pdf.read_pages(file, only)
    if medium is Medium.NIST:
        from inkmatch.media.nist import pictures

        return pictures.read_pages(file, only)
    return raster.read_pages(file, only)


def _without_blanks(pages: Iterator[Picture]) -> Iterator[Picture]:
    start = list(islice(pages, 2))
    shown = False
    # A lone page is given whatever it shows, so most files need no test.
    # Nor does a transaction hold cover sheets: its plainest picture may be of a faint scar.
    if len(start) > 1:
        for page in chain(start, pages):
            if page.metadata or not is_blank(page):
                shown = True
                yield page
    if not shown:
        yield start[0]
