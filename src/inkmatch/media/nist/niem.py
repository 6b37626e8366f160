"""The NIEM XML encoding: read by the local names that its editions share, written as 2011's."""

import base64
import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import (
    Element,
    ParseError,
    SubElement,
    TreeBuilder,
    XMLParser,
    indent,
    tostring,
)
from xml.parsers.expat import errors

from inkmatch.media import limits
from inkmatch.media.content import CUT_SHORT, Content
from inkmatch.media.nist.records import SUBJECT_FIELD, Record, Subfields, Type1, Type10

_SUBJECT = "SubjectIdentification"

_NAMESPACES = {
    "itl": "http://biometrics.nist.gov/standard/2011",
    "biom": "http://niem.gov/niem/biometrics/1.0",
    "nc": "http://niem.gov/niem/niem-core/2.0",
    "inkmatch": "urn:inkmatch:type-2",
}
_ORGANISATION = "nc:OrganizationIdentification/nc:IdentificationID"
_IDC = "ImageReferenceIdentification/nc:IdentificationID"

# The schema fixes the order of elements, which is the order here. No prefix means `biom`.
_HEADER = {
    Type1.DATE: "TransactionDate/nc:Date",
    Type1.DESTINATION: f"TransactionDestinationOrganization/{_ORGANISATION}",
    Type1.ORIGIN: f"TransactionOriginatingOrganization/{_ORGANISATION}",
    Type1.CONTROL_NUMBER: "TransactionControlIdentification/nc:IdentificationID",
    Type1.SCANNING_RESOLUTION: "TransactionImageResolutionDetails/NativeScanningResolutionValue",
    Type1.TRANSMITTING_RESOLUTION: (
        "TransactionImageResolutionDetails/NominalTransmittingResolutionValue"
    ),
}
_IMAGE = {
    Type10.DATE: "ImageCaptureDetail/CaptureDate/nc:Date",
    Type10.AGENCY: f"ImageCaptureDetail/CaptureOrganization/{_ORGANISATION}",
    Type10.COLOUR_SPACE: "ImageColorSpaceCode",
    Type10.COMMENT: "ImageCommentText",
    Type10.COMPRESSION: "ImageCompressionAlgorithmText",
    Type10.WIDTH: "ImageHorizontalLineLengthPixelQuantity",
    Type10.HORIZONTAL_SCALE: "ImageHorizontalPixelDensityValue",
    Type10.SCALE_UNITS: "ImageScaleUnitsCode",
    Type10.IMAGE_TYPE: "ImageCategoryCode",
    Type10.HEIGHT: "ImageVerticalLineLengthPixelQuantity",
    Type10.VERTICAL_SCALE: "ImageVerticalPixelDensityValue",
    Type10.ACQUISITION_PROFILE: "FaceImageAcquisitionProfileCode",
}
_DETAIL = "PhysicalFeatureDescriptionDetail"
_LOCATION = "PhysicalFeatureNCICCode"
_SIZE = ("PhysicalFeatureHeightMeasure", "PhysicalFeatureWidthMeasure")
_COLOURS = ("PhysicalFeaturePrimaryColorCode", "PhysicalFeatureSecondaryColorCode")
_DESCRIPTORS = tuple(
    f"PhysicalFeature{name}"
    for name in ("CategoryCode", "ClassCode", "SubClassCode", "DescriptionText")
)
_ENDED_EARLY = {
    errors.codes[errors.XML_ERROR_NO_ELEMENTS],
    errors.codes[errors.XML_ERROR_UNCLOSED_TOKEN],
}


class _Builder(TreeBuilder):
    """Drops namespaces, and refuses a document that is too deep, too large or has a DTD."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content
        self._depth = self._count = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        self._count += 1
        if self._depth > limits.XML_DEPTH:
            raise self._content.refusal(
                f"the XML nests past the limit of {limits.XML_DEPTH} levels"
            )
        if self._count > limits.XML_ELEMENTS:
            raise self._content.refusal(
                f"the XML has more than the limit of {limits.XML_ELEMENTS:,} elements"
            )
        return super().start(tag.rpartition("}")[2], {})

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])

    def doctype(self, *_: object) -> None:
        raise self._content.refusal("the XML has a DOCTYPE, which no transaction needs: remove it")


def read_records(content: Content) -> list[Record]:
    parser = XMLParser(target=_Builder(content))
    try:
        with content.open() as stream:
            while chunk := stream.read(1 << 16):
                parser.feed(chunk)
        root: Element = parser.close()
    except ParseError as error:
        early = error.code in _ENDED_EARLY
        raise content.refusal(CUT_SHORT if early else f"the XML is damaged: {error}") from None
    except (LookupError, ValueError) as error:
        raise content.refusal(f"the XML's encoding cannot be read: {error}") from None
    images = list(root.iter("PackageFacialAndSMTImageRecord"))
    content.check_pages(len(images))
    texts = [_text_record(element) for element in root.iter("PackageDescriptiveTextRecord")]
    return texts + [_image_record(content, element) for element in images]


def _text_record(record: Element) -> Record:
    fields: dict[int | str, Subfields] = {}
    for element in record.iter():
        if items := [text.strip() for text in element.itertext() if text.strip()]:
            fields.setdefault(element.tag, []).append(items)
    if _SUBJECT in fields:
        fields[SUBJECT_FIELD] = fields[_SUBJECT]
    return Record(2, fields)


def _image_record(content: Content, record: Element) -> Record:
    details = list(record.iter(_DETAIL))
    fields: dict[int | str, Subfields] = {
        number: [[_find(record, path)]] for number, path in _IMAGE.items()
    }
    fields[Type10.DATE] = [[_find(record, "CaptureDate")[:10].replace("-", "")]]
    if record.find(".//FaceImage") is not None and not _find(record, _IMAGE[Type10.IMAGE_TYPE]):
        fields[Type10.IMAGE_TYPE] = [["FACE"]]
    fields[Type10.BODY_LOCATION] = [[_text(element)] for element in record.iter(_LOCATION)]
    fields[Type10.SIZE] = [[_find(record, name) for name in _SIZE]]
    fields[Type10.DESCRIPTORS] = [[_find(part, name) for name in _DESCRIPTORS] for part in details]
    fields[Type10.COLOURS] = [
        [_text(element) for name in _COLOURS for element in part.iter(name)] for part in details
    ]
    try:
        image = base64.b64decode(
            _find(record, "BinaryBase64Object") or _find(record, "Base64BinaryObject")
        )
    except ValueError:
        raise content.refusal("a Type-10 image is damaged: it is not valid Base64") from None
    return Record(10, fields, image)


def _find(parent: Element, path: str) -> str:
    element = parent.find(".//" + re.sub(r"\w+:", "", path))
    return "" if element is None else _text(element)


def _text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def write_records(records: Sequence[Record]) -> bytes:
    declared = {f"xmlns:{prefix}": name for prefix, name in _NAMESPACES.items()}
    root = Element("itl:NISTBiometricInformationExchangePackage", declared)
    header, *others = records
    _write_header(root, header)
    for record in others:
        name = "DescriptiveText" if record.type == 2 else "FacialAndSMTImage"
        element = _put(root, f"itl:Package{name}Record")
        _put(element, "RecordCategoryCode", str(record.type))
        _put(element, _IDC, record.text(Type10.IDC))
        if record.type == 2:
            path = f"itl:UserDefinedDescriptiveDetail/inkmatch:{_SUBJECT}"
            _put(element, path, record.text(SUBJECT_FIELD))
        else:
            _write_image(element, record)
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))


def _write_header(root: Element, header: Record) -> None:
    record = _put(root, "itl:PackageInformationRecord")
    _put(record, "RecordCategoryCode", "1")
    transaction = _put(record, "Transaction")
    _put_fields(transaction, header, _HEADER.items())
    version = header.text(Type1.VERSION)
    _put(transaction, "TransactionMajorVersionValue", version[:2])
    _put(transaction, "TransactionMinorVersionValue", version[2:])
    _put(transaction, "TransactionCategoryCode", header.text(Type1.TRANSACTION_TYPE))
    summary = _put(transaction, "TransactionContentSummary")
    (first, count), *listed = header.fields[Type1.CONTENT]
    _put(summary, "ContentFirstRecordCategoryCode", first)
    _put(summary, "ContentRecordQuantity", count)
    for kind, idc in listed:
        entry = _put(summary, "ContentRecordSummary")
        _put(entry, _IDC, idc)
        _put(entry, "RecordCategoryCode", kind)


def _write_image(parent: Element, record: Record) -> None:
    face = record.text(Type10.IMAGE_TYPE) == "FACE"
    image = _put(parent, "FaceImage" if face else "PhysicalFeatureImage")
    _put(image, "nc:BinaryBase64Object", base64.b64encode(record.image).decode())
    _put_fields(image, record, _IMAGE.items())
    colours = iter(record.fields.get(Type10.COLOURS, []))
    for items in record.fields.get(Type10.DESCRIPTORS, []):
        detail = _put(image, _DETAIL)
        for index, colour in enumerate(next(colours, [])):
            _put(detail, f"PhysicalFeatureColorDetail/{_COLOURS[index > 0]}", colour)
        for name, item in sorted(zip(_DESCRIPTORS, items, strict=False)):
            _put(detail, name, item)
    for location in record.column(Type10.BODY_LOCATION, 0):
        _put(image, _LOCATION, location)
    for items in record.fields.get(Type10.SIZE, []):
        for name, item in zip(_SIZE, items, strict=True):
            _put(image, f"PhysicalFeatureSize/{name}", item)


def _put_fields(parent: Element, record: Record, paths: Iterable[tuple[int, str]]) -> None:
    for number, path in paths:
        if text := record.text(number):
            dated = path.endswith("nc:Date")
            _put(parent, path, f"{text[:4]}-{text[4:6]}-{text[6:]}" if dated else text)


def _put(parent: Element, path: str, text: str | None = None) -> Element:
    """A new element at `path`. The elements above it are shared with the one put just before."""
    *above, last = (name if ":" in name else f"biom:{name}" for name in path.split("/"))
    for name in above:
        parent = parent[-1] if len(parent) and parent[-1].tag == name else SubElement(parent, name)
    element = SubElement(parent, last)
    element.text = text
    return element
