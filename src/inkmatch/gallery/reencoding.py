"""Encodes marks again for a new model. The old codes serve the old model until the last is done."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import batched

from sqlalchemy import Connection, delete, select

from inkmatch.errors import InputError
from inkmatch.gallery import audit, catalogue, counters, schema, spaces
from inkmatch.gallery.analysis import NewMark, describe_again
from inkmatch.gallery.database import FILE
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.pipeline import Workers, result_for
from inkmatch.gallery.records import ImageRecord, MarkRecord, Tally
from inkmatch.gallery.schema import encodings, marks
from inkmatch.gallery.store import UNSETTLED, UNVACUUMED, Store
from inkmatch.marks import Kind
from inkmatch.search.engine import Engine

type _Job = tuple[tuple[ImageRecord, Sequence[MarkRecord]], Callable[[], dict[int, NewMark]] | None]

_BATCH_IMAGES = 32


def reencode(
    store: Store,
    engine: Engine,
    workers: Workers,
    who: audit.Who,
    progress: Callable[[int], None] | None,
) -> Tally:
    done, problems = 0, list[str]()
    with store.read() as db:
        kinds = [kind for kind, count in catalogue.counts(db).marks.items() if count]
    for kind in kinds:
        version = engine.version(kind)
        with closing(workers.ordered(_jobs(store, engine, kind, problems))) as started:
            for batch in batched(started, _BATCH_IMAGES, strict=False):
                encoded: dict[int, tuple[MarkRecord, NewMark]] = {}
                for (image, records), future in batch:
                    try:
                        described = result_for(image.path, future) if future else {}
                    except InputError as error:
                        problems.append(f"{image.path}: {error.cause}")
                    else:
                        encoded |= {mark.id: (mark, described[mark.id]) for mark in records}
                with store.write() as db:
                    added = _add(db, kind, version, encoded)
                done += added
                if progress:
                    progress(added)
    retired = [_retire_others(store, kind, engine.version(kind)) for kind in kinds]
    if done or any(retired):
        with store.write() as db:
            models = {kind: engine.version(kind) for kind in kinds}
            audit.record(db, who, audit.Event("reencode", {"marks": done, "models": models}))
            if any(retired):
                _reclaim(store, db)
    store.settle()
    return Tally(done, tuple(problems))


def _jobs(store: Store, engine: Engine, kind: Kind, problems: list[str]) -> Iterator[_Job]:
    version = engine.version(kind)
    current = select(schema.spaces.c.id).filter_by(kind=kind.value, version=version)
    has_code = select(encodings.c.mark_id).where(
        encodings.c.mark_id == marks.c.id, encodings.c.space_id == current.scalar_subquery()
    )
    behind = select(marks.c.id).where(marks.c.kind == kind.value, ~has_code.exists())
    of_image = behind.where(marks.c.image_id == schema.images.c.id)
    for page in catalogue.image_pages(store, of_image.exists()):
        with store.read() as db:
            wanted = set(db.scalars(behind.where(marks.c.image_id.in_([i.id for i in page]))))
        for image in page:
            records = [mark for mark in image.marks if mark.id in wanted]
            try:
                content = store.originals.checked(image.sha256, image.path)
            except GalleryError as error:
                problems.append(str(error))
            else:
                yield (image, records), partial(describe_again, engine, content, records)


def _add(
    db: Connection, kind: Kind, version: str, encoded: dict[int, tuple[MarkRecord, NewMark]]
) -> int:
    """Skips the marks that were erased, corrected or encoded by another process meanwhile."""
    space = spaces.find(db, kind, version)
    present = spaces.read(db, space.id, encoded) if space else {}
    now = catalogue.marks_of(db, {mark.image_id for mark, _ in encoded.values()})
    fresh = {
        id: new.encoding
        for id, (mark, new) in encoded.items()
        if id not in present and id in now and now[id][1].detection == mark.detection
    }
    spaces.add(db, kind, version, fresh)
    return len(fresh)


def _retire_others(store: Store, kind: Kind, version: str) -> bool:
    """Erases the kind's other spaces, once this version's holds every mark."""
    retired = False
    while True:
        with store.write() as db:
            space = spaces.find(db, kind, version)
            old = [other for other in spaces.every(db) if other.kind == kind and other != space]
            if not (old and space and space.marks == counters.read(db, kind)):
                return retired
            retired = True
            theirs = select(encodings.c.mark_id).where(encodings.c.space_id == old[0].id)
            if mark_ids := db.scalars(theirs.limit(4000)).all():
                spaces.drop(db, mark_ids, old[0].id)
            else:
                db.execute(delete(schema.changes).where(schema.changes.c.space_id == old[0].id))
                db.execute(delete(schema.spaces).where(schema.spaces.c.id == old[0].id))


def _reclaim(store: Store, db: Connection) -> None:
    """Gives back the room of wiped values, where the disk can hold the rewrite that must follow."""
    folder = store.database.folder
    if folder and shutil.disk_usage(folder).free > 2 * (folder / FILE).stat().st_size:
        db.execute(delete(schema.blobs).where(schema.blobs.c.wiped))
        counters.add(db, UNVACUUMED, 1)
        counters.add(db, UNSETTLED, 1)
