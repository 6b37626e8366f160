"""Enrolment and a whole search, from files, against the paper's network alone."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import paper_network
import typer
from photos import listed, photos
from timing import MACHINE, in_turns

from inkmatch import Gallery

# Each turn takes photos that no earlier one has seen.
ENROLLED, QUERIES = 30, 8


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of photos.")] = None,
    short: bool = False,
) -> None:
    """Print images a second. --short uses fewer photos and turns."""
    rounds = 2 if short else 10
    with TemporaryDirectory() as folder, Gallery(Path(folder) / "gallery") as gallery:
        scratch = Path(folder)
        paths = photos(source, rounds * (ENROLLED + QUERIES) + 1, scratch)
        if len(paths) <= rounds * (ENROLLED + QUERIES):
            raise SystemExit(f"it takes more than {rounds * (ENROLLED + QUERIES)} photos")
        gallery.enroll(first := paths.pop())
        gallery.search(first)
        unused = iter(paths)

        def enrol():
            manifest = listed(list(islice(unused, ENROLLED)), scratch / "photos.csv")
            assert gallery.enroll(manifest).enrolled == ENROLLED

        def search():
            assert all(map(gallery.search, islice(unused, QUERIES)))

        paper = paper_network.forward_pass()
        enrolments = in_turns({"ours": enrol, "paper": paper}, rounds)
        searches = in_turns({"ours": search, "paper": paper}, rounds)
        marks = gallery.search(first).searched

    print(f"{MACHINE}; the peer is {paper_network.NAME}\n")
    print("| task | ours, ms an image | images a second | peer, ms | faster | by CPU |")
    print("|---" * 6 + "|")
    for task, timings, images in (
        (f"enrol {rounds * ENROLLED} photos", enrolments, ENROLLED),
        (f"search {marks} marks, one query at a time", searches, QUERIES),
    ):
        ours, peer = timings.values()
        print(
            f"| {task} | {1000 * ours.wall / images:.0f} | {images / ours.wall:.1f} |",
            f"{1000 * peer.wall:.0f} | {peer.wall * images / ours.wall:.1f}x |",
            f"{peer.cpu * images / ours.cpu:.1f}x |",
        )


if __name__ == "__main__":
    typer.run(main)
