"""Reads of the gallery's records that go into the audit log, for the pages and the API alike."""

from collections.abc import Iterable

from inkmatch.gallery import (
    Erasure,
    Gallery,
    ImageRecord,
    MarkRecord,
    NotFoundError,
    SubjectSummary,
)


def subjects(gallery: Gallery, find: str, before: int | None, limit: int) -> list[SubjectSummary]:
    listed: list[SubjectSummary] = []
    while True:
        earlier, listed = listed, gallery.subjects(find, before, limit)
        try:
            _viewed(gallery, (each.subject for each in listed), subjects_listed=len(listed))
        except NotFoundError:  # One was erased meanwhile.
            if listed == earlier:
                raise
        else:
            return listed


def images(gallery: Gallery, subject: str) -> list[ImageRecord]:
    records = list(gallery.images(subject))
    _viewed(gallery, [subject], images=[image.id for image in records])
    return records


def mark(gallery: Gallery, mark_id: int) -> tuple[ImageRecord, MarkRecord]:
    record = gallery.mark(mark_id)
    image = gallery.image(record.image_id)
    _viewed(gallery, [image.subject], mark=mark_id)
    return image, record


def erasure(gallery: Gallery, subject: str | None, image_id: int | None) -> Erasure:
    preview = gallery.preview_removal(subject, image_id)
    subjects = {image.subject for image in preview.images}
    _viewed(gallery, subjects, images=[image.id for image in preview.images])
    return preview


def _viewed(gallery: Gallery, subjects: Iterable[str], **detail: object) -> None:
    gallery.record("view", subjects=subjects, **detail)
