"""Checks a gallery's database, originals, derived data and audit log, and rebuilds what it can."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, LargeBinary, cast, func, select, update

from inkmatch.errors import InputError
from inkmatch.gallery import audit, catalogue, counters, schema, spaces
from inkmatch.gallery.analysis import describe_again
from inkmatch.gallery.copying import erase_again
from inkmatch.gallery.corrections import redraw
from inkmatch.gallery.database import portions
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.pipeline import Workers
from inkmatch.gallery.records import ImageRecord, Verification
from inkmatch.gallery.schema import blobs, encodings, images, marks
from inkmatch.gallery.store import UNSETTLED, Store, in_use, read_ledger
from inkmatch.marks import Kind
from inkmatch.media.content import Content, printed_path
from inkmatch.search.engine import Engine

_REBUILD = "`verify --repair` rebuilds it"


@dataclass(slots=True)
class Inspection:
    """May run beside writers: it holds no transaction for long, and checks a fault twice."""

    store: Store
    engine: Engine
    workers: Workers
    who: audit.Who
    repair: bool
    progress: Callable[[int], None] | None
    problems: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, head: str | None) -> Verification:
        with self.store.read() as db:
            self.problems += _database_faults(db)
            if self.problems:
                return Verification(catalogue.counts(db), "", tuple(self.problems))
            self.problems += audit.faults(db, head)
            owed, loose = counters.read(db, UNSETTLED), db.scalar(select(schema.loose).limit(1))
        if owed and not self.store.settle():
            self.problems.append("an erasure is unfinished: another process is still reading")
        elif loose:
            with suppress(GalleryError):  # What a killed writer left can wait for room on the disk.
                self.store.settle()
        self._check_totals()
        for page in catalogue.image_pages(self.store):
            self._check_names(page)
            self._check_originals(page)
            self._check_derived(page)
        self._check_queries()
        with self.store.database.translating():
            if self.store.database.writable:
                self._check_ledger()
                self._check_index()
            else:
                self.notes.append("the folder is read-only, so its index was not checked")
            self._check_strays()
        if self.repaired:
            with self.store.write() as db:
                audit.record(db, self.who, audit.Event("repair", {"repairs": len(self.repaired)}))
        with self.store.read() as db:
            found = map(tuple, (self.problems, self.repaired, self.notes))
            return Verification(catalogue.counts(db), audit.head(db), *found)

    def _report(self, fault: str, remedy: str, mend: Callable[[], object] | None) -> None:
        if self.repair and mend:
            try:
                mend()
            except (InputError, GalleryError) as error:
                self.problems.append(f"{fault}, and cannot be repaired ({error})")
            else:
                self.repaired.append(fault)
        else:
            self.problems.append(f"{fault}; {remedy}")

    def _check_totals(self) -> None:
        with self.store.read() as db:
            wrong = _recount(db, write=False)
        if wrong:
            self._report("the gallery's totals are wrong", _REBUILD, self._mend_totals)

    def _mend_totals(self) -> None:
        with self.store.write() as db:
            _recount(db, write=True)

    def _check_names(self, page: Sequence[ImageRecord]) -> None:
        keys = select(images.c.id, schema.subjects.c.key, images.c.path_key).join(schema.subjects)
        with self.store.read() as db:
            page = catalogue.images_by_id(db, (image.id for image in page))
            rows = db.execute(keys.where(images.c.id.in_([image.id for image in page])))
            held = {id: (subject, path) for id, subject, path in rows}
        for image in page:
            expected = self.store.key("subject", image.subject), self.store.key("path", image.path)
            if held[image.id] != expected:
                self.problems.append(f"the record of {_named(image)} is damaged; restore a backup")

    def _check_ledger(self) -> None:
        with self.store.write() as db:
            sound = self.store.ledger_agrees(db)
        if not sound:
            self._report(
                "the database and the list of erased pictures disagree",
                "`verify --repair` erases what either names",
                self._mend_ledger,
            )

    def _mend_ledger(self) -> None:
        # The ledger knows more if an older database was copied into the folder by hand.
        if folder := self.store.database.folder:
            erase_again(self.store, self.who, read_ledger(folder))
        with self.store.write() as db:
            self.store.copy_erasures(db, afresh=True)

    def _check_originals(self, page: Sequence[ImageRecord]) -> None:
        originals = self.store.originals
        jobs = ((image, partial(originals.fault, image.sha256)) for image in page)
        for image, future in self.workers.ordered(jobs):
            if future and future.result() and (fault := self._lasting_fault(image.sha256)):
                self._report(
                    f"the original of {_named(image)} is {fault}",
                    "restore a backup, or `verify --repair` copies it again from its source",
                    partial(self._copy_again, image),
                )
            if self.progress:
                self.progress(1)

    def _lasting_fault(self, sha256: str) -> str | None:
        fault = self.store.originals.fault(sha256)
        with self.store.read() as db:
            return fault if in_use(db, [sha256]) else None

    def _copy_again(self, image: ImageRecord) -> None:
        source = Content(printed_path(image.path))
        if not Path(image.path).is_absolute() or source.check() != image.size:
            raise source.refusal("the source is no longer the file that was enrolled")
        self.store.mend(image.sha256, source)

    def _check_derived(self, page: Sequence[ImageRecord]) -> None:
        ids = [mark.id for image in page for mark in image.marks]
        unsound: set[int] = set()
        with self.store.read() as db:
            every_space = spaces.every(db)
            for some in portions(ids):
                thumbnails = (
                    select(marks.c.id, marks.c.thumbnail_checksum, cast(blobs.c.value, LargeBinary))
                    .outerjoin(blobs, blobs.c.id == marks.c.thumbnail_id)
                    .where(marks.c.id.in_(some))
                )
                stored = {space.id: spaces.read(db, space.id, some) for space in every_space}
                for id, checksum, thumbnail in db.execute(thumbnails):
                    held = [encoded[id] for encoded in stored.values() if id in encoded]
                    if not (held and all(held) and zlib.crc32(thumbnail or b"") == checksum):
                        unsound.add(id)
        for image in page:
            for mark in image.marks:
                if mark.id in unsound:
                    fault = f"the encoding or thumbnail of mark {mark.id} in {_named(image)}"
                    self._report(f"{fault} is damaged", _REBUILD, partial(self._encode, mark.id))

    def _encode(self, mark_id: int) -> None:
        with self.store.read() as db:
            image, mark = catalogue.mark(db, mark_id)
        content = self.store.originals.checked(image.sha256, image.path)
        new = describe_again(self.engine, content, [mark])[mark_id]
        with self.store.write() as db:
            if catalogue.mark(db, mark_id)[1].detection == mark.detection:
                spaces.drop(db, [mark_id])
                spaces.add(db, mark.kind, self.engine.version(mark.kind), {mark_id: new.encoding})
                redraw(db, mark_id, new)

    def _check_queries(self) -> None:
        files = schema.query_files
        with self.store.read() as db:
            kept = db.execute(select(files).where(files.c.sha256.is_not(None))).all()
        for file in kept:
            if fault := self._lasting_fault(file.sha256):
                self.problems.append(
                    f"the query of saved search {file.search_id} is {fault}; restore a backup"
                )

    def _check_index(self) -> None:
        index = self.store.index
        with self.store.read() as db:
            every_space = spaces.every(db)
        for space in every_space:
            if index.catch_up(space.id):
                self.notes.append(f"the {space.kind} index was missing or damaged, and was rebuilt")
            if wrong := index.wrong_slots(space.id):
                self._report(
                    f"the {space.kind} index is damaged in {wrong:,} of its slots",
                    _REBUILD,
                    partial(index.catch_up, space.id, afresh=True),
                )

    def _check_strays(self) -> None:
        strays = 0
        for some in portions(name for name in self.store.originals if name != self.store.beacon):
            with self.store.read() as db:
                loose = select(schema.loose.c.sha256).where(schema.loose.c.sha256.in_(some))
                unknown = set(some) - in_use(db, some) - set(db.scalars(loose))
            strays += sum(map(self.store.originals.has, unknown))
        if strays:
            # They may be all that is left of images enrolled after the backup that was restored.
            self.notes.append(
                f"{strays:,} of the files in {self.store.originals_location} belong to no record, "
                "and were left alone"
            )


def _database_faults(db: Connection) -> Iterator[str]:
    if db.dialect.name == "sqlite":
        for finding in db.exec_driver_sql("PRAGMA integrity_check(10)").scalars().all():
            if finding != "ok":
                yield f"the database is damaged ({' '.join(finding.split())}); restore a backup"
        if db.exec_driver_sql("PRAGMA foreign_key_check").first():
            yield "rows that other rows depend on were deleted from the database; restore a backup"
    for table, column, shelf in (
        (schema.subjects, "name_id", schema.names),
        (images, "path_id", schema.texts),
        (schema.details, "value_id", schema.texts),
    ):
        value = select(shelf.c.id).where(shelf.c.id == table.c[column], ~shelf.c.wiped)
        if lost := db.scalar(select(func.count()).select_from(table).where(~value.exists())):
            yield f"{lost:,} of the {table.name} have lost their text; restore a backup"


def _recount(db: Connection, *, write: bool) -> bool:
    """Whether any running total differs from a count of the rows."""
    count = select(func.count())
    counted = {
        "subjects": count.select_from(schema.subjects),
        "images": count.select_from(images),
    } | {kind.value: count.where(marks.c.kind == kind.value) for kind in Kind}
    wrong = False
    for name, query in counted.items():
        if error := db.execute(query).scalar_one() - counters.read(db, name):
            wrong = True
            if write:
                counters.add(db, name, error)
    for space in spaces.every(db):
        held = db.scalar(count.where(encodings.c.space_id == space.id))
        wrong |= held != space.marks
        if write:
            db.execute(update(schema.spaces).filter_by(id=space.id).values(marks=held))
    return wrong


def _named(image: ImageRecord) -> str:
    return f"{image.path} (subject {image.subject!r})"
