"""From a search form's files and fields to the gallery's `Query` and options."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, Json

from inkmatch.errors import UsageError
from inkmatch.gallery import Query, Upload, View
from inkmatch.gallery.cases import lossless
from inkmatch.gallery.inputs import LONGEST_NAME, make_hint
from inkmatch.gallery.probing import MOST_VIEWS
from inkmatch.gallery.searching import SearchOptions
from inkmatch.marks import Among, QueryKind, SketchType
from inkmatch.media import limits
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture
from inkmatch.server.pictures import turned

MOST_CANDIDATES = 500

type Text = Annotated[str, Field(max_length=LONGEST_NAME)]
type Pixel = Annotated[float, Field(ge=-limits.EDGE, le=2 * limits.EDGE)]
type Corners = tuple[Pixel, Pixel, Pixel, Pixel]
type Eyes = tuple[tuple[Pixel, Pixel], tuple[Pixel, Pixel]]


class Body(BaseModel):
    """A misspelt field is refused: a search must not run without a filter that was meant."""

    model_config = ConfigDict(extra="forbid")


class Turn(IntEnum):
    """Degrees clockwise."""

    NONE = 0
    RIGHT = 90
    OVER = 180
    LEFT = 270


class Framing(Body):
    """One picture of a file. It is mirrored first, then turned."""

    page: int | None = Field(default=None, ge=0, lt=limits.PAGES, description="Counts from 0.")
    time: float | None = Field(default=None, ge=0, le=1e9, description="Seconds into a video.")
    turn: Turn = Turn.NONE
    mirror: bool = False

    def picture(self, upload: Upload) -> Picture:
        picture = read_picture(upload.data, upload.name, page=self.page, time=self.time)
        return turned(picture, self.turn, self.mirror)


class QueryView(Framing):
    """A picture to search with. `box` and `eyes` are in its pixels as mirrored and turned."""

    file: int = Field(0, ge=0, description="Which of the files, from 0.")
    box: Corners | None = None
    eyes: Eyes | None = None


class SearchForm(Body):
    files: list[UploadFile] = Field(max_length=MOST_VIEWS, description="Pictures of one mark.")
    view: list[Json[QueryView]] = Field(
        [], max_length=MOST_VIEWS, description="JSON objects. By default, each file as it is."
    )
    kind: QueryKind = QueryKind.TATTOO
    among: Among = Among.PHOTOS
    sketch_type: SketchType | None = None
    top: int | None = Field(None, ge=1, le=MOST_CANDIDATES)
    filter: list[Text] = Field([], max_length=50, description="Such as age=20..35.")
    strict: bool = Field(False, description="Leave out records that lack a filtered field.")
    case: Text | None = None

    def options(self) -> SearchOptions:
        return SearchOptions(
            kind=self.kind, among=self.among, top=self.top, filters=self.filter, strict=self.strict
        )

    def query(self) -> Query:
        uploads = [read_upload(file) for file in self.files]
        views = self.view or [QueryView(file=number) for number in range(len(uploads))]
        if {view.file for view in views} != set(range(len(uploads))):
            raise UsageError(f"the views must use each of the files 0 to {len(uploads) - 1}")
        return Query(tuple(self._view(view, uploads[view.file]) for view in views))

    def _view(self, view: QueryView, upload: Upload) -> View:
        hint = make_hint(view.box, view.eyes, self.sketch_type)
        if view.turn or view.mirror:
            return View(_derived(upload, view), hint)
        return View(upload, hint, view.page, view.time)


def read_upload(file: UploadFile) -> Upload:
    return Upload((file.filename or "upload")[-LONGEST_NAME:], file.file.read())


def _derived(upload: Upload, framing: Framing) -> Upload:
    """What is searched is what is kept. Its name says how it was made, and from which file."""
    picture = framing.picture(upload)
    made = ", ".join(_steps(picture, framing))
    name = f"{upload.name} ({made}; from SHA-256 {hashlib.sha256(upload.data).hexdigest()})"
    return replace(upload, name=name, data=lossless(picture))


def _steps(picture: Picture, framing: Framing) -> Iterator[str]:
    if picture.time is not None:
        yield f"at {picture.time:.2f} s"
    elif picture.page:
        yield f"page {picture.page + 1}"
    if framing.mirror:
        yield "mirrored"
    if framing.turn:
        yield f"turned {framing.turn:d}° clockwise"
