"""The subject of a transaction, from the Type-2 field that the operator names."""

import re

from inkmatch.errors import UsageError
from inkmatch.media.content import Content
from inkmatch.media.nist.transaction import read_records


def field_key(typed: str) -> int | str:
    """The number in `2.018` or `18`, or an XML element's name without its prefix."""
    if match := re.fullmatch(r"(?:0*2\.)?(\d{1,9})", typed := typed.strip()):
        return int(match[1])
    if re.fullmatch(r"(?:[\w.-]+:)?[^\W\d][\w.-]*", typed):
        return typed.rpartition(":")[2]
    raise UsageError(f"{typed!r} is not a Type-2 field: write it like 2.018, or name its element")


def read_subject(content: Content, key: int | str) -> str:
    """The field's items, joined by spaces. Refuses to choose between several values."""
    records = read_records(content, 2)
    if not records:
        raise content.refusal(f"it has no Type-2 record, so no field {_tag(key)} for the subject")
    subfields = [items for record in records for items in record.fields.get(key, [])]
    values = list(dict.fromkeys(" ".join(filter(None, items)) for items in subfields if any(items)))
    if len(values) > 1:
        raise content.refusal(
            f"field {_tag(key)} names more than one subject: {values[0]!r} and {values[1]!r}"
        )
    if not values:
        present = ", ".join(_tag(key) for key in list(records[0].fields)[:40])
        raise content.refusal(f"field {_tag(key)} is missing or empty; its Type-2 has {present}")
    return values[0]


def _tag(key: int | str) -> str:
    return f"2.{key:03}" if isinstance(key, int) else key
