"""A whole search: probes, ranking and its audit entry, for one query or a stream of them."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from itertools import islice
from typing import TypedDict

import numpy as np
from sqlalchemy import Connection, func, select

from inkmatch.errors import InputError
from inkmatch.gallery import audit, catalogue, probing
from inkmatch.gallery.database import portions
from inkmatch.gallery.filters import Filter
from inkmatch.gallery.inputs import Query, Source, Upload, choice, overlay
from inkmatch.gallery.pipeline import Workers, result_for
from inkmatch.gallery.probing import Probed
from inkmatch.gallery.ranking import Options, Ranking
from inkmatch.gallery.results import Failure, SearchResult
from inkmatch.gallery.schema import images
from inkmatch.gallery.store import Store
from inkmatch.marks import Among, Hint, Kind, QueryKind
from inkmatch.media.picture import Picture
from inkmatch.media.sources import Sources
from inkmatch.search.engine import Engine
from inkmatch.search.matcher import Matcher

type Entry = tuple[Query, str] | Failure

# A ranking of a whole gallery, as an evaluation asks for, is not a list that anybody reviewed.
_AUDITED_CANDIDATES = 200


@cache
def load_scan() -> threading.Thread:
    """Loads Numba's kernel beside the network, so that a first search waits for only one."""
    thread = threading.Thread(target=import_module, args=["inkmatch.search.hamming_kernel"])
    thread.start()
    return thread


def warm(store: Store, engine: Engine) -> None:
    loading = load_scan()
    with store.read() as db:
        held = catalogue.counts(db).marks
    blank = Picture.of(np.full((64, 64, 3), 128, np.uint8))
    engine.matcher(QueryKind.TATTOO, Among.PHOTOS).probes(blank, Hint())
    if held[Kind.FACE] or held[Kind.FACE_SKETCH]:
        among = Among.PHOTOS if held[Kind.FACE] else Among.SKETCHES
        engine.matcher(QueryKind.FACE_SKETCH, among).probes(blank, Hint())
    with store.database.translating():
        store.index.settle()
    loading.join()


class SearchOptions(TypedDict, total=False):
    """How to search.

    `top` is by default what suits the kind. With `strict`, a mark that lacks a filtered field is
    left out. The rest serves evaluation: `rerank=False` ranks by code alone, `per_mark` lets a
    subject appear more than once, `shortlist` fixes how many marks are compared with each probe,
    and `within` names the only marks to search.
    """

    kind: QueryKind | str
    among: Among | str
    top: int | None
    filters: str | Iterable[Filter | str]
    strict: bool
    rerank: bool
    per_mark: bool
    shortlist: int | None
    within: Iterable[int] | None


@dataclass(frozen=True, slots=True)
class Search:
    store: Store
    engine: Engine
    matcher: Matcher
    options: Options
    who: audit.Who

    @classmethod
    def of(cls, store: Store, engine: Engine, who: audit.Who, asked: SearchOptions) -> Search:
        if unknown := asked.keys() - SearchOptions.__optional_keys__:
            raise TypeError(f"a search has no option {unknown.pop()!r}")
        kind = choice(QueryKind, asked.get("kind", QueryKind.TATTOO), "the kind of a query")
        among = choice(Among, asked.get("among", Among.PHOTOS), "among")
        matcher = engine.matcher(kind, among)
        top, filters, within = asked.get("top"), asked.get("filters", ()), asked.get("within")
        options = Options(
            kind,
            among,
            matcher.top if top is None else top,
            tuple(
                Filter.parse(each) if isinstance(each, str) else each
                for each in ([filters] if isinstance(filters, str) else filters)
            ),
            asked.get("strict", False),
            asked.get("rerank", True),
            asked.get("per_mark", False),
            asked.get("shortlist"),
            None if within is None else tuple(within),
        )
        return cls(store, engine, matcher, options, who)

    def probe(self, query: Query) -> Probed:
        load_scan()
        return probing.probe(self.engine, self.matcher, self.options.kind, query)

    def one(self, query: Query) -> SearchResult:
        probed = self.probe(query)
        while True:
            with self.store.read() as db:
                result = self.ranking(db, probed, query).result()
            with self.store.write() as db:
                if still_enrolled(db, result):
                    audit.record(db, self.who, event(probed, result))
                    return result

    def ranking(self, db: Connection, probed: Probed, query: Query) -> Ranking:
        version = self.engine.version(self.matcher.kind)
        return Ranking(self.store, db, self.matcher, version, probed, self.options, query.exclude)


def many(
    one: Callable[[Query], SearchResult], entries: Iterable[Entry], workers: Workers
) -> Generator[SearchResult | Failure]:
    jobs = (
        (entry, None if isinstance(entry, Failure) else partial(one, entry[0])) for entry in entries
    )
    with closing(workers.ordered(jobs)) as started:
        for entry, future in started:
            if isinstance(entry, Failure):
                yield entry
            elif future:
                query, place = entry
                name = "".join(map(probing.name_of, query.views[:1]))
                try:
                    yield result_for(name, future)
                except InputError as error:
                    yield Failure(error.source, error.cause + place)


def single(query: Source | Picture | Query, hint: Hint) -> Query:
    query = query if isinstance(query, Query) else Query.of(query)
    views = (replace(view, hint=overlay(view.hint, hint)) for view in query.views)
    return replace(query, views=tuple(views))


def expand(queries: Iterable[Source | Query | Sources], hint: Hint) -> Iterator[Entry]:
    """A query for each file of a folder and each row of a manifest, with the row in words."""
    for query in queries:
        if isinstance(query, Query):
            yield query, ""
        elif isinstance(query, Upload):
            yield Query.of(query, hint=overlay(query.hint, hint)), ""
        else:
            for item in query if isinstance(query, Sources) else Sources([query], enrolling=False):
                if isinstance(item, InputError):
                    yield Failure(item.source, item.cause)
                else:
                    yield Query.of(item.path, hint=overlay(item.hint, hint)), item.failure("").cause


def combine(entries: Iterable[Entry]) -> list[Entry]:
    """One query of them all. Without every picture it would be another search, so none is run."""
    listed = list(islice(entries, probing.MOST_VIEWS + 1))
    if failures := [entry for entry in listed if isinstance(entry, Failure)]:
        return [*failures]
    queries = [entry[0] for entry in listed if not isinstance(entry, Failure)]
    views = tuple(view for query in queries for view in query.views)
    return [(Query(views, tuple(path for query in queries for path in query.exclude)), "")]


def still_enrolled(db: Connection, result: SearchResult) -> bool:
    """False if a candidate was erased while the search ran."""
    count = select(func.count()).select_from(images)
    return all(
        db.scalar(count.where(images.c.id.in_(some))) == len(some)
        for some in portions({candidate.image_id for candidate in result})
    )


def event(probed: Probed, result: SearchResult, **more: object) -> audit.Event:
    # A query is known by its hash. Its file's name may hold that of a person to be erased.
    listed = result[:_AUDITED_CANDIDATES]
    detail = {
        "query_sha256": probed.hashes,
        "kind": result.kind,
        "among": result.among,
        "filters": list(map(str, result.filters)),
        "strict": result.strict,
        "searched": result.searched,
        "model": result.model,
        "candidates": len(result),
        "marks": [candidate.mark_id for candidate in listed],
    }
    return audit.Event("search", detail | more, [candidate.image_id for candidate in listed])
