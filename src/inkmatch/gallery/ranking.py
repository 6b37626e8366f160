"""From probes to candidates: filter, shortlist, compare, and keep each subject's best."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, Select, bindparam, null, select

from inkmatch.errors import UsageError
from inkmatch.gallery import catalogue, spaces
from inkmatch.gallery.filters import Filter
from inkmatch.gallery.index import Codes, Mask
from inkmatch.gallery.probing import Probed
from inkmatch.gallery.results import Candidate, SearchResult
from inkmatch.gallery.schema import blobs, encodings, images, marks
from inkmatch.gallery.spaces import Space
from inkmatch.gallery.store import Store
from inkmatch.marks import CODE_BITS, Among, Comparison, QueryKind
from inkmatch.media.content import printable
from inkmatch.media.paths import absolute
from inkmatch.search.calibration import crowding, stranger_rate
from inkmatch.search.fusion import fuse
from inkmatch.search.matcher import Matcher, Screener

# Bounds the features in memory at once: 16 KB each at most.
_PORTION = 500

_LISTED = select(encodings.c.mark_id).where(
    encodings.c.mark_id.in_(bindparam("ids", expanding=True)),
    encodings.c.space_id == bindparam("space"),
)
_OWNERS = (
    _LISTED.add_columns(images.c.id, images.c.subject_id)
    .join(marks, marks.c.id == encodings.c.mark_id)
    .join(images, images.c.id == marks.c.image_id)
)
_WITHOUT_FEATURES = _OWNERS.add_columns(null())
_FEATURES_ALONE, _WITH_FEATURES = (
    query.add_columns(blobs.c.value).join(blobs, blobs.c.id == encodings.c.features_id)
    for query in (_LISTED, _OWNERS)
)

# From each mark to the distance of its code, in the order in which they are to be compared.
type _Distances = dict[int, int]


@dataclass(frozen=True, slots=True)
class Options:
    kind: QueryKind
    among: Among
    top: int
    filters: tuple[Filter, ...] = ()
    strict: bool = False
    rerank: bool = True
    per_mark: bool = False
    shortlist: int | None = None
    within: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        for name, value in (("top", self.top), ("shortlist", self.shortlist)):
            if value is not None and value < 1:
                raise UsageError(f"{name} must be 1 or more, not {value}")


class _Hit(NamedTuple):
    comparison: Comparison
    distance: int
    mark_id: int
    image_id: int
    probe: int

    @property
    def order(self) -> tuple[float, int, int]:
        return -self.comparison.score, self.distance, self.mark_id


@dataclass(slots=True)
class Ranking:
    """One search, in one reading transaction. `first_slot` passes over the older marks."""

    store: Store
    db: Connection
    matcher: Matcher
    version: str
    probed: Probed
    options: Options
    exclude: Iterable[str | os.PathLike[str]] = ()
    first_slot: int = 0
    # For each subject (or mark), its best hit from each view.
    _best: dict[int, dict[int, _Hit]] = field(default_factory=lambda: defaultdict(dict))
    # For each probe, the marks that it has been compared with.
    _compared: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))

    def result(self) -> SearchResult:
        options = self.options
        space = spaces.whole(self.db, self.matcher.kind, self.version)
        searched, unknown = 0, list[str]()
        if space:
            codes = self.store.index.codes(space)
            mask, searched = None, space.marks
            if options.filters or self.exclude or options.within is not None:
                mask, unknown = self.store.columns.select(
                    self.db, space, codes.owners, options.filters, options.strict
                )
                if excluded := self._excluded():
                    mask &= np.isin(codes.owners, excluded, invert=True)
                if options.within is not None:
                    mask &= np.isin(codes.owners, options.within)
                searched = _count_marks(codes.owners, mask)
            if searched:
                self._gather(space, codes, mask, searched)
        candidates = self._candidates(searched)
        return SearchResult(
            views=self.probed.names,
            kind=options.kind,
            among=options.among,
            searched_kind=self.matcher.kind,
            model=self.version,
            marks=self.probed.marks,
            filters=options.filters,
            strict=options.strict,
            searched=searched,
            total=space.marks if space else 0,
            candidates=candidates,
            stands_out=any(candidate.stands_out for candidate in candidates),
            unknown_fields=tuple(unknown),
        )

    def _excluded(self) -> list[int]:
        keys = [self.store.key("path", printable(absolute(path))) for path in self.exclude]
        theirs = select(marks.c.id).join(images).where(images.c.path_key.in_(keys))
        return list(self.db.scalars(theirs)) if keys else []

    def _gather(self, space: Space, codes: Codes, mask: Mask | None, searched: int) -> None:
        options = self.options
        usual = self.matcher.shortlist_size(searched) if options.rerank else 0
        size = options.shortlist or max(options.top, usual)
        screener = self.matcher if options.rerank and isinstance(self.matcher, Screener) else None
        listed: list[_Distances] = []
        if screener and (screened := screener.screened_size(searched)) > size:
            listed = self._nearest(space, codes, mask, screened)
            if len(listed[0]) > size:
                listed = self._screened(screener, space.id, listed)
        while True:
            if not listed or len(listed[0]) < min(size, searched):
                listed = self._nearest(space, codes, mask, size)
            self._compare(space.id, [dict(islice(each.items(), size)) for each in listed])
            exhausted = size >= searched or len(listed[0]) < size
            if options.shortlist or exhausted or len(self._best) >= options.top:
                return
            size *= 2

    def _nearest(self, space: Space, codes: Codes, mask: Mask | None, k: int) -> list[_Distances]:
        probes = [probe.codes for probe in self.probed.probes]
        if self.store.remote and not self.first_slot:
            found = self.store.remote.nearest(self.store, space, probes, k, mask)
        else:
            found = codes.nearest(probes, k, mask, self.first_slot)
        return [
            dict(zip(codes.owners[slots].tolist(), distances.tolist(), strict=True))
            for slots, distances in found
        ]

    def _screened(
        self, screener: Screener, space_id: int, listed: Sequence[_Distances]
    ) -> list[_Distances]:
        """Each probe's marks with the most promising first. Equal ones keep their order."""
        promise: list[dict[int, float]] = [{} for _ in listed]
        for number, rows in self._read(_FEATURES_ALONE, space_id, listed):
            ids, features = zip(*rows, strict=True)
            values = screener.screen(self.probed.probes[number], features)
            promise[number].update(zip(ids, values, strict=True))
        return [
            dict(sorted(each.items(), key=lambda item: -values.get(item[0], -np.inf)))
            for each, values in zip(listed, promise, strict=True)
        ]

    def _read(
        self, query: Select[*tuple[Any, ...]], space_id: int, wanted: Sequence[Collection[int]]
    ) -> Iterator[tuple[int, list[Row[*tuple[Any, ...]]]]]:
        """Some rows at a time, with the number of a probe that wants them. Each is read once."""
        for some in batched(sorted(set().union(*wanted)), _PORTION, strict=False):
            rows = self.db.execute(query, {"ids": some, "space": space_id}).all()
            for number, own in enumerate(wanted):
                if theirs := [row for row in rows if row[0] in own]:
                    yield number, theirs

    def _compare(self, space_id: int, shortlists: Sequence[_Distances]) -> None:
        nearest: _Distances = {}
        for shortlist in shortlists:
            for mark_id, distance in shortlist.items():
                nearest[mark_id] = min(distance, nearest.get(mark_id, distance))
        # Fusing needs every picture's opinion of a mark that any of them shortlisted.
        pooled = self.options.rerank and len(self.probed.hashes) > 1
        wanted = []
        for number, shortlist in enumerate(shortlists):
            wanted.append((nearest if pooled else shortlist).keys() - self._compared[number])
            self._compared[number] |= wanted[number]
        query = _WITH_FEATURES if self.options.rerank else _WITHOUT_FEATURES
        for number, rows in self._read(query, space_id, wanted):
            distances = [shortlists[number].get(row[0], nearest[row[0]]) for row in rows]
            comparisons = (
                self.matcher.compare(self.probed.probes[number], [row[3] for row in rows])
                if self.options.rerank
                else [Comparison(CODE_BITS - distance) for distance in distances]
            )
            view = self.probed.marks[number].view
            for row, distance, comparison in zip(rows, distances, comparisons, strict=True):
                mark_id, image_id, subject_id, _ = row
                hit = _Hit(comparison, distance, mark_id, image_id, number)
                best = self._best[mark_id if self.options.per_mark else subject_id]
                if view not in best or hit.order < best[view].order:
                    best[view] = hit

    def _candidates(self, searched: int) -> tuple[Candidate, ...]:
        scored = []
        for by_view in self._best.values():
            hit = min(by_view.values(), key=lambda each: each.order)
            score = hit.comparison.score
            if self.options.rerank and len(by_view) > 1:
                score = fuse([each.comparison.score for each in by_view.values()])
            scored.append((float(score), hit))
        scored.sort(key=lambda pair: (-pair[0], pair[1].order))
        comparisons = searched * max(Counter(mark.view for mark in self.probed.marks).values())
        lift = crowding([score for score, _ in scored], comparisons)
        del scored[self.options.top :]
        held = catalogue.marks_of(self.db, {hit.image_id for _, hit in scored})
        return tuple(
            Candidate(
                **Candidate.facts_of(*held[hit.mark_id]),
                rank=rank,
                score=score,
                distance=hit.distance,
                stranger_rate=(
                    stranger_rate(score - lift, comparisons) if self.options.rerank else None
                ),
                query_mark=hit.probe,
                points=hit.comparison.points,
                mirrored=bool(hit.comparison.mirrored),
            )
            for rank, (score, hit) in enumerate(scored, 1)
        )


def _count_marks(owners: NDArray[np.int64], mask: Mask) -> int:
    """A mark's slots lie side by side, so each is counted by its first."""
    return int(mask[:1].sum() + np.count_nonzero(mask[1:] & (owners[1:] != owners[:-1])))
