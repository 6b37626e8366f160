"""What a search gives: leads for a person to review, never identifications."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

from inkmatch.gallery.filters import Filter
from inkmatch.gallery.records import ImageRecord, MarkRecord
from inkmatch.marks import Among, Box, Detection, Kind, Origin, Point, QueryKind
from inkmatch.search import calibration

_PLURALS = {Kind.TATTOO: "tattoos", Kind.FACE: "faces", Kind.FACE_SKETCH: "face sketches"}


@dataclass(frozen=True, slots=True)
class QueryMark:
    """A mark that was searched with, and where in the query's view number `view` it lies."""

    view: int
    page: int
    time: float | None
    detection: Detection


@dataclass(frozen=True, slots=True)
class Candidate:
    """An enrolled mark that is like the query.

    `stranger_rate` is the share of searches for somebody not enrolled in which a candidate would
    score this high. `query_mark` is the index, in the result's `marks`, of the mark that led here.
    `points` pairs places in the query's image with places in this one.
    """

    rank: int
    subject: str
    image: str
    box: Box
    score: float
    distance: int
    stranger_rate: float | None
    mark_id: int
    image_id: int
    sha256: str
    page: int
    time: float | None
    origin: Origin
    metadata: Mapping[str, str]
    query_mark: int
    points: tuple[tuple[Point, Point], ...] = ()
    mirrored: bool = False

    @staticmethod
    def facts_of(image: ImageRecord, mark: MarkRecord) -> dict[str, Any]:
        """The fields that come from the gallery's records, and not from a search."""
        return {
            "subject": image.subject,
            "image": image.path,
            "image_id": image.id,
            "sha256": image.sha256,
            "mark_id": mark.id,
        } | {name: getattr(mark, name) for name in ("box", "page", "time", "origin", "metadata")}

    @property
    def stands_out(self) -> bool:
        return self.stranger_rate is not None and calibration.stands_out(self.stranger_rate)

    @property
    def wording(self) -> str:
        """How often a stranger would score this high, in plain words."""
        if self.stranger_rate is None:
            return (
                "Ranked by its code alone, which does not say how often a stranger comes as near."
            )
        return calibration.rate_in_words(self.stranger_rate)


@dataclass(frozen=True, slots=True)
class SearchResult(Sequence[Candidate]):
    """The candidates, best first.

    `searched` of the gallery's `total` marks of `searched_kind` passed the filters. `model` is the
    version of their encoder. `unknown_fields` were filtered on, but are known of no mark.
    """

    views: tuple[str, ...]
    kind: QueryKind
    among: Among
    searched_kind: Kind
    model: str
    marks: tuple[QueryMark, ...]
    filters: tuple[Filter, ...]
    strict: bool
    searched: int
    total: int
    candidates: tuple[Candidate, ...]
    stands_out: bool
    unknown_fields: tuple[str, ...] = ()
    saved_as: int | None = None

    @property
    def query(self) -> str:
        """The name of the query's first file. `views` names them all."""
        return self.views[0]

    @property
    def scope(self) -> str:
        """What was searched, in plain words."""
        plural = _PLURALS[self.searched_kind]
        if not self.total:
            return f"The gallery holds no {plural}."
        words = f"Searched {self.searched:,} of the gallery's {self.total:,} {plural}"
        if not self.filters:
            return words + "."
        fate = "left out" if self.strict else "kept in"
        words += (
            f", with {' and '.join(map(str, self.filters))}. Records that do not say were {fate}."
        )
        return words + "".join(f" No record gives a usable {name}." for name in self.unknown_fields)

    @property
    def verdict(self) -> str:
        """Whether any candidate stands out, in plain words."""
        if not self.searched:
            return "There is no candidate. This excludes nobody."
        if self.stands_out:
            return "A candidate stands out. It is a lead for review, not an identification."
        return calibration.NO_CANDIDATE_STANDS_OUT

    @property
    def summary(self) -> str:
        return f"{self.scope} {self.verdict}"

    def __len__(self) -> int:
        return len(self.candidates)

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.candidates)

    @overload
    def __getitem__(self, index: int) -> Candidate: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Candidate]: ...
    def __getitem__(self, index: int | slice) -> Candidate | Sequence[Candidate]:
        return self.candidates[index]


@dataclass(frozen=True, slots=True)
class Failure:
    """A query that could not be searched, and why."""

    query: str
    error: str
