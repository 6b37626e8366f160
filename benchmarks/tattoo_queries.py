"""The shipped tattoo search on hard queries, dark skin, several pictures and true boxes.

DATA holds `tattoos/images.csv` and `protocols/`. Each study writes a protocol and evaluates it.
"""

from collections import defaultdict
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from hard_variants import VARIANTS, darker_skin
from PIL import Image

from inkmatch import Gallery, Query
from inkmatch.evaluate import intervals
from inkmatch.evaluate.protocol import read_protocol
from inkmatch.evaluate.run import evaluate
from inkmatch.media.images import read_picture
from inkmatch.media.manifest import BOX_COLUMNS
from inkmatch.media.tables import read_table, write_table
from inkmatch.search.engine import Engine

SEARCH = ("rank-1", "rank-20", "shortlist recall")
DETECTION = ("recall at 0.1 FPPI",)
NO_BOX = ("",) * 4


class Studies:
    def __init__(self, data: Path, scratch: Path, galleries: Path):
        self.data, self.scratch, self.galleries, self.engine = data, scratch, galleries, Engine()
        self.protocol = read_protocol(data / "protocols/tattoo-photo")
        self.probes = [trial.item for trial in self.protocol.trials if trial.mates]
        self.scenes = read_protocol(data / "protocols/detection-studio").scenes
        self.boxes = {
            scene.item.path.resolve(): sorted(scene.boxes, key=lambda b: -b.width * b.height)
            for scene in self.scenes
        }
        self.rng = np.random.default_rng(0)

    @cached_property
    def dark(self):
        rows = read_table(self.data / "tattoos/images.csv")
        return {(self.data / "tattoos" / r["path"]).resolve() for r in rows if r["dark_skin"]}

    def hard(self):
        probes = [(item.path, item.subject, *NO_BOX, self.skin(item.path)) for item in self.probes]
        self.search("plain", self.as_given(self.protocol.gallery), probes)
        probes = [
            (self.varied(item.path, variant), item.subject, *NO_BOX, name)
            for name, variant in VARIANTS.items()
            for item in self.probes
        ]
        self.search("varied", self.as_given(self.protocol.gallery), probes)

    def detection(self):
        self.detect("studio", [(s.item.path, s.boxes, self.skin(s.item.path)) for s in self.scenes])

    def darkened(self):
        """Both sides are darkened, and so are all the strangers."""
        gallery, probes = (
            [(self.varied(item.path, darker_skin), item.subject, *NO_BOX, "") for item in items]
            for items in (self.protocol.gallery, self.probes)
        )
        self.search("all darkened", gallery, probes)
        light = [scene for scene in self.scenes if self.skin(scene.item.path) == "other skin"][::5]
        scenes = [(scene.item.path, scene.boxes, "as it is") for scene in light]
        scenes += [(self.varied(s.item.path, darker_skin), s.boxes, "darkened") for s in light]
        self.detect("a fifth of the other skin", scenes)

    def true_boxes(self):
        gallery = [
            (item.path, item.subject, *box, "")
            for item in self.protocol.gallery
            for box in self.boxes[item.path.resolve()]
        ]
        probes = [(i.path, i.subject, *self.boxes[i.path.resolve()][0], "") for i in self.probes]
        self.search("true boxes", gallery, probes)

    def several(self):
        """Two poor pictures of each tattoo: each alone, and both as one query."""
        found = defaultdict(list)
        with Gallery(self.scratch / "several", engine=self.engine) as gallery:
            gallery.enroll(self.data / "protocols/tattoo-photo/gallery.csv", kind="tattoo")
            for item in self.probes:
                two = [self.varied(item.path, VARIANTS[name]) for name in ("a third", "64 pixels")]
                alone = [gallery.search(path, top=1)[0] for path in two]
                firsts = {
                    "a third alone": alone[0],
                    "64 pixels alone": alone[1],
                    "whichever scores higher": max(alone, key=lambda first: first.score),
                    "both as one query": gallery.search(Query.of(*two), top=1)[0],
                }
                for name, first in firsts.items():
                    found[name].append(first.subject == item.subject)
        for name, right in found.items():
            share = intervals.mean(right, [item.subject for item in self.probes])
            print(f"| {name} | {len(right)} probes | rank-1 {percent(share)} |", flush=True)

    def skin(self, path):
        return "brown or dark skin" if path.resolve() in self.dark else "other skin"

    def as_given(self, items):
        return [(item.path, item.subject, *NO_BOX, "") for item in items]

    def varied(self, path, variant):
        target = self.scratch / f"{variant.__name__}-{path.parent.name}-{path.stem}.jpg"
        if not target.exists():
            box = next(iter(self.boxes[path.resolve()]), None)
            pixels = variant(read_picture(path).pixels, box, self.rng)
            Image.fromarray(pixels).save(target, quality=92)
        return target

    def search(self, name, gallery, probes):
        (folder := self.scratch / name).mkdir()
        for table, rows in ("gallery", gallery), ("probes", probes):
            write_table(folder / f"{table}.csv", ("path", "subject", *BOX_COLUMNS, "group"), rows)
        show(name, evaluate(folder, gallery=self.galleries, engine=self.engine), SEARCH)

    def detect(self, name, scenes):
        (folder := self.scratch / name).mkdir()
        rows = [(path, *box, group) for path, boxes, group in scenes for box in boxes or [NO_BOX]]
        write_table(folder / "boxes.csv", ("path", *BOX_COLUMNS, "group"), rows)
        show(name, evaluate(folder, engine=self.engine), DETECTION)


def percent(share):
    return f"{100 * share.value:.1f} ({100 * share.low:.0f}-{100 * share.high:.0f})"


def show(name, report, figures):
    for group, results in [(name, report.results), *report.results.parts()]:
        counts = ", ".join(f"{count} {what}" for what, count in results.counts.items() if count)
        cells = [f"{figure} {percent(results.figures[figure])}" for figure in figures]
        print("|", " | ".join([group, counts, *cells]), "|", flush=True)


def main(
    data: Path,
    studies: Annotated[list[str] | None, typer.Argument()] = None,
    gallery: Annotated[Path | None, typer.Option(help="Keeps enrolments between runs.")] = None,
) -> None:
    """STUDIES are any of hard, detection, darkened, true_boxes and several; all by default."""
    with TemporaryDirectory() as scratch:
        run = Studies(data.absolute(), Path(scratch), gallery or Path(scratch, "galleries"))
        for name in studies or ("hard", "detection", "darkened", "true_boxes", "several"):
            getattr(run, name)()


if __name__ == "__main__":
    typer.run(main)
