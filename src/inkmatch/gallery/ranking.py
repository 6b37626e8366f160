"""From probes to candidates: filter, shortlist by code, compare, and keep each subject's best."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, null, select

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
from inkmatch.search.matcher import Matcher

# Bounds the features in memory at once: 16 KB each at most.
_PORTION = 2500

_OWNERS = (
    select(encodings.c.mark_id, images.c.id, images.c.subject_id)
    .join(marks, marks.c.id == encodings.c.mark_id)
    .join(images, images.c.id == marks.c.image_id)
    .where(encodings.c.mark_id.in_(bindparam("ids", expanding=True)))
    .where(encodings.c.space_id == bindparam("space"))
)
_WITHOUT_FEATURES = _OWNERS.add_columns(null())
_WITH_FEATURES = _OWNERS.add_columns(blobs.c.value).join(
    blobs, blobs.c.id == encodings.c.features_id
)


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
    _compared: set[tuple[int, int]] = field(default_factory=set)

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
        probes = [probe.codes for probe in self.probed.probes]
        while True:
            if self.store.remote and not self.first_slot:
                found = self.store.remote.nearest(self.store, space, probes, size, mask)
            else:
                found = codes.nearest(probes, size, mask, self.first_slot)
            shortlists = [
                dict(zip(codes.owners[slots].tolist(), distances.tolist(), strict=True))
                for slots, distances in found
            ]
            self._compare(space.id, shortlists)
            exhausted = size >= searched or len(found[0].slots) < size
            if options.shortlist or exhausted or len(self._best) >= options.top:
                return
            size *= 2

    def _compare(self, space_id: int, shortlists: Sequence[dict[int, int]]) -> None:
        nearest: dict[int, int] = {}
        for shortlist in shortlists:
            for mark_id, distance in shortlist.items():
                nearest[mark_id] = min(distance, nearest.get(mark_id, distance))
        # Fusing needs every picture's opinion of a mark that any of them shortlisted.
        pooled = self.options.rerank and len(self.probed.hashes) > 1
        wanted: dict[int, list[int]] = defaultdict(list)
        for number, shortlist in enumerate(shortlists):
            for mark_id in nearest if pooled else shortlist:
                if (number, mark_id) not in self._compared:
                    self._compared.add((number, mark_id))
                    wanted[mark_id].append(number)
        query = _WITH_FEATURES if self.options.rerank else _WITHOUT_FEATURES
        for some in batched(sorted(wanted), _PORTION, strict=False):
            by_probe = defaultdict(list)
            for row in self.db.execute(query, {"ids": some, "space": space_id}).all():
                for number in wanted[row[0]]:
                    by_probe[number].append(row)
            for number, rows in by_probe.items():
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
