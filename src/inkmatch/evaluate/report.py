"""What an evaluation gives. `dataclasses.asdict` of a report is its JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inkmatch.evaluate.intervals import Estimate

# Called with the name of a stage, how many of its inputs are done, and how many it has.
type Progress = Callable[[str, int, int], None]


class Curve(NamedTuple):
    x: list[float]
    y: list[float]

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike) -> Curve:
        return cls(np.asarray(x).round(6).tolist(), np.asarray(y).round(6).tolist())


@dataclass(frozen=True, slots=True)
class Results:
    """The figures of some probes or images, and the same again for each of their groups."""

    counts: Mapping[str, int]
    figures: Mapping[str, Estimate]
    curves: Mapping[str, Curve]
    groups: Mapping[str, Results] = field(default_factory=dict)

    def parts(self) -> list[tuple[str, Results]]:
        """The groups, unless one of them is everything."""
        return [(name, each) for name, each in self.groups.items() if each.counts != self.counts]


@dataclass(frozen=True, slots=True)
class Failed:
    image: str
    error: str


@dataclass(frozen=True, slots=True)
class Report:
    """`own_group` is for searches of only the gallery rows that share the probe's group."""

    protocol: str
    settings: Mapping[str, str | int | bool]
    results: Results
    own_group: Results | None
    failures: Sequence[Failed]
