"""The traditional encoding: records led by their length, of tagged fields between separators."""

import re
from collections.abc import Iterable

from inkmatch.media import limits
from inkmatch.media.content import CUT_SHORT, Content
from inkmatch.media.nist.records import Record, Subfields, Type1

_FS, _GS, _RS, _US = "\x1c", "\x1d", "\x1e", "\x1f"
_LENGTH = re.compile(rb"(\d{1,2})\.0{0,8}1: *(\d{1,12})[\x1c\x1d]")
_TAG = re.compile(rb"\s*(\d{1,2})\.(\d{1,9}):")
_IMAGE = re.compile(rb"\x1d10\.0{0,6}999:")
_LATIN_1 = 1


def read_records(content: Content) -> list[Record]:
    """The records of Types 1, 2 and 10. Others are stepped over by their length.

    The list in field 1.003 gives only their number: real files repeat and misspell its IDCs.
    """
    data = content.read()
    records: list[Record] = []
    start, count, listed, encoding = 0, 0, 1, "utf-8"
    while (tagged := _LENGTH.match(data, start)) or count < listed:
        count += 1
        content.check_pages(count - 1)
        if tagged:
            length, least = int(tagged[2]), tagged.end() - start
        elif data[start : start + 1].isdigit() and len(data) - start > 32:
            raise content.refusal(f"record {count} is damaged: it does not start with its length")
        else:
            # Types 3 to 8 are binary, and start with their length in four bytes.
            length, least = int.from_bytes(data[start : start + 4]), 5
        end = start + length
        if max(end, start + least) > len(data):
            raise content.refusal(CUT_SHORT)
        if length < least or (tagged and data[end - 1] != ord(_FS)):
            raise content.refusal(f"record {count} is damaged: it does not end where it says")
        if tagged and int(tagged[1]) in (1, 2, 10):
            records.append(_record(content, int(tagged[1]), data[start : end - 1], encoding))
            if count == 1:
                listed = len(records[0].fields.get(Type1.CONTENT, []))
                content.check_pages(listed - 1)
                if records[0].text(Type1.CHARACTER_SET).lstrip("0") == str(_LATIN_1):
                    encoding = "latin-1"
        start = end
    return records


def _record(content: Content, kind: int, data: bytes, encoding: str) -> Record:
    image = b""
    if kind == 10 and (tag := _IMAGE.search(data)):
        data, image = data[: tag.start()], data[tag.end() :]
    if len(data) > limits.RECORD_TEXT_BYTES:
        raise content.refusal(
            f"a Type-{kind} record holds more text than the limit of "
            f"{limits.RECORD_TEXT_BYTES >> 20} MiB"
        )
    fields: dict[int | str, Subfields] = {}
    for field in data.split(_GS.encode()):
        if tag := _TAG.match(field):
            text = field[tag.end() :].decode(encoding, "backslashreplace")
            subfields = [[item.strip() for item in part.split(_US)] for part in text.split(_RS)]
            fields.setdefault(int(tag[2]), []).extend(subfields)
    return Record(kind, fields, image)


def write_records(records: Iterable[Record]) -> bytes:
    return b"".join(map(_encode, records))


def _encode(record: Record) -> bytes:
    body = "".join(
        f"{_GS}{record.type}.{number:03}:{_RS.join(map(_US.join, subfields))}"
        for number, subfields in sorted(record.fields.items())
    ).encode()
    if record.image:
        body += f"{_GS}{record.type}.999:".encode() + record.image
    tag = f"{record.type}.001:"
    # The length counts its own digits.
    rest = len(tag) + len(body) + len(_FS)
    length = rest + len(str(rest + len(str(rest))))
    return f"{tag}{length}".encode() + body + _FS.encode()
