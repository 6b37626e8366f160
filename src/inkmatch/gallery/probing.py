"""From a query's files to the marks that are searched with."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from inkmatch.errors import UsageError
from inkmatch.gallery import analysis, stated
from inkmatch.gallery.inputs import Query, Upload, View, overlay, storable
from inkmatch.gallery.originals import digest
from inkmatch.gallery.results import QueryMark
from inkmatch.marks import Detection, Hint, Kind, Probe, QueryKind
from inkmatch.media.content import Content
from inkmatch.media.images import read_picture
from inkmatch.media.paths import absolute
from inkmatch.media.picture import Picture
from inkmatch.search.engine import Engine
from inkmatch.search.matcher import Matcher

MOST_VIEWS = 100

_IN_MEMORY = "a picture in memory"


@dataclass(frozen=True, slots=True)
class Probed:
    """`marks` and `probes` run in parallel. `hashes` holds the SHA-256 of each view."""

    names: tuple[str, ...]
    hashes: tuple[str, ...]
    marks: tuple[QueryMark, ...]
    probes: tuple[Probe, ...]


def content_of(view: View) -> Content | Picture:
    source = view.source
    if isinstance(source, Picture):
        return source
    if isinstance(source, Upload):
        return Content(source.data, storable(source.name))
    return Content(absolute(source))


def name_of(view: View) -> str:
    content = content_of(view)
    return content.name if isinstance(content, Content) else _IN_MEMORY


def probe(engine: Engine, matcher: Matcher, kind: QueryKind, query: Query) -> Probed:
    if not 1 <= len(query.views) <= MOST_VIEWS:
        raise UsageError(f"a query takes from 1 to {MOST_VIEWS} pictures of its mark")
    hashes, marks, probes = [], [], []
    for number, view in enumerate(query.views):
        content = content_of(view)
        if isinstance(content, Content):
            content.check()
        for mark, found in stated.apt(
            (seen, each.detection, (QueryMark(number, seen.page, seen.time, each.detection), each))
            for seen, each in _probes(engine, matcher, kind, view, content)
        ):
            marks.append(mark)
            probes.append(found)
        hashes.append(
            digest(content)
            if isinstance(content, Content)
            else hashlib.sha256(content.pixels.tobytes()).hexdigest()
        )
    return Probed(tuple(map(name_of, query.views)), tuple(hashes), tuple(marks), tuple(probes))


def _probes(
    engine: Engine, matcher: Matcher, kind: QueryKind, view: View, content: Content | Picture
) -> Iterator[tuple[Picture, Probe]]:
    hint = overlay(view.hint, view.source.hint) if isinstance(view.source, Upload) else view.hint
    if isinstance(content, Picture):
        pictures = iter([content])
    elif view.page is not None or view.time is not None:
        pictures = iter([read_picture(content.data, content.name, page=view.page, time=view.time)])
    elif analysis.is_video(content):
        yield from _video_probes(engine, matcher, kind, content, hint)
        return
    else:
        pictures = analysis.pages(content, hint)
    for picture in pictures:
        for found in matcher.probes(picture, picture.checked(hint, name_of(view))):
            yield picture, found


def _video_probes(
    engine: Engine, matcher: Matcher, kind: QueryKind, content: Content, hint: Hint
) -> Iterator[tuple[Picture, Probe]]:
    shown = Kind.FACE_SKETCH if kind is QueryKind.FACE_SKETCH else Kind.TATTOO

    def locate(frame: Picture) -> list[Detection]:
        return engine.locate(frame, shown, frame.checked(hint, content.name))

    for seen in analysis.sightings(content, locate, hint):
        for detection in seen.detections:
            for found in matcher.probes(seen.picture, replace(hint, box=detection.box)):
                tracked = replace(found.detection, origin=detection.origin, score=detection.score)
                yield seen.picture, replace(found, detection=tracked)
