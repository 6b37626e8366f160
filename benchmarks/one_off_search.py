"""What `inkmatch search` takes beyond the same search in a process that is already running."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from command import inkmatch
from photos import listed, photos
from timing import MACHINE, in_turns

from inkmatch import Gallery


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of photos.")] = None,
    gallery: Annotated[
        Path | None, typer.Option(help="Search this gallery; its audit log records each search.")
    ] = None,
    short: bool = False,
) -> None:
    """Print seconds a search. --short uses a smaller gallery and fewer turns."""
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        query, *others = photos(source, 1 if gallery else 25 if short else 200, scratch)
        location = gallery or scratch / "gallery"
        with Gallery(location) as opened:
            if not gallery:
                opened.enroll(listed(others, scratch / "photos.csv"))
            marks = opened.search(query).searched
            contenders = {
                "warm": partial(opened.search, query),
                "one-off": partial(inkmatch, "search", location, query),
                "help": partial(inkmatch, "--help"),
            }
            warm, one_off, usage = in_turns(contenders, rounds=5 if short else 15).values()
    print(f"{MACHINE}\n\n| marks | warm, s | one-off, s | more, s | `--help`, s |")
    print("|---" * 5 + "|")
    seconds = warm.wall, one_off.wall, one_off.wall - warm.wall, usage.wall
    print(f"| {marks:,} |", *(f"{each:.2f} |" for each in seconds))


if __name__ == "__main__":
    typer.run(main)
