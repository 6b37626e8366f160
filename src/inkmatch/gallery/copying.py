"""Copies a whole gallery while it is in use: a backup, a restore, or a move to another database."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, select, union

from inkmatch.errors import InputError, UsageError
from inkmatch.gallery import audit, counters, erasure, schema
from inkmatch.gallery.database import Database, insert_all, portions
from inkmatch.gallery.originals import Originals, side_by_side
from inkmatch.gallery.records import ImageRecord, Tally
from inkmatch.gallery.store import UNSETTLED, UNVACUUMED, Store, erasures, found, in_use

type Erased = Sequence[tuple[int, bytes]]

_ROWS = 500


def copy(
    source: Store, target: Database, originals: str | None, who: audit.Who, *, renumber: bool
) -> tuple[Store, Tally]:
    """The copy is a gallery only once it is whole. `renumber` is for an outdated source."""
    with target.creating() as db:
        if db is None:
            raise UsageError(f"{target.name} already holds a gallery")
        with source.read() as snapshot:
            settings = {row.name: row.value for row in snapshot.execute(select(schema.settings))}
            kept = found(target, db, settings, originals)
            _copy_rows(snapshot, db)
        for name in (UNSETTLED, UNVACUUMED):
            counters.add(db, name, -counters.read(db, name))
        if renumber:
            _skip_identifiers(db)
        faults = _copy_originals(source.originals, kept, db)
    copied = Store(target)
    with source.read() as db:
        erased_meanwhile = erasures(db)
    erase_again(copied, who, erased_meanwhile)
    with target.translating():
        copied.index.settle()
    with copied.read() as db:
        lost = [name for some in portions(faults) for name in in_use(db, some)]
        problems = tuple(f"the original {name} was not copied: {faults[name]}" for name in lost)
        return copied, Tally(counters.read(db, "images"), problems)


def erase_again(store: Store, who: audit.Who, erased: Erased) -> Sequence[ImageRecord]:
    """Repeats in a copy the erasures that it does not know of."""
    with store.read() as db:
        known = set(erasures(db))
        pending = dict.fromkeys(entry for entry in erased if entry not in known)
        held = [
            (row.id, store.key("content", row.sha256))
            for some in portions(id for id, _ in pending)
            for row in db.execute(select(schema.images).where(schema.images.c.id.in_(some)))
        ]
    if not pending:
        return ()
    present = {entry for entry in held if entry in pending}
    with store.write() as db:
        erasure.remember(db, [entry for entry in pending if entry not in present])
    return erasure.erase(store, who, lambda _: sorted(id for id, _ in present)).images


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in schema.metadata.sorted_tables:
        if table in (schema.settings, schema.loose):
            continue
        # In the order of the key, since a shelf must only ever be appended to.
        rows = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS)
        if "wiped" in table.c:
            rows = rows.where(~table.c.wiped)
        for some in source.execute(rows).partitions():
            insert_all(target, table, [row._asdict() for row in some])


def _copy_originals(source: Originals, target: Originals, db: Connection) -> dict[str, str]:
    """The cause for each file that cannot be copied."""

    def one(name: str) -> str | None:
        try:
            if target.fault(name):
                target.put(name, source.content(name))
        except InputError, FileNotFoundError:
            return f"it is {source.fault(name) or 'unreadable'}"
        return None

    files = schema.query_files.c.sha256
    wanted = union(select(schema.images.c.sha256), select(files).where(files.is_not(None)))
    return side_by_side(one, db.scalars(wanted.execution_options(yield_per=_ROWS)))


def _skip_identifiers(db: Connection) -> None:
    # The lost gallery may have given out numbers after this backup, but never a thousand a second.
    floor = time.time_ns() // 1_000_000
    for sequence in ("mark", "image"):
        counters.take(db, sequence, max(0, floor - counters.last(db, sequence)))
