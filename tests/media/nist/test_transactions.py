import base64
import os
from pathlib import Path
from xml.etree import ElementTree

import nistitl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inkmatch.errors import InputError, UsageError
from inkmatch.marks import Kind
from inkmatch.media.content import Content
from inkmatch.media.images import read_picture, read_pictures
from inkmatch.media.nist.export import Exhibit, write_transaction
from inkmatch.media.nist.subject import field_key, read_subject
from inkmatch.media.nist.transaction import read_records
from inkmatch.media.sources import Sources

DESCRIBED = {
    "image_type": "MARK",
    "source_agency": "SRC",
    "photo_date": "2012-07-30",
    "body_location": "TAT L ARM; TAT BACK",
    "mark_height_cm": "20",
    "mark_width_cm": "8",
    "mark_type": "TATTOO; BRANDED",
    "class": "PLANT; OTHER",
    "subclass": "ROSE; WORDING",
    "description": "A rose & thorns; <Mum>",
    "colour": "RED, GREEN; BLACK",
}


def tagged(kind, fields, image=b""):
    """A record written apart from the product: `|` separates items and `~` subfields."""
    text = "".join(f"\x1d{kind}.{number:02}:{value}" for number, value in fields.items())
    body = text.translate({ord("|"): 0x1F, ord("~"): 0x1E}).encode()
    body += (b"\x1d%d.999:" % kind + image if image else b"") + b"\x1c"
    return b"%d.01:%08d" % (kind, len(f"{kind}.01:") + 8 + len(body)) + body


def transaction(*records):
    return tagged(1, {2: "0400", 3: f"1|{len(records)}" + "~10|01" * len(records)}) + b"".join(
        records
    )


@pytest.fixture(scope="module")
def booking(files):
    described = {3: "MARK", 4: "SRC", 5: "20120730", 6: 9, 7: 9, 40: "TAT L ARM~TAT BACK"}
    described[41], described[43] = "20|8", "RED|GREEN|||~BLACK"
    described[42] = "TATTOO|PLANT|ROSE|A rose & thorns~BRANDED|OTHER|WORDING|<Mum>"
    return transaction(
        tagged(2, {2: "00", 9: "007", 18: "Müller|Ann", 22: "a~b"}),
        (30).to_bytes(4) + b"\x1c\x1d10.001:".ljust(26),
        tagged(10, {2: "01"} | described, files.saved(files.photo(), "JPEG")),
        tagged(14, {2: "2"}, b"\x1c10.001:5\x1d"),
        tagged(10, {2: "1", 3: "FACE"}, files.saved(files.photo(seed=1), "PNG")),
        tagged(10, {2: "1", 3: "CHEST", 6: 96, 7: 64, 11: "NONE"}, files.photo(seed=2).tobytes()),
    )


@pytest.fixture(scope="module")
def exhibits(booking):
    return [
        Exhibit(booking, picture.kind or Kind.TATTOO, picture.page, metadata=picture.metadata)
        for picture in read_pictures(booking)
    ]


def test_type_10_images_are_read_and_other_records_passed_over(files, booking):
    pictures = list(read_pictures(booking + b"\r\n"))
    assert [picture.kind for picture in pictures] == [Kind.TATTOO, Kind.FACE, None]
    assert pictures[0].metadata == DESCRIBED
    for page, picture in enumerate(pictures):
        assert files.difference(picture.pixels, files.photo(seed=page)) < 9
        assert np.array_equal(read_picture(booking, page=page).pixels, picture.pixels)


@pytest.mark.parametrize(
    ("field", "answer"),
    [
        (None, "booking"),
        ("2.009", "007"),
        ("18", "Müller Ann"),
        ("2.22", "field 2.022 names more than one subject: 'a' and 'b'"),
        ("2.050", "field 2.050 is missing or empty; its Type-2 has 2.001, 2.002, 2.009"),
    ],
)
def test_the_subject_is_the_files_name_or_a_type_2_field(booking, tmp_path, field, answer):
    (tmp_path / "booking.dat").write_bytes(booking)
    (item,) = Sources([tmp_path], subject_field=field)
    assert item.cause.startswith(answer) if isinstance(item, InputError) else item.subject == answer


def test_faults_are_named(booking):
    faults = {
        booking[:-1]: "cut short",
        booking[: booking.index(b"14.01:")]: "cut short",
        booking.replace(b"A rose", b"A ros"): "record 4 is damaged",
        transaction(tagged(2, {2: 0})): "no Type-10 image",
        transaction(tagged(10, {2: 0}, b"\xff\xa0\xff\xa8")): "Type-10 image 1: a WSQ image",
    }
    for data, words in faults.items():
        with pytest.raises(InputError, match=words):
            list(read_pictures(data))
    with pytest.raises(InputError, match="no Type-2 record"):
        read_subject(Content(transaction()), 18)
    with pytest.raises(UsageError, match="not a Type-2 field"):
        field_key("10.018")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_of_another_edition_and_with_other_prefixes(files, encoding):
    image = base64.encodebytes(files.saved(files.photo(), "PNG")).decode()
    data = f"""<?xml version="1.0" encoding="{encoding}"?><!-- A booking -->
    <NISTBiometricInformationExchangePackage xmlns="urn:itl" xmlns:b="urn:b">
      <PackageDescriptiveTextRecord><b:StateIdentification>
        <b:IdentificationID>007</b:IdentificationID>
      </b:StateIdentification></PackageDescriptiveTextRecord>
      <PackageIrisImageRecord><b:Base64BinaryObject>AAAA</b:Base64BinaryObject>
      </PackageIrisImageRecord>
      <PackageFacialAndSMTImageRecord><b:FaceImage>
        <b:Base64BinaryObject>{image}</b:Base64BinaryObject>
      </b:FaceImage></PackageFacialAndSMTImageRecord>
    </NISTBiometricInformationExchangePackage>""".encode(encoding)
    (picture,) = read_pictures(data)
    assert picture.kind is Kind.FACE and files.difference(picture.pixels, files.photo()) == 0
    assert read_subject(Content(data), field_key("j:StateIdentification")) == "007"
    with pytest.raises(InputError, match="cut short"):
        read_picture(data[:-200])


@pytest.mark.parametrize(
    ("xml", "field"), [(False, "2.018"), (True, "2.018"), (True, "SubjectIdentification")]
)
def test_an_export_reads_back_whole(booking, exhibits, xml, field):
    data = write_transaction("Müller <007>", exhibits, xml=xml)
    assert read_subject(Content(data), field_key(field)) == "Müller <007>"
    pictures = list(read_pictures(data))
    assert pictures[0].metadata == DESCRIBED
    assert [picture.kind for picture in pictures] == [Kind.TATTOO, Kind.FACE, Kind.TATTOO]
    for picture, original in zip(pictures, read_pictures(booking), strict=True):
        assert np.array_equal(picture.pixels, original.pixels)
    if xml:
        assert ElementTree.fromstring(data).findtext(".//{*}ContentRecordQuantity") == "4"


def test_nistitl_reads_an_export_and_finds_every_mandatory_field(files, exhibits):
    (message := nistitl.Message()).parse(write_transaction("007", exhibits, agency="XY123"))
    header, text, *images = message
    assert all(header[number] is not None for number in (1, 2, 3, 4, 5, 7, 8, 9, 11, 12))
    assert (header.ORI, text[18].value) == ("XY123", "007")
    assert all(image[number] is not None for image in images for number in range(1, 13))
    assert [image.IDC for image in images] == [1, 2, 3]
    assert (images[0].HLL, images[0].VLL, images[1][13].value) == ("96", "64", "0")
    assert files.saved(files.photo(), "JPEG") == images[0].DATA


def test_a_transaction_that_nistitl_wrote_is_read(files):
    message, record = nistitl.Message(), nistitl.AsciiRecord(10)
    message.TOT, record.IDC = "SMT", 1
    record += nistitl.Field(10, 3, "TATTOO")
    record += nistitl.BinaryField(10, 999, files.saved(files.photo(), "PNG"))
    picture = read_picture((message + record).NIST)
    assert picture.kind is Kind.TATTOO and files.difference(picture.pixels, files.photo()) == 0


def test_an_export_is_upright_and_puts_free_text_where_the_standard_allows_it(files):
    exif = files.photo().getexif()
    exif[274] = 6
    metadata = {"body_location": "left arm", "class": "dragon", "description": "a\x1d10.003:FACE"}
    sideways = files.saved(files.photo(), "JPEG", exif=exif)
    data = write_transaction("s", [Exhibit(sideways, Kind.TATTOO, metadata=metadata)])
    (record,) = read_records(Content(data), 10)
    assert [record.text(number) for number in (6, 7, 11, 38, 40)] == [
        *("64", "96", "PNG", "left arm", "")
    ]
    assert record.fields[42] == [["TATTOO", "OTHER", "MISC", "dragon, a 10.003:FACE"]]


def test_what_a_transaction_cannot_hold_is_refused(exhibits):
    for subject, given_exhibits in (("a\x1cb", exhibits), ("a", []), ("a", exhibits * 34)):
        with pytest.raises(UsageError):
            write_transaction(subject, given_exhibits)


@pytest.fixture(scope="module")
def seeds(booking, exhibits):
    return booking, write_transaction("007", exhibits[:1], xml=True)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.booleans(), st.data())
def test_a_damaged_transaction_gives_pictures_or_an_input_error(seeds, xml, data):
    mutant = bytearray(seeds[xml])
    pieces = st.text('0129.:<>/"&\x1c\x1d\x1e\x1f\0é', max_size=3).map(str.encode)
    for _ in range(data.draw(st.integers(1, 3))):
        place, piece = data.draw(st.integers(0, 9000 if xml else 420)), data.draw(pieces)
        mutant[place : place + len(piece) + data.draw(st.sampled_from([0, 0, 1]))] = piece
    try:
        assert all(picture.pixels.size for picture in list(read_pictures(bytes(mutant))))
        assert read_subject(Content(bytes(mutant)), "SubjectIdentification" if xml else 9)
    except InputError as error:
        assert error.cause


@pytest.mark.skipif("INKMATCH_DATA" not in os.environ, reason="needs NIST's sample transactions")
def test_nists_samples_read_as_nistitl_reads_them():
    paths = sorted(Path(os.environ["INKMATCH_DATA"], "ansi-nist").glob("*.an2"))
    assert paths
    for path in paths:
        (message := nistitl.Message()).parse(path.read_bytes())
        theirs = [(record[3].value, record.DATA) for record in message if record.type == 10]
        assert [(ours.text(3), ours.image) for ours in read_records(Content(path), 10)] == theirs
        assert len(list(read_pictures(path))) == len(theirs)
