"""A saved search, and the decisions taken on its candidates."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from inkmatch.gallery.results import Candidate, SearchResult
from inkmatch.marks import Among, QueryKind


class Verdict(StrEnum):
    LEAD = "lead"
    EXCLUDED = "excluded"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True, slots=True)
class Decision:
    """An examiner's latest word on a candidate. `blind` if they had seen nobody else's."""

    examiner: str
    verdict: Verdict
    note: str
    at: datetime
    blind: bool


@dataclass(frozen=True, slots=True)
class Lead:
    """One rank of a saved search. `candidate` is None once erased.

    `added` is set if a later enrolment brought the candidate.
    """

    rank: int
    candidate: Candidate | None
    added: datetime | None
    decisions: tuple[Decision, ...]


@dataclass(frozen=True, slots=True)
class QueryFile:
    """One kept file of a query. Erasure may have taken its name, or the file too."""

    name: str | None
    sha256: str | None


@dataclass(frozen=True, slots=True)
class SearchSummary:
    id: int
    case: str
    at: datetime
    examiner: str
    kind: QueryKind
    among: Among
    query: str
    candidates: int
    stands_out: bool
    watched: bool
    flagged: bool


@dataclass(frozen=True, slots=True)
class SavedSearch(SearchSummary):
    """`result` is the search as it ran, less erased candidates.

    `hidden_examiners` counts the others whose decisions are not shown.
    """

    result: SearchResult
    files: tuple[QueryFile, ...]
    leads: tuple[Lead, ...]
    hidden_examiners: int


@dataclass(frozen=True, slots=True)
class CaseSummary:
    """`latest` is the identifier of the case's newest search."""

    case: str
    searches: int
    flagged: int
    latest: int
    at: datetime
