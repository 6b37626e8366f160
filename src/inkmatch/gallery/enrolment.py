"""Enrolment: skips what is known, analyses the rest side by side, and commits it in batches."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection, select

from inkmatch.errors import InputError, UsageError
from inkmatch.gallery import audit, catalogue, intake, schema
from inkmatch.gallery.admission import Admitted, Job, admit, request, unchanged
from inkmatch.gallery.analysis import NewMark, analyse
from inkmatch.gallery.database import insert_all
from inkmatch.gallery.inputs import Source, Upload, overlay, storable
from inkmatch.gallery.intake import NewImage
from inkmatch.gallery.originals import digest
from inkmatch.gallery.pipeline import Workers, result_for
from inkmatch.gallery.records import EnrollReport, MarkRecord, Outcome, Status
from inkmatch.gallery.store import Store
from inkmatch.marks import Hint, Kind, Origin
from inkmatch.media.content import Content, printable
from inkmatch.media.sources import Item, Sources, SubjectFrom
from inkmatch.search.engine import Engine

type Work = Callable[[], list[NewMark]]
type Task = tuple[Job, Work] | Outcome

# A kill loses no more than one batch, and a search waits for no more than one commit.
_BATCH_SECONDS = 1.0
_BATCH_INPUTS = 64


@dataclass(slots=True)
class Reader:
    """Turns sources into tasks, and counts the stray files among them."""

    engine: Engine
    kind: Kind | None
    hint: Hint
    subject: str | None
    metadata: dict[str, str]
    subject_from: SubjectFrom
    subject_field: str | None
    exclude: list[str]
    strays: int = 0
    notes: list[str] = field(default_factory=list)

    def tasks(self, sources: Iterable[Source | Item]) -> Iterator[Task]:
        for single, run in groupby(sources, lambda source: isinstance(source, Upload | Item)):
            if single:
                yield from (self._single(each) for each in run if isinstance(each, Upload | Item))
                continue
            items = Sources(
                (each for each in run if not isinstance(each, Upload | Item)),
                subject_from=self.subject_from,
                subject_field=self.subject_field,
                exclude=self.exclude,
                # One subject for all makes clashes between file names harmless.
                enrolling=self.subject is None,
            )
            for item in items:
                if isinstance(item, InputError):
                    yield Outcome(item.source, Status.FAILED, message=item.cause)
                else:
                    yield self._single(item)
            self.strays += items.strays
            self.notes += items.notes

    def _single(self, source: Upload | Item) -> Task:
        if isinstance(source, Upload):
            return self._uploaded(source)
        return self._task(source, printable(source.path), Content(source.path))

    def _uploaded(self, upload: Upload) -> Task:
        name = storable(upload.name)
        stem = PurePosixPath(name.replace("\\", "/")).stem
        try:
            subject = catalogue.subject_name(upload.subject or self.subject or stem)
            metadata = intake.tidy(upload.metadata)
        except UsageError as error:
            return Outcome(name, Status.FAILED, message=str(error))
        item = Item(Path(), subject, bool(upload.subject), upload.hint, metadata)
        return self._task(item, name, Content(upload.data, name))

    def _task(self, item: Item, path: str, content: Content) -> Task:
        place = item.failure("").cause
        try:
            subject = catalogue.subject_name(
                self.subject if self.subject and not item.subject_given else item.subject
            )
            size = content.check()
            image = NewImage(subject, path, digest(content), size)
            metadata = self.metadata | intake.tidy(item.metadata)
        except (InputError, UsageError) as error:
            cause = error.cause if isinstance(error, InputError) else str(error)
            return Outcome(path, Status.FAILED, message=cause + place)
        kind, hint = item.kind or self.kind, overlay(item.hint, self.hint)
        given = item.subject_given or self.subject is not None
        job = Job(image, content, given, frozenset([request(kind, hint)]), metadata, place)
        return job, partial(analyse, self.engine, content, kind, hint)


@dataclass(frozen=True, slots=True)
class Enrolment:
    store: Store
    engine: Engine
    workers: Workers
    who: audit.Who
    include_erased: bool

    def run(
        self, tasks: Iterable[Task], progress: Callable[[Outcome], None] | None
    ) -> EnrollReport:
        enrolled, guessed = set[int | None](), set[int | None]()
        known = marks = 0
        told: dict[Status, list[Outcome]] = defaultdict(list)
        for outcome in self._outcomes(tasks):
            known += outcome.status is Status.UNCHANGED
            marks += outcome.marks
            if outcome.status is Status.ENROLLED:
                enrolled.add(outcome.image_id)
                if outcome.guessed:
                    guessed.add(outcome.image_id)
            if outcome.message:
                told[outcome.status].append(outcome)
            if progress:
                progress(outcome)
        return EnrollReport(
            enrolled=len(enrolled),
            unchanged=known,
            marks=marks,
            guessed=len(guessed),
            failures=tuple(told[Status.FAILED]),
            erased=tuple(told[Status.ERASED]),
            warnings=(*told[Status.ENROLLED], *told[Status.UNCHANGED]),
        )

    def _outcomes(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        """In input order, each once it is on disk."""
        batch: list[tuple[Job, list[NewMark]] | Outcome] = []
        due = time.monotonic() + _BATCH_SECONDS
        with closing(self.workers.ordered(map(self._screened, tasks))) as started:
            for label, future in started:
                batch.append(label if isinstance(label, Outcome) else _finished(label, future))
                if len(batch) >= _BATCH_INPUTS or time.monotonic() >= due:
                    yield from self._commit(batch)
                    batch, due = [], time.monotonic() + _BATCH_SECONDS
        yield from self._commit(batch)

    def _screened(self, task: Task) -> tuple[Job | Outcome, Work | None]:
        if isinstance(task, Outcome):
            return task, None
        job, work = task
        with self.store.read() as db:
            verdict = admit(self.store, db, job, self.include_erased)
        return (verdict, None) if isinstance(verdict, Outcome) else (job, work)

    def _commit(self, batch: list[tuple[Job, list[NewMark]] | Outcome]) -> list[Outcome]:
        outcomes = {i: entry for i, entry in enumerate(batch) if isinstance(entry, Outcome)}
        analysed = {i: entry for i, entry in enumerate(batch) if not isinstance(entry, Outcome)}
        if analysed:
            files = {job.image.sha256: job.content for job, _ in analysed.values()}
            with self.store.keeping(files) as (db, failed):
                for group in _independent(analysed):
                    admitted = {}
                    for i in group:
                        job, marks = analysed[i]
                        if cause := failed.get(job.image.sha256):
                            outcomes[i] = job.outcome(Status.FAILED, cause)
                            continue
                        # Asked again: another writer, or this batch, may have come first.
                        verdict = admit(self.store, db, job, self.include_erased)
                        if isinstance(verdict, Outcome):
                            outcomes[i] = verdict
                        else:
                            admitted[i] = job, marks, verdict
                    written = self._write(db, list(admitted.values()))
                    outcomes.update(zip(admitted, written, strict=True))
            with self.store.database.translating():
                self.store.index.settle()
        return [outcomes[i] for i in range(len(batch))]

    def _write(
        self, db: Connection, admitted: list[tuple[Job, list[NewMark], Admitted]]
    ) -> list[Outcome]:
        fresh = [job.image for job, _, verdict in admitted if not verdict.known]
        fresh_ids = iter(intake.add_images(self.store, db, fresh))
        outcomes, new_marks, new_requests, events = [], [], [], []
        for job, marks, verdict in admitted:
            known, asked = verdict.known, job.requests
            image_id = known.id if known else next(fresh_ids)
            if known:
                theirs = schema.requests.c.image_id == image_id
                asked -= set(db.scalars(select(schema.requests.c.request).where(theirs)))
                marks = [m for m in marks if not any(_same(m, old) for old in known.marks)]
            new_requests += [{"image_id": image_id, "request": each} for each in asked]
            if known and not marks:
                outcomes.append(unchanged(job, known))
                continue
            new_marks += [
                (image_id, replace(mark, metadata={**mark.metadata, **job.metadata}))
                for mark in marks
            ]
            detail = asdict(job.image) | {"image": image_id, "marks": len(marks)}
            events.append(audit.Event("enroll", detail, [image_id]))
            guessed = all(mark.detection.origin is Origin.GUESSED for mark in marks)
            outcome = job.outcome(Status.ENROLLED, verdict.warning, image_id)
            outcomes.append(replace(outcome, marks=len(marks), guessed=guessed))
        insert_all(db, schema.requests, new_requests)
        intake.add_marks(db, self.engine, new_marks)
        audit.record(db, self.who, *events)
        return outcomes


def _finished(
    job: Job, future: Future[list[NewMark]] | None
) -> tuple[Job, list[NewMark]] | Outcome:
    assert future is not None
    try:
        return job, result_for(job.image.path, future)
    except InputError as error:
        return job.outcome(Status.FAILED, error.cause)


def _independent(analysed: dict[int, tuple[Job, list[NewMark]]]) -> Iterator[list[int]]:
    """Runs of jobs none of which can change the verdict on another."""
    group: list[int] = []
    seen: set[tuple[str, str]] = set()
    for i, (job, _) in analysed.items():
        image = job.image
        claims = {("subject", image.subject), ("sha256", image.sha256), ("path", image.path)}
        if claims & seen:
            yield group
            group, seen = [], set()
        group.append(i)
        seen |= claims
    yield group


def _same(new: NewMark, old: MarkRecord) -> bool:
    found = new.detection
    return (found.kind, found.box, new.page, new.time) == (old.kind, old.box, old.page, old.time)
