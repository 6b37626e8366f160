"""The workstation's pages. They only read: whatever changes anything goes through the API."""

from dataclasses import asdict
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from inkmatch.gallery import SavedSearch
from inkmatch.marks import Box
from inkmatch.server import browsing
from inkmatch.server.alignment import by_boxes
from inkmatch.server.api import administration
from inkmatch.server.api.answers import Before, Case, Id, MaybeId, MaybeTyped, Typed
from inkmatch.server.comparison import Comparison
from inkmatch.server.pictures import query_crops, thumbnails
from inkmatch.server.rendering import page
from inkmatch.server.roles import Role
from inkmatch.server.station import Administrator, Anybody, Enroller, Examiner

_PAGE = 48
_QUERY_CROPS, _QUERY_SIDE = 6, 560
_COMPARED_SIDE = 4096

router = APIRouter(include_in_schema=False)


@router.get("/")
def search(request: Request, caller: Anybody, case: Typed = "") -> Response:
    if not caller.account.may(Role.EXAMINER):
        return RedirectResponse("/enrol", 303)
    gallery = caller.gallery()
    return page(
        request,
        "search",
        counts=gallery.counts(),
        fields=gallery.fields(),
        case=case,
        cases=gallery.cases.summaries(limit=20),
        flagged=gallery.cases.searches(flagged=True, limit=_PAGE),
        upload_bytes=caller.station.site.upload_bytes,
    )


@router.get("/searches/{search_id}")
async def candidates(request: Request, caller: Examiner, search_id: Id) -> Response:
    def draw() -> Response:
        gallery = caller.gallery()
        saved = gallery.cases.get(search_id)
        found = [lead.candidate for lead in saved.leads if lead.candidate]
        # The marks that led to the first candidates come first.
        marks = dict.fromkeys([*(c.query_mark for c in found), *range(len(saved.result.marks))])
        return page(
            request,
            "candidates",
            saved=saved,
            decided=sum(
                any(each.examiner == caller.account.name for each in lead.decisions)
                for lead in saved.leads
                if lead.candidate
            ),
            query=query_crops(gallery, saved, list(marks)[:_QUERY_CROPS], _QUERY_SIDE),
            thumbnails=thumbnails(gallery, (candidate.mark_id for candidate in found)),
        )

    return await caller.station.drawing(draw)


@router.get("/searches/{search_id}/{rank}")
def compare(request: Request, caller: Examiner, search_id: Id, rank: Id) -> Response:
    saved = caller.gallery().cases.get(search_id)
    gallery = caller.gallery(saved.case)
    comparison = Comparison.of(gallery, saved, rank)
    candidate = comparison.candidate
    marks = [mark for image in browsing.images(gallery, candidate.subject) for mark in image.marks]
    others = [mark for mark in marks if mark.id != candidate.mark_id]
    boxes = {candidate.mark_id: candidate.box} | {mark.id: mark.box for mark in others[:_PAGE]}
    ranks = [lead.rank for lead in saved.leads if lead.candidate]
    return page(
        request,
        "compare",
        saved=saved,
        lead=comparison.lead,
        candidate=candidate,
        scene=_scene(saved, comparison, boxes),
        unshown=len(others[_PAGE:]),
        thumbnails=thumbnails(gallery, boxes),
        previous=max((each for each in ranks if each < rank), default=None),
        next=min((each for each in ranks if each > rank), default=None),
    )


@router.get("/cases")
def cases(request: Request, caller: Examiner, find: Typed = "", before: Before = None) -> Response:
    held = caller.gallery().cases
    listed = held.summaries(find, before, _PAGE + 1)
    return page(
        request,
        "cases",
        find=find,
        cases=listed[:_PAGE],
        older=_older(request, [case.latest for case in listed]),
        flagged=held.searches(flagged=True, limit=_PAGE),
    )


@router.get("/case")
def case(request: Request, caller: Examiner, case: Typed = "", before: Before = None) -> Response:
    listed = caller.gallery().cases.searches(case, before=before, limit=_PAGE + 1)
    older = _older(request, [search.id for search in listed])
    return page(request, "case", case=case, searches=listed[:_PAGE], older=older)


@router.get("/kept")
def kept(request: Request, caller: Examiner, before: Before = None) -> Response:
    listed = caller.gallery().cases.searches(watched=True, before=before, limit=_PAGE + 1)
    older = _older(request, [search.id for search in listed])
    return page(request, "case", case=None, searches=listed[:_PAGE], older=older)


@router.get("/subjects")
def subjects(
    request: Request, caller: Anybody, find: Typed = "", before: Before = None
) -> Response:
    gallery = caller.gallery()
    listed = browsing.subjects(gallery, find.strip(), before, _PAGE + 1)
    return page(
        request,
        "subjects",
        find=find,
        counts=gallery.counts(),
        subjects=listed[:_PAGE],
        older=_older(request, [each.id for each in listed]),
        thumbnails=thumbnails(gallery, (each.mark_id for each in listed[:_PAGE])),
    )


@router.get("/subject")
def subject(
    request: Request, caller: Anybody, subject: Typed, case: Case = None, before: Before = None
) -> Response:
    gallery = caller.gallery(case)
    every = browsing.images(gallery, subject)
    listed = [image for image in reversed(every) if before is None or image.id < before]
    return page(
        request,
        "subject",
        subject=every[0].subject,
        case=case or "",
        total=len(every),
        images=listed[:_PAGE],
        older=_older(request, [image.id for image in listed]),
        thumbnails=thumbnails(gallery, (m.id for image in listed[:_PAGE] for m in image.marks)),
    )


@router.get("/marks/{mark_id}")
def mark(request: Request, caller: Anybody, mark_id: Id, case: Case = None) -> Response:
    image, record = browsing.mark(gallery := caller.gallery(case), mark_id)
    return page(request, "mark", image=image, mark=record, case=case or "", fields=gallery.fields())


@router.get("/erase")
def erase(
    request: Request,
    caller: Administrator,
    subject: Typed,
    image: MaybeId = None,
) -> Response:
    gallery = caller.gallery()
    erasure = browsing.erasure(gallery, subject, image)
    marks = [mark.id for record in erasure.images for mark in record.marks]
    shown = thumbnails(gallery, marks[:_PAGE])
    return page(request, "erase", subject=subject, image=image, erasure=erasure, thumbnails=shown)


@router.get("/enrol")
def enrol(request: Request, caller: Enroller, subject: Typed = "") -> Response:
    fields, limit = caller.gallery().fields(), caller.station.site.upload_bytes
    return page(request, "enrol", subject=subject, fields=fields, upload_bytes=limit)


@router.get("/audit")
def audit(
    request: Request,
    caller: Administrator,
    case: MaybeTyped = None,
    actor: MaybeTyped = None,
    subject: MaybeTyped = None,
    before: Before = None,
) -> Response:
    log = administration.read_audit(caller, case, actor, subject, before, _PAGE + 1)
    return page(
        request,
        "audit",
        head=log.head,
        entries=log.entries[:_PAGE],
        older=_older(request, [entry.number for entry in log.entries]),
        asked={"case": case, "actor": actor, "subject": subject},
    )


@router.get("/accounts")
def accounts(request: Request, caller: Administrator) -> Response:
    return page(request, "accounts", people=caller.accounts.all())


@router.get("/account")
def account(request: Request, caller: Anybody) -> Response:
    return page(request, "account", tokens=administration.list_tokens(caller))


def _scene(saved: SavedSearch, comparison: Comparison, boxes: dict[int, Box]) -> dict[str, object]:
    """What compare.js shows. `boxes` are the subject's marks, the candidate first."""
    ours, number = comparison.mark.detection.box, comparison.candidate.query_mark
    asked = urlencode({"side": _COMPARED_SIDE, "case": saved.case})
    return {
        "query": {
            "box": ours,
            "address": f"/api/searches/{saved.id}/marks/{number}/picture?side={_COMPARED_SIDE}",
        },
        "candidates": [
            {
                "mark": id,
                "box": box,
                "matrix": by_boxes(ours, box),
                "address": f"/api/marks/{id}/picture?{asked}",
            }
            for id, box in boxes.items()
        ],
        "alignment": asdict(comparison.alignment),
    }


def _older(request: Request, keys: list[int]) -> str | None:
    """The next page's address, if there are more `keys` than fit on this one."""
    if len(keys) <= _PAGE:
        return None
    return f"?{urlencode({**request.query_params, 'before': keys[_PAGE - 1]})}"
