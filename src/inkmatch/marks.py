"""The values that cross package borders. Importing them loads no numerical library."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

CODE_BITS = 256
CODE_BYTES = CODE_BITS // 8

type Point = tuple[float, float]


class Kind(StrEnum):
    """What a mark is."""

    TATTOO = "tattoo"
    FACE = "face"
    FACE_SKETCH = "face-sketch"


class QueryKind(StrEnum):
    """What a query shows."""

    TATTOO = "tattoo"
    TATTOO_SKETCH = "tattoo-sketch"
    FACE_SKETCH = "face-sketch"


class Among(StrEnum):
    """Which marks a face sketch is compared with."""

    PHOTOS = "photos"
    SKETCHES = "sketches"


class SketchType(StrEnum):
    """How a face sketch was made."""

    DRAWN = "drawn"
    COMPOSITE = "composite"


class Origin(StrEnum):
    """Where a box came from. `GUESSED` stands in for a missed detection."""

    DETECTED = "detected"
    GIVEN = "given"
    GUESSED = "guessed"


class Box(NamedTuple):
    """Pixels of the upright image at its stored size; `x2` and `y2` lie just outside."""

    x1: int
    y1: int
    x2: int
    y2: int

    @property
    def width(self) -> int:
        return self.x2 - self.x1

    @property
    def height(self) -> int:
        return self.y2 - self.y1


@dataclass(frozen=True, slots=True)
class Hint:
    """What a person says of an image. Each part replaces what the detector would find."""

    box: Box | None = None
    eyes: tuple[Point, Point] | None = None
    sketch_type: SketchType | None = None


@dataclass(frozen=True, slots=True)
class Detection:
    """A mark's place in an image.

    A face has five `landmarks`, in the pixels of `box`: the eyes, the nose and the corners of the
    mouth, each pair from left to right as seen with the face upright.
    """

    kind: Kind
    box: Box
    score: float
    origin: Origin = Origin.DETECTED
    landmarks: tuple[Point, ...] = ()
    sketch_type: SketchType | None = None


@dataclass(frozen=True, slots=True)
class Encoding:
    """What a gallery keeps of a mark.

    `codes` holds one or more codes of `CODE_BYTES` each: the whole mark, then any of its parts.
    `features` is read for the shortlist only, by the encoder that wrote it.
    """

    codes: bytes
    features: bytes


@dataclass(frozen=True, slots=True)
class Probe:
    """A mark of a query. `codes` holds one code for each way that it may appear in a gallery."""

    detection: Detection
    codes: bytes
    features: bytes


@dataclass(frozen=True, slots=True)
class Comparison:
    """How alike a probe and an enrolled mark are.

    `score` is -log10 of the chance that one unrelated mark is at least as alike. `points` pairs
    places in the query's image with places in the enrolled one, in the pixels of their boxes.
    """

    score: float
    points: tuple[tuple[Point, Point], ...] = ()
    mirrored: bool = False
