"""Reads subjects, images and marks. Apart from `summaries` with `find`, by index alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Connection, Row, bindparam, func, or_, select

from inkmatch.gallery import counters, shelves
from inkmatch.gallery.database import portions
from inkmatch.gallery.errors import NotFoundError
from inkmatch.gallery.inputs import checked_name
from inkmatch.gallery.records import Counts, ImageRecord, MarkRecord, SubjectSummary
from inkmatch.gallery.schema import blobs, details, fields, images, marks, names, subjects, texts
from inkmatch.gallery.store import Store
from inkmatch.marks import Box, Kind, Origin, SketchType
from inkmatch.media.item import subject_text

_PAGE = 500

_NAME = names.c.id == subjects.c.name_id
_IMAGES = (
    select(images, names.c.value.label("subject"), texts.c.value.label("path"))
    .join(subjects, subjects.c.id == images.c.subject_id)
    .join(names, _NAME)
    .join(texts, texts.c.id == images.c.path_id)
    .order_by(images.c.id)
)
_SOME: BindParameter[Any] = bindparam("ids", expanding=True)
_IMAGES_BY_ID = _IMAGES.where(images.c.id.in_(_SOME))
_MARK_FACTS = [column for column in marks.c if not column.name.startswith("thumbnail")]
_MARKS_BY_IMAGE = select(*_MARK_FACTS).where(marks.c.image_id.in_(_SOME)).order_by(marks.c.id)
_DETAILS = (
    select(details.c.mark_id, fields.c.name, texts.c.value)
    .join(fields, fields.c.id == details.c.field_id)
    .join(texts, texts.c.id == details.c.value_id)
    .where(details.c.mark_id.in_(_SOME))
    .order_by(details.c.mark_id, details.c.field_id)
)
_SUBJECT = select(subjects.c.id).where(subjects.c.key == bindparam("key"))


def counts(db: Connection) -> Counts:
    return Counts(
        counters.read(db, "subjects"),
        counters.read(db, "images"),
        {kind: counters.read(db, kind) for kind in Kind},
    )


def subject_name(typed: object) -> str:
    return subject_text(checked_name(typed, "a subject"))


def find_subject(store: Store, db: Connection, name: str) -> int | None:
    found: int | None = db.scalar(_SUBJECT, {"key": store.key("subject", name)})
    return found


def subject_id(store: Store, db: Connection, typed: str) -> int:
    if (found := find_subject(store, db, subject_name(typed))) is None:
        raise NotFoundError(f"the gallery has no subject {typed!r}")
    return found


def image_ids(db: Connection, condition: ColumnElement[bool]) -> list[int]:
    return list(db.scalars(select(images.c.id).where(condition).order_by(images.c.id)))


def images_by_id(db: Connection, ids: Iterable[int]) -> list[ImageRecord]:
    return [
        image
        for some in portions(ids)
        for image in _with_marks(db, db.execute(_IMAGES_BY_ID, {"ids": some}).all())
    ]


def images_where(db: Connection, *conditions: ColumnElement[bool], limit: int) -> list[ImageRecord]:
    return _with_marks(db, db.execute(_IMAGES.where(*conditions).limit(limit)).all())


def image_pages(store: Store, *conditions: ColumnElement[bool]) -> Iterator[list[ImageRecord]]:
    """In order of enrolment. No transaction stays open between pages, since erasure would wait."""
    last = 0
    while True:
        with store.read() as db:
            page = images_where(db, images.c.id > last, *conditions, limit=_PAGE)
        if not page:
            return
        yield page
        last = page[-1].id


def image(db: Connection, image_id: int) -> ImageRecord:
    if not (found := images_by_id(db, [image_id])):
        raise NotFoundError(f"the gallery has no image {image_id}")
    return found[0]


def mark(db: Connection, mark_id: int) -> tuple[ImageRecord, MarkRecord]:
    record = image(db, _mark_row(db, mark_id).image_id)
    return record, next(mark for mark in record.marks if mark.id == mark_id)


def marks_of(db: Connection, ids: Iterable[int]) -> dict[int, tuple[ImageRecord, MarkRecord]]:
    """The marks of some images, by their own identifiers."""
    return {mark.id: (record, mark) for record in images_by_id(db, ids) for mark in record.marks}


def thumbnail(db: Connection, mark_id: int) -> bytes:
    return shelves.get(db, blobs, _mark_row(db, mark_id).thumbnail_id, bytes) or b""


def field_names(db: Connection) -> list[str]:
    used = select(details.c.mark_id).where(details.c.field_id == fields.c.id).exists()
    return sorted(db.scalars(select(fields.c.name).where(used)))


def summaries(
    store: Store, db: Connection, find: str, before: int | None, limit: int
) -> list[SubjectSummary]:
    listed = select(subjects.c.id, names.c.value).join(names, _NAME)
    query = listed.order_by(subjects.c.id.desc()).limit(limit)
    first: list[Row[int, str]] = []
    if find.strip():
        find = subject_name(find)
        # SQLite folds the case of ASCII letters alone, so the usual spellings are all tried.
        spellings = {find} if find.isascii() else {find, find.lower(), find.upper(), find.title()}
        query = query.where(or_(*(names.c.value.icontains(s, autoescape=True) for s in spellings)))
        if (exact := find_subject(store, db, find)) is not None:
            query = query.where(subjects.c.id != exact)
            if before is None:
                first = list(db.execute(listed.where(subjects.c.id == exact)))
            elif before == exact:
                before = None
    if before is not None:
        query = query.where(subjects.c.id < before)
    page = [*first, *db.execute(query)][:limit]
    sizes = (
        select(
            images.c.subject_id,
            func.count(images.c.id.distinct()),
            func.count(marks.c.id),
            func.min(marks.c.id),
        )
        .outerjoin(marks, marks.c.image_id == images.c.id)
        .group_by(images.c.subject_id)
    )
    held = {
        row[0]: row[1:]
        for some in portions(row.id for row in page)
        for row in db.execute(sizes.where(images.c.subject_id.in_(some)))
    }
    return [SubjectSummary(id, name, *held[id]) for id, name in page]


def _mark_row(db: Connection, mark_id: int) -> Row[Any]:
    if (row := db.execute(select(marks).where(marks.c.id == mark_id)).first()) is None:
        raise NotFoundError(f"the gallery has no mark {mark_id}")
    return row


def _with_marks(db: Connection, rows: Sequence[Row[Any]]) -> list[ImageRecord]:
    mark_rows = db.execute(_MARKS_BY_IMAGE, {"ids": [row.id for row in rows]}).all()
    metadata: dict[int, dict[str, str]] = defaultdict(dict)
    for some in portions(row.id for row in mark_rows):
        for mark_id, name, value in db.execute(_DETAILS, {"ids": some}):
            metadata[mark_id][name] = value
    by_image = defaultdict(list)
    for id, image_id, kind, *box, origin, score, page, time, landmarks, sketch_type in mark_rows:
        by_image[image_id].append(
            MarkRecord(
                id,
                image_id,
                Kind(kind),
                Box(*box),
                Origin(origin),
                score,
                page,
                time,
                tuple((x, y) for x, y in landmarks),
                SketchType(sketch_type) if sketch_type else None,
                metadata[id],
            )
        )
    return [
        ImageRecord(
            row.id,
            row.subject,
            row.path,
            row.sha256,
            row.size,
            datetime.fromisoformat(row.enrolled),
            tuple(by_image[row.id]),
        )
        for row in rows
    ]
