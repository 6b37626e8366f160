"""Every training portrait with its features, real or generated, and the pairs among them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inkmatch.train.faces.composites import Kit
from inkmatch.train.faces.distortion import cropped, mirrored, misremembered, relit
from inkmatch.train.faces.portraits import Portrait
from inkmatch.vision.face_features import Extractor
from inkmatch.vision.face_geometry import Floats
from inkmatch.vision.face_head import Grids
from inkmatch.vision.face_model import Domain

type Rows = NDArray[np.intp]
type Track = Callable[[Sequence[Portrait]], Iterable[Portrait]]

# For each look: (most for one subject, most in all). A large source must not drown a small one.
_DISTORTED = (2, 600)
_COMPOSITES = (8, 2000)
_FEWEST_IN_LOOK = 10
_CROPPED_SHARE = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class Album:
    portraits: list[Portrait]
    grids: dict[str, Floats]

    @classmethod
    def of(
        cls, portraits: list[Portrait], extractors: Mapping[str, Extractor], track: Track
    ) -> Self:
        grids: dict[str, Floats] = {}
        for row, portrait in enumerate(track(portraits)):
            for name, extract in extractors.items():
                grid = extract(portrait.face)
                if not row:
                    grids[name] = np.empty((len(portraits), *grid.shape), np.float32)
                grids[name][row] = grid
        return cls(portraits, grids)

    def __add__(self, other: Album) -> Album:
        grids = {name: np.vstack([own, other.grids[name]]) for name, own in self.grids.items()}
        return Album(self.portraits + other.portraits, grids)

    def rows(
        self, domain: Domain, subjects: Iterable[str], generated: bool | None
    ) -> list[list[int]]:
        """Each subject's rows: real ones, generated ones, or with None both."""
        found = defaultdict(list)
        for row, portrait in enumerate(self.portraits):
            if portrait.domain is domain and generated in (None, portrait.generated):
                found[portrait.subject].append(row)
        return [found[subject] for subject in subjects]

    def pairs(self, domains: tuple[Domain, Domain], subjects: Sequence[str]) -> tuple[Rows, Rows]:
        """Mated rows, in which every portrait of a subject takes part."""
        first, second = (self.rows(domain, subjects, None) for domain in domains)
        pairs = [
            pair
            for x, y in zip(first, second, strict=True)
            for pair in islice(zip(cycle(x), cycle(y)), max(len(x), len(y)))
        ]
        rows = np.array(pairs, np.intp).reshape(-1, 2)
        return rows[:, 0], rows[:, 1]

    def take(self, rows: Rows, names: Iterable[str]) -> Grids:
        return {name: self.grids[name][rows] for name in names}

    def restyled(self, rows: Rows, names: Iterable[str], order: Rows | None) -> Grids:
        """`take`, with each row's look taken away, and that of the row in `order` put on.

        Mates come from one source. Left alone, a head would learn that source as identity.
        """
        _, look, sizes = np.unique(
            [self.portraits[row].look for row in rows], return_inverse=True, return_counts=True
        )
        restyled = self.take(rows, names)
        for grids in restyled.values():
            # The mean of a few faces is their identity, not their look.
            means = np.array([grids.mean(axis=0)] * len(sizes))
            for index in np.flatnonzero(sizes >= _FEWEST_IN_LOOK):
                means[index] = grids[look == index].mean(axis=0)
            grids -= means[look]
            if order is not None:
                grids += means[look[order]]
        return restyled


def distorted(
    album: Album, subjects: Sequence[str], random: np.random.Generator
) -> Iterator[Portrait]:
    """Mirrored pairs: a drawing as memory bends it, with the photo in another light."""
    drawings, photos = (album.rows(d, subjects, False) for d in (Domain.DRAWN, Domain.PHOTO))
    drawn = [index for index, rows in enumerate(drawings) if rows]
    looks = [album.portraits[drawings[index][0]].look for index in drawn]
    for turn, chosen in enumerate(_shared_out(looks, _DISTORTED, random)):
        for own, error in ((drawings, random.uniform(0.02, 0.06)), (photos, 0.015)):
            portrait = album.portraits[random.choice(own[drawn[chosen]])]
            face = mirrored(portrait.face) if turn % 4 else portrait.face
            face = misremembered(relit(face, random), error, random)
            yield replace(portrait, face=face, generated=True)


def composites(
    album: Album, subjects: Sequence[str], donors: set[str], random: np.random.Generator
) -> Iterator[Portrait]:
    """Composites of the frontal `subjects`, from the parts of those who are `donors`."""
    views = [album.rows(domain, subjects, False) for domain in (Domain.PHOTO, Domain.DRAWN)]
    if sum(map(bool, views[1])) < len(subjects) / 2:
        del views[1]
    rows = np.array([[own[0] for own in each] for each in zip(*views, strict=True) if all(each)])
    frontal = np.array([album.portraits[row].frontal for row in rows[:, 0]])
    rows = rows[frontal] if frontal.mean() > 0.5 else rows
    photos = [album.portraits[row] for row in rows[:, 0]]
    # A cluttered backdrop would come along with a donor's hair.
    clutter = np.array([photo.face[:40, np.r_[:12, -12:0]].std() for photo in photos])
    allowed = np.array([photo.subject in donors for photo in photos])
    allowed = allowed if allowed.sum() >= _FEWEST_IN_LOOK else np.ones_like(allowed)
    kit = Kit(
        [np.array([album.portraits[row].face for row in style]) for style in rows.T],
        [grid for style in rows.T for grid in album.restyled(style, album.grids, None).values()],
        allowed & (clutter <= np.median(clutter[allowed])),
    )
    for chosen in _shared_out([photo.look for photo in photos], _COMPOSITES, random):
        face = kit.composite(chosen, random)
        yield replace(photos[chosen], face=face, domain=Domain.COMPOSITE, generated=True)


def some_cropped(
    portraits: Iterable[Portrait], subjects: set[str], random: np.random.Generator
) -> Iterator[Portrait]:
    """Cuts some of the `subjects` close, so that a missing outline is not learned as identity."""
    for portrait in portraits:
        cut = portrait.subject in subjects and random.random() < _CROPPED_SHARE
        yield replace(portrait, face=cropped(portrait.face, random)) if cut else portrait


def _shared_out(
    looks: list[str], most: tuple[int, int], random: np.random.Generator
) -> Iterator[int]:
    each, total = most
    for look in sorted(set(looks)):
        own = random.permutation([index for index, name in enumerate(looks) if name == look])
        yield from np.tile(own, each)[:total].tolist()
