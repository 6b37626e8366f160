"""Running a search protocol through a real gallery."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, count

import numpy as np

from inkmatch.errors import InputError, UsageError
from inkmatch.evaluate.protocol import SearchProtocol, Trial, group_of
from inkmatch.evaluate.ranking import Outcome, summarise
from inkmatch.evaluate.report import Failed, Progress, Report
from inkmatch.gallery import Failure, Gallery, Query, View
from inkmatch.gallery.originals import digest
from inkmatch.marks import Among, Kind, Origin, QueryKind
from inkmatch.media.content import Content
from inkmatch.media.item import Item
from inkmatch.vision.boxes import box_overlaps

# Without re-ranking there is no shortlist. A mate beyond this many marks counts as not found.
_CODES_ONLY_DEPTH = 500


@dataclass(frozen=True, slots=True)
class Method:
    """How to search. Without `shortlist`, its size is the one that any search would use."""

    kind: QueryKind
    among: Among
    codes_only: bool = False
    shortlist: int | None = None


@dataclass(frozen=True, slots=True)
class _Row:
    """A gallery row as it was enrolled. One that failed has no marks."""

    item: Item
    image: str = ""
    marks: tuple[int, ...] = ()


def evaluate_search(
    protocol: SearchProtocol, gallery: Gallery, method: Method, progress: Progress
) -> Report:
    kind = gallery.engine.matcher(method.kind, method.among).kind
    rows, failures = _enrol(protocol.gallery, gallery, kind, progress)
    searches = _Searches(gallery, method, progress, failures)
    outcomes = searches.run("Searching", protocol.trials, rows)

    own: list[Outcome] = []
    gallery_groups = {group_of(row.item) for row in rows}
    if len(gallery_groups) > 1:
        for name in sorted(gallery_groups - {""}):
            if trials := [each for each in protocol.trials if group_of(each.item) == name]:
                numbers = {n for n, row in enumerate(rows) if group_of(row.item) == name}
                own += searches.run(
                    "Searching within groups",
                    [replace(each, mates=each.mates & numbers) for each in trials],
                    [row if n in numbers else _Row(row.item) for n, row in enumerate(rows)],
                )

    marks = len({mark for row in rows for mark in row.marks})
    settings: dict[str, str | int | bool] = {
        "task": "search",
        "kind": method.kind,
        "among": method.among,
        "model": gallery.engine.version(kind),
        "gallery rows": len(rows),
        "gallery marks": marks,
        "codes only": method.codes_only,
        "shortlist": min(marks, searches.depth(marks)),
    }
    return Report(
        str(protocol.folder),
        settings,
        summarise(outcomes, not method.codes_only),
        summarise(own, not method.codes_only) if own else None,
        list(dict.fromkeys(failures)),
    )


def _enrol(
    items: Sequence[Item], gallery: Gallery, kind: Kind, progress: Progress
) -> tuple[list[_Row], list[Failed]]:
    # A tie at the shortlist's end goes to the earlier mark, and protocols often list mates first.
    shuffled = random.Random(0).sample(items, len(items))
    done = count(1)
    report = gallery.enroll(
        (replace(item, metadata={}, kind=None) for item in shuffled),
        kind=kind,
        progress=lambda _: progress("Enrolling", next(done), len(items)),
    )
    failures = [Failed(each.source, each.message or "") for each in report.failures]
    failures.sort(key=lambda failure: failure.image)
    return [_enrolled(item, gallery, kind) for item in items], failures


def _enrolled(item: Item, gallery: Gallery, kind: Kind) -> _Row:
    """A kept gallery may also hold an older file of that name, or other boxes in the same file."""
    try:
        content = Content(item.path)
        content.check()
        sha256 = digest(content)
        image = next(each for each in gallery.images(item.subject) if each.sha256 == sha256)
    except InputError, UsageError, StopIteration:
        return _Row(item)
    marks = [mark for mark in image.marks if mark.kind is kind]
    if item.hint.box:
        # A box that reaches past the image's edge is stored clipped.
        overlaps = box_overlaps([mark.box for mark in marks], item.hint.box)[:, 0]
        marks = list(compress(marks, overlaps >= overlaps.max(initial=0.5)))
    else:
        marks = [m for m in marks if (m.origin is Origin.GIVEN) == bool(item.hint.eyes)] or marks
    return _Row(item, image.path, tuple(mark.id for mark in marks))


@dataclass(frozen=True, slots=True)
class _Searches:
    gallery: Gallery
    method: Method
    progress: Progress
    failures: list[Failed]

    def depth(self, marks: int) -> int:
        if self.method.codes_only:
            return self.method.shortlist or _CODES_ONLY_DEPTH
        matcher = self.gallery.engine.matcher(self.method.kind, self.method.among)
        return self.method.shortlist or max(matcher.top, matcher.shortlist_size(marks))

    def run(self, stage: str, trials: Sequence[Trial], rows: Sequence[_Row]) -> list[Outcome]:
        rows_of: dict[int, list[int]] = {}
        for number, row in enumerate(rows):
            for mark in row.marks:
                rows_of.setdefault(mark, []).append(number)
        subjects = np.unique([row.item.subject for row in rows], return_inverse=True)[1]
        depth = self.depth(len(rows_of))
        results = self.gallery.search_many(
            (
                Query(
                    (View(trial.item.path, trial.item.hint),),
                    exclude=tuple(rows[n].image for n in trial.excluded if rows[n].marks),
                )
                for trial in trials
            ),
            kind=self.method.kind,
            among=self.method.among,
            rerank=not self.method.codes_only,
            per_mark=True,
            within=rows_of.keys(),
            shortlist=depth,
            top=depth if self.method.codes_only else max(1, len(rows_of)),
        )
        outcomes: list[Outcome] = []
        for trial, result in zip(trials, results, strict=True):
            scores, rates = np.full(len(rows), -np.inf), np.full(len(rows), np.nan)
            if isinstance(result, Failure):
                error = trial.item.failure(result.error)
                self.failures.append(Failed(error.source, error.cause))
            else:
                for candidate in reversed(result):
                    numbers = rows_of[candidate.mark_id]
                    scores[numbers], rates[numbers] = candidate.score, candidate.stranger_rate
                if self.method.codes_only and len(result) < result.searched:
                    # Marks that were cut off may tie with the last ones.
                    scores[scores == result[-1].score] = -np.inf
            outcomes.append(Outcome.of(trial, subjects, scores, rates))
            self.progress(stage, len(outcomes), len(trials))
        return outcomes
