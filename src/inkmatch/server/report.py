"""The report on a search or a case: one HTML file, with its pictures inside."""

import hashlib
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files

from markupsafe import Markup

from inkmatch.errors import UsageError
from inkmatch.gallery import Gallery, NotFoundError, SavedSearch, Verdict
from inkmatch.server.pictures import inline, jpeg, query_crops, thumbnails
from inkmatch.server.rendering import templates

_STYLE = (files("inkmatch.server") / "static" / "report.css").read_text()
_STYLE_HASH = b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_SIDE = 720

POLICY = f"default-src 'none'; img-src data:; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'"


@dataclass(frozen=True, slots=True)
class Chapter:
    """A search with its pictures: the query's by its marks, and `enlarged` ones by rank."""

    saved: SavedSearch
    query: dict[int, str]
    thumbnails: dict[int, str]
    enlarged: dict[int, str]


def write(gallery: Gallery, search_id: int | None, case: str | None, *, reveal: bool) -> str:
    """Without `reveal` it holds what its author has seen so far, and says what it leaves out."""
    if (search_id is None) == (case is None):
        raise UsageError("a report is of one search or of one case: name either")
    ids = [search_id] if search_id else sorted(_searches_of(gallery, case or ""))
    if not ids:
        raise NotFoundError(f"the gallery has no search in the case {case!r}")
    read = gallery.cases.reveal if reveal else gallery.cases.get
    chapters = [_chapter(gallery, read(id)) for id in ids]
    return templates.get_template("report.html").render(
        chapters=chapters,
        case=chapters[0].saved.case,
        author=gallery.who.actor,
        at=datetime.now(UTC),
        head=gallery.audit_head(),
        policy=POLICY,
        style=Markup(_STYLE),
    )


def _searches_of(gallery: Gallery, case: str) -> Iterator[int]:
    before = None
    while page := gallery.cases.searches(case, before=before):
        yield from (search.id for search in page)
        before = page[-1].id


def _chapter(gallery: Gallery, saved: SavedSearch) -> Chapter:
    gallery = gallery.acting(gallery.who.actor, saved.case, gallery.who.interface)
    listed = [(lead, lead.candidate) for lead in saved.leads if lead.candidate]
    subjects = {candidate.subject for _, candidate in listed}
    gallery.record("export", subjects=subjects, search=saved.id, format="report")
    return Chapter(
        saved,
        query_crops(gallery, saved, range(len(saved.result.marks)), _SIDE),
        thumbnails(gallery, (candidate.mark_id for _, candidate in listed)),
        {
            lead.rank: inline(jpeg(gallery.picture(candidate.mark_id), _SIDE, candidate.box))
            for lead, candidate in listed
            if any(decision.verdict is not Verdict.EXCLUDED for decision in lead.decisions)
        },
    )
