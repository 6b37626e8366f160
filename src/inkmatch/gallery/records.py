"""What a gallery tells of its contents, and of the work that it did."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from inkmatch.marks import Box, Detection, Kind, Origin, Point, SketchType


@dataclass(frozen=True, slots=True)
class Counts:
    subjects: int
    images: int
    marks: Mapping[Kind, int]


@dataclass(frozen=True, slots=True)
class SubjectSummary:
    """A line of the list of subjects. `mark_id` names a mark whose thumbnail can stand for it."""

    id: int
    subject: str
    images: int
    marks: int
    mark_id: int | None


@dataclass(frozen=True, slots=True)
class MarkRecord:
    """An enrolled mark. `page` counts from 0; `time` is in seconds, for a video."""

    id: int
    image_id: int
    kind: Kind
    box: Box
    origin: Origin
    score: float
    page: int
    time: float | None
    landmarks: tuple[Point, ...]
    sketch_type: SketchType | None
    metadata: Mapping[str, str]

    @property
    def detection(self) -> Detection:
        return Detection(
            self.kind, self.box, self.score, self.origin, self.landmarks, self.sketch_type
        )


@dataclass(frozen=True, slots=True)
class ImageRecord:
    """One file under one subject. `path` is where it was enrolled from; `size` is in bytes."""

    id: int
    subject: str
    path: str
    sha256: str
    size: int
    enrolled: datetime
    marks: tuple[MarkRecord, ...]

    @property
    def metadata(self) -> Mapping[str, str]:
        """The details that all of its marks share."""
        first, *rest = [mark.metadata for mark in self.marks] or [{}]
        return {
            name: value
            for name, value in first.items()
            if all(other.get(name) == value for other in rest)
        }


class Status(StrEnum):
    ENROLLED = "enrolled"
    UNCHANGED = "unchanged"
    ERASED = "erased"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one input. `message` is the cause of a failure, or else a warning."""

    source: str
    status: Status
    subject: str | None = None
    image_id: int | None = None
    marks: int = 0
    guessed: bool = False
    message: str | None = None


@dataclass(frozen=True, slots=True)
class EnrollReport:
    """The sum of an enrolment.

    `guessed` counts the images in which nothing was detected, and `passed_over` the stray files of
    folders. `erased` lists what was skipped because it had been erased. `flagged` names the kept
    searches that now have a candidate who stands out.
    """

    enrolled: int = 0
    unchanged: int = 0
    marks: int = 0
    guessed: int = 0
    passed_over: int = 0
    failures: tuple[Outcome, ...] = ()
    erased: tuple[Outcome, ...] = ()
    warnings: tuple[Outcome, ...] = ()
    notes: tuple[str, ...] = ()
    flagged: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Erasure:
    """The preview or the receipt of an erasure. `entry` is a receipt's audit entry.

    `subjects` go altogether. `also_under` names the subjects that keep one of the same pictures.
    """

    images: tuple[ImageRecord, ...]
    subjects: tuple[str, ...]
    cases: tuple[str, ...]
    also_under: tuple[str, ...]
    unreachable: tuple[str, ...]
    entry: int | None = None

    @property
    def marks(self) -> int:
        return sum(len(image.marks) for image in self.images)


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """`detail` is None once it has been erased. `digest` links the entry to all before it."""

    number: int
    at: datetime
    action: str
    actor: str
    interface: str
    case: str | None
    detail: Mapping[str, Any] | None
    digest: str


@dataclass(frozen=True, slots=True)
class Verification:
    """`problems` remain after any repair. `notes` are worth knowing, and no fault."""

    counts: Counts
    head: str
    problems: tuple[str, ...] = ()
    repaired: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass(frozen=True, slots=True)
class Tally:
    """How many images or marks a task dealt with, and a sentence on each that it could not."""

    done: int
    problems: tuple[str, ...] = ()
