"""Finding the marks of a query, and searching with them."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from inkmatch.gallery import Found, analysis
from inkmatch.marks import Detection
from inkmatch.media.content import Content
from inkmatch.search.engine import Engine
from inkmatch.server.api.answers import SavedSearch, SearchResult
from inkmatch.server.pictures import inline, jpeg
from inkmatch.server.queries import Framing, SearchForm, read_upload
from inkmatch.server.station import Examiner

MOST_PICTURES = 60

_PREVIEW_SIDE = 1280
_MULTIPART = Form(media_type="multipart/form-data")

router = APIRouter(prefix="/api", tags=["search"])


class DetectionForm(Framing):
    file: UploadFile


class KeptSearchForm(SearchForm):
    watch: bool = False


@dataclass(frozen=True, slots=True)
class Sighting:
    """A page or frame. `preview` is a data URL, and may be smaller than `size`."""

    page: int
    time: float | None
    size: tuple[int, int]
    preview: str
    detections: list[Detection]


@dataclass(frozen=True, slots=True)
class Sightings:
    """`more` is true if the file holds further pictures, which `page` or `time` can name."""

    pictures: list[Sighting]
    more: bool


@router.post("/detections")
async def detect(caller: Examiner, form: Annotated[DetectionForm, _MULTIPART]) -> Sightings:
    """The marks in a file's pages, or in a video's best frames. Nothing is kept."""
    return await caller.station.searching(_sightings, caller.station.gallery.engine, form)


@router.post("/search")
async def search(caller: Examiner, form: Annotated[SearchForm, _MULTIPART]) -> SearchResult:
    """Search, and keep nothing but the audit entry."""
    gallery = caller.gallery(form.case)
    result = await caller.station.searching(lambda: gallery.search(form.query(), **form.options()))
    return SearchResult.model_validate(result)


@router.post("/searches", status_code=201)
async def search_and_save(
    caller: Examiner, form: Annotated[KeptSearchForm, _MULTIPART]
) -> SavedSearch:
    """Search, and keep the query and its candidates. `watch` compares it with later enrolments."""
    gallery = caller.gallery(form.case)
    saved = await caller.station.searching(
        lambda: gallery.cases.search(form.query(), watch=form.watch, **form.options())
    )
    return SavedSearch.model_validate(saved)


def _sightings(engine: Engine, form: DetectionForm) -> Sightings:
    upload = read_upload(form.file)
    seen: dict[tuple[int, float | None], Sighting] = {}

    def note(found: Found) -> None:
        picture = found.picture
        if (place := (picture.page, picture.time)) not in seen:
            seen[place] = Sighting(*place, picture.size, inline(jpeg(picture, _PREVIEW_SIDE)), [])
        seen[place].detections.extend(found.detections)

    more = False
    if form.page is None and form.time is None and not (form.turn or form.mirror):
        # Not `Gallery.detect`, which would hold every page of a long file at once.
        everything = analysis.detect(engine, Content(upload.data, upload.name), None)
        for found in islice(everything, MOST_PICTURES):
            note(found)
        more = next(everything, None) is not None
    if not seen:
        picture = form.picture(upload)
        note(Found(picture, engine.detect(picture)))
    return Sightings(list(seen.values()), more)
