"""Writes a search's result to the database, and reads it back."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select

from inkmatch.gallery import catalogue, counters, shelves
from inkmatch.gallery.database import insert_all
from inkmatch.gallery.errors import NotFoundError
from inkmatch.gallery.filters import Filter
from inkmatch.gallery.intake import detection_columns
from inkmatch.gallery.results import Candidate, QueryMark, SearchResult
from inkmatch.gallery.saved import Decision, Lead, QueryFile, SavedSearch, SearchSummary, Verdict
from inkmatch.gallery.schema import decisions, leads, now, query_files, reveals, searches, texts
from inkmatch.marks import Among, Box, Detection, Kind, Origin, QueryKind, SketchType

ERASED = "erased"

_RESULT_FACTS = ("model", "strict", "searched", "total")
_CANDIDATE_FACTS = ("score", "distance", "stranger_rate", "query_mark", "mirrored")


def add(
    db: Connection, case: str, examiner: str, result: SearchResult, files: Sequence[QueryFile]
) -> int:
    (search_id,) = counters.take(db, "search")
    content = {name: getattr(result, name) for name in _RESULT_FACTS} | {
        "searched_kind": result.searched_kind,
        "filters": [(each.field, each.operator, each.value) for each in result.filters],
        "unknown_fields": result.unknown_fields,
        "marks": [(m.view, m.page, m.time, detection_columns(m.detection)) for m in result.marks],
    }
    row = {
        "id": search_id,
        "case_reference": case,
        "at": now(),
        "examiner": examiner,
        "kind": result.kind.value,
        "among": result.among.value,
        "candidates": len(result),
        "stands_out": result.stands_out,
        "content_id": shelves.put(db, texts, [json.dumps(content)])[0],
        "watched": False,
        "flagged": False,
        "version": "",
        "seen": 0,
    }
    insert_all(db, searches, [row])
    name_ids = shelves.put(db, texts, [file.name or "" for file in files])
    kept = [
        {"search_id": search_id, "view": view, "sha256": file.sha256, "name_id": name_ids[view]}
        for view, file in enumerate(files)
    ]
    insert_all(db, query_files, kept)
    add_leads(db, search_id, result.candidates, added=None)
    return search_id


def add_leads(
    db: Connection, search_id: int, candidates: Sequence[Candidate], added: str | None
) -> None:
    """Keeps what the search found. Whose mark it is stays in the gallery's own records alone."""
    last = db.scalar(select(func.max(leads.c.rank)).filter_by(search_id=search_id)) or 0
    facts = (*_CANDIDATE_FACTS, "box", "points")
    contents = [json.dumps({name: getattr(c, name) for name in facts}) for c in candidates]
    content_ids = shelves.put(db, texts, contents)
    rows = [
        {
            "search_id": search_id,
            "rank": last + place + 1,
            "image_id": candidate.image_id,
            "mark_id": candidate.mark_id,
            "content_id": content_ids[place],
            "added": added,
        }
        for place, candidate in enumerate(candidates)
    ]
    insert_all(db, leads, rows)


def row(db: Connection, search_id: int) -> Row[Any]:
    if (found := db.execute(select(searches).filter_by(id=search_id)).first()) is None:
        raise NotFoundError(f"the gallery has no saved search {search_id}")
    return found


def files(db: Connection, search_id: int) -> tuple[QueryFile, ...]:
    query = (
        select(texts.c.value, query_files.c.sha256)
        .select_from(query_files)
        .outerjoin(texts, texts.c.id == query_files.c.name_id)
        .where(query_files.c.search_id == search_id)
        .order_by(query_files.c.view)
    )
    return tuple(QueryFile(*file) for file in db.execute(query))


def has_seen_others(db: Connection, search_id: int, examiner: str) -> bool:
    seen = select(reveals).filter_by(search_id=search_id, examiner=examiner)
    return db.execute(seen).first() is not None


def summary(db: Connection, search: Row[Any]) -> SearchSummary:
    return SearchSummary(**_heading(search, files(db, search.id)))


def load(db: Connection, search_id: int, reader: str) -> SavedSearch:
    search = row(db, search_id)
    kept = files(db, search_id)
    heading = _heading(search, kept)
    latest = _latest_decisions(db, search_id)
    others = {examiner for by_examiner in latest.values() for examiner in by_examiner} - {reader}
    hidden = set() if has_seen_others(db, search_id, reader) else others
    listed = tuple(
        Lead(
            lead.rank,
            candidate,
            datetime.fromisoformat(lead.added) if lead.added else None,
            tuple(each for each in latest[lead.rank].values() if each.examiner not in hidden),
        )
        for lead, candidate in _candidates(db, search_id)
    )
    content = json.loads(shelves.get(db, texts, search.content_id, str) or "{}")
    result = SearchResult(
        **{name: content[name] for name in _RESULT_FACTS},
        **{name: heading[name] for name in ("kind", "among", "stands_out")},
        views=tuple(ERASED if file.name is None else file.name for file in kept),
        searched_kind=Kind(content["searched_kind"]),
        marks=tuple(
            QueryMark(view, page, time, _detection(**columns))
            for view, page, time, columns in content["marks"]
        ),
        filters=tuple(Filter(*parts) for parts in content["filters"]),
        unknown_fields=tuple(content["unknown_fields"]),
        candidates=tuple(lead.candidate for lead in listed if lead.candidate and not lead.added),
    )
    return SavedSearch(
        **heading, result=result, files=kept, leads=listed, hidden_examiners=len(hidden)
    )


def _heading(search: Row[Any], kept: Sequence[QueryFile]) -> dict[str, Any]:
    plain = ("id", "examiner", "candidates", "stands_out", "watched", "flagged")
    return {name: getattr(search, name) for name in plain} | {
        "case": search.case_reference,
        "at": datetime.fromisoformat(search.at),
        "kind": QueryKind(search.kind),
        "among": Among(search.among),
        "query": ERASED if kept[0].name is None else kept[0].name,
    }


def _candidates(db: Connection, search_id: int) -> list[tuple[Row[Any], Candidate | None]]:
    query = select(leads, texts.c.value).outerjoin(texts, texts.c.id == leads.c.content_id)
    rows = db.execute(query.where(leads.c.search_id == search_id).order_by(leads.c.rank)).all()
    held = catalogue.marks_of(db, {lead.image_id for lead in rows if lead.image_id})
    listed: list[tuple[Row[Any], Candidate | None]] = []
    for lead in rows:
        if lead.mark_id is None:
            listed.append((lead, None))
            continue
        saved = json.loads(lead.value)
        facts = Candidate.facts_of(*held[lead.mark_id])
        facts["box"] = Box(*saved["box"])  # The one that was compared, if it was corrected since.
        candidate = Candidate(
            **{name: saved[name] for name in _CANDIDATE_FACTS},
            **facts,
            rank=lead.rank,
            points=tuple(((x, y), (u, v)) for (x, y), (u, v) in saved["points"]),
        )
        listed.append((lead, candidate))
    return listed


def _latest_decisions(db: Connection, search_id: int) -> dict[int, dict[str, Decision]]:
    note = (texts.c.id == decisions.c.note_id) & ~texts.c.wiped
    query = select(decisions, texts.c.value).outerjoin(texts, note).order_by(decisions.c.id)
    latest: dict[int, dict[str, Decision]] = defaultdict(dict)
    for each in db.execute(query.where(decisions.c.search_id == search_id)):
        at = datetime.fromisoformat(each.at)
        latest[each.rank][each.examiner] = Decision(
            each.examiner, Verdict(each.verdict), each.value or "", at, each.blind
        )
    return latest


def _detection(
    kind: str,
    origin: str,
    score: float,
    landmarks: list[list[float]],
    sketch_type: str | None,
    **edges: int,
) -> Detection:
    points = tuple((x, y) for x, y in landmarks)
    made = SketchType(sketch_type) if sketch_type else None
    return Detection(Kind(kind), Box(**edges), score, Origin(origin), points, made)
