"""Saved searches: their pictures, decisions and reports."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from inkmatch.gallery import CaseSummary, SearchSummary, Verdict
from inkmatch.gallery.cases import LONGEST_NOTE
from inkmatch.server import report
from inkmatch.server.alignment import Alignment
from inkmatch.server.api.answers import (
    Before,
    Id,
    Index,
    Limit,
    MaybeId,
    MaybeTyped,
    SavedSearch,
    Side,
    Typed,
    answering,
    file_answer,
    picture_answer,
)
from inkmatch.server.comparison import Comparison
from inkmatch.server.queries import Body, Text
from inkmatch.server.station import Administrator, Examiner

router = APIRouter(prefix="/api", tags=["cases"])


class SearchChange(Body):
    case: Text | None = Field(None, description="Moves the search to this case.")
    watched: bool | None = Field(None, description="Whether later enrolments are compared.")
    dismiss: bool = Field(False, description="Lowers the flag.")


class NewDecision(Body):
    verdict: Verdict
    note: str = Field("", max_length=LONGEST_NOTE)


@router.get("/cases")
def list_cases(
    caller: Examiner, find: Typed = "", before: Before = None, limit: Limit = 50
) -> list[CaseSummary]:
    """Newest first. The next page is `before` the last one's `latest`."""
    return caller.gallery().cases.summaries(find, before, limit)


@router.get("/searches")
def list_searches(
    caller: Examiner,
    case: MaybeTyped = None,
    examiner: MaybeTyped = None,
    watched: bool | None = None,
    flagged: bool | None = None,
    before: Before = None,
    limit: Limit = 50,
) -> list[SearchSummary]:
    """Newest first. The next page is `before` the last one's `id`."""
    return caller.gallery().cases.searches(
        case, examiner=examiner, watched=watched, flagged=flagged, before=before, limit=limit
    )


@router.get("/searches/{search_id}")
def get_search(caller: Examiner, search_id: Id) -> SavedSearch:
    return SavedSearch.model_validate(caller.gallery().cases.get(search_id))


@router.patch("/searches/{search_id}", status_code=204)
def change_search(caller: Examiner, search_id: Id, change: SearchChange) -> None:
    cases = caller.gallery().cases
    if change.case is not None:
        cases.move(search_id, change.case.strip())
    if change.watched is not None:
        cases.watch(search_id, change.watched)
    if change.dismiss:
        cases.dismiss(search_id)


@router.delete("/searches/{search_id}", status_code=204)
def delete_search(caller: Administrator, search_id: Id) -> None:
    """Erase a search with its query and decisions."""
    caller.gallery().cases.delete(search_id)


@router.get("/searches/{search_id}/marks/{mark}/picture", **answering("image/jpeg"))
async def query_picture(
    caller: Examiner, search_id: Id, mark: Index, side: Side = 2048
) -> Response:
    """The page or frame of one of `result.marks`. The header Picture-Size gives its stored size."""
    return await caller.station.drawing(
        lambda: picture_answer(caller.gallery().cases.query_picture(search_id, mark), side)
    )


@router.get("/searches/{search_id}/files/{view}", **answering("application/octet-stream"))
def query_file(caller: Examiner, search_id: Id, view: Index) -> Response:
    """One of the query's files, bit for bit."""
    data = caller.gallery().cases.query_file(search_id, view)
    return file_answer(data, f"query-{search_id}-{view}")


@router.get("/searches/{search_id}/candidates/{rank}/alignment")
def alignment(caller: Examiner, search_id: Id, rank: Id) -> Alignment:
    """How to lay the candidate over the query."""
    gallery = caller.gallery()
    return Comparison.of(gallery, gallery.cases.get(search_id), rank).alignment


@router.put("/searches/{search_id}/candidates/{rank}/decision", status_code=204)
def decide(caller: Examiner, search_id: Id, rank: Id, decision: NewDecision) -> None:
    """Record the caller's decision, in place of their earlier one."""
    caller.gallery().cases.decide(search_id, rank, decision.verdict, decision.note)


@router.post("/searches/{search_id}/reveal")
def reveal(caller: Examiner, search_id: Id) -> SavedSearch:
    """Show the other examiners' decisions. The caller's later ones are marked as not blind."""
    return SavedSearch.model_validate(caller.gallery().cases.reveal(search_id))


@router.get("/report", **answering("text/html"))
async def export_report(
    caller: Examiner,
    search: MaybeId = None,
    case: MaybeTyped = None,
    reveal: Annotated[bool, Query(description="End the caller's blind review.")] = False,
    download: bool = False,
) -> Response:
    """One self-contained page on a search, or on all searches of a case."""
    html = await caller.station.drawing(report.write, caller.gallery(), search, case, reveal=reveal)
    name = f"inkmatch-search-{search}.html" if search else "inkmatch-case.html"
    headers = {
        "Content-Security-Policy": f"{report.POLICY}; frame-ancestors 'none'",
        "Content-Disposition": f'{"attachment" if download else "inline"}; filename="{name}"',
    }
    return Response(html, media_type="text/html", headers=headers)
