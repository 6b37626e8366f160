"""A search over HTTP against the same search from Python, in turns on one gallery.

The HTTP time is the client's: it covers the upload, the token's check and the parsed answer.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from photos import listed, photos
from serving import serving
from timing import MACHINE, in_turns

from inkmatch import Gallery


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of tattoos.")] = None,
    enrolled: int = 100,
    queries: int = 10,
    rounds: int = 7,
) -> None:
    """Print the mean, over the queries, of each one's median time."""
    with TemporaryDirectory() as name, Gallery(Path(name) / "gallery") as gallery:
        paths = photos(source, queries + enrolled, Path(name))
        gallery.enroll(listed(paths[queries:], Path(name) / "list.csv"), kind="tattoo")
        with serving(gallery) as connect, connect("examiner") as client:

            def post(route: str, path: Path) -> dict:
                return client.post(route, files={"files": (path.name, path.read_bytes())}).json()

            over_http = [c["score"] for c in post("/api/search", paths[0])["candidates"]]
            assert over_http == [c.score for c in gallery.search(paths[0])]
            print(f"{MACHINE}; {sum(gallery.counts().marks.values()):,} marks\n")
            print("| ms | Python | HTTP | ratio |\n|---|---|---|---|")
            for title, search, route in [
                ("search", gallery.search, "/api/search"),
                ("search, and save it", gallery.cases.search, "/api/searches"),
            ]:
                python = http = 0.0
                for path in paths[:queries]:
                    ways = {"python": partial(search, path), "http": partial(post, route, path)}
                    times = in_turns(ways, rounds)
                    python += times["python"].wall * 1e3 / queries
                    http += times["http"].wall * 1e3 / queries
                print(f"| {title} | {python:.1f} | {http:.1f} | {http / python:.2f} |")


if __name__ == "__main__":
    typer.run(main)
