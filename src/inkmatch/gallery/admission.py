"""Decides from the database alone whether a file is new, known, once erased, or in conflict."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from inkmatch.gallery import catalogue
from inkmatch.gallery.intake import NewImage
from inkmatch.gallery.records import ImageRecord, Outcome, Status
from inkmatch.gallery.schema import erased, images, requests
from inkmatch.gallery.store import Store
from inkmatch.marks import Hint, Kind
from inkmatch.media.content import Content

_SHOWN = 5
_SAME = select(images.c.id).where(
    images.c.subject_id == bindparam("subject"), images.c.sha256 == bindparam("sha256")
)
_REQUESTS = select(requests.c.request).where(requests.c.image_id == bindparam("image"))
_ERASED = select(erased.c.number).where(erased.c.key == bindparam("key")).limit(1)
_AKIN = (
    select(images.c.id)
    .where((images.c.sha256 == bindparam("sha256")) | (images.c.path_key == bindparam("path")))
    .limit(_SHOWN)
)


@dataclass(frozen=True, slots=True)
class Job:
    """A file to enrol. `place` names its manifest row, if it has one."""

    image: NewImage
    content: Content
    subject_given: bool
    requests: frozenset[str]
    metadata: Mapping[str, str]
    place: str = ""

    def outcome(self, status: Status, message: str | None, image_id: int | None = None) -> Outcome:
        message = message and message + self.place
        return Outcome(self.image.path, status, self.image.subject, image_id, message=message)


@dataclass(frozen=True, slots=True)
class Admitted:
    """The job has something to add: to `known`, or else as a new image."""

    known: ImageRecord | None
    warning: str | None = None


def request(kind: Kind | None, hint: Hint) -> str:
    """What was asked of a file, spelt the same way every time."""
    eyes = [round(value) for eye in hint.eyes or () for value in eye]
    return f"{kind or 'auto'} {[int(edge) for edge in hint.box or ()]} {eyes}"


def admit(store: Store, db: Connection, job: Job, include_erased: bool) -> Admitted | Outcome:
    new = job.image
    subject_id = catalogue.find_subject(store, db, new.subject)
    if subject_id and (same := db.scalar(_SAME, {"subject": subject_id, "sha256": new.sha256})):
        if not job.requests <= set(db.scalars(_REQUESTS, {"image": same})):
            return Admitted(catalogue.image(db, same))
        return unchanged(job, catalogue.image(db, same)) if job.metadata else _known(job, same)
    if not include_erased and db.scalar(_ERASED, {"key": store.key("content", new.sha256)}):
        return job.outcome(Status.ERASED, "this picture was erased from the gallery")
    if subject_id and not job.subject_given:
        return job.outcome(Status.FAILED, _conflict(db, new, subject_id))
    akin = db.scalars(_AKIN, {"sha256": new.sha256, "path": store.key("path", new.path)}).all()
    others = catalogue.images_by_id(db, akin)
    warnings = []
    if twins := dict.fromkeys(repr(o.subject) for o in others if o.sha256 == new.sha256):
        warnings.append(f"the same picture is also enrolled under {', '.join(twins)}")
    # An upload's name says little: many a camera's first photo is IMG_0001.
    if not isinstance(job.content.data, bytes) and any(o.sha256 != new.sha256 for o in others):
        warnings.append("the file has changed since it was last enrolled; both versions are kept")
    return Admitted(None, "; ".join(warnings) or None)


def unchanged(job: Job, known: ImageRecord) -> Outcome:
    if any(job.metadata.items() <= mark.metadata.items() for mark in known.marks):
        return _known(job, known.id)
    message = "already enrolled with other details, which were kept; change them with `correct`"
    return job.outcome(Status.UNCHANGED, message, known.id)


def _known(job: Job, image_id: int) -> Outcome:
    return job.outcome(Status.UNCHANGED, None, image_id)


def _conflict(db: Connection, new: NewImage, subject_id: int) -> str:
    held = catalogue.images_where(db, images.c.subject_id == subject_id, limit=_SHOWN)
    if any(image.path == new.path for image in held):
        return (
            f"the file has changed: a different file of this name is enrolled as the subject "
            f"{new.subject!r}. Name the subject to keep both, or remove the old one first"
        )
    return (
        f"it would share the subject {new.subject!r} with {held[0].path}, a different file: "
        "rename it, or name its subject"
    )
