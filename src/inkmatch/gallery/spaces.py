"""Marks' codes and features, by the version of the encoder that made them, and their change log."""

import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from inkmatch.gallery import counters, shelves
from inkmatch.gallery.database import insert_all, portions
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.schema import blobs, changes, encodings, spaces
from inkmatch.marks import CODE_BYTES, Encoding, Kind


class Space(NamedTuple):
    id: int
    kind: str
    version: str
    marks: int
    slots: int
    changes: int
    token: int


_FIND = select(spaces).where(
    spaces.c.kind == bindparam("kind"), spaces.c.version == bindparam("version")
)


def every(db: Connection) -> list[Space]:
    return [Space(*row) for row in db.execute(select(spaces))]


def by_id(db: Connection, id: int) -> Space | None:
    row = db.execute(select(spaces).where(spaces.c.id == id)).first()
    return Space(*row) if row else None


def find(db: Connection, kind: Kind, version: str) -> Space | None:
    row = db.execute(_FIND, {"kind": kind.value, "version": version}).first()
    return Space(*row) if row else None


def whole(db: Connection, kind: Kind, version: str) -> Space | None:
    """The space that holds every mark of `kind`; None if there are no such marks."""
    total = counters.read(db, kind)
    if not total:
        return None
    space = find(db, kind, version)
    behind = total - (space.marks if space else 0)
    if behind:
        raise GalleryError(
            f"{behind:,} of the gallery's {total:,} {kind} marks were encoded by another model "
            "than this one. Run `inkmatch reencode`, or use the model that enrolled them."
        )
    return space


def checksum(encoding: Encoding) -> int:
    return zlib.crc32(encoding.features, zlib.crc32(encoding.codes))


def add(db: Connection, kind: Kind, version: str, encoded: Mapping[int, Encoding]) -> None:
    """Gives each mark, by its identifier, the next free slots."""
    if not encoded:
        return
    space = find(db, kind, version)
    if space is None:
        space = Space(counters.take(db, "space")[0], kind.value, version, 0, 0, 0, 0)
        db.execute(insert(spaces), space._asdict())
    codes_ids = shelves.put(db, blobs, [encoding.codes for encoding in encoded.values()])
    features_ids = shelves.put(db, blobs, [encoding.features for encoding in encoded.values()])
    rows, slot = [], space.slots
    for place, (mark_id, encoding) in enumerate(encoded.items()):
        slots = len(encoding.codes) // CODE_BYTES
        rows.append(
            {
                "mark_id": mark_id,
                "space_id": space.id,
                "slot": slot,
                "slots": slots,
                "codes_id": codes_ids[place],
                "features_id": features_ids[place],
                "checksum": checksum(encoding),
            }
        )
        slot += slots
    insert_all(db, encodings, rows)
    _log(db, space._replace(marks=space.marks + len(rows), slots=slot), rows)


def read(db: Connection, space_id: int, mark_ids: Iterable[int]) -> dict[int, Encoding | None]:
    """The encodings that the marks have in a space, with None for one that is damaged."""
    codes, features = blobs.alias(), blobs.alias()
    query = (
        select(encodings.c.mark_id, encodings.c.checksum, codes.c.value, features.c.value)
        .outerjoin(codes, codes.c.id == encodings.c.codes_id)
        .outerjoin(features, features.c.id == encodings.c.features_id)
        .where(encodings.c.space_id == space_id)
    )
    found: dict[int, Encoding | None] = {}
    for some in portions(mark_ids):
        for mark_id, expected, *parts in db.execute(query.where(encodings.c.mark_id.in_(some))):
            encoding = Encoding(*(part if isinstance(part, bytes) else b"" for part in parts))
            found[mark_id] = encoding if checksum(encoding) == expected else None
    return found


def drop(db: Connection, mark_ids: Iterable[int], space_id: int | None = None) -> None:
    """Erases the marks' encodings in one space, or in all."""
    for some in portions(mark_ids):
        gone = delete(encodings).where(encodings.c.mark_id.in_(some)).returning(encodings)
        if space_id is not None:
            gone = gone.where(encodings.c.space_id == space_id)
        by_space = defaultdict(list)
        for row in db.execute(gone).all():
            by_space[row.space_id].append(row._asdict())
        for space in every(db):
            if rows := by_space[space.id]:
                shelves.wipe(db, blobs, (r[c] for r in rows for c in ("codes_id", "features_id")))
                _log(db, space._replace(marks=space.marks - len(rows)), rows)


def touch(db: Connection, mark_ids: Iterable[int]) -> None:
    """Logs the marks' slots as changed, so that running processes read their details again."""
    for some in portions(mark_ids):
        for space in every(db):
            theirs = select(encodings).filter_by(space_id=space.id)
            if rows := db.execute(theirs.where(encodings.c.mark_id.in_(some))).all():
                _log(db, space, [row._asdict() for row in rows])


def _log(db: Connection, space: Space, rows: Sequence[Mapping[str, int]]) -> None:
    token = secrets.randbits(63)
    entries = [
        {"number": number, "token": token}
        | {column: row[column] for column in ("space_id", "mark_id", "slot", "slots")}
        for number, row in enumerate(rows, space.changes + 1)
    ]
    insert_all(db, changes, entries)
    db.execute(
        update(spaces).where(spaces.c.id == space.id),
        {
            "marks": space.marks,
            "slots": space.slots,
            "changes": space.changes + len(rows),
            "token": token,
        },
    )
