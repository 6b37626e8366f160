"""Batches for the code head: two views of each of several tattoos, look-alikes side by side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inkmatch.marks import Box
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Pixels
from inkmatch.train.artwork import Artwork
from inkmatch.train.folder import Exhibit
from inkmatch.train.views import Specimen, View, plain_view, view
from inkmatch.vision.backbone import Floats
from inkmatch.vision.patches import to_grey

_SMALLEST = 90
_RENDERED_SHARE = 0.2
_SKETCH_SHARE = 0.15
_REAL_PAIR_WEIGHT = 2.5


@dataclass(frozen=True, slots=True)
class Sighting:
    exhibit: Exhibit
    box: Box | None  # None for a drawing

    def specimen(self) -> Specimen:
        picture = read_picture(self.exhibit.path)
        return Specimen.photographed(picture, self.box) if self.box else Specimen.drawn(picture)


@dataclass(frozen=True, slots=True)
class Pair:
    label: int
    views: tuple[View, View]
    aligned: bool  # both come from one picture, so their `places` agree


def group(exhibits: Sequence[Exhibit]) -> list[list[Sighting]]:
    """Each tattoo's sightings. A photo's lesser boxes are tattoos of their own."""
    named: dict[str, list[Sighting]] = defaultdict(list)
    lesser = []
    for exhibit in exhibits:
        if exhibit.drawing or exhibit.boxes:
            named[exhibit.tattoo].append(Sighting(exhibit, next(iter(exhibit.boxes), None)))
        lesser += [[Sighting(exhibit, box)] for box in exhibit.boxes[1:] if _large(box)]
    return [*named.values(), *lesser]


def _large(box: Box) -> bool:
    return box.width * box.height >= _SMALLEST**2


class Identities:
    """Labels below `len(self)` are real tattoos; higher ones are rendered designs."""

    def __init__(self, exhibits: Sequence[Exhibit], art: Artwork) -> None:
        self._tattoos = group(exhibits)
        self._photos = [exhibit for exhibit in exhibits if not exhibit.drawing]
        self._art = art
        weights = np.array([_REAL_PAIR_WEIGHT if len(seen) > 1 else 1 for seen in self._tattoos])
        self._chances = weights / weights.sum()

    def __len__(self) -> int:
        return len(self._tattoos)

    def plain(self, label: int) -> View:
        """A real tattoo as it is: in a photo, if there is one."""
        seen = min(self._tattoos[label], key=lambda sighting: sighting.exhibit.drawing)
        return plain_view(seen.specimen())

    def batch(self, count: int, rng: Generator, anchors: Floats | None) -> list[Pair]:
        """`anchors` holds a feature of each real tattoo; with it, half are hard negatives."""
        rendered = round(count * _RENDERED_SHARE) if self._art else 0
        real = min(count - rendered, len(self))
        labels = rng.choice(len(self), real, replace=False, p=self._chances).tolist()
        if anchors is not None:
            for slot in range(1, real, 2):
                likeness = anchors @ anchors[labels[slot - 1]]
                likeness[labels] = -np.inf
                rival = int(rng.choice(np.argsort(-likeness)[:12]))
                labels[slot] = labels[slot] if rival in labels else rival
        labels += (len(self) + rng.integers(2**30, size=rendered)).tolist()
        stamp = int(rng.integers(2**30))
        backdrops = [self._backdrop(rng) for _ in range(3)]

        def look(specimen: Specimen, strength: float) -> View:
            backdrop = np.rot90(backdrops[rng.integers(3)], int(rng.integers(4)))
            stamped = stamp if rng.random() < 0.1 else None
            return view(specimen, rng, backdrop.copy(), strength, stamped)

        pairs = []
        for label in labels:
            first, second, aligned = self._specimens(label, rng)
            pairs.append(Pair(label, (look(first, 0.4), look(second, 1.0)), aligned))
        return pairs

    def _specimens(self, label: int, rng: Generator) -> tuple[Specimen, Specimen, bool]:
        sketched = rng.random() < _SKETCH_SHARE
        if label >= len(self):
            design = self._art.design(label)
            photo = Specimen.rendered(design, rng, drawing=False)
            return photo, Specimen.rendered(design, rng, rng.random() < 0.5), True
        seen = self._tattoos[label]
        order = rng.permutation(len(seen))
        first = seen[order[0]].specimen()
        if len(seen) > 1 and rng.random() < 0.8:
            return first, seen[order[1]].specimen(), False
        return first, first.traced(rng) if sketched and not first.drawing else first, True

    def _backdrop(self, rng: Generator) -> Pixels:
        """The widest strip beside some photo's tattoos."""
        exhibit = self._photos[rng.integers(len(self._photos))]
        picture = read_picture(exhibit.path)
        (width, height), boxes = picture.size, np.array(exhibit.boxes or [(0, 0, 0, 0)])
        (left, top), (right, bottom) = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
        strips = [
            Box(0, 0, max(left, 4), height),
            Box(0, 0, width, max(top, 4)),
            Box(min(right, width - 4), 0, width, height),
            Box(0, min(bottom, height - 4), width, height),
        ]
        return to_grey(picture.crop(max(strips, key=lambda box: min(box.width, box.height)), 200))
