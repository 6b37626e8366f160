"""Casework: saved searches, examiners' decisions, blind review, and queries that stay open."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from io import BytesIO
from typing import Any, Unpack

from PIL import Image
from sqlalchemy import Connection, Integer, Row, cast, delete, func, select, update

from inkmatch.errors import UsageError
from inkmatch.gallery import audit, case_file, counters, erasure, shelves, spaces, watching
from inkmatch.gallery.case_erasure import drop_probes
from inkmatch.gallery.database import insert_all
from inkmatch.gallery.errors import GalleryError, NotFoundError
from inkmatch.gallery.inputs import Query, Source, Upload, View, checked_name, choice, storable
from inkmatch.gallery.probing import content_of
from inkmatch.gallery.saved import CaseSummary, QueryFile, SavedSearch, SearchSummary, Verdict
from inkmatch.gallery.schema import decisions, leads, now, query_files, reveals, searches, texts
from inkmatch.gallery.searching import Search, SearchOptions, event, still_enrolled
from inkmatch.gallery.store import UNSETTLED, Store, loosen
from inkmatch.media.content import Content
from inkmatch.media.picture import Picture
from inkmatch.search.engine import Engine

LONGEST_NOTE = 20_000


@dataclass(frozen=True, slots=True)
class Cases:
    """A gallery's cases, as its actor may see them.

    An examiner sees only their own decisions on a search until they call `reveal`. That is
    recorded, so each decision says whether it was taken blind.
    """

    store: Store
    engine: Engine
    who: audit.Who

    def search(
        self,
        query: Source | Picture | Query,
        *,
        watch: bool = False,
        **options: Unpack[SearchOptions],
    ) -> SavedSearch:
        """Searches, and keeps the query and its candidates under the actor's case, if any."""
        search = Search.of(self.store, self.engine, self.who, options)
        return self.keep(search, query if isinstance(query, Query) else Query.of(query), watch)

    def keep(self, search: Search, query: Query, watch: bool) -> SavedSearch:
        query = replace(query, views=tuple(map(_as_file, query.views)))
        probed = search.probe(query)
        contents = [c for c in map(content_of, query.views) if isinstance(c, Content)]
        files = [QueryFile(c.name, sha) for c, sha in zip(contents, probed.hashes, strict=True)]
        while True:
            with self.store.read() as db:
                result = search.ranking(db, probed, query).result()
                space = spaces.find(db, result.searched_kind, result.model)
            with self.store.keeping(dict(zip(probed.hashes, contents, strict=True))) as (
                db,
                failed,
            ):
                if failed:
                    raise GalleryError(f"the query cannot be kept: {next(iter(failed.values()))}")
                if not still_enrolled(db, result):
                    continue
                id = case_file.add(db, self.who.case or "", self.who.actor, result, files)
                watching.keep_probes(
                    db, id, probed.probes, result.model, space.slots if space else 0
                )
                db.execute(update(searches).filter_by(id=id).values(watched=watch))
                audit.record(db, self.who, event(probed, result, search=id))
                return case_file.load(db, id, self.who.actor)

    def get(self, search_id: int) -> SavedSearch:
        with self.store.write() as db:
            saved = case_file.load(db, search_id, self.who.actor)
            shown = [lead.candidate.image_id for lead in saved.leads if lead.candidate]
            self._record(db, case_file.row(db, search_id), "view", shown)
        return saved

    def summaries(
        self, find: str = "", before: int | None = None, limit: int = 50
    ) -> list[CaseSummary]:
        """Cases by their latest search, newest first. The next page is `before=last.latest`."""
        latest = func.max(searches.c.id)
        flagged = func.sum(cast(searches.c.flagged, Integer))
        query = (
            select(
                searches.c.case_reference, func.count(), flagged, latest, func.max(searches.c.at)
            )
            .where(searches.c.case_reference.icontains(storable(find), autoescape=True))
            .group_by(searches.c.case_reference)
            .order_by(latest.desc())
            .limit(limit)
        )
        with self.store.read() as db:
            rows = db.execute(query if before is None else query.having(latest < before))
            return [
                CaseSummary(case, count, flags, id, datetime.fromisoformat(at))
                for case, count, flags, id, at in rows
            ]

    def searches(
        self,
        case: str | None = None,
        *,
        examiner: str | None = None,
        watched: bool | None = None,
        flagged: bool | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[SearchSummary]:
        """Saved searches, newest first. The case `""` holds those that were given none."""
        wanted = {
            "case_reference": case and storable(case),
            "examiner": examiner and storable(examiner),
            "watched": watched,
            "flagged": flagged,
        }
        query = select(searches).filter_by(**{k: v for k, v in wanted.items() if v is not None})
        if before is not None:
            query = query.where(searches.c.id < before)
        with self.store.read() as db:
            rows = db.execute(query.order_by(searches.c.id.desc()).limit(limit)).all()
            return [case_file.summary(db, search) for search in rows]

    def query_picture(self, search_id: int, mark: int = 0) -> Picture:
        """The page or frame that holds the query's mark number `mark`."""
        saved = self._viewed(search_id)
        if not 0 <= mark < len(saved.result.marks):
            raise NotFoundError(f"the query of saved search {search_id} has no mark {mark}")
        return watching.query_picture(self.store, saved, saved.result.marks[mark])

    def query_file(self, search_id: int, view: int = 0) -> bytes:
        return watching.query_content(self.store, self._viewed(search_id), view).read()

    def decide(self, search_id: int, rank: int, verdict: Verdict | str, note: str = "") -> None:
        """Records the actor's decision. It supersedes their earlier one, which is kept."""
        verdict = choice(Verdict, verdict, "a verdict")
        if len(note) > LONGEST_NOTE:
            raise UsageError(f"a note cannot be longer than {LONGEST_NOTE:,} characters")
        with self.store.write() as db:
            search = case_file.row(db, search_id)
            lead = select(leads.c.image_id).filter_by(search_id=search_id, rank=rank)
            if (image_id := db.scalar(lead)) is None:
                raise NotFoundError(f"saved search {search_id} has no candidate at rank {rank}")
            decision = {
                "id": counters.take(db, "decision")[0],
                "search_id": search_id,
                "rank": rank,
                "examiner": self.who.actor,
                "at": now(),
                "verdict": verdict.value,
                "blind": not case_file.has_seen_others(db, search_id, self.who.actor),
                "note_id": shelves.put(db, texts, [storable(note)])[0],
            }
            insert_all(db, decisions, [decision])
            # The verdict stays out of the log, which a second examiner may be able to read.
            self._record(db, search, "decide", [image_id], rank=rank)

    def reveal(self, search_id: int) -> SavedSearch:
        """The search with every examiner's decisions. The actor's later ones are not blind."""
        with self.store.write() as db:
            if case_file.load(db, search_id, self.who.actor).hidden_examiners:
                insert_all(db, reveals, [{"search_id": search_id, "examiner": self.who.actor}])
                self._record(db, case_file.row(db, search_id), "reveal")
            return case_file.load(db, search_id, self.who.actor)

    def watch(self, search_id: int, watched: bool = True) -> None:
        """Keeps a query open: marks enrolled since its search are compared with it."""
        with self.store.write() as db:
            if watched and not all(file.sha256 for file in case_file.files(db, search_id)):
                raise UsageError(f"the query of saved search {search_id} was erased")
            self._change(db, search_id, "watch", watched=watched)
        if watched:
            self.check_watched()

    def dismiss(self, search_id: int) -> None:
        """Lowers a search's flag. The candidates that raised it stay."""
        with self.store.write() as db:
            self._change(db, search_id, "dismiss", flagged=False)

    def move(self, search_id: int, case: str) -> None:
        with self.store.write() as db:
            self._change(db, search_id, "move", case_reference=checked_name(case, "a case"))

    def check_watched(self) -> list[int]:
        """Returns the searches that it flags. Every enrolment ends with this."""
        flagged, problems = watching.check(self.store, self.engine, self.who)
        if problems:
            raise GalleryError("; ".join(problems))
        return flagged

    def delete(self, search_id: int) -> None:
        """Erases a saved search with its query, candidates and decisions."""
        with self.store.write() as db:
            search = case_file.row(db, search_id)
            loosen(db, (file.sha256 for file in case_file.files(db, search_id) if file.sha256))
            drop_probes(db, [search_id])
            shelves.wipe(db, texts, [search.content_id])
            for column in (query_files.c.name_id, leads.c.content_id, decisions.c.note_id):
                gone = delete(column.table).filter_by(search_id=search_id).returning(column)
                shelves.wipe(db, texts, db.scalars(gone).all())
            db.execute(delete(reveals).filter_by(search_id=search_id))
            db.execute(delete(searches).filter_by(id=search_id))
            self._record(db, search, "delete-search")
            counters.add(db, UNSETTLED, 1)
        erasure.finish(self.store)

    def _viewed(self, search_id: int) -> SavedSearch:
        with self.store.write() as db:
            self._record(db, case_file.row(db, search_id), "view", shown="query")
            return case_file.load(db, search_id, self.who.actor)

    def _change(self, db: Connection, search_id: int, action: str, **values: object) -> None:
        search = case_file.row(db, search_id)
        db.execute(update(searches).filter_by(id=search_id).values(**values))
        self._record(db, search, action, (), **values)

    def _record(
        self,
        db: Connection,
        search: Row[Any],
        action: str,
        image_ids: Iterable[int] = (),
        **detail: object,
    ) -> None:
        who = replace(self.who, case=search.case_reference or self.who.case)
        audit.record(db, who, audit.Event(action, {"search": search.id} | detail, list(image_ids)))


def _as_file(view: View) -> View:
    """A picture in memory becomes a lossless file, so that what is searched is what is kept."""
    if not isinstance(picture := view.source, Picture):
        return view
    return View(Upload("picture.png", lossless(picture)), view.hint)


def lossless(picture: Picture) -> bytes:
    """A PNG file of the picture at its stored size."""
    image = Image.fromarray(picture.crop(picture.frame, max(picture.size))).resize(picture.size)
    image.save(file := BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
