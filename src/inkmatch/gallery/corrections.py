"""What a person may put right: a mark's place, kind or sketch type, details, and a name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlalchemy import Connection, delete, select, update

from inkmatch.errors import UsageError
from inkmatch.gallery import analysis, audit, catalogue, counters, intake, schema, shelves, spaces
from inkmatch.gallery.analysis import NewMark
from inkmatch.gallery.database import portions
from inkmatch.gallery.records import ImageRecord, MarkRecord
from inkmatch.gallery.store import Store
from inkmatch.marks import Hint, Kind
from inkmatch.media.images import read_picture
from inkmatch.search.engine import Engine


def correct_mark(
    store: Store, engine: Engine, who: audit.Who, mark_id: int, hint: Hint, kind: Kind | None
) -> MarkRecord:
    with store.read() as db:
        image, mark = catalogue.mark(db, mark_id)
    if hint == Hint() and not kind:
        raise UsageError("nothing to correct: give a box, the eyes, a kind or a sketch type")
    if (hint.eyes or hint.sketch_type) and mark.kind is Kind.TATTOO:
        raise UsageError(f"mark {mark_id} is a tattoo, which has no eyes and no sketch type")
    kind = kind or (Kind.FACE_SKETCH if hint.sketch_type else mark.kind)
    if (kind is Kind.TATTOO) != (mark.kind is Kind.TATTOO):
        raise UsageError(f"mark {mark_id} is a {mark.kind}: enrol its image again as a {kind}")
    if hint.sketch_type and kind is not Kind.FACE_SKETCH:
        raise UsageError("only a face sketch has a sketch type")
    content = store.originals.checked(image.sha256, image.path)
    picture = read_picture(content.data, content.name, page=mark.page, time=mark.time)
    if kind is mark.kind:
        hint = replace(hint, sketch_type=hint.sketch_type or mark.sketch_type)
    if hint.box or hint.eyes:
        detection = engine.locate(picture, kind, picture.checked(hint, image.path))[0]
    else:
        detection = replace(mark.detection, kind=kind, sketch_type=hint.sketch_type)
        if kind is Kind.FACE_SKETCH and not hint.sketch_type:
            judged = engine.faces.refine(picture, detection, hint).sketch_type
            detection = replace(detection, sketch_type=judged)
    corrected = analysis.describe(engine, picture, detection)
    with store.write() as db:
        _, before = catalogue.mark(db, mark_id)
        spaces.whole(db, kind, engine.version(kind))
        spaces.drop(db, [mark_id])
        spaces.add(db, kind, engine.version(kind), {mark_id: corrected.encoding})
        counters.add(db, before.kind, -1)
        counters.add(db, kind, 1)
        redraw(db, mark_id, corrected)
        change = {
            "mark": mark_id,
            "before": intake.detection_columns(before.detection),
            "after": intake.detection_columns(detection),
        }
        audit.record(db, who, audit.Event("correct", change, [image.id]))
        _, after = catalogue.mark(db, mark_id)
    with store.database.translating():
        store.index.settle()
    return after


def redraw(db: Connection, mark_id: int, mark: NewMark) -> None:
    """Replaces a mark's place and thumbnail."""
    this = schema.marks.c.id == mark_id
    shelves.wipe(db, schema.blobs, [db.scalar(select(schema.marks.c.thumbnail_id).where(this))])
    (thumbnail_id,) = shelves.put(db, schema.blobs, [mark.thumbnail])
    db.execute(update(schema.marks).where(this), intake.mark_columns(mark, thumbnail_id))


def correct_details(
    db: Connection,
    who: audit.Who,
    marks: Iterable[tuple[ImageRecord, MarkRecord]],
    details: Mapping[str, str | None],
) -> None:
    if not (changes := intake.tidy(details)):
        raise UsageError("nothing to correct: give a field and its value")
    events, changed = [], {}
    for image, mark in marks:
        before = {name: mark.metadata.get(name, "") for name in changes}
        if before != changes:
            changed[mark.id] = changes
            change = {"mark": mark.id, "before": before, "after": changes}
            events.append(audit.Event("correct", change, [image.id]))
    drop_details(db, changed, changes)
    intake.add_details(db, changed)
    spaces.touch(db, changed)
    audit.record(db, who, *events)


def drop_details(
    db: Connection, mark_ids: Iterable[int], names: Iterable[str] | None = None
) -> None:
    """Erases the named details of the marks, or all of them."""
    table = schema.details
    gone = delete(table).returning(table.c.value_id)
    if names is not None:
        named = select(schema.fields.c.id).where(schema.fields.c.name.in_(list(names)))
        gone = gone.where(table.c.field_id.in_(named))
    for some in portions(mark_ids):
        shelves.wipe(db, schema.texts, db.scalars(gone.where(table.c.mark_id.in_(some))).all())


def rename(store: Store, who: audit.Who, subject: str, new: str) -> None:
    new = catalogue.subject_name(new)
    with store.write() as db:
        subject_id = catalogue.subject_id(store, db, subject)
        if catalogue.find_subject(store, db, new):
            raise UsageError(f"the gallery already has a subject {new!r}")
        this = schema.subjects.c.id == subject_id
        shelves.wipe(db, schema.names, [db.scalar(select(schema.subjects.c.name_id).where(this))])
        (name_id,) = shelves.put(db, schema.names, [new])
        columns = {"key": store.key("subject", new), "name_id": name_id}
        db.execute(update(schema.subjects).where(this), columns)
        theirs = catalogue.image_ids(db, schema.images.c.subject_id == subject_id)
        audit.record(db, who, audit.Event("rename", {"before": subject, "after": new}, theirs))
