"""Compares kept, unresolved queries with the marks enrolled since, and flags strong candidates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, select, update

from inkmatch.errors import InputError
from inkmatch.gallery import audit, case_file, shelves, spaces
from inkmatch.gallery.case_erasure import drop_probes
from inkmatch.gallery.database import insert_all
from inkmatch.gallery.errors import GalleryError, NotFoundError
from inkmatch.gallery.probing import Probed
from inkmatch.gallery.ranking import Options, Ranking
from inkmatch.gallery.results import QueryMark
from inkmatch.gallery.saved import SavedSearch
from inkmatch.gallery.schema import blobs, now, probes, searches
from inkmatch.gallery.searching import still_enrolled
from inkmatch.gallery.store import Store
from inkmatch.marks import Among, Hint, Kind, Probe, QueryKind
from inkmatch.media.content import Content
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture
from inkmatch.search.engine import Engine
from inkmatch.search.matcher import Matcher


def keep_probes(
    db: Connection, search_id: int, kept: Sequence[Probe], version: str, seen: int
) -> None:
    drop_probes(db, [search_id])
    codes_ids = shelves.put(db, blobs, [probe.codes for probe in kept])
    features_ids = shelves.put(db, blobs, [probe.features for probe in kept])
    rows = [
        {"search_id": search_id, "number": number, "codes_id": codes, "features_id": features}
        for number, (codes, features) in enumerate(zip(codes_ids, features_ids, strict=True))
    ]
    insert_all(db, probes, rows)
    db.execute(update(searches).filter_by(id=search_id).values(version=version, seen=seen))


def check(store: Store, engine: Engine, who: audit.Who) -> tuple[list[int], list[str]]:
    """The searches that were flagged, and a sentence on each that could not be checked."""
    with store.read() as db:
        watched = db.execute(select(searches).filter_by(watched=True)).all()
    flagged, problems = [], []
    for search in watched:
        try:
            while (found := _check(store, engine, who, search)) is None:
                with store.read() as db:
                    search = case_file.row(db, search.id)
        except NotFoundError:
            continue
        except (GalleryError, InputError) as error:
            problems.append(f"the kept search {search.id} was not checked: {error}")
        else:
            flagged += [search.id] * found
    return flagged, problems


def _check(store: Store, engine: Engine, who: audit.Who, search: Row[Any]) -> bool | None:
    """None if the gallery changed in a way that calls for another try."""
    matcher = engine.matcher(QueryKind(search.kind), Among(search.among))
    version = engine.version(matcher.kind)
    outdated = search.version != version
    with store.read() as db:
        space = spaces.find(db, matcher.kind, version)
        if not search.watched or not space or (space.slots == search.seen and not outdated):
            return False
        saved = case_file.load(db, search.id, who.actor)
        kept = [] if outdated else _stored_probes(db, saved)
    kept = kept or _probe_again(store, matcher, saved)
    was = saved.result
    hashes = tuple(file.sha256 or "" for file in saved.files)
    probed = Probed(was.views, hashes, was.marks, tuple(kept))
    options = Options(was.kind, was.among, matcher.top, was.filters, was.strict)
    with store.read() as db:
        first_slot = 0 if outdated else search.seen
        result = Ranking(store, db, matcher, version, probed, options, (), first_slot).result()
    listed = {lead.candidate.mark_id for lead in saved.leads if lead.candidate}
    strong = tuple(c for c in result if c.stands_out and c.mark_id not in listed)
    with store.write() as db:
        unchanged = case_file.row(db, search.id) == search
        if not (unchanged and still_enrolled(db, replace(result, candidates=strong))):
            return None
        if outdated:
            keep_probes(db, search.id, kept, version, space.slots)
        this = update(searches).filter_by(id=search.id)
        db.execute(this.values(seen=space.slots, flagged=search.flagged or bool(strong)))
        if strong:
            case_file.add_leads(db, search.id, strong, added=now())
            detail = {"search": search.id, "marks": [candidate.mark_id for candidate in strong]}
            event = audit.Event("flag", detail, [candidate.image_id for candidate in strong])
            audit.record(db, replace(who, case=search.case_reference or None), event)
    return bool(strong)


def _stored_probes(db: Connection, saved: SavedSearch) -> list[Probe]:
    rows = db.execute(select(probes).filter_by(search_id=saved.id).order_by(probes.c.number)).all()
    return [
        Probe(
            saved.result.marks[row.number].detection,
            shelves.get(db, blobs, row.codes_id, bytes) or b"",
            shelves.get(db, blobs, row.features_id, bytes) or b"",
        )
        for row in rows
    ]


def _probe_again(store: Store, matcher: Matcher, saved: SavedSearch) -> list[Probe]:
    """The query's marks, where they were found, under the present model."""
    found = []
    for mark in saved.result.marks:
        place = mark.detection
        first, second, *_ = place.landmarks or (None, None)
        eyes = (first, second) if first and second and place.kind is not Kind.TATTOO else None
        picture = query_picture(store, saved, mark)
        found.append(matcher.probes(picture, Hint(place.box, eyes, place.sketch_type))[0])
    return found


def query_content(store: Store, saved: SavedSearch, view: int) -> Content:
    if not 0 <= view < len(saved.files):
        raise NotFoundError(f"saved search {saved.id} has no picture {view}")
    file = saved.files[view]
    if file.sha256 is None:
        raise NotFoundError(f"the query of saved search {saved.id} was erased")
    return store.originals.checked(file.sha256, file.name or f"the query of search {saved.id}")


def query_picture(store: Store, saved: SavedSearch, mark: QueryMark) -> Picture:
    content = query_content(store, saved, mark.view)
    return read_picture(content.data, content.name, page=mark.page, time=mark.time)
