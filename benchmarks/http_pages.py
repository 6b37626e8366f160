"""What each page costs with a million simulated marks, against 1,000 in the same run."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from gallery_scale import SMALL, fill
from serving import serving
from simulated import add_copies
from timing import MACHINE, in_turns

from inkmatch import Gallery, Kind
from inkmatch.demo.pictures import Pictures
from inkmatch.search.engine import Engine

PAGES = {
    "new search": "/",
    "candidates": "/searches/1",
    "compare": "/searches/1/1",
    "cases": "/cases",
    "subjects": "/subjects",
    "find a rare part of a name": "/subjects?find=oldes",
    "a subject": "/subject?subject=oldest",
    "correct a box": "/marks/1",
    "preview an erasure": "/erase?subject=oldest",
    "audit log": "/audit",
}


def main(marks: int = 1_000_000, rounds: int = 7) -> None:
    """Print the median milliseconds until a page has arrived, with its thumbnails."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        engine, drawn, clients = Engine(), Pictures(Path(name)), {}
        for size in (SMALL, marks):
            gallery = stack.enter_context(Gallery(Path(name) / str(size), engine=engine))
            gallery.enroll(drawn.tattoo(0), subject="oldest", kind="tattoo")
            fill(gallery, Kind.TATTOO, [drawn.tattoo(seed) for seed in range(1, 4)], size)
            # The pages show these, which have thumbnails and can be found by name.
            add_copies(gallery, [drawn.tattoo(0)], 100)
            gallery.cases.search(drawn.tattoo(0, view=1))
            clients[size] = stack.enter_context(stack.enter_context(serving(gallery))("examiner"))
        print(f"{MACHINE}\n\n| ms | {SMALL:,} marks | {marks:,} | ratio |\n|---|---|---|---|")
        for title, address in PAGES.items():
            calls = {size: partial(client.get, address) for size, client in clients.items()}
            small, large = (each.wall * 1e3 for each in in_turns(calls, rounds).values())
            print(f"| {title} | {small:.0f} | {large:.0f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
