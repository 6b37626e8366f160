"""One candidate of a saved search, with the query's mark that led to it."""

from dataclasses import dataclass
from typing import Self

from inkmatch.gallery import Candidate, Gallery, Lead, NotFoundError, QueryMark, SavedSearch
from inkmatch.server.alignment import Alignment, align


@dataclass(frozen=True, slots=True)
class Comparison:
    lead: Lead
    candidate: Candidate
    mark: QueryMark
    alignment: Alignment

    @classmethod
    def of(cls, gallery: Gallery, saved: SavedSearch, rank: int) -> Self:
        lead = next((lead for lead in saved.leads if lead.rank == rank), None)
        if lead is None:
            raise NotFoundError(f"search {saved.id} has no candidate at rank {rank}")
        if (candidate := lead.candidate) is None:
            raise NotFoundError(f"the candidate at rank {rank} of search {saved.id} was erased")
        mark = saved.result.marks[candidate.query_mark]
        landmarks = gallery.mark(candidate.mark_id).landmarks
        return cls(lead, candidate, mark, align(mark.detection, candidate, landmarks))
