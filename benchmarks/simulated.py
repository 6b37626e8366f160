"""Fills a gallery's tables with simulated marks, far faster than enrolment could.

Each mark has a subject, an image record, an age and codes of its own, so every table and index is
as large as in a real gallery. None has an original or a thumbnail.
"""

import secrets
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future
from itertools import batched, chain
from pathlib import Path

from sqlalchemy import create_engine, insert, update

from inkmatch import Gallery, Kind, Upload
from inkmatch.gallery import counters, intake, schema, shelves, spaces
from inkmatch.gallery.database import FILE
from inkmatch.gallery.store import Store
from inkmatch.marks import CODE_BYTES

# `n` counts the new marks from 0. Keys come in order, which builds their indexes quickly.
ROWS = {
    "names": ":name + n, 0, printf('S%09d', :subject + n)",
    "subjects": ":subject + n, CAST(printf('%016d', :subject + n) AS BLOB), :name + n",
    "texts": ":path + n, 0, printf('/bookings/%09d.jpg', :image + n)",
    "images": ":image + n, :subject + n, printf('%064d', :image + n), 1,"
    " CAST(printf('%016d', :image + n) AS BLOB), :path + n, :now",
    "marks": ":mark + n, :image + n, :kind, 0, 0, 100, 100, 'given', 1, 0, NULL, '[]', NULL, 0, 0",
    "details": ":mark + n, :field, :age + n",
    "blobs": ":codes + n, 0, codes",
    "encodings": ":mark + n, :space, slot, slots, :codes + n, :features + n % :pool, 0",
    "changes": ":space, :change + n, :mark + n, slot, slots, :token",
}
AGES = "texts", ":age + n, 0, 18 + n % 60"
SEQUENCES = {"name": "names", "path": "texts", "age": "texts", "codes": "blobs"}


def simulate(
    gallery: Gallery, kind: Kind, codes: Iterable[bytes], features: Iterable[bytes]
) -> None:
    """Adds a mark for each of `codes`. They take `features` in turn, and share them if too few."""
    gallery.database.close()
    engine = create_engine(f"sqlite:///{gallery.database.folder / FILE}")
    with engine.connect() as db:
        for setting in ("journal_mode = OFF", "synchronous = OFF", "temp_store = MEMORY"):
            db.exec_driver_sql(f"PRAGMA {setting}")
        db.exec_driver_sql("CREATE TEMP TABLE new (n INTEGER PRIMARY KEY, codes, slot, slots)")
        version = gallery.engine.version(kind)
        if not (space := spaces.find(db, kind, version)):
            space = spaces.Space(counters.take(db, "space")[0], kind.value, version, 0, 0, 0, 0)
            db.execute(insert(schema.spaces), space._asdict())
        put = (shelves.put(db, schema.blobs, some) for some in batched(features, 999, strict=False))
        pool = list(chain.from_iterable(put))
        fixed = {"kind": kind.value, "space": space.id, "now": schema.now(), "features": pool[0]}
        fixed |= {"pool": len(pool), "field": intake._field_ids(db, ["age"])["age"]}
        for some in batched(codes, 1_000_000, strict=False):
            space = _add(db, space, some, fixed | {"token": secrets.randbits(63)})
        db.execute(update(schema.spaces).filter_by(id=space.id), space._asdict())
        db.commit()
        db.exec_driver_sql("PRAGMA journal_mode = WAL")
    engine.dispose()
    Store(gallery.database).index.settle()


def add_copies(gallery: Gallery, pictures: Sequence[Path], images: int) -> None:
    """Really enrols copies of a few pictures, as subjects 0, 1, 2 and so on."""
    with Gallery(gallery.name, engine=gallery.engine, executor=_Remembering()) as same:
        chosen = ((n, pictures[n % len(pictures)]) for n in range(images))
        same.enroll(Upload(f"{p.name}/{n}", p.read_bytes() + b"%d" % n) for n, p in chosen)


class _Remembering(Executor):
    """Analyses each picture once, so that a gallery of its copies fills quickly."""

    def __init__(self):
        self.known = {}

    def submit(self, job):
        picture = job.args[1].name.partition("/")[0]
        if picture not in self.known:
            self.known[picture] = Future()
            self.known[picture].set_result(job())
        return self.known[picture]


def _add(db, space, codes, values):
    rows, slot, count = [], space.slots, len(codes)
    for n, code in enumerate(codes):
        rows.append((n, code, slot, slots := len(code) // CODE_BYTES))
        slot += slots
    db.exec_driver_sql("INSERT INTO new VALUES (?, ?, ?, ?)", rows)
    for name in ("subject", "image", "mark", *SEQUENCES):
        values[name] = counters.take(db, SEQUENCES.get(name, name), count)[0]
    values["change"] = space.changes + 1
    for table, columns in (*ROWS.items(), AGES):
        db.exec_driver_sql(f"INSERT INTO {table} SELECT {columns} FROM new", values)
    db.exec_driver_sql("DELETE FROM new")
    for total in ("subjects", "images", space.kind):
        counters.add(db, total, count)
    changes, token = space.changes + count, values["token"]
    return space._replace(marks=space.marks + count, slots=slot, changes=changes, token=token)
