"""From a file to its marks. Nothing here touches a gallery, so it can run on another machine."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import groupby

from PIL import Image

from inkmatch.errors import InputError
from inkmatch.gallery import stated
from inkmatch.gallery.pipeline import Workers, result_for
from inkmatch.gallery.records import MarkRecord
from inkmatch.marks import Box, Detection, Encoding, Hint, Kind
from inkmatch.media.content import Content, printable
from inkmatch.media.images import Medium, medium_of, read_picture, read_pictures
from inkmatch.media.item import Item
from inkmatch.media.picture import Picture, fitted
from inkmatch.media.sources import Sources
from inkmatch.search.engine import Engine

THUMBNAIL_SIDE = 256


@dataclass(frozen=True, slots=True)
class NewMark:
    detection: Detection
    encoding: Encoding
    thumbnail: bytes
    page: int = 0
    time: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Found:
    """The marks detected in one page, or in one frame of a video."""

    picture: Picture
    detections: Sequence[Detection]


def analyse(engine: Engine, content: Content, kind: Kind | None, hint: Hint) -> list[NewMark]:
    """The marks to enrol from a file."""

    def locate(picture: Picture) -> list[Detection]:
        return stated.locate(engine, picture, kind, picture.checked(hint, content.name))

    marks = (
        (found.picture, detection, describe(engine, found.picture, detection))
        for found in sightings(content, locate, hint)
        for detection in found.detections
    )
    return list(stated.apt(marks)) if kind else [mark for *_, mark in marks]


def describe_again(
    engine: Engine, content: Content, marks: Iterable[MarkRecord]
) -> dict[int, NewMark]:
    """Enrolled marks, by their identifiers, encoded where they lie."""
    described: dict[int, NewMark] = {}
    for (page, time), together in groupby(marks, lambda mark: (mark.page, mark.time)):
        picture = read_picture(content.data, content.name, page=page, time=time)
        described |= {mark.id: describe(engine, picture, mark.detection) for mark in together}
    return described


def detect(engine: Engine, content: Content, min_score: float | None) -> Iterator[Found]:
    return sightings(content, partial(engine.detect, min_score=min_score), Hint())


def detect_many[T](
    engine: Engine, items: Sources, min_score: float | None, keep: Callable[[Found], T]
) -> Generator[tuple[str, list[T]] | InputError]:
    """Each file of some files, folders and manifests with its marks, in order, on all cores.

    `keep` says what to hold of each page or frame, since a long video's would fill the memory.
    """

    def work(item: Item) -> list[T]:
        return list(map(keep, detect(engine, Content(item.path), min_score)))

    jobs = ((item, partial(work, item) if isinstance(item, Item) else None) for item in items)
    workers = Workers.threads()
    with workers.executor, closing(workers.ordered(jobs)) as started:
        for item, future in started:
            if isinstance(item, InputError):
                yield item
            elif future:
                try:
                    yield printable(item.path), result_for(item.name, future)
                except InputError as error:
                    yield item.failure(error.cause)


def describe(engine: Engine, picture: Picture, detection: Detection) -> NewMark:
    return NewMark(
        detection,
        engine.encode(picture, detection),
        thumbnail(picture, detection.box),
        picture.page,
        picture.time,
        picture.metadata,
    )


def thumbnail(picture: Picture, box: Box) -> bytes:
    # Half the side is sharp enough in a grid, and seldom needs the file decoded again.
    image = Image.fromarray(picture.crop(box, THUMBNAIL_SIDE // 2))
    fitted(image, THUMBNAIL_SIDE).save(file := BytesIO(), "JPEG", quality=82)
    return file.getvalue()


def is_video(content: Content) -> bool:
    return medium_of(content.data, content.name) is Medium.VIDEO


def pages(content: Content, hint: Hint) -> Iterator[Picture]:
    """A file's pictures. A box or a pair of eyes can only be meant for the first."""
    if hint.box or hint.eyes:
        return iter([read_picture(content.data, content.name)])
    return read_pictures(content.data, content.name)


def sightings(
    content: Content, locate: Callable[[Picture], Sequence[Detection]], hint: Hint
) -> Iterator[Found]:
    """Each page with its marks; for a video, the best few views of each mark."""
    if not is_video(content):
        for picture in pages(content, hint):
            yield Found(picture, locate(picture))
        return
    from inkmatch.vision.tracking import follow_marks

    for track in follow_marks(read_pictures(content.data, content.name), locate):
        for view in track.views:
            yield Found(view.picture, [view.detection])
