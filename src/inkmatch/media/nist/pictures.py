"""The Type-10 images of a transaction as pictures, with what their records say of them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from inkmatch.errors import InputError
from inkmatch.marks import Kind
from inkmatch.media import raster
from inkmatch.media.content import Content
from inkmatch.media.nist.records import Record, Type10
from inkmatch.media.nist.transaction import read_records
from inkmatch.media.picture import Picture

SEPARATOR = "; "
"""Between the values of a field that has several."""

# Tattoos are often typed MARK, and brands and cuts SCAR. Any other type may show anything.
_KINDS = {"FACE": Kind.FACE, "TATTOO": Kind.TATTOO, "MARK": Kind.TATTOO, "SCAR": Kind.TATTOO}


def read_pages(content: Content, only: int | None = None) -> Iterator[Picture]:
    """A page is a Type-10 record, counted in the file's order: an IDC need not be unique."""
    records = read_records(content, 10)
    pages = [page for page, record in enumerate(records) if record.image and only in (None, page)]
    if not pages:
        which = "" if only is None else f" numbered {only + 1}"
        raise content.refusal(f"the transaction has no Type-10 image{which}")
    for page in pages:
        record = records[page]
        try:
            picture = next(raster.read_pages(Content(image_file(record), content.name)))
        except InputError as error:
            raise content.refusal(f"Type-10 image {page + 1}: {error.cause}") from error
        kind = _KINDS.get(record.text(Type10.IMAGE_TYPE).upper())
        yield replace(picture, page=page, kind=kind, metadata=_metadata(record))


def image_file(record: Record) -> bytes:
    """The record's image as a file of its own. Only bare pixels need the stated size."""
    size = f"{record.text(Type10.WIDTH)} {record.text(Type10.HEIGHT)}"
    if record.text(Type10.COMPRESSION).upper() in ("NONE", "0") and (
        match := re.fullmatch(r"([0-9]{1,6}) ([0-9]{1,6})", size)
    ):
        count = int(match[1]) * int(match[2])
        formats = {count: "P5 255", 2 * count: "P5 65535", 3 * count: "P6 255"}
        if portable := formats.get(len(record.image)):
            return f"{portable.replace(' ', f' {size} ')}\n".encode() + record.image
    return record.image


def _metadata(record: Record) -> dict[str, str]:
    colours = record.fields.get(Type10.COLOURS, [])
    dates = record.column(Type10.DATE, 0)
    values = {
        "image_type": record.column(Type10.IMAGE_TYPE, 0),
        "source_agency": record.column(Type10.AGENCY, 0),
        "photo_date": [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text) for text in dates],
        "comment": record.column(Type10.COMMENT, 0),
        "body_location": record.column(Type10.BODY_LOCATION, 0),
        "mark_height_cm": record.column(Type10.SIZE, 0),
        "mark_width_cm": record.column(Type10.SIZE, 1),
        "mark_type": record.column(Type10.DESCRIPTORS, 0),
        "class": record.column(Type10.DESCRIPTORS, 1),
        "subclass": record.column(Type10.DESCRIPTORS, 2),
        "description": record.column(Type10.DESCRIPTORS, 3),
        "colour": [", ".join(filter(None, items)) for items in colours],
    }
    return {name: SEPARATOR.join(texts) for name, texts in values.items() if any(texts)}
