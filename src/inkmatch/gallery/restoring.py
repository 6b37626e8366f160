"""Restores a backup without undoing anything: not later enrolments, and not erasures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlalchemy import select

from inkmatch.gallery import audit, catalogue, copying, schema, spaces
from inkmatch.gallery.admission import Job
from inkmatch.gallery.analysis import NewMark, describe_again
from inkmatch.gallery.database import Database, portions
from inkmatch.gallery.enrolment import Enrolment, Task
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.intake import NewImage
from inkmatch.gallery.records import EnrollReport, ImageRecord, Outcome, Status
from inkmatch.gallery.store import Store, held_a_gallery, in_use, read_ledger, require_room
from inkmatch.media.content import Content
from inkmatch.search.engine import Engine


def restore_afresh(
    backup: Store, target: Database, originals: str | None, who: audit.Who, include_erased: bool
) -> EnrollReport:
    """Into a new place, or into the folder of a gallery whose database is lost."""
    folder = target.folder
    if not held_a_gallery(target):
        require_room(target)
    erased = read_ledger(folder) if folder else []
    store, tally = copying.copy(backup, target, originals, who, renumber=True)
    skipped = () if include_erased else copying.erase_again(store, who, erased)
    with store.write() as db:
        store.copy_erasures(db, afresh=True)
    return EnrollReport(
        enrolled=tally.done - len(skipped),
        failures=tuple(
            Outcome(backup.database.name, Status.FAILED, message=problem)
            for problem in tally.problems
        ),
        erased=tuple(
            Outcome(image.path, Status.ERASED, image.subject, message="this picture was erased")
            for image in skipped
        ),
    )


def restore_over(backup: Store, enrolment: Enrolment) -> EnrollReport:
    """Mends the gallery's originals, and enrols the backup's images that it lacks."""
    store = enrolment.store
    notes = []
    for some in portions(backup.originals):
        with store.read() as db:
            used = in_use(db, some)
        for name in used:
            if (fault := store.originals.fault(name)) and not backup.originals.fault(name):
                store.mend(name, backup.originals.content(name))
                notes.append(f"the {fault} original {name} was replaced")
    report = enrolment.run(_tasks(backup, store, enrolment.engine), None)
    return replace(report, notes=tuple(notes))


def _tasks(backup: Store, store: Store, engine: Engine) -> Iterator[Task]:
    for page in catalogue.image_pages(backup):
        with store.read() as db:
            # The same number and content is the same image, whatever was corrected since.
            held = catalogue.images_by_id(db, (image.id for image in page))
        same = {(image.id, image.sha256) for image in held} if backup.id == store.id else set()
        for image in page:
            if (image.id, image.sha256) in same:
                yield Outcome(image.path, Status.UNCHANGED, image.subject, image.id)
                continue
            try:
                yield _task(backup, engine, image)
            except GalleryError as error:
                yield Outcome(image.path, Status.FAILED, image.subject, message=str(error))


def _task(backup: Store, engine: Engine, image: ImageRecord) -> Task:
    content = backup.originals.checked(image.sha256, image.path)
    stored = {}
    with backup.read() as db:
        asked = select(schema.requests.c.request).filter_by(image_id=image.id)
        requests = frozenset(db.scalars(asked))
        for mark in image.marks:
            space = spaces.find(db, mark.kind, engine.version(mark.kind))
            if space and (encoding := spaces.read(db, space.id, [mark.id]).get(mark.id)):
                thumbnail = catalogue.thumbnail(db, mark.id)
                stored[mark.id] = NewMark(mark.detection, encoding, thumbnail, mark.page, mark.time)
    new = NewImage(image.subject, image.path, image.sha256, image.size)
    return Job(new, content, True, requests, {}), partial(_marks, engine, content, image, stored)


def _marks(
    engine: Engine, content: Content, image: ImageRecord, stored: dict[int, NewMark]
) -> list[NewMark]:
    outdated = [mark for mark in image.marks if mark.id not in stored]
    described = stored | describe_again(engine, content, outdated)
    return [replace(described[mark.id], metadata=mark.metadata) for mark in image.marks]
