"""Running totals, and the source of identifiers: none is ever given twice."""

from sqlalchemy import Connection, bindparam, insert, select, update

from inkmatch.gallery.schema import counters

_ADD = (
    update(counters)
    .where(counters.c.name == bindparam("counter"))
    .values(value=counters.c.value + bindparam("amount"))
    .returning(counters.c.value)
)
_READ = select(counters.c.value).where(counters.c.name == bindparam("counter"))


def read(db: Connection, name: str) -> int:
    return db.scalar(_READ, {"counter": name}) or 0


def add(db: Connection, name: str, amount: int) -> int:
    """Returns the new value."""
    value: int | None = db.scalar(_ADD, {"counter": name, "amount": amount})
    if value is None:
        db.execute(insert(counters), {"name": name, "value": amount})
        return amount
    return value


def take(db: Connection, sequence: str, count: int = 1) -> range:
    """The next `count` identifiers of a sequence, which starts at 1."""
    last = add(db, f"last {sequence}", count) if count else 0
    return range(last - count + 1, last + 1)


def last(db: Connection, sequence: str) -> int:
    return read(db, f"last {sequence}")
