"""Numbers and dates as people type them. Metadata is text; range filters read it through here."""

import math
import re
import unicodedata
from collections.abc import Collection
from datetime import date
from enum import Enum

type Value = float | date


class Spelling(Enum):
    """A convention that a number or a date can depend on."""

    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    DECIMAL_POINT = "decimal point"
    DECIMAL_COMMA = "decimal comma"


class AmbiguousValue(ValueError):
    """A text that reads as two different numbers or dates."""

    def __init__(self, text: str, values: tuple[Value, ...]) -> None:
        choices = " or ".join(map(spell, values))
        super().__init__(f"{text!r} can be read in two ways: write {choices}")


_LONGEST = 64
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:t|,? )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.:])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAMED = (
    re.compile(_DAY + r"[-./ ]*(?P<month>[a-z]{3,9})[-.,/ ]*(?P<year>\d{4})"),
    re.compile(r"(?P<month>[a-z]{3,9})[-./ ]*" + _DAY + r"[-,/ ]+(?P<year>\d{4})"),
)
_NUMBERS = {
    spelling: re.compile(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}(?:[{groups} '\u2019]\d{{3}})+)(?:[{mark}](\d+))?(e[+-]?\d+)?"
    )
    for spelling, mark, groups in (
        (Spelling.DECIMAL_POINT, ".", ","),
        (Spelling.DECIMAL_COMMA, ",", "."),
    )
}


def read_value(text: str) -> Value | None:
    """The number or date in `text`, or None if it is neither. Raises `AmbiguousValue`."""
    values = readings(text)
    if len(values) > 1:
        raise AmbiguousValue(text, values)
    return values[0] if values else None


def readings(text: str) -> tuple[Value, ...]:
    """All that `text` can mean, least first: nothing, one value, or two if it is ambiguous."""
    return tuple(sorted(set(by_spelling(text).values())))


def spell(value: Value) -> str:
    """`value` in a spelling that has one reading."""
    if isinstance(value, date):
        return value.isoformat()
    text = f"{value:.15g}"
    return text if len(readings(text)) == 1 else text + "0"


def spelling_shown(text: str) -> Spelling | None:
    """The convention that `text` must follow: day first for 25/12/2024, none for 01/02/2024."""
    found = by_spelling(text)
    return next(iter(found)) if len(found) == 1 else None


def settle(text: str, shown: Collection[Spelling]) -> str:
    """`text` with one reading, if the conventions `shown` beside it leave only one.

    Dates that depend on an order all take the ISO form, so that their column stays uniform.
    """
    found = by_spelling(text)
    values = {value for spelling, value in found.items() if spelling in shown}
    if len(values) != 1:
        return text
    value = values.pop()
    if isinstance(value, date):
        time = _TIME.search(text.lower())
        return spell(value) + (text[time.start() :] if time else "")
    return spell(value) if len(set(found.values())) > 1 else text


def by_spelling(text: str) -> dict[Spelling | None, Value]:
    """What `text` means under each convention that allows it; under None if it needs none."""
    if len(text) > _LONGEST:
        return {}
    text = " ".join(unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-").split())
    return _numbers(text) or _dates(_TIME.sub("", _WEEKDAY.sub("", text)))


def _numbers(text: str) -> dict[Spelling | None, Value]:
    found: dict[Spelling | None, Value] = {}
    for spelling, pattern in _NUMBERS.items():
        if (match := pattern.fullmatch(text)) and (match[2] or match[3]):
            sign, whole, fraction, exponent = match.groups("")
            number = float(f"{sign}{''.join(filter(str.isdigit, whole))}.{fraction}{exponent}")
            if math.isfinite(number):
                found[spelling] = number
    return found


def _dates(text: str) -> dict[Spelling | None, Value]:
    parts: dict[Spelling | None, tuple[str | int, ...]] = {}
    if match := _YEAR_FIRST.fullmatch(text):
        parts = {None: match.group(1, 3, 4)}
    elif match := _YEAR_LAST.fullmatch(text):
        parts = {Spelling.DAY_FIRST: match.group(4, 3, 1)}
        # Nobody who puts the month first writes a date with points.
        if match[2] != "." or int(match[3]) > 12:
            parts[Spelling.MONTH_FIRST] = match.group(4, 1, 3)
    elif match := _NAMED[0].fullmatch(text) or _NAMED[1].fullmatch(text):
        for number, month in enumerate(_MONTHS.split(), 1):
            if month.startswith(match["month"]):
                parts = {None: (match["year"], number, match["day"])}
    found: dict[Spelling | None, Value] = {}
    for spelling, numbers in parts.items():
        try:
            found[spelling] = date(*map(int, numbers))
        except ValueError:
            continue
    return found
