"""The peak memory of `inkmatch enroll`, for some files and for ten times as many."""

import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from command import inkmatch, peak_bytes
from photos import listed, photos
from timing import MACHINE


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of photos.")] = None,
    short: bool = False,
) -> None:
    """Print peak resident memory. --short enrols 20 and 200 files, not 60 and 600."""
    few = 20 if short else 60
    print(f"{MACHINE}\n\n| files | peak memory, MB | seconds |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        paths = photos(source, 10 * few if source else few, scratch)
        # The first use of a model fetches and prepares it.
        inkmatch("detect", paths[0])
        for files in (few, 10 * few):
            copies = [scratch / f"{files}-{number}" for number in range(files)]
            for copy, path in zip(copies, islice(cycle(paths), files), strict=True):
                # Bytes after an image's end make it another file with the same pixels.
                copy.write_bytes(path.read_bytes() + copy.name.encode())
            start = time.perf_counter()
            peak = peak_bytes("enroll", scratch / str(files), listed(copies, scratch / "files.csv"))
            seconds = time.perf_counter() - start
            print(f"| {files:,} | {peak / 1e6:.0f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
