"""Times every feature through Python, the command line and HTTP, at two sizes.

The pictures are drawn, so it needs no data. Python and the server have their models loaded; each
command starts afresh, as it does for a user. HTTP has no backup.
"""

import statistics
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx2
import typer
from command import inkmatch
from PIL import Image
from read_inputs import SCENE_SECONDS, grainy, pan, repeat
from serving import serving
from simulated import add_copies
from timing import MACHINE

from inkmatch import Gallery, Kind
from inkmatch.demo.pictures import Pictures
from inkmatch.media.nist.export import Exhibit, write_transaction
from inkmatch.search.engine import Engine

FEW_IMAGES, FEW_FILES, TWELVE_MEGAPIXELS = 100, 2, (3024, 4032)
SERIAL = count()


@dataclass
class Python:
    gallery: Gallery

    def detect(self, path):
        self.gallery.detect(path)

    def enrol(self, paths, subject):
        assert self.gallery.enroll(paths, subject=subject).enrolled == len(paths)

    def search(self, path, kind):
        assert self.gallery.search(path, kind=kind)

    def list(self):
        deque(self.gallery.images(), 0)

    def remove(self, subject):
        self.gallery.remove(subject)

    def verify(self):
        assert self.gallery.verify().ok

    def backup(self, target):
        self.gallery.backup(target)


@dataclass
class Command:
    gallery: str

    def detect(self, path):
        inkmatch("detect", path, "--json")

    def enrol(self, paths, subject):
        inkmatch("enroll", self.gallery, *paths, "--subject", subject)

    def search(self, path, kind):
        inkmatch("search", self.gallery, path, "--kind", kind, "--json")

    def list(self):
        inkmatch("list", self.gallery, "--json")

    def remove(self, subject):
        inkmatch("remove", self.gallery, "--subject", subject, "--yes")

    def verify(self):
        inkmatch("verify", self.gallery)

    def backup(self, target):
        inkmatch("backup", self.gallery, target)


@dataclass
class Http:
    client: httpx2.Client

    def detect(self, path):
        self._send("/api/detections", "file", [path])

    def enrol(self, paths, subject):
        answer = self._send("/api/enrolments", "files", paths, subject=subject)
        assert answer["report"]["enrolled"] == len(paths)

    def search(self, path, kind):
        assert self._send("/api/search", "files", [path], kind=kind)["candidates"]

    def list(self):
        asked = {"limit": 500}
        while page := self.client.get("/api/subjects", params=asked).json():
            asked["before"] = page[-1]["id"]

    def remove(self, subject):
        self.client.post("/api/erasures", json={"subject": subject})

    def verify(self):
        self.client.post("/api/verifications", json={})

    def _send(self, route, field, paths, **form):
        files = [(field, (path.name, path.read_bytes())) for path in paths]
        return self.client.post(route, files=files, data=form).json()


def tasks(scratch, drawn):
    """Each task's title, the number of its gallery, and what prepares one call."""

    def fresh(path):
        # Bytes after an image's end make it another file with the same pixels.
        copy = scratch / f"{next(SERIAL)}{path.suffix}"
        copy.write_bytes(path.read_bytes() + copy.name.encode())
        return copy

    def large(path):
        Image.fromarray(grainy(path, TWELVE_MEGAPIXELS)).save(scratch / path.name, quality=90)
        return scratch / path.name

    def transaction(images):
        exhibits = [Exhibit(drawn.tattoo(n % 8), Kind.TATTOO) for n in range(images)]
        name = str(next(SERIAL))
        (path := scratch / f"{name}.an2").write_bytes(write_transaction(name, exhibits))
        return [path]

    def enrolling(files):
        return lambda way: partial(way.enrol, files(), f"new-{next(SERIAL)}")

    def removing(way):
        return partial(way.remove, victims.pop())

    photo, phone = drawn.tattoo(0, view=1), large(drawn.tattoo(0, view=1))
    for size, path in (("0.3 MP", photo), ("12 MP", phone)):
        yield f"detect, {size}", 0, lambda way, path=path: partial(way.detect, path)
        yield f"enrol, {size}", 0, enrolling(lambda path=path: [fresh(path)])
    for n in (FEW_FILES, 10 * FEW_FILES):
        copies = lambda n=n: [fresh(drawn.tattoo(i % 8)) for i in range(n)]  # noqa: E731
        yield f"enrol {n} photos", 0, enrolling(copies)
        yield f"enrol ANSI/NIST, {n} images", 0, enrolling(partial(transaction, n))
    queries = {
        "tattoo": photo,
        "tattoo-sketch": drawn.tattoo_sketch(1),
        "face-sketch": drawn.face_sketch(0),
    }
    for kind, query in queries.items():
        for size, path in (("0.3 MP", query), ("12 MP", large(query))):
            yield f"search, {kind}, {size}", 0, lambda w, a=(path, kind): partial(w.search, *a)
    pan([photo], loop := scratch / "loop.mp4")
    for seconds in (SCENE_SECONDS, 10 * SCENE_SECONDS):
        clip = repeat(loop, SCENE_SECONDS, seconds)
        yield f"search, {seconds} s of 1080p", 0, lambda w, c=clip: partial(w.search, c, "tattoo")
    for number, images in ((1, FEW_IMAGES), (2, 10 * FEW_IMAGES)):
        victims = list(map(str, range(images)))
        yield f"list {images:,} images", number, lambda way: way.list
        yield f"verify {images:,} images", number, lambda way: way.verify
        yield (
            f"back up {images:,} images",
            number,
            lambda way: hasattr(way, "backup") and partial(way.backup, scratch / str(next(SERIAL))),
        )
        yield f"remove 1 of {images:,} subjects", number, removing


def seconds(prepare, way, rounds):
    times = []
    while len(times) < rounds and sum(times) < rounds / 2:
        if not (call := prepare(way)):
            return ""
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times):.3f}"


def main(
    rounds: Annotated[int, typer.Option(help="The most calls of each. Slow ones get fewer.")] = 5,
    only: Annotated[str, typer.Option(help="Only the tasks whose title holds this.")] = "",
) -> None:
    """Print median seconds."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        scratch, engine, ways = Path(name), Engine(), []
        drawn = Pictures(scratch / "drawn")
        pictures = [*map(drawn.tattoo, range(8)), *map(drawn.face, range(2))]
        # The first gallery takes the enrolments and searches, so that the others keep their size.
        for number, images in enumerate((FEW_IMAGES, FEW_IMAGES, 10 * FEW_IMAGES)):
            gallery = stack.enter_context(Gallery(scratch / f"g{number}", engine=engine))
            add_copies(gallery, pictures, images)
            gallery.warm()
            client = stack.enter_context(stack.enter_context(serving(gallery))("examiner"))
            ways.append([Python(gallery), Command(gallery.name), Http(client)])
        print(f"{MACHINE}\n\n| seconds | Python | command | HTTP |\n|---|---|---|---|")
        for title, number, prepare in tasks(scratch, drawn):
            if only in title:
                cells = (seconds(prepare, way, rounds) for way in ways[number])
                print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
