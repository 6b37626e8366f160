"""What each operation costs in a large gallery, against a gallery of 1,000 marks in the same run.

The marks are simulated: they have random codes, and share 20,000 stored copies of the features of
some real ones. The pictures that are enrolled, searched with and erased go through the network.
"""

import time
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from command import inkmatch, peak_bytes
from photos import photos
from simulated import simulate
from timing import MACHINE, in_turns

from inkmatch import Gallery, Hint, Kind, Upload
from inkmatch.demo.pictures import Pictures
from inkmatch.gallery.analysis import analyse
from inkmatch.media.content import Content
from inkmatch.search.engine import Engine

SMALL = 1000
POOL, COPIES, QUERIES = 40, 20_000, 4


def fill(gallery, kind, pool, marks):
    encoded = [
        mark.encoding
        for path in pool
        for mark in analyse(gallery.engine, Content(path), kind, Hint())
    ]
    sizes = islice(cycle(len(each.codes) for each in encoded), marks)
    features = islice(cycle(each.features for each in encoded), min(marks, COPIES))
    start = time.perf_counter()
    simulate(gallery, kind, map(np.random.default_rng(0).bytes, sizes), features)
    print(f"Simulated {marks:,} marks in {time.perf_counter() - start:.0f} s.")


def operations(gallery, kind, photo, queries):
    serial, enrolled = count(time.time_ns()), []
    asked = "tattoo" if kind is Kind.TATTOO else "face-sketch"

    def reopen():
        with Gallery(gallery.name, engine=gallery.engine) as again:
            again.counts()

    def enrol():
        enrolled.append(name := f"new-{next(serial)}")
        gallery.enroll(Upload(name, photo.read_bytes() + name.encode()), kind=kind)

    def search(**options):
        turn = cycle(queries)
        return lambda: gallery.search(next(turn), kind=asked, **options)

    calls = {
        "open": reopen,
        "enrol one photo": enrol,
        "erase one subject": lambda: gallery.remove(enrolled.pop()),
        "a page of subjects": gallery.subjects,
        "search": search(),
        "search with a filter": search(filters="age<40"),
        "search, one-off command": partial(
            inkmatch, "search", gallery.name, queries[0], "--kind", asked
        ),
        "the same search, warm": partial(gallery.search, queries[0], kind=asked),
    }
    if kind is Kind.TATTOO:
        sketch = Pictures(Path(gallery.name).with_name("drawn")).tattoo_sketch(0)
        calls["search with a sketch"] = partial(gallery.search, sketch, kind="tattoo-sketch")
    return calls


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of tattoos.")] = None,
    marks: int = 10_000_000,
    faces: Annotated[bool, typer.Option("--faces", help="Faces and sketches instead.")] = False,
    folder: Annotated[Path | None, typer.Option(help="Keep the galleries here.")] = None,
    rounds: int = 2 * QUERIES,
) -> None:
    """Print median milliseconds. Ten million marks take 8 GB of disk."""
    with TemporaryDirectory() as scratch:
        folder, engine = folder or Path(scratch), Engine()
        kind, drawn = Kind.FACE if faces else Kind.TATTOO, Pictures(folder / "drawn")
        if faces:
            pool = [drawn.face(seed) for seed in range(QUERIES)]
            queries = [drawn.face_sketch(seed) for seed in range(QUERIES)]
        else:
            paths = photos(source, POOL + QUERIES, folder)
            queries, pool = paths[:QUERIES], paths[QUERIES:]
        calls, peaks = {}, {}
        for size in (SMALL, marks):
            gallery = Gallery(folder / f"{kind}-{size}", create=True, engine=engine)
            if not gallery.counts().images:
                fill(gallery, kind, pool, size)
            calls[size] = operations(gallery, kind, pool[0], queries)
            calls[size]["search"]()
            start = time.perf_counter()
            calls[size]["search with a filter"]()
            first_filter = time.perf_counter() - start
            peaks[size] = peak_bytes(*calls[size]["search, one-off command"].args)

        print(f"{MACHINE}\n\n| ms | {SMALL:,} marks | {marks:,} | ratio | by CPU |")
        print("|---" * 5 + "|")
        for name in calls[SMALL]:
            turns = rounds // 2 if "one-off" in name else rounds
            small, large = in_turns({size: calls[size][name] for size in calls}, turns).values()
            print(
                f"| {name} | {small.wall * 1e3:.1f} | {large.wall * 1e3:.1f} |",
                f"{large.wall / small.wall:.2f} | {large.cpu / small.cpu:.2f} |",
                flush=True,
            )
        print(
            f"\nPeak memory of the command: {peaks[SMALL] / 1e6:.0f} and {peaks[marks] / 1e6:.0f}",
            f"MB, or {(peaks[marks] - peaks[SMALL]) / (marks - SMALL):.0f} bytes a mark.",
            f"\nA process's first search with a filter: {first_filter:.1f} s.",
        )


if __name__ == "__main__":
    typer.run(main)
