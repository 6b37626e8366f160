"""One subject's pictures as an ANSI/NIST-ITL 1-2011 transaction."""

import io
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from PIL import Image

from inkmatch.errors import UsageError
from inkmatch.marks import Kind
from inkmatch.media.content import Content, Readable
from inkmatch.media.images import Medium, medium_of, read_picture
from inkmatch.media.nist import niem, traditional
from inkmatch.media.nist.descriptors import describe, plain
from inkmatch.media.nist.pictures import image_file
from inkmatch.media.nist.records import SUBJECT_FIELD, Record, Subfields, Type1, Type10
from inkmatch.media.nist.transaction import read_records
from inkmatch.media.raster import orientation
from inkmatch.media.values import readings

MOST_IMAGES = 99
"""An IDC has two digits, and the Type-2 record takes the first."""


@dataclass(frozen=True, slots=True)
class Exhibit:
    """A picture to export: a page or a moment of the file `original`."""

    original: Readable
    kind: Kind
    page: int | None = None
    time: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)


def write_transaction(
    subject: str,
    exhibits: Sequence[Exhibit],
    *,
    xml: bool = False,
    agency: str = "INKMATCH",
    destination: str | None = None,
    transaction_type: str = "SMT",
) -> bytes:
    """A Type-1 header, a Type-2 record that names `subject`, and one Type-10 for each exhibit."""
    destination = destination or agency
    check_header(agency, destination, transaction_type)
    if not (transaction_type.isalpha() and len(transaction_type) <= 16):
        raise UsageError(f"the transaction type {transaction_type!r} is not 1 to 16 letters")
    if plain(subject).split(" ") != [word for word in subject.split(" ") if word]:
        raise UsageError(f"the subject {subject!r} cannot stand in a field: it is not plain text")
    if not 0 < len(exhibits) <= MOST_IMAGES:
        raise UsageError(f"a transaction holds 1 to {MOST_IMAGES} images, not {len(exhibits)}")
    today = date.today()
    records = [Record(2, _single({Type10.IDC: 0, SUBJECT_FIELD: subject}))]
    records += (_image(exhibit, idc, agency, today) for idc, exhibit in enumerate(exhibits, 1))
    header = _single(
        {
            Type1.VERSION: "0500",
            Type1.TRANSACTION_TYPE: transaction_type,
            Type1.DATE: f"{today:%Y%m%d}",
            Type1.DESTINATION: destination,
            Type1.ORIGIN: agency,
            Type1.CONTROL_NUMBER: uuid.uuid4().hex,
            # These concern fingerprints, and are zero without any.
            Type1.SCANNING_RESOLUTION: "00.00",
            Type1.TRANSMITTING_RESOLUTION: "00.00",
        }
    )
    listed = [[str(record.type), record.text(Type10.IDC)] for record in records]
    header[Type1.CONTENT] = [["1", str(len(records))], *listed]
    if not all(str(record.fields).isascii() for record in records):
        header[Type1.CHARACTER_SET] = [["3", "UTF-8"]]
    return (niem.write_records if xml else traditional.write_records)([Record(1, header), *records])


def check_header(*texts: str) -> None:
    for text in texts:
        if not (text.strip() and text.isascii() and text.isprintable()):
            raise UsageError(f"{text!r} cannot stand in a transaction's header, which takes ASCII")


def _image(exhibit: Exhibit, idc: int, agency: str, today: date) -> Record:
    data = _portable_image(exhibit)
    image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
    metadata, face = exhibit.metadata, exhibit.kind is not Kind.TATTOO
    typed = metadata.get("image_type", "").upper()
    taken = readings(metadata.get("photo_date", ""))
    fields = _single(
        {
            Type10.IDC: idc,
            Type10.IMAGE_TYPE: "FACE" if face else typed if typed in ("MARK", "SCAR") else "TATTOO",
            Type10.AGENCY: plain(metadata.get("source_agency", "")) or agency,
            Type10.DATE: (taken[0] if len(taken) == 1 and isinstance(taken[0], date) else today)
            .isoformat()
            .replace("-", ""),
            Type10.WIDTH: image.width,
            Type10.HEIGHT: image.height,
            # No scale is known, only that pixels are square.
            Type10.SCALE_UNITS: 0,
            Type10.HORIZONTAL_SCALE: 1,
            Type10.VERTICAL_SCALE: 1,
            Type10.COMPRESSION: "PNG" if image.format == "PNG" else "JPEGB",
            Type10.COLOUR_SPACE: "GRAY" if image.mode == "L" else "SRGB",
        }
    )
    if face:
        # A face must have an acquisition profile, and 0 says that it is unknown.
        fields |= _single({Type10.ACQUISITION_PROFILE: 0})
        if exhibit.kind is Kind.FACE_SKETCH:
            fields |= _single({Type10.COMMENT: "A sketch, not a photograph"})
    else:
        fields |= describe(metadata)
    return Record(10, fields, data)


def _portable_image(exhibit: Exhibit) -> bytes:
    """The original bytes if every reader shows them as we do; else the picture as a PNG."""
    picture = read_picture(exhibit.original, page=exhibit.page, time=exhibit.time)
    content, medium = Content(exhibit.original), medium_of(exhibit.original)
    data = b""
    if medium is Medium.NIST:
        data = image_file(read_records(content, 10)[picture.page])
    elif medium is Medium.IMAGE and picture.page == 0:
        data = content.read()
    if data.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
        unusual = image.has_transparency_data or image.info.get("progressive")
        if image.mode in ("L", "RGB") and not unusual and orientation(image) is None:
            return data
    stream = io.BytesIO()
    Image.fromarray(picture.crop(picture.frame, max(picture.size))).save(stream, "PNG")
    return stream.getvalue()


def _single(values: Mapping[int | str, object]) -> dict[int | str, Subfields]:
    return {key: [[str(value)]] for key, value in values.items()}
