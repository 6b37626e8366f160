"""`Gallery`: the one door to enrolment, search, erasure and care, for every interface."""

import copy
import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, Unpack

from inkmatch.errors import UsageError
from inkmatch.gallery import (
    analysis,
    audit,
    catalogue,
    copying,
    corrections,
    erasure,
    intake,
    reencoding,
    restoring,
    schema,
    watching,
)
from inkmatch.gallery.analysis import Found
from inkmatch.gallery.cases import Cases
from inkmatch.gallery.database import Database, Location
from inkmatch.gallery.enrolment import Enrolment, Reader
from inkmatch.gallery.errors import NotFoundError
from inkmatch.gallery.exporting import Export, ExportFormat
from inkmatch.gallery.inputs import (
    NO_HINT,
    Query,
    Source,
    Upload,
    View,
    checked_name,
    choice,
    make_hint,
)
from inkmatch.gallery.probing import content_of
from inkmatch.gallery.records import (
    AuditEntry,
    Counts,
    EnrollReport,
    Erasure,
    ImageRecord,
    MarkRecord,
    Outcome,
    SubjectSummary,
    Tally,
    Verification,
)
from inkmatch.gallery.resources import Resources, system_user
from inkmatch.gallery.results import Failure, SearchResult
from inkmatch.gallery.searching import Search, SearchOptions, combine, expand, many, single, warm
from inkmatch.gallery.store import Store, require_database, require_room
from inkmatch.gallery.verification import Inspection
from inkmatch.marks import Hint, Kind, Point, SketchType
from inkmatch.media.content import Content
from inkmatch.media.images import read_picture
from inkmatch.media.item import Item
from inkmatch.media.picture import Picture
from inkmatch.media.sources import Sources, SubjectFrom
from inkmatch.search.engine import Engine

type ImageName = int | str | os.PathLike[str]


class Gallery:
    """A collection of enrolled images, in a folder or in a `postgresql://` database.

    A new gallery is made by its first enrolment, or at once with `create`; nothing else makes one.
    `executor` runs the network for enrolment and re-encoding, `workers` jobs at a time: by default
    a thread for each core. An `inkmatch.cluster.Cluster` shards searches too. `originals` is where
    a new PostgreSQL gallery keeps its files. `actor`, `case` and `interface` go into the audit log.
    Threads may share one object.
    """

    def __init__(
        self,
        location: Location,
        *,
        create: bool = False,
        engine: Engine | None = None,
        executor: Executor | None = None,
        workers: int | None = None,
        originals: str | None = None,
        actor: str | None = None,
        case: str | None = None,
        interface: str = "python",
    ) -> None:
        self.engine = engine or Engine()
        self._who = _who(actor or system_user(), interface, case)
        self._shared = Resources(Database(location), executor, workers, originals)
        try:
            self._shared.open(create=create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Gallery({self.name!r})"

    def close(self) -> None:
        self._shared.close()

    def acting(self, actor: str, case: str | None = None, interface: str = "http") -> Self:
        """The same open gallery, with another name in the audit log. It needs no closing."""
        view = copy.copy(self)
        view._who = _who(actor, interface, case)
        return view

    @property
    def who(self) -> audit.Who:
        """The actor, interface and case that the audit log records."""
        return self._who

    @property
    def name(self) -> str:
        """The folder, or the URL without its password."""
        return self._shared.database.name

    @property
    def exists(self) -> bool:
        return self._shared.open() is not None

    @property
    def database(self) -> Database:
        return self._store.database

    @property
    def cases(self) -> Cases:
        return Cases(self._store, self.engine, self._who)

    def warm(self) -> None:
        """Loads now what the first search would wait for."""
        warm(self._store, self.engine)

    def enroll(
        self,
        *sources: Source | Item | Iterable[Source | Item],
        kind: Kind | str = "auto",
        subject: str | None = None,
        subject_from: SubjectFrom | str = SubjectFrom.PATH,
        subject_field: str | None = None,
        metadata: Mapping[str, str] | None = None,
        box: Iterable[float] | None = None,
        eyes: tuple[Point, Point] | None = None,
        sketch_type: SketchType | str | None = None,
        include_erased: bool = False,
        progress: Callable[[Outcome], None] | None = None,
    ) -> EnrollReport:
        """Enrols files, folders, manifests and uploads. A bad input is reported, never raised.

        `subject`, `metadata`, `box`, `eyes` and `sketch_type` serve the inputs that do not give
        their own. `progress` hears of each input, in order, once its outcome is on disk;
        without it, failures and warnings are logged.
        """
        folder = self._shared.database.folder
        reader = Reader(
            self.engine,
            None if kind == "auto" else choice(Kind, kind, "the kind, unless auto,"),
            make_hint(box, eyes, sketch_type),
            None if subject is None else catalogue.subject_name(subject),
            intake.tidy(metadata or {}),
            choice(SubjectFrom, subject_from, "subject_from"),
            subject_field,
            exclude=[str(folder)] if folder else [],
        )
        lone = (str, os.PathLike, Upload, Item)
        tasks = reader.tasks(
            chain.from_iterable([s] if isinstance(s, lone) else s for s in sources)
        )
        first = list(islice(tasks, 1))  # A wrong call fails here, before a gallery is made.
        self._shared.open(create=True)
        report = self._enrolment(include_erased).run(chain(first, tasks), progress or _log)
        flagged, unchecked = watching.check(self._store, self.engine, self._who)
        notes = (*reader.notes, *unchecked)
        return replace(report, passed_over=reader.strays, notes=notes, flagged=tuple(flagged))

    def search(
        self,
        query: Source | Picture | Query,
        *,
        box: Iterable[float] | None = None,
        eyes: tuple[Point, Point] | None = None,
        sketch_type: SketchType | str | None = None,
        **options: Unpack[SearchOptions],
    ) -> SearchResult:
        """The candidates for one query, best first. InputError if its file cannot be used."""
        search = Search.of(self._store, self.engine, self._who, options)
        return search.one(single(query, make_hint(box, eyes, sketch_type)))

    def search_many(
        self,
        queries: Source | Iterable[Source | Query | Sources],
        *,
        hint: Hint = NO_HINT,
        together: bool = False,
        save: bool = False,
        watch: bool = False,
        **options: Unpack[SearchOptions],
    ) -> Generator[SearchResult | Failure]:
        """A search for each file, each file of a folder and each row of a manifest, in order.

        With `together` they are all pictures of one mark, and make one search. `save` and
        `watch` keep each search as `Cases.search` does, under the number `saved_as`.
        """
        search = Search.of(self._store, self.engine, self._who, options)
        listed = [queries] if isinstance(queries, str | os.PathLike | Upload) else queries
        entries = expand(listed, hint)

        def keep(query: Query) -> SearchResult:
            saved = self.cases.keep(search, query, watch)
            return replace(saved.result, saved_as=saved.id)

        one = keep if save or watch else search.one
        return many(one, combine(entries) if together else entries, self._shared.threads)

    def detect(self, source: Source, min_score: float | None = None) -> list[Found]:
        """The marks in each page of a file, or in the best frames of a video. Nothing is kept."""
        content = content_of(View(source))
        assert isinstance(content, Content)
        return list(analysis.detect(self.engine, content, min_score))

    def counts(self) -> Counts:
        with self._store.read() as db:
            return catalogue.counts(db)

    def fields(self) -> list[str]:
        """The names of the details that can be filtered on."""
        with self._store.read() as db:
            return catalogue.field_names(db)

    def subjects(
        self, find: str = "", before: int | None = None, limit: int = 50
    ) -> list[SubjectSummary]:
        """Subjects whose name holds `find`, newest first. The next page is `before=last.id`."""
        with self._store.read() as db:
            return catalogue.summaries(self._store, db, find, before, limit)

    def images(
        self, subject: str | None = None, image: ImageName | None = None
    ) -> Iterator[ImageRecord]:
        """All images, a subject's, or those of a path or SHA-256, in order of enrolment."""
        store = self._store
        if subject is None and image is None:
            return chain.from_iterable(catalogue.image_pages(store))
        with store.read() as db:
            return iter(catalogue.images_by_id(db, erasure.Target(store, subject, image, None)(db)))

    def image(self, image_id: int) -> ImageRecord:
        with self._store.read() as db:
            return catalogue.image(db, image_id)

    def mark(self, mark_id: int) -> MarkRecord:
        with self._store.read() as db:
            return catalogue.mark(db, mark_id)[1]

    def thumbnail(self, mark_id: int) -> bytes:
        """A small JPEG of the mark."""
        with self._store.read() as db:
            return catalogue.thumbnail(db, mark_id)

    def picture(self, mark_id: int) -> Picture:
        """The upright page or frame that holds the mark, from the gallery's own copy."""
        mark = self.mark(mark_id)
        content = self._viewed(mark.image_id, mark=mark_id)
        return read_picture(content.data, content.name, page=mark.page, time=mark.time)

    def original(self, image_id: int) -> bytes:
        """The file as it was enrolled, bit for bit."""
        return self._viewed(image_id).read()

    def correct_mark(
        self,
        mark_id: int,
        *,
        box: Iterable[float] | None = None,
        eyes: tuple[Point, Point] | None = None,
        sketch_type: SketchType | str | None = None,
        kind: Kind | str | None = None,
    ) -> MarkRecord:
        """Encodes the mark again as corrected. It keeps its identifier.

        `kind` turns a face into a face sketch, as a `sketch_type` does, or back.
        """
        hint = make_hint(box, eyes, sketch_type)
        chosen = choice(Kind, kind, "the kind") if kind else None
        return corrections.correct_mark(self._store, self.engine, self._who, mark_id, hint, chosen)

    def correct_details(
        self,
        details: Mapping[str, str | None],
        *,
        subject: str | None = None,
        image_id: ImageName | None = None,
        mark_id: int | None = None,
    ) -> None:
        """Sets details of a subject's, an image's or one mark. An empty value deletes the field."""
        with self._store.write() as db:
            if mark_id is not None:
                marks = [catalogue.mark(db, mark_id)]
            else:
                chosen = erasure.Target(self._store, subject, image_id, None)(db)
                marks = list(catalogue.marks_of(db, chosen).values())
            corrections.correct_details(db, self._who, marks, details)

    def rename(self, subject: str, new: str) -> None:
        corrections.rename(self._store, self._who, subject, new)

    def preview_removal(
        self, subject: str | None = None, image: ImageName | None = None, booking: str | None = None
    ) -> Erasure:
        """What `remove` would erase."""
        with self._store.read() as db:
            chosen = erasure.Target(self._store, subject, image, booking)(db)
            return erasure.preview(self._store, db, chosen)

    def remove(
        self, subject: str | None = None, image: ImageName | None = None, booking: str | None = None
    ) -> Erasure:
        """Erases a subject, a booking, or an image named by its number, path or SHA-256."""
        target = erasure.Target(self._store, subject, image, booking)
        return erasure.erase(self._store, self._who, target)

    def record(self, action: str, *, subjects: Iterable[str] = (), **detail: Any) -> int:
        """Adds an audit entry and returns its number. `detail` is erased with any of `subjects`."""
        if checked_name(action, "an action") == audit.ERASE:
            raise UsageError("only an erasure can be recorded as one")
        with self._store.write() as db:
            ids = [catalogue.subject_id(self._store, db, subject) for subject in subjects]
            theirs = catalogue.image_ids(db, schema.images.c.subject_id.in_(ids))
            return audit.record(db, self._who, audit.Event(action, detail, theirs))[0]

    def audit(
        self,
        *,
        case: str | None = None,
        actor: str | None = None,
        subject: str | None = None,
        before: int | None = None,
        limit: int = 100,
    ) -> list[AuditEntry]:
        """Audit entries, newest first. The next page is `before=last.number`."""
        with self._store.read() as db:
            id = None if subject is None else catalogue.subject_id(self._store, db, subject)
            return audit.entries(
                db, case=case, actor=actor, subject_id=id, before=before, limit=limit
            )

    def audit_head(self) -> str:
        """The end of the audit chain. Kept elsewhere, it lets `verify` find a log cut short."""
        with self._store.read() as db:
            return audit.head(db)

    def verify(
        self,
        head: str | None = None,
        repair: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Verification:
        """Checks everything; `repair` rebuilds what is derived. `progress` counts images."""
        threads = self._shared.threads
        return Inspection(self._store, self.engine, threads, self._who, repair, progress).run(head)

    def reencode(self, progress: Callable[[int], None] | None = None) -> Tally:
        """Encodes with this engine the marks that another model encoded. It can be resumed."""
        workers = self._shared.workers
        return reencoding.reencode(self._store, self.engine, workers, self._who, progress)

    def backup(self, location: Location, originals: str | None = None) -> Tally:
        """Copies the gallery, even while it is in use, to a new folder or PostgreSQL database."""
        with closing(Database(location)) as target:
            here = self.database.folder
            if here and target.folder and target.folder.is_relative_to(here):
                raise UsageError("a backup cannot lie inside the gallery, where erasure misses it")
            require_room(target)
            if target.exists():
                raise UsageError(f"{target.name} already holds a gallery; name a new place")
            self.record("backup", to=target.name)
            return copying.copy(self._store, target, originals, self._who, renumber=False)[1]

    def restore(self, backup: Location, include_erased: bool = False) -> EnrollReport:
        """Makes this gallery from a backup or, if it exists, adds and mends what it lacks."""
        with Gallery(backup, engine=self.engine) as source:
            if self.exists:
                report = restoring.restore_over(source._store, self._enrolment(include_erased))
            else:
                shared = self._shared
                report = restoring.restore_afresh(
                    source._store, shared.database, shared.originals, self._who, include_erased
                )
            self.record("restore", source=source.name, images=report.enrolled)
        return report

    def export(
        self,
        folder: str | os.PathLike[str],
        subjects: Iterable[str] = (),
        format: ExportFormat | str = ExportFormat.FILES,
        agency: str = "INKMATCH",
    ) -> Tally:
        """Writes subjects, or all, as plain files with a manifest or as ANSI/NIST transactions."""
        target, here = Path(folder).resolve(), self.database.folder
        if here and target.is_relative_to(here):
            raise UsageError("an export cannot lie inside the gallery, where erasure misses it")
        chosen = choice(ExportFormat, format, "the format")
        names = [subjects] if isinstance(subjects, str) else list(subjects)
        return Export(self._store, self._who, target, chosen, agency).run(names)

    @property
    def _store(self) -> Store:
        if (store := self._shared.open()) is None:
            require_database(self._shared.database)
            raise NotFoundError(f"there is no gallery at {self.name}; `inkmatch enroll` makes one")
        return store

    def _enrolment(self, include_erased: bool) -> Enrolment:
        return Enrolment(self._store, self.engine, self._shared.workers, self._who, include_erased)

    def _viewed(self, image_id: int, **detail: int) -> Content:
        with self._store.write() as db:
            image = catalogue.image(db, image_id)
            event = audit.Event("view", {"image": image_id} | detail, [image_id])
            audit.record(db, self._who, event)
        return self._store.originals.checked(image.sha256, image.path)


def _log(outcome: Outcome) -> None:
    if outcome.message:
        logging.getLogger("inkmatch").warning(
            "%s: %r: %s", outcome.status, outcome.source, outcome.message
        )


def _who(actor: str, interface: str, case: str | None) -> audit.Who:
    return audit.Who(
        checked_name(actor, "an actor"),
        checked_name(interface, "an interface"),
        checked_name(case, "a case") if case else None,
    )
