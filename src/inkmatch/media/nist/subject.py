"""The subject of a transaction, from the Type-2 field that the operator names."""

import re

from inkmatch.errors import UsageError
from inkmatch.media.content import Content


def field_number(typed: str) -> str:
    """`typed` as `2.018`, or as the name of an XML element."""
    if match := re.fullmatch(r"(?:0*2\.)?(\d{1,9})", typed := typed.strip()):
        return f"2.{int(match[1]):03}"
    if re.fullmatch(r"(?:[\w.-]+:)?[^\W\d][\w.-]*", typed):
        return typed.rpartition(":")[2]
    raise UsageError(f"{typed!r} is not a Type-2 field: write it like 2.018, or name its element")


def read_subject(content: Content, field: str) -> str:
    raise content.refusal("ANSI/NIST files are not read yet")
