"""Which slots pass a search's filters.

A filtered field is read once, as the number of each slot's value, and then follows the change log.
Each of its distinct values is judged once for each filter. So a filter costs a running process
little at any size.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from inkmatch.gallery.filters import Filter
from inkmatch.gallery.index import Mask, Slots, changed_slots
from inkmatch.gallery.schema import details, fields, texts
from inkmatch.gallery.spaces import Space

type Ids = NDArray[np.int64]

# In this order, the verdicts on a field's synonyms combine by their maximum.
_SILENT, _FAILS, _PASSES = 0, 1, 2
_VERDICTS = {None: _SILENT, False: _FAILS, True: _PASSES}
_REMEMBERED_FILTERS = 16
_PORTION_SLOTS = 1 << 16
_SPARE_SLOTS = 1 << 12
# Marks this far apart are read by two statements, and nearer ones with all that lie between.
_GAP = 256

_VALUES = (
    select(details.c.mark_id, texts.c.value)
    .join(texts, texts.c.id == details.c.value_id)
    .where(details.c.field_id == bindparam("field"))
    .where(details.c.mark_id.between(bindparam("first"), bindparam("last")))
    .order_by(details.c.mark_id)
)


class Selection(NamedTuple):
    """`mask` is true for the slots to search. `unknown` names the fields that no mark has."""

    mask: Mask
    unknown: list[str]


@dataclass(slots=True)
class _Column:
    """One field in one space, as of change number `changes`. Number 0 stands for no value."""

    field_id: int
    changes: int = 0
    slots: int = 0
    by_slot: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    numbers: dict[str, int] = field(default_factory=lambda: defaultdict(count(1).__next__))
    verdicts: dict[Filter, list[int]] = field(default_factory=dict)

    def catch_up(self, db: Connection, space: Space, owners: Ids) -> None:
        if space.changes <= self.changes:
            return
        if space.slots > len(self.by_slot):
            self.by_slot = np.pad(self.by_slot, (0, space.slots - len(self.by_slot) + _SPARE_SLOTS))
        if self.slots:
            self._read(db, changed_slots(db, space, self.changes, self.slots), owners)
        for start in range(self.slots, space.slots, _PORTION_SLOTS):
            self._read(db, np.arange(start, min(start + _PORTION_SLOTS, space.slots)), owners)
        self.changes, self.slots = space.changes, space.slots

    def _read(self, db: Connection, slots: Slots, owners: Ids) -> None:
        self.by_slot[slots] = 0
        marks = owners[slots]
        order = np.argsort(marks, kind="stable")[np.count_nonzero(marks == 0) :]
        for run in np.split(order, np.flatnonzero(np.diff(marks[order]) > _GAP) + 1):
            if not len(run):
                continue
            wanted = marks[run]
            asked = {"field": self.field_id, "first": int(wanted[0]), "last": int(wanted[-1])}
            if rows := db.execute(_VALUES, asked).all():
                found = np.array([row[0] for row in rows])
                numbers = np.array([self.numbers[row[1]] for row in rows])
                places = found.searchsorted(wanted).clip(max=len(found) - 1)
                self.by_slot[slots[run]] = numbers[places] * (found[places] == wanted)

    def judge(self, condition: Filter, slots: int) -> NDArray[np.int8]:
        """A verdict for each of the first `slots` slots."""
        verdicts = self.verdicts[condition] = self.verdicts.pop(condition, [_SILENT])
        if len(self.verdicts) > _REMEMBERED_FILTERS:
            del self.verdicts[next(iter(self.verdicts))]
        unjudged = islice(self.numbers, len(verdicts) - 1, None)
        verdicts += [_VERDICTS[condition.admits(value)] for value in unjudged]
        return np.array(verdicts, np.int8)[self.by_slot[:slots]]


class Columns:
    def __init__(self) -> None:
        self._columns: dict[tuple[int, int], _Column] = {}
        self._lock = threading.Lock()

    def select(
        self, db: Connection, space: Space, owners: Ids, filters: Sequence[Filter], strict: bool
    ) -> Selection:
        mask, unknown = owners != 0, []
        for condition in filters:
            verdicts = np.zeros(space.slots, np.int8)
            named = select(fields.c.id).where(fields.c.name.in_(condition.fields))
            for field_id in db.scalars(named).all():
                with self._lock:
                    column = self._columns.setdefault((space.id, field_id), _Column(field_id))
                    column.catch_up(db, space, owners)
                    np.maximum(verdicts, column.judge(condition, space.slots), out=verdicts)
            if not verdicts.any():
                unknown.append(condition.field)
            mask &= verdicts == _PASSES if strict else verdicts != _FAILS
        return Selection(mask, unknown)
