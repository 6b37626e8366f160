import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw, ImageOps

from inkmatch.errors import InputError
from inkmatch.marks import Box, Hint
from inkmatch.media.images import read_picture, read_pictures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

FORMATS = "JPEG PNG GIF BMP TIFF WEBP AVIF HEIF JPEG2000 PPM PCX TGA QOI SGI DDS PDF"


def cause(content):
    with pytest.raises(InputError) as caught:
        list(read_pictures(content, "evidence.jpg"))
    assert caught.value.source == "evidence.jpg"
    return caught.value.cause


@pytest.mark.parametrize("format", FORMATS.split())
def test_every_format_is_read_whatever_its_name(files, tmp_path, format):
    path = tmp_path / "wrong.txt"
    path.write_bytes(files.saved(files.photo(), format))
    assert files.difference(read_picture(path).pixels, files.photo()) < 9


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_all_eight_orientations(files, format, orientation):
    stored = files.photo()
    exif = stored.getexif()
    exif[274] = orientation
    upright = ImageOps.exif_transpose(stored)
    picture = read_picture(files.saved(files.photo(), format, exif=exif.tobytes()))
    assert picture.size == upright.size
    assert files.difference(picture.pixels, upright) < 9


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage", b"Exif\0\0II*\0\xff\xff\xff\x7f"])
def test_damaged_tags_do_not_cost_the_picture(files, exif):
    picture = read_picture(files.saved(files.photo(), "JPEG", exif=exif))
    assert files.difference(picture.pixels, files.photo()) < 9


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "CMYK", "YCbCr", "LAB"])
def test_every_colour_mode(files, mode):
    image = files.photo().convert(mode)
    expected = image if mode in ("1", "L", "LA", "P", "PA") else files.photo()
    assert files.difference(read_picture(files.saved(image, "TIFF")).pixels, expected) < 3


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("extension", "dtype", "white"),
    [
        (".png", "u2", 65535),
        (".png", "u2", 4095),
        (".tif", "u2", 1023),
        (".tif", "u2", 16383),
        (".tif", "f4", 1),
        (".tif", "f4", 255),
        (".tif", "f8", 1),
    ],
)
def test_every_bit_depth(files, colour, extension, dtype, white):
    image = files.photo() if colour else files.photo().convert("L")
    values = (np.asarray(image) / 255 * white).astype(dtype)
    data = cv2.imencode(extension, values[..., ::-1] if colour else values)[1].tobytes()
    assert files.difference(read_picture(data).pixels, image) < 2


def test_twelve_bits_beside_an_opaque_alpha_channel(files):
    values = np.asarray(files.photo())[..., ::-1].astype("u2") * 16
    opaque = np.dstack([values, np.full(values.shape[:2], 65535, "u2")])
    picture = read_picture(cv2.imencode(".png", opaque)[1].tobytes())
    assert files.difference(picture.pixels, files.photo()) < 2


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [("i4", 0, 2**31 - 1), ("f4", -1, 1), ("f4", 290, 310), (">u2", 0, 65535), ("u2", 9000, 9800)],
)
def test_values_in_any_range_fill_the_scale(files, dtype, black, white):
    image = ImageOps.autocontrast(files.photo().convert("L"))
    values = (black + np.asarray(image) / 255 * (white - black)).astype(dtype)
    if dtype == "f4":
        values[0, :2] = np.nan, np.inf
    picture = read_picture(files.saved(Image.fromarray(values), "TIFF"))
    assert files.difference(picture.pixels, image) < 2


def test_each_page_of_twelve_bits_is_read(files):
    photos = [files.photo(seed=seed) for seed in range(2)]
    data = cv2.imencodemulti(".tif", [np.asarray(p)[..., ::-1].astype("u2") * 16 for p in photos])
    for picture, photo in zip(read_pictures(data[1].tobytes()), photos, strict=True):
        assert files.difference(picture.pixels, photo) < 2


def test_unsigned_32_bits_do_not_wrap_around(files):
    image = ImageOps.autocontrast(files.photo().convert("L"))
    data = cv2.imencode(".tif", np.asarray(image).astype("u4") << 24)[1].tobytes()
    assert files.difference(read_picture(data).pixels, image) < 2


def test_a_tiff_that_would_lose_pages_or_come_out_black_is_refused(files):
    floats = cv2.imencodemulti(".tif", [np.asarray(files.photo(), "f8")] * 2)[1].tobytes()
    assert "must have one page" in cause(floats)
    tag, jpeg_2000 = b"\3\1\3\0\1\0\0\0", (34712).to_bytes(2, "little")
    data = files.saved(files.photo(), "TIFF").replace(tag + b"\1\0", tag + jpeg_2000)
    assert "cannot be read" in cause(data)


def test_a_colour_profile_is_applied(files):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.merge("RGB", files.photo().split()[::-1])
    picture = read_picture(files.saved(stored, "PNG", icc_profile=swapped))
    assert files.difference(picture.pixels, files.photo()) < 2


def test_a_broken_colour_profile_is_ignored(files):
    picture = read_picture(files.saved(files.photo(), "PNG", icc_profile=b"no profile"))
    assert files.difference(picture.pixels, files.photo()) == 0


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("hidden", [0, 255])
@pytest.mark.parametrize(("mode", "format"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "GIF")])
def test_strokes_on_transparency_are_dark_on_white(files, ink, hidden, mode, format):
    drawing = Image.new("RGBA", (60, 40), (hidden, hidden, hidden, 0))
    ImageDraw.Draw(drawing).line((5, 5, 50, 30), (ink, ink, ink, 255), 3)
    picture = read_picture(files.saved(drawing.convert(mode), format))
    assert files.difference(picture.pixels, ImageOps.invert(drawing.getchannel("A"))) == 0


def test_an_unused_alpha_channel_hides_nothing(files):
    image = files.photo()
    image.putalpha(0)
    assert files.difference(read_picture(files.saved(image, "PNG")).pixels, files.photo()) == 0


def scanned_paper():
    grain = np.random.default_rng(0).normal(0, 4, (800, 600)) + np.linspace(215, 245, 600)
    grain[:, :6] = 40
    grain[300:302, 200:202] = 0
    return Image.fromarray(grain.clip(0, 255).astype(np.uint8)).convert("RGB")


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_blank_pages_are_passed_over_and_faint_ones_are_not(files, format):
    faint = scanned_paper()
    ImageDraw.Draw(faint).ellipse((200, 300, 330, 420), outline=(185, 185, 185), width=2)
    data = files.pages([scanned_paper(), files.photo(), scanned_paper(), faint], format)
    assert [picture.page for picture in read_pictures(data)] == [1, 3]
    assert files.difference(read_picture(data).pixels, files.photo()) < 9
    assert read_picture(data, page=2).size == (600, 800)
    with pytest.raises(InputError, match="no page 5"):
        read_picture(data, page=4)


def test_a_wholly_blank_file_gives_one_picture(files):
    data = files.pages([scanned_paper()] * 3, "TIFF")
    assert [picture.page for picture in read_pictures(data)] == [0]


@pytest.mark.parametrize("format", ["TIFF", "MPO", "HEIF", "PDF", "GIF", "PNG", "WEBP"])
def test_each_page_is_its_own_picture(files, format):
    photos = [files.photo(seed=seed) for seed in range(3)]
    data = files.pages(photos, format)
    for picture, photo in zip(list(read_pictures(data)), photos, strict=True):
        assert files.difference(picture.pixels, photo) < 9
        assert np.array_equal(read_picture(data, page=picture.page).pixels, picture.pixels)


def test_a_phones_gain_map_is_not_a_page(files):
    data = files.pages([files.photo(), files.photo((48, 32)).convert("L")], "MPO")
    assert [picture.size for picture in read_pictures(data)] == [(96, 64)]


def test_an_animation_gives_a_few_frames_from_start_to_end(files):
    data = files.pages([files.photo(seed=seed) for seed in range(30)], "GIF")
    pages = [picture.page for picture in read_pictures(data)]
    assert (len(pages), pages[0], pages[-1]) == (8, 0, 29)


def test_a_raw_files_preview_is_not_taken_for_the_photo(files):
    data = files.saved(files.photo(), "TIFF", tiffinfo={254: 1, 330: 8})
    assert "raw file" in cause(data)


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PDF"])
def test_a_large_photo_is_read_small_and_cropped_sharp(files, format):
    photo = Image.new("L", (4400, 700), 200)
    stripes = np.tile(np.repeat([0, 255], 2), (40, 10)).astype(np.uint8)
    photo.paste(Image.fromarray(stripes), (3000, 400))
    picture = read_picture(files.saved(photo, format))
    assert picture.size == photo.size
    assert 640 <= picture.pixels.shape[1] <= 1280
    crop = picture.crop(Box(3000, 400, 3040, 440), 224)
    assert files.difference(crop, Image.fromarray(stripes)) < 12


def test_boxes_of_a_large_photo_are_upright(files):
    stored = files.photo((2600, 1400))
    exif = stored.getexif()
    exif[274] = 6
    box = Box(100, 1900, 300, 2200)
    picture = read_picture(files.saved(stored, "JPEG", exif=exif))
    assert files.difference(picture.crop(box, 300), stored.rotate(-90, expand=True).crop(box)) < 3


def test_a_rotated_pdf_page_is_upright(files):
    data = files.saved(files.photo(), "PDF").replace(b"/Type /Page\n", b"/Rotate 90  \n")
    upright = files.photo().rotate(-90, expand=True)
    assert files.difference(read_picture(data).pixels, upright) < 9


def test_pdfs_are_read_on_many_threads(files):
    documents = [files.saved(files.photo(seed=seed), "PDF") for seed in range(8)] * 12
    with ThreadPoolExecutor(8) as pool:
        for number, picture in enumerate(pool.map(read_picture, documents)):
            assert files.difference(picture.pixels, files.photo(seed=number % 8)) < 9


@pytest.mark.parametrize("format", FORMATS.split())
def test_a_file_cut_short_is_refused(files, format):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8))
    data = files.saved(noise, format)
    assert "cut short" in cause(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_copy_that_stopped_and_left_zeros_is_refused(files, format):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (360, 400, 3), np.uint8))
    preview = b"Exif\0\0" + files.saved(files.photo(), "JPEG")
    options = {"JPEG": {"exif": preview}, "HEIF": {"enc_params": {"preset": "ultrafast"}}}
    data = files.saved(noise, format, quality=95, **options.get(format, {}))
    assert read_picture(data + bytes(70_000)).size == noise.size
    assert "cut short" in cause(data[: len(data) // 4].ljust(len(data), b"\0"))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "the file is empty"),
        (b"<!doctype html><title>Sign in</title>", "not an image, but a web page"),
        (b"some notes", "not an image"),
        (b"BMW, blue, seen twice on the same night", "not an image"),
        (b'<?xml version="1.0"?>\n<svg/>', "an SVG drawing"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "a PostScript drawing"),
    ],
)
def test_what_is_not_an_image_is_named(data, words):
    assert words in cause(data)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    assert "pipe" in cause(tmp_path / "pipe.jpg")


def test_boxes_and_eyes_are_checked_against_the_picture(files):
    picture = read_picture(files.saved(files.photo(), "PNG"))
    assert picture.checked(Hint(Box(-1, 0, 97, 64)), "a").box == picture.frame
    for hint in (Hint(Box(0, 0, 64, 96)), Hint(Box(96, 0, 98, 9)), Hint(eyes=((1, 1), (200, 1)))):
        with pytest.raises(InputError, match="outside the image, which is 96 x 64"):
            picture.checked(hint, "a")


@pytest.fixture(scope="module")
def seeds(files):
    photos = [files.photo((32, 24), seed) for seed in range(2)]
    single = [files.saved(photos[0], format) for format in ("JPEG", "BMP", "JPEG2000", "HEIF")]
    return single + [files.pages(photos, format) for format in ("TIFF", "GIF", "PNG", "MPO", "PDF")]


@settings(derandomize=True, max_examples=250, deadline=None)
@given(st.integers(0, 8), st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 40)), max_size=4))
def test_a_damaged_file_gives_pictures_or_an_input_error(seeds, which, changes):
    data = bytearray(seeds[which])
    for place, value in changes:
        data[place % len(data)] = value
    try:
        pictures = list(read_pictures(bytes(data)))
    except InputError as error:
        assert error.cause
    else:
        assert pictures
        assert all(p.pixels.dtype == np.uint8 and p.pixels.shape[2] == 3 for p in pictures)


def test_a_jpeg_loads_no_other_decoder(files):
    program = (
        "import sys, inkmatch.media.sources, inkmatch.media.images as images;"
        "images.read_picture(sys.stdin.buffer.read());"
        "print({'av', 'pypdfium2', 'openpyxl', 'pillow_heif', 'cv2'} & set(sys.modules))"
    )
    data = files.saved(files.photo(), "JPEG")
    output = subprocess.check_output([sys.executable, "-c", program], input=data)
    assert output.strip() == b"set()"
