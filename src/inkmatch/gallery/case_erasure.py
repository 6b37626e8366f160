"""What erasure does to saved searches: a candidate leaves only its rank and the verdicts on it."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, and_, delete, select, update

from inkmatch.gallery import shelves
from inkmatch.gallery.database import portions
from inkmatch.gallery.records import Erasure, ImageRecord
from inkmatch.gallery.schema import (
    blobs,
    decisions,
    images,
    leads,
    probes,
    query_files,
    searches,
    texts,
)


def cases_of(db: Connection, records: Sequence[ImageRecord]) -> set[str]:
    named = select(searches.c.case_reference).where(searches.c.case_reference != "")
    return {
        case
        for some in portions(_touched(db, records))
        for case in db.scalars(named.where(searches.c.id.in_(some)))
    }


def forget(db: Connection, erasure: Erasure) -> None:
    """To be called once the images' own rows are gone."""
    touched = _touched(db, erasure.images)
    for some in portions(image.id for image in erasure.images):
        theirs = leads.c.image_id.in_(some)
        on_lead = and_(leads.c.search_id == decisions.c.search_id, leads.c.rank == decisions.c.rank)
        notes = db.scalars(select(decisions.c.note_id).join(leads, on_lead).where(theirs)).all()
        contents = db.scalars(select(leads.c.content_id).where(theirs)).all()
        shelves.wipe(db, texts, [*notes, *contents])
        db.execute(update(leads).where(theirs).values(image_id=None, mark_id=None, content_id=None))
    hashes = {image.sha256 for image in erasure.images}
    for search_ids in portions(touched):
        for file in db.execute(
            select(query_files).where(query_files.c.search_id.in_(search_ids))
        ).all():
            this = and_(query_files.c.search_id == file.search_id, query_files.c.view == file.view)
            enrolled = select(images.c.id).where(images.c.sha256 == file.sha256).limit(1)
            same_picture = file.sha256 in hashes and db.scalar(enrolled) is None
            name = (shelves.get(db, texts, file.name_id, str) or "").casefold()
            if same_picture or any(subject.casefold() in name for subject in erasure.subjects):
                shelves.wipe(db, texts, [file.name_id])
                db.execute(update(query_files).where(this).values(name_id=None))
            if same_picture:
                db.execute(update(query_files).where(this).values(sha256=None))
                drop_probes(db, [file.search_id])
                stop = update(searches).where(searches.c.id == file.search_id)
                db.execute(stop.values(watched=False))


def drop_probes(db: Connection, search_ids: Collection[int]) -> None:
    gone = delete(probes).where(probes.c.search_id.in_(search_ids))
    rows = db.execute(gone.returning(probes.c.codes_id, probes.c.features_id)).all()
    shelves.wipe(db, blobs, (id for row in rows for id in row))


def _touched(db: Connection, records: Sequence[ImageRecord]) -> set[int]:
    """The searches that list one of the images, or were made with one."""
    found: set[int] = set()
    for some in portions(records):
        listing = leads.c.image_id.in_([image.id for image in some])
        made_with = query_files.c.sha256.in_([image.sha256 for image in some])
        found.update(db.scalars(select(leads.c.search_id).where(listing)))
        found.update(db.scalars(select(query_files.c.search_id).where(made_with)))
    return found
