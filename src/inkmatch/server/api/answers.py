"""The forms of the API's answers, where the gallery's own values do not serve as they are."""

import re
from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Query, Response
from pydantic import BaseModel, ConfigDict

from inkmatch.gallery import Decision, QueryFile, QueryMark
from inkmatch.gallery.inputs import LONGEST_NAME
from inkmatch.marks import Among, Box, Kind, Origin, Point, QueryKind
from inkmatch.media.picture import Picture
from inkmatch.server.pictures import jpeg

LARGEST_ID = 2**53

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Index = Annotated[int, Path(ge=0, le=LARGEST_ID)]
MaybeId = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]
Before = Annotated[int | None, Query(ge=1, le=LARGEST_ID, description="Where the last page ended.")]
Limit = Annotated[int, Query(ge=1, le=500)]
Typed = Annotated[str, Query(max_length=LONGEST_NAME)]
MaybeTyped = Annotated[str | None, Query(max_length=LONGEST_NAME)]
Case = Annotated[str | None, Query(max_length=LONGEST_NAME, description="For the audit log.")]
Side = Annotated[int, Query(ge=16, le=8192, description="The most pixels on the longer side.")]


def answering(media_type: str) -> dict[str, Any]:
    """The arguments of a route that answers with a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def picture_answer(picture: Picture, side: int) -> Response:
    size = {"Picture-Size": "{}x{}".format(*picture.size)}
    return Response(jpeg(picture, side), media_type="image/jpeg", headers=size)


def file_answer(data: bytes, stem: str, named: str = "") -> Response:
    """Saved as `stem`, with the extension of `named`.

    It is never shown in place: a browser could take an uploaded file for a page of this site.
    """
    extension = "".join(re.findall(r"\.[A-Za-z0-9]{1,5}\Z", named))
    saved = {"Content-Disposition": f'attachment; filename="{stem}{extension}"'}
    return Response(data, media_type="application/octet-stream", headers=saved)


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Refusal(Answer):
    error: str


class Candidate(Answer):
    """A lead for a person to review. `points` pairs places in the query with places in `image`."""

    rank: int
    subject: str
    image: str
    box: Box
    score: float
    stranger_rate: float | None
    stands_out: bool
    wording: str
    mark_id: int
    image_id: int
    sha256: str
    page: int
    time: float | None
    origin: Origin
    metadata: dict[str, str]
    query_mark: int
    points: tuple[tuple[Point, Point], ...]
    mirrored: bool


class Filter(Answer):
    field: str
    operator: str
    value: str


class Scope(Answer):
    """What was searched, and what came of it."""

    views: tuple[str, ...]
    kind: QueryKind
    among: Among
    searched_kind: Kind
    model: str
    marks: tuple[QueryMark, ...]
    filters: tuple[Filter, ...]
    strict: bool
    unknown_fields: tuple[str, ...]
    searched: int
    total: int
    stands_out: bool
    summary: str


class SearchResult(Scope):
    candidates: tuple[Candidate, ...]


class Lead(Answer):
    """`candidate` is null once erased. `added` is set if a later enrolment brought it."""

    rank: int
    candidate: Candidate | None
    added: datetime | None
    decisions: tuple[Decision, ...]


class SavedSearch(Answer):
    """`hidden_examiners` counts the others whose decisions the caller has not asked to see."""

    id: int
    case: str
    at: datetime
    examiner: str
    watched: bool
    flagged: bool
    hidden_examiners: int
    files: tuple[QueryFile, ...]
    result: Scope
    leads: tuple[Lead, ...]
