"""Which slots pass a search's filters.

A filtered field is read once into two arrays and then only caught up, and each of its distinct
values is judged once for each filter. So a filter costs a running process little at any size.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from inkmatch.gallery import counters
from inkmatch.gallery.filters import Filter
from inkmatch.gallery.schema import details, fields, texts

# Advanced whenever a stored detail is changed or erased.
REVISIONS = "detail revisions"

type Ids = NDArray[np.int64]

_SILENT, _FAILS, _PASSES = 0, 1, 2
_VERDICTS = {None: _SILENT, False: _FAILS, True: _PASSES}
_REMEMBERED_FILTERS = 16


class Selection(NamedTuple):
    """`mask` is true for the slots to search. `unknown` names the fields that no mark has."""

    mask: NDArray[np.bool_]
    unknown: list[str]


@dataclass(slots=True)
class _Column:
    marks: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    value_numbers: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    numbers: dict[str, int] = field(default_factory=dict)
    verdicts: dict[Filter, list[int]] = field(default_factory=dict)

    def catch_up(self, db: Connection, field_id: int) -> None:
        newer = (
            select(details.c.mark_id, texts.c.value)
            .join(texts, texts.c.id == details.c.value_id)
            .where(details.c.field_id == field_id)
            .where(details.c.mark_id > (int(self.marks[-1]) if len(self.marks) else 0))
            .order_by(details.c.mark_id)
            .execution_options(yield_per=50_000)
        )
        numbers = self.numbers
        rows = (
            (mark, numbers.setdefault(value, len(numbers))) for mark, value in db.execute(newer)
        )
        if len(pairs := np.fromiter(rows, np.dtype((np.int64, 2)))):
            self.marks = np.concatenate([self.marks, pairs[:, 0]])
            self.value_numbers = np.concatenate([self.value_numbers, pairs[:, 1]])

    def judge(self, condition: Filter) -> NDArray[np.int8]:
        """A verdict for each of `marks`."""
        verdicts = self.verdicts[condition] = self.verdicts.pop(condition, [])
        if len(self.verdicts) > _REMEMBERED_FILTERS:
            del self.verdicts[next(iter(self.verdicts))]
        if len(verdicts) < len(self.numbers):
            verdicts += [
                _VERDICTS[condition.admits(v)] for v in list(self.numbers)[len(verdicts) :]
            ]
        return np.array(verdicts, np.int8)[self.value_numbers]


class Columns:
    def __init__(self) -> None:
        self._columns: dict[int, _Column] = {}
        self._revision = 0
        self._lock = threading.Lock()

    def select(
        self, db: Connection, owners: Ids, filters: Sequence[Filter], strict: bool
    ) -> Selection:
        mask, unknown = owners != 0, []
        for condition in filters:
            passing, failing = self._sides(db, condition)
            if not len(passing) and not len(failing):
                unknown.append(condition.field)
            mask &= np.isin(owners, passing) if strict else np.isin(owners, failing, invert=True)
        return Selection(mask, unknown)

    def _sides(self, db: Connection, condition: Filter) -> tuple[Ids, Ids]:
        """The marks that pass, and those that fail."""
        passing, failing = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        revision = counters.read(db, REVISIONS)
        field_ids = db.scalars(select(fields.c.id).where(fields.c.name.in_(condition.fields))).all()
        with self._lock:
            if revision != self._revision:
                self._columns, self._revision = {}, revision
            for field_id in field_ids:
                column = self._columns.setdefault(field_id, _Column())
                column.catch_up(db, field_id)
                verdicts = column.judge(condition)
                passing.append(column.marks[verdicts == _PASSES])
                failing.append(column.marks[verdicts == _FAILS])
        passed, failed = np.concatenate(passing), np.concatenate(failing)
        return passed, (np.setdiff1d(failed, passed) if len(field_ids) > 1 else failed)
