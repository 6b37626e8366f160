"""Where personal values lie, so that erasing one leaves no copy in the database's file.

SQLite's `secure_delete` is not enough: when a page is rebalanced, old images of the rows that moved
can stay in its unused middle, and up to one deleted row in a thousand survives there. A table that
is only appended to, and whose rows keep their size, is never rebalanced. So a value is put on a
shelf once, is in no index, and is erased by overwriting it with as many zeros.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, LargeBinary, Table, cast, delete, func, insert, select, update

from inkmatch.gallery import counters
from inkmatch.gallery.database import portions


def put(db: Connection, shelf: Table, values: Sequence[str | bytes]) -> range:
    ids = counters.take(db, shelf.name, len(values))
    if values:
        rows = [{"id": i, "wiped": False, "value": v} for i, v in zip(ids, values, strict=True)]
        db.execute(insert(shelf), rows)
    return ids


def get[T](db: Connection, shelf: Table, id: int | None, _: type[T]) -> T | None:
    value: T | None = db.scalar(select(shelf.c.value).where(shelf.c.id == id, ~shelf.c.wiped))
    return value


def wipe(db: Connection, shelf: Table, ids: Iterable[int | None]) -> None:
    for some in portions(id for id in ids if id is not None):
        if db.dialect.name == "sqlite":
            # False and true both take no bytes in a row.
            zeros = func.zeroblob(func.length(cast(shelf.c.value, LargeBinary)))
            db.execute(update(shelf).where(shelf.c.id.in_(some)).values(wiped=True, value=zeros))
        else:
            db.execute(delete(shelf).where(shelf.c.id.in_(some)))
