"""What a caller hands to a gallery, besides paths."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from inkmatch.errors import UsageError
from inkmatch.marks import Box, Hint, SketchType
from inkmatch.media.picture import Picture

type Source = str | os.PathLike[str] | Upload

NO_HINT = Hint()
LONGEST_NAME = 1000


@dataclass(frozen=True, slots=True)
class Upload:
    """A file held in memory. Its `name` is only ever shown; it is never opened."""

    name: str
    data: bytes = field(repr=False)
    subject: str | None = None
    hint: Hint = NO_HINT
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class View:
    """One file of a query. `page` or `time` narrows it to one page or one frame."""

    source: Source | Picture
    hint: Hint = NO_HINT
    page: int | None = None
    time: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.source, str | os.PathLike | Upload | Picture):
            raise UsageError(
                f"a query is a path or an Upload, not a value of type {type(self.source).__name__}."
                " Query.of(a, b) searches with several pictures of one mark, and search_many with"
                " each in turn."
            )


@dataclass(frozen=True, slots=True)
class Query:
    """One or more pictures of one mark. `exclude` names enrolled images to leave out, by path."""

    views: tuple[View, ...]
    exclude: tuple[str | os.PathLike[str], ...] = ()

    @classmethod
    def of(
        cls,
        *sources: Source | Picture,
        hint: Hint = NO_HINT,
        exclude: Iterable[str | os.PathLike[str]] = (),
    ) -> Query:
        return cls(tuple(View(source, hint) for source in sources), tuple(exclude))


def make_hint(
    box: Iterable[float] | None, eyes: Iterable[Iterable[float]] | None, sketch_type: str | None
) -> Hint:
    """A hint from plain values."""
    corners = points = None
    try:
        if box is not None:
            corners = Box(*(round(edge) for edge in box))
        if eyes is not None:
            (x1, y1), (x2, y2) = eyes
            points = (float(x1), float(y1)), (float(x2), float(y2))
    except TypeError, ValueError, OverflowError:
        raise UsageError("a box is four numbers, and the eyes are two pairs of numbers") from None
    if corners and min(corners.width, corners.height) <= 0:
        shown = ",".join(map(str, corners))
        raise UsageError(f"the box {shown} is empty: X2,Y2 is its far corner, not its size")
    if points and points[0] == points[1]:
        raise UsageError("both eyes are at the same place")
    made = choice(SketchType, sketch_type, "the sketch type") if sketch_type else None
    return Hint(corners, points, made)


def overlay(own: Hint, general: Hint) -> Hint:
    """What is said of one input, completed by what is said of all."""
    return Hint(
        own.box or general.box, own.eyes or general.eyes, own.sketch_type or general.sketch_type
    )


def choice[E: StrEnum](options: type[E], typed: str, what: str) -> E:
    try:
        return options(typed)
    except ValueError:
        raise UsageError(f"{what} must be one of {', '.join(options)}, not {typed!r}") from None


def checked_name(typed: object, what: str) -> str:
    """A subject, case or field name that every database can hold."""
    if not isinstance(typed, str):
        raise UsageError(f"{what} is text, such as '007', not {typed!r}")
    if not typed.strip():
        raise UsageError(f"{what} cannot be empty")
    if len(typed) > LONGEST_NAME:
        raise UsageError(f"{what} cannot be longer than {LONGEST_NAME:,} characters")
    return storable(typed)


def storable(text: str) -> str:
    """`text` with the characters that a database refuses spelt out."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
