"""Enrolment and a whole search, from files, against the paper's network alone."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import paper_network
import typer
from photos import listed, photos
from timing import MACHINE, in_turns

from inkmatch import Gallery
from inkmatch.search.engine import Engine


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of photos.")] = None,
    short: bool = False,
) -> None:
    """Print images a second. --short uses fewer photos and turns."""
    enrolled, queries, rounds = (64, 8, 2) if short else (300, 40, 5)
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        paths = photos(source, enrolled + queries, scratch)
        queries = min(queries, len(paths) // 2)
        enrolled = len(paths) - queries
        manifest = listed(paths[queries:], scratch / "photos.csv")
        engine, numbers = Engine(), count()
        with Gallery(scratch / "warm", engine=engine) as gallery:
            gallery.enroll(paths[0])
            gallery.search(paths[0])

        def enrol():
            with Gallery(scratch / str(next(numbers)), engine=engine) as new:
                assert new.enroll(manifest).enrolled == enrolled

        paper = paper_network.forward_pass()
        enrolment = in_turns({"ours": enrol, "paper": paper}, rounds, seconds=2)
        with Gallery(scratch / "0", engine=engine) as gallery:
            marks = gallery.search(paths[0]).searched
            contenders = {
                "ours": lambda: list(map(gallery.search, paths[:queries])),
                "paper": paper,
            }
            search = in_turns(contenders, rounds, seconds=1)

    print(f"{MACHINE}; the peer is {paper_network.NAME}\n")
    print("| task | ours, ms an image | images a second | peer, ms | faster | by CPU |")
    print("|---" * 6 + "|")
    for task, timings, images in (
        (f"enrol {enrolled} photos in a new gallery", enrolment, enrolled),
        (f"search {marks} marks, one query at a time", search, queries),
    ):
        ours, peer = timings.values()
        print(
            f"| {task} | {1000 * ours.wall / images:.0f} | {images / ours.wall:.1f} |",
            f"{1000 * peer.wall:.0f} | {peer.wall * images / ours.wall:.1f}x |",
            f"{peer.cpu * images / ours.cpu:.1f}x |",
        )


if __name__ == "__main__":
    typer.run(main)
