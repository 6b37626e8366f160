"""Proposes which photos of an unlabelled folder show one tattoo, for a person to confirm.

Han et al. cluster with k-means, which needs the number of tattoos and puts every photo in some
group. Most tattoos in a folder appear once, so this links only the pairs that a search would.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from inkmatch.marks import CODE_BYTES, Among, Hint, Kind, Probe, QueryKind
from inkmatch.media.picture import Picture
from inkmatch.search import hamming
from inkmatch.search.calibration import stranger_rate
from inkmatch.search.engine import Engine

_NEIGHBOURS = 12


@dataclass(frozen=True, slots=True)
class Member:
    path: Path
    closest: Path
    score: float


def propose_groups(
    engine: Engine, photos: Iterable[tuple[Path, Picture]], rate: float
) -> list[list[Member]]:
    """Groups of two or more, surest first. `rate` is how often a photo may link to a stranger."""
    matcher = engine.matcher(QueryKind.TATTOO, Among.PHOTOS)
    paths: list[Path] = []
    probes: list[Probe] = []
    for path, picture in photos:
        found = engine.locate(picture, Kind.TATTOO, Hint())
        largest = max(found, key=lambda mark: mark.box.width * mark.box.height)
        paths.append(path)
        probes.append(engine.tattoos.probe(picture, largest))
    if len(paths) < 2:
        return []
    words = hamming.pack(b"".join(probe.codes[:CODE_BYTES] for probe in probes))
    nearest = hamming.nearest(words, len(paths), [probe.codes for probe in probes], _NEIGHBOURS)
    groups = DisjointSet(range(len(paths)))
    members: dict[int, Member] = {}
    for index, (probe, near) in enumerate(zip(probes, nearest, strict=True)):
        others = near.slots[near.slots != index].tolist()
        comparisons = matcher.compare(probe, [probes[other].features for other in others])
        scores = np.array([comparison.score for comparison in comparisons])
        for position in np.flatnonzero(stranger_rate(scores, len(paths)) <= rate):
            other, score = others[position], float(scores[position])
            groups.merge(index, other)
            for one, its in ((index, other), (other, index)):
                if one not in members or members[one].score < score:
                    members[one] = Member(paths[one], paths[its], score)
    linked = [[members[i] for i in sorted(group)] for group in groups.subsets() if len(group) > 1]
    return sorted(linked, key=lambda group: -min(member.score for member in group))
