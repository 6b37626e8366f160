"""Conditions on a mark's details, as an examiner types them."""

import operator
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from inkmatch.errors import UsageError
from inkmatch.media.tables import field_name
from inkmatch.media.values import AmbiguousValue, Value, read_value, readings

_FORM = re.compile(r"([^=!<>~]+)(!=|<=|>=|=|<|>|~)(.+)", re.DOTALL)
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SYNONYMS = [{"location", "body_location"}, {"colour", "color"}]
_PADDED_NUMBER = re.compile(r"0\d+")


@dataclass(frozen=True)
class Filter:
    """`field`, `operator` and `value`, as in `class=animal,plant` or `booked>=2020-01-31`."""

    field: str
    operator: str
    value: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "field", field_name(self.field))
        if not self.field or not self.value.strip() or not _FORM.fullmatch(f"x{self.operator}x"):
            raise _unreadable(str(self))
        self._bounds  # noqa: B018  Reading it refuses a faulty range before any search.

    @classmethod
    def parse(cls, text: str) -> Filter:
        if not (parts := _FORM.fullmatch(text.strip())) or parts[3].lstrip()[0] in "=<>":
            raise _unreadable(text)
        return cls(parts[1], parts[2], parts[3].strip())

    def __str__(self) -> str:
        return f"{self.field}{self.operator}{self.value}"

    @property
    def fields(self) -> set[str]:
        """The field, under each name that it goes by."""
        return next((group for group in _SYNONYMS if self.field in group), {self.field})

    def admits(self, stored: str) -> bool | None:
        """None if `stored` says nothing on the matter, as `unknown` says nothing of an age."""
        if self.operator == "~":
            return any(_plain(wanted) in _plain(stored) for wanted in _parts(self.value, ","))
        if self._bounds:
            verdicts = [self._within(reading) for reading in readings(stored)]
            if not (known := [verdict for verdict in verdicts if verdict is not None]):
                return None
            # Of two readings, one that qualifies is enough: a filter must not lose a candidate.
            return not all(known) if self.operator == "!=" else any(known)
        equal = any(
            _equal(wanted, held)
            for wanted in _parts(self.value, ",")
            for held in _parts(stored, ",;|")
        )
        return equal != (self.operator == "!=")

    @cached_property
    def _bounds(self) -> list[tuple[str, Value]]:
        if self.operator in _ORDERS:
            return [(self.operator, self._bound(self.value))]
        if self.operator == "~" or ".." not in self.value:
            return []
        ends = zip((">=", "<="), self.value.split("..", 1), strict=True)
        bounds = [(order, self._bound(end)) for order, end in ends if end.strip()]
        if not bounds or (len(bounds) == 2 and not _ordered("<=", bounds[0][1], bounds[1][1])):
            raise UsageError(f"the filter {self} needs a range from a lesser to a greater value")
        return bounds

    def _bound(self, text: str) -> Value:
        try:
            value = read_value(text.strip())
        except AmbiguousValue as error:
            raise UsageError(f"the filter {self}: {error}") from None
        if value is None:
            raise UsageError(f"the filter {self}: {text.strip()!r} is neither a number nor a date")
        return value

    def _within(self, value: Value) -> bool | None:
        verdicts = [_ordered(order, value, bound) for order, bound in self._bounds]
        return None if None in verdicts else all(verdicts)


def _ordered(order: str, left: Value, right: Value) -> bool | None:
    """None if the two cannot be compared. A year, or 20240223, can be compared with a date."""
    if isinstance(left, date) != isinstance(right, date):
        left, right = _as_date(left), _as_date(right)
    if isinstance(left, date) == isinstance(right, date):
        return _ORDERS[order](left, right)
    years = [value.year if isinstance(value, date) else value for value in (left, right)]
    if not all(year in range(1000, 10000) for year in years):
        return None
    # A record that gives only the year may lie on either side of a day in that year.
    return (years[0] == years[1] and isinstance(right, date)) or _ORDERS[order](*years)


def _as_date(value: Value) -> Value:
    if isinstance(value, float) and re.fullmatch(r"(?:19|20)\d{6}", digits := f"{value:.15g}"):
        with suppress(ValueError):
            return date.fromisoformat(digits)
    return value


def _parts(text: str, separators: str) -> list[str]:
    if len(text) > 2 and text[0] == text[-1] == '"':
        return [text[1:-1]]
    if readings(text):  # The comma of 1,80 or of Feb 3, 2024.
        digits = re.fullmatch(r"\d+,\d+", text.strip()) and separators == ","
        return [text, *text.split(",")] if digits else [text]
    return [text, *(part for part in re.split(f"[{separators}]", text) if part.strip())]


def _equal(wanted: str, held: str) -> bool:
    if _plain(wanted) == _plain(held):
        return True
    if any(_PADDED_NUMBER.fullmatch(text.strip()) for text in (wanted, held)):
        return False  # 007 is an identifier, not the number 7.
    if all(text.strip().isdecimal() for text in (wanted, held)):
        return False  # Long identifiers that differ may round to one float.
    return not set(readings(wanted)).isdisjoint(readings(held))


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def _unreadable(text: str) -> UsageError:
    return UsageError(
        f"the filter {text!r} cannot be read: write FIELD=VALUE, FIELD!=VALUE, FIELD~PART, "
        "FIELD=LOW..HIGH or FIELD>=BOUND"
    )
