"""What each gallery operation costs in a large gallery, as a ratio to a small one in the same run.

    python benchmarks/gallery_scale.py [--marks 300000] [--folder DIR]

The marks are simulated: each has its own subject, image record, details and random codes, and all
share the local features of a few drawn tattoos. The photo that is enrolled, searched and erased
goes through the real network. `--folder` keeps the galleries for the next run.
"""

import argparse
import hashlib
import tempfile
from dataclasses import replace
from itertools import batched, count
from pathlib import Path

import numpy as np
from sqlalchemy import select, update
from timing import MACHINE, in_turns

from inkmatch import Gallery, Hint, Kind, Upload
from inkmatch.demo.pictures import Pictures
from inkmatch.gallery import intake
from inkmatch.gallery.analysis import analyse
from inkmatch.gallery.schema import encodings
from inkmatch.gallery.store import Store
from inkmatch.marks import Encoding
from inkmatch.media.content import Content
from inkmatch.search.engine import Engine

SMALL = 1000
POOL = 6


def fill(gallery, pictures, marks):
    gallery.enroll([pictures.tattoo(seed) for seed in range(POOL)], kind="tattoo")
    real = analyse(gallery.engine, Content(pictures.tattoo(0)), Kind.TATTOO, Hint())[0]
    store, draw = Store(gallery.database), np.random.default_rng(0)
    with store.read() as db:
        pool = db.scalars(select(encodings.c.features_id)).all()
    for numbers in batched(range(gallery.counts().marks[Kind.TATTOO], marks), 20_000, strict=False):
        images = [
            intake.NewImage(f"S{n:08}", f"/in/{n}.jpg", hashlib.sha256(b"%d" % n).hexdigest(), 1)
            for n in numbers
        ]
        simulated = [
            replace(
                real,
                encoding=Encoding(draw.bytes(len(real.encoding.codes)), b""),
                thumbnail=b"",
                metadata={"age": str(18 + n % 60), "booking": f"B{n}"},
            )
            for n in numbers
        ]
        with store.write() as db:
            image_ids = intake.add_images(store, db, images)
            ids = intake.add_marks(db, gallery.engine, list(zip(image_ids, simulated, strict=True)))
            for place, features_id in enumerate(pool):
                some = (encodings.c.mark_id >= ids[0]) & (encodings.c.mark_id % len(pool) == place)
                db.execute(update(encodings).where(some).values(features_id=features_id))
    store.index.settle()


def operations(gallery, photo):
    serial, enrolled = count(int.from_bytes(np.random.default_rng().bytes(4))), []

    def reopen():
        with Gallery(gallery.name, engine=gallery.engine) as again:
            again.counts()

    def enrol():
        enrolled.append(name := f"new-{next(serial)}")
        gallery.enroll(Upload(name, photo.read_bytes() + name.encode()), kind="tattoo")

    return {
        "open": reopen,
        "enrol one photo": enrol,
        "erase one subject": lambda: gallery.remove(enrolled.pop()),
        "search": lambda: gallery.search(photo),
        "search, shortlist of 100": lambda: gallery.search(photo, shortlist=100),
        "the same with a filter": lambda: gallery.search(photo, shortlist=100, filters="age<40"),
        "a page of subjects": gallery.subjects,
        "find a rare name": lambda: gallery.subjects("0000077"),
        "find a booking": lambda: gallery.preview_removal(booking="B500"),
    }


def main(marks, folder):
    engine, pictures = Engine(), Pictures(folder)
    galleries = {size: Gallery(folder / str(size), engine=engine) for size in (SMALL, marks)}
    for size, gallery in galleries.items():
        fill(gallery, pictures, size)
        gallery.search(pictures.tattoo(0, 1), filters="age<40")
    calls = {size: operations(each, pictures.tattoo(0, 1)) for size, each in galleries.items()}
    print(f"{MACHINE}\nmedian ms by the clock (of CPU)")
    print(f"{'':<26}{SMALL:>18,}{marks:>18,}   ratio")
    for name in calls[SMALL]:
        small, large = in_turns({size: calls[size][name] for size in calls}, rounds=9).values()
        cells = "".join(f"{f'{t.wall * 1e3:.1f} ({t.cpu * 1e3:.1f})':>18}" for t in (small, large))
        print(f"{name:<26}{cells}   {large.wall / small.wall:.2f} ({large.cpu / small.cpu:.2f})")
    for gallery in galleries.values():
        gallery.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--marks", type=int, default=300_000)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (options.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        main(options.marks, options.folder or Path(scratch))
