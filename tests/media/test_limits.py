"""Input past each limit is refused by a process that has little memory and little time."""

import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from fractions import Fraction

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image

from inkmatch.media import limits
from inkmatch.media.sources import Sources

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

# The caps count from after the imports. The time is CPU time, which a busy machine does not change.
CAPPED = """
import json, os, re, resource, signal, sys
from pathlib import Path
from inkmatch.errors import InputError
from inkmatch.media import deep, images, pdf, sources, video, workbook
from inkmatch.media.nist import pictures

used = int(re.search(r"VmData:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + (int(sys.argv[1]) << 20),) * 2)
for path in sys.argv[3:]:
    signal.setitimer(signal.ITIMER_PROF, float(sys.argv[2]))
    try:
        (item,) = sources.Sources([path])
        if isinstance(item, InputError):
            raise item
        answer = str([picture.size for picture in images.read_pictures(item.path)])
    except InputError as error:
        answer = error.cause
    print(json.dumps([Path(path).name, answer]), flush=True)
"""

ROOT = b"<NISTBiometricInformationExchangePackage>"
EXPECTED = {
    "pixels.png": "limit of 256 million",
    "more-pixels.png": "limit of 256 million",
    "long.png": "65,535 a side",
    "pixels.jpg": "limit of 256 million",
    "pixels.pdf": "limit of 256 million",
    "pixels.mp4": "limit of 35 million",
    "floats.tif": "limit of 128 million",
    "text.an2": "limit of 1 MiB",
    "pages.tif": "limit of 2,000 pages",
    "pages.gif": "limit of 2,000 pages",
    "pages.pdf": "limit of 2,000 pages",
    "pages.an2": "limit of 2,000 pages",
    "bytes.jpg": "limit of 1 GiB",
    "bytes.mp4": "limit of 8 GiB",
    "bytes.csv": "limit of 2 GiB",
    "hours.mp4": "limit of 4 hours",
    "deep.xml": "limit of 64 levels",
    "elements.xml": "limit of 200,000 elements",
    "entities.xml": "DOCTYPE",
    "line.csv": "limit of 100,000 characters",
    "columns.csv": "limit of 1,000 columns",
    "packed.xlsx": "limit of 512 MiB",
}


def capped(paths, megabytes, seconds):
    command = [sys.executable, "-c", CAPPED, str(megabytes), str(seconds), *paths]
    run = subprocess.run(command, capture_output=True, text=True)
    return dict(map(json.loads, run.stdout.splitlines())), run


def png_of(files, width, height):
    data = files.saved(files.photo(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]


def oversized(files):
    dot = Image.new("1", (1, 1))
    jpeg = files.saved(files.photo(), "JPEG")
    scan = files.saved(files.photo((1000, 1000)).convert("L"), "PDF")
    gif = files.saved(dot, "GIF", duration=10)
    frame = gif[gif.index(b"!\xf9") : -1]
    tiff = files.saved(dot, "TIFF")
    floats = cv2.imencode(".tif", np.zeros((11, 11, 3), np.float32))[1].tobytes()
    tags = tiff[8 : 10 + 12 * tiff[8]]
    chain = (tags + struct.pack("<I", 8 + (len(tags) + 4) * page) for page in range(1, 50_000))
    listed = b"\x1d1.002:0500\x1d1.003:1\x1f9" + b"\x1e10\x1f1" * 3000 + b"\x1c"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = limits.WORKBOOK_BYTES + 1
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(limits.PAGES + 1):
            document.new_page(10, 10).close()
        document.save(pages := io.BytesIO())
    return {
        "pixels.png": png_of(files, 20_000, 20_000),
        "more-pixels.png": png_of(files, 60_000, 60_000),
        "long.png": png_of(files, 1_000_000, 2),
        "pixels.jpg": jpeg.replace(struct.pack(">BHH", 8, 64, 96), b"\x08\x50\0\x50\0", 1),
        "pixels.pdf": scan.replace(b" 1000\n", b" 30000").replace(b"0/", b"0 /"),
        "pixels.mp4": files.video([files.photo()], codec="mjpeg", format="mov")
        .replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, 16000, 16000))
        .replace(struct.pack(">HH", 96, 64), struct.pack(">HH", 16000, 16000)),
        "floats.tif": floats.replace(b"\1\0\0\0\x0b\0", b"\1\0\0\0\0\x30"),
        "text.an2": b"1.001:%08d\x1d1.002:" % (22 + 20_000_000) + b"\x1e" * 20_000_000 + b"\x1c",
        "pages.tif": tiff[:8] + b"".join(chain),
        "pages.gif": gif[:-1] + frame * 500_000 + b";",
        "pages.pdf": pages.getvalue(),
        "pages.an2": b"1.001:%06d" % (12 + len(listed)) + listed,
        "bytes.jpg": jpeg,
        "bytes.mp4": files.video([files.photo()]),
        "bytes.csv": b"path\n",
        "hours.mp4": files.video([files.photo()] * 30, rate=Fraction(1, 600)),
        "deep.xml": ROOT + b"<a>" * 5_000_000,
        "elements.xml": ROOT + b"<a/>" * 5_000_000,
        "entities.xml": b'<!DOCTYPE a [<!ENTITY b SYSTEM "deep.xml">]>' + ROOT + b"&b;",
        "line.csv": b"path," + b"a" * 20_000_000,
        "columns.csv": b"path" + b"".join(b",c%d" % number for number in range(5000)),
        "packed.xlsx": packed.getvalue(),
    }


def test_input_past_a_limit_is_refused_within_a_second_and_200_megabytes(files, tmp_path):
    sizes = {"jpg": limits.FILE_BYTES, "mp4": limits.VIDEO_BYTES, "csv": limits.TABLE_BYTES}
    for name, data in oversized(files).items():
        with (tmp_path / name).open("wb") as file:
            file.write(data)
            if name.startswith("bytes."):
                file.truncate(sizes[name[-3:]] + 1)
    answers, run = capped([tmp_path / name for name in EXPECTED], 200, 1)
    assert run.returncode == 0, (answers, run.stderr)
    assert {name: answers[name] for name in EXPECTED if EXPECTED[name] not in answers[name]} == {}


def test_a_200_megapixel_jpeg_is_read_in_100_megabytes(files, tmp_path):
    Image.new("L", (16320, 12240), 128).save(tmp_path / "phone.jpg")
    answers, run = capped([tmp_path / "phone.jpg"], 100, 30)
    assert answers == {"phone.jpg": "[(16320, 12240)]"}, run.stderr


def test_a_large_file_is_refused_before_anything_hashes_it(files, tmp_path):
    long = files.video([files.photo()] * 30, rate=Fraction(1, 600))
    for name, data in {"a.png": png_of(files, 20_000, 20_000), "b.mp4": long}.items():
        with (tmp_path / name).open("wb") as file:
            file.write(data)
            file.truncate(limits.FILE_BYTES // 2)
    pixels, hours = (error.cause for error in Sources([tmp_path]))
    assert "256 million" in pixels and "4 hours" in hours
