"""Enrolling, browsing, correcting and erasing."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field, Json

from inkmatch.errors import UsageError
from inkmatch.gallery import (
    Counts,
    EnrollReport,
    Erasure,
    Gallery,
    ImageRecord,
    MarkRecord,
    Outcome,
    SubjectSummary,
)
from inkmatch.marks import Kind, SketchType
from inkmatch.server import browsing
from inkmatch.server.api.answers import (
    LARGEST_ID,
    Before,
    Case,
    Id,
    Limit,
    MaybeId,
    MaybeTyped,
    Side,
    Typed,
    answering,
    file_answer,
    picture_answer,
)
from inkmatch.server.queries import Body, Corners, Eyes, Text, read_upload
from inkmatch.server.station import Administrator, Anybody, Enroller

router = APIRouter(prefix="/api", tags=["records"])

type Details = Annotated[dict[Text, Text], Field(max_length=200)]


class EnrolmentForm(Body):
    files: list[UploadFile]
    subject: list[Text] = Field(
        [], description="One for all files, or one for each. By default, each file's name."
    )
    kind: Kind | Literal["auto"] = "auto"
    sketch_type: SketchType | None = None
    box: Json[Corners] | None = Field(None, description="A JSON list: x1, y1, x2, y2.")
    details: Json[Details] | None = Field(None, description="A JSON object, for all files.")
    include_erased: bool = False
    case: Text | None = None


class MarkChange(Body):
    box: Corners | None = None
    eyes: Eyes | None = None
    kind: Kind | None = Field(None, description="Turns a face into a face sketch, or back.")
    sketch_type: SketchType | None = None
    details: Details | None = Field(None, description="An empty value deletes its field.")


class Renaming(Body):
    subject: Text
    new: Text


class Target(Body):
    subject: Text | None = None
    image: int | None = Field(None, ge=1, le=LARGEST_ID)
    case: Text | None = None


@dataclass(frozen=True, slots=True)
class Enrolment:
    """`outcomes` has one entry for each file, in order."""

    report: EnrollReport
    outcomes: list[Outcome]


@dataclass(frozen=True, slots=True)
class Holdings:
    """`fields` are the details that can be filtered on."""

    counts: Counts
    fields: list[str]


@router.get("/gallery")
def describe_gallery(caller: Anybody) -> Holdings:
    return Holdings(caller.gallery().counts(), caller.gallery().fields())


@router.post("/enrolments")
async def enrol(
    caller: Enroller, form: Annotated[EnrolmentForm, Form(media_type="multipart/form-data")]
) -> Enrolment:
    """Enrol files. One that fails is named with its cause, and stops no other."""
    return await caller.station.enrolling(_enrol, caller.gallery(form.case), form)


@router.get("/subjects")
def list_subjects(
    caller: Anybody, find: Typed = "", before: Before = None, limit: Limit = 50, case: Case = None
) -> list[SubjectSummary]:
    """Newest first. The next page is `before` the last one's `id`."""
    return browsing.subjects(caller.gallery(case), find, before, limit)


@router.post("/subjects/rename", status_code=204)
def rename_subject(caller: Enroller, renaming: Renaming) -> None:
    caller.gallery().rename(renaming.subject, renaming.new)


@router.get("/images")
def list_images(caller: Anybody, subject: Typed, case: Case = None) -> list[ImageRecord]:
    """A subject's images, with their marks."""
    return browsing.images(caller.gallery(case), subject)


@router.get("/images/{image_id}/original", **answering("application/octet-stream"))
def original(caller: Anybody, image_id: Id, case: Case = None) -> Response:
    """The file as it was enrolled, bit for bit."""
    gallery = caller.gallery(case)
    return file_answer(
        gallery.original(image_id), f"image-{image_id}", gallery.image(image_id).path
    )


@router.get("/marks/{mark_id}")
def get_mark(caller: Anybody, mark_id: Id, case: Case = None) -> MarkRecord:
    return browsing.mark(caller.gallery(case), mark_id)[1]


@router.patch("/marks/{mark_id}")
async def correct_mark(
    caller: Enroller, mark_id: Id, change: MarkChange, case: Case = None
) -> MarkRecord:
    """Correct a mark's place, kind or details. It keeps its identifier."""
    return await caller.station.drawing(_correct, caller.gallery(case), mark_id, change)


@router.get("/marks/{mark_id}/thumbnail", **answering("image/jpeg"))
def thumbnail(caller: Anybody, mark_id: Id, case: Case = None) -> Response:
    browsing.mark(gallery := caller.gallery(case), mark_id)
    return Response(gallery.thumbnail(mark_id), media_type="image/jpeg")


@router.get("/marks/{mark_id}/picture", **answering("image/jpeg"))
async def mark_picture(
    caller: Anybody, mark_id: Id, side: Side = 2048, case: Case = None
) -> Response:
    """The upright page or frame of a mark. The header Picture-Size gives its stored size."""
    return await caller.station.drawing(
        lambda: picture_answer(caller.gallery(case).picture(mark_id), side)
    )


@router.get("/erasures/preview")
def preview_erasure(
    caller: Administrator,
    subject: MaybeTyped = None,
    image: MaybeId = None,
) -> Erasure:
    """What an erasure would remove, and which cases it would touch."""
    return browsing.erasure(caller.gallery(), subject, image)


@router.post("/erasures")
def erase(caller: Administrator, target: Target) -> Erasure:
    """Erase a subject or an image, for good."""
    return caller.gallery(target.case).remove(target.subject, target.image)


def _enrol(gallery: Gallery, form: EnrolmentForm) -> Enrolment:
    count = len(form.files)
    if len(form.subject) not in (0, 1, count):
        raise UsageError(f"{len(form.subject)} subjects were given for {count} files")
    subjects = form.subject if len(form.subject) == count else (form.subject or [""]) * count
    outcomes: list[Outcome] = []
    report = gallery.enroll(
        (
            replace(read_upload(file), subject=subject or None)
            for file, subject in zip(form.files, subjects, strict=True)
        ),
        kind=form.kind,
        metadata=form.details,
        box=form.box,
        sketch_type=form.sketch_type,
        include_erased=form.include_erased,
        progress=outcomes.append,
    )
    return Enrolment(report, outcomes)


def _correct(gallery: Gallery, mark_id: int, change: MarkChange) -> MarkRecord:
    given = change.model_dump(exclude={"details"}, exclude_none=True)
    if given or not change.details:
        gallery.correct_mark(mark_id, **given)
    if change.details:
        gallery.correct_details(change.details, mark_id=mark_id)
    return gallery.mark(mark_id)
