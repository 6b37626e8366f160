"""Erases images, and with them their marks, their subject if it has no other, and every trace."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, delete, func, select

from inkmatch.errors import UsageError
from inkmatch.gallery import audit, case_erasure, catalogue, counters, schema, shelves, spaces
from inkmatch.gallery.corrections import drop_details
from inkmatch.gallery.database import insert_all, portions
from inkmatch.gallery.errors import GalleryError, NotFoundError
from inkmatch.gallery.inputs import storable
from inkmatch.gallery.records import Erasure, ImageRecord
from inkmatch.gallery.schema import details, fields, images, marks, names, subjects, texts
from inkmatch.gallery.store import UNSETTLED, Store, loosen
from inkmatch.media.content import printable
from inkmatch.media.paths import absolute

BOOKING_FIELDS = ("booking", "booking_id", "booking_no", "booking_no.", "booking_number")

type Choose = Callable[[Connection], Sequence[int]]


@dataclass(frozen=True, slots=True)
class Target:
    """What to erase. Each part that is given narrows it."""

    store: Store
    subject: str | None
    image: int | str | os.PathLike[str] | None
    booking: str | None

    def __call__(self, db: Connection) -> list[int]:
        chosen: list[set[int]] = []
        if self.subject is not None:
            subject_id = catalogue.subject_id(self.store, db, self.subject)
            chosen.append(set(catalogue.image_ids(db, images.c.subject_id == subject_id)))
        if self.image is not None:
            chosen.append(self._by_image(db, self.image))
        if self.booking is not None:
            chosen.append(self._by_booking(db, self.booking))
        if not chosen:
            raise UsageError("name a subject, an image or a booking")
        if not (common := set.intersection(*chosen)):
            raise NotFoundError("no image fits all of the subject, image and booking given")
        return sorted(common)

    def _by_image(self, db: Connection, image: int | str | os.PathLike[str]) -> set[int]:
        if isinstance(image, int):
            return {catalogue.image(db, image).id}
        keys = [self.store.key("path", printable(path)) for path in (image, absolute(image))]
        known = images.c.path_key.in_(keys) | (images.c.sha256 == printable(image).lower())
        if not (found := catalogue.image_ids(db, known)):
            raise NotFoundError(f"the gallery has no image enrolled from {printable(image)}")
        return set(found)

    def _by_booking(self, db: Connection, booking: str) -> set[int]:
        query = (
            select(marks.c.image_id)
            .join(details, details.c.mark_id == marks.c.id)
            .join(fields, fields.c.id == details.c.field_id)
            .join(texts, texts.c.id == details.c.value_id)
            .where(fields.c.name.in_(BOOKING_FIELDS), texts.c.value == storable(booking))
        )
        if not (found := set(db.scalars(query))):
            raise NotFoundError(f"the gallery has no booking {booking!r}")
        return found


def preview(store: Store, db: Connection, image_ids: Sequence[int]) -> Erasure:
    records = catalogue.images_by_id(db, image_ids)
    held = select(func.count()).select_from(images)
    whole = [
        subject
        for subject, count in Counter(image.subject for image in records).items()
        if count
        == db.scalar(held.where(images.c.subject_id == catalogue.find_subject(store, db, subject)))
    ]
    twins = {
        image_id
        for some in portions({image.sha256 for image in records})
        for image_id in catalogue.image_ids(db, images.c.sha256.in_(some))
    }
    also_under = {image.subject for image in catalogue.images_by_id(db, twins - set(image_ids))}
    cases = audit.cases_of(db, image_ids) | case_erasure.cases_of(db, records)
    erasure = Erasure(
        tuple(records), tuple(whole), tuple(sorted(cases)), tuple(sorted(also_under)), ()
    )
    return replace(erasure, unreachable=tuple(_unreachable(store, erasure)))


def erase(store: Store, who: audit.Who, choose: Choose) -> Erasure:
    with store.write() as db:
        erasure = preview(store, db, choose(db))
        if not erasure.images:
            return erasure
        ids = [image.id for image in erasure.images]
        _drop_marks(db, erasure.images)
        _drop_images(store, db, erasure)
        case_erasure.forget(db, erasure)
        # Numbers alone, since this entry is never erased.
        detail = {
            "images": ids,
            "subjects": len(erasure.subjects),
            "marks": erasure.marks,
            "entries": audit.forget(db, ids),
        }
        (entry,) = audit.record(db, who, audit.Event(audit.ERASE, detail))
        counters.add(db, UNSETTLED, 1)
    finish(store)
    return replace(erasure, entry=entry)


def finish(store: Store) -> None:
    """Clears an erasure from the files, or says that it has not been."""
    try:
        if store.settle():
            return
        cause = "another process has been reading the gallery for a long time"
    except GalleryError as error:
        cause = str(error)
    raise GalleryError(
        f"the records are erased, but traces remain in the gallery's files ({cause}). "
        "`inkmatch verify` finishes the erasure."
    )


def _drop_marks(db: Connection, records: Sequence[ImageRecord]) -> None:
    gone = [mark for image in records for mark in image.marks]
    ids = [mark.id for mark in gone]
    spaces.drop(db, ids)
    drop_details(db, ids)
    for some in portions(ids):
        rows = delete(marks).where(marks.c.id.in_(some)).returning(marks.c.thumbnail_id)
        shelves.wipe(db, schema.blobs, db.scalars(rows).all())
    for kind, count in Counter(mark.kind for mark in gone).items():
        counters.add(db, kind, -count)


def _drop_images(store: Store, db: Connection, erasure: Erasure) -> None:
    records = erasure.images
    for some in portions(image.id for image in records):
        db.execute(delete(schema.requests).where(schema.requests.c.image_id.in_(some)))
        rows = delete(images).where(images.c.id.in_(some)).returning(images.c.path_id)
        shelves.wipe(db, texts, db.scalars(rows).all())
    for keys in portions(store.key("subject", name) for name in erasure.subjects):
        rows = delete(subjects).where(subjects.c.key.in_(keys)).returning(subjects.c.name_id)
        shelves.wipe(db, names, db.scalars(rows).all())
    counters.add(db, "images", -len(records))
    counters.add(db, "subjects", -len(erasure.subjects))
    remember(db, [(image.id, store.key("content", image.sha256)) for image in records])
    loosen(db, (image.sha256 for image in records))


def remember(db: Connection, gone: Sequence[tuple[int, bytes]]) -> None:
    """Keeps each erased image's number and keyed digest, so that it does not come back unasked."""
    numbered = zip(counters.take(db, "erasure", len(gone)), gone, strict=True)
    rows = [{"number": number, "image_id": id, "key": key} for number, (id, key) in numbered]
    insert_all(db, schema.erased, rows)


def _unreachable(store: Store, erasure: Erasure) -> list[str]:
    lines = [
        "The source files that these images were enrolled from.",
        "Exports, reports and saved pictures of candidates.",
        "Backups and copies of the gallery. Restoring one over this gallery skips what was erased.",
    ]
    if erasure.also_under:
        lines.append(f"The same picture, which stays under {', '.join(erasure.also_under)}.")
    if erasure.cases:
        lines.append(
            f"Other query pictures, filters and notes of these cases: {', '.join(erasure.cases)}."
        )
    if store.database.folder:
        lines.append("Blocks and snapshots that the file system or the disk keeps for itself.")
    else:
        lines += [
            "The PostgreSQL server's dead rows, write-ahead log, replicas and backups.",
            "Older versions that the store of originals keeps.",
            "Codes in another machine's index, until that machine next searches.",
        ]
    return lines
