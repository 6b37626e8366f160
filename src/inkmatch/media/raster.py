"""The image formats that Pillow reads, page by page."""

import io
import math
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageChops, TiffImagePlugin, UnidentifiedImageError

from inkmatch.errors import InputError
from inkmatch.media import limits
from inkmatch.media.colour import DEEP_MODES, to_rgb
from inkmatch.media.content import CUT_SHORT, Content
from inkmatch.media.formats import HEAD_BYTES, why_unreadable
from inkmatch.media.picture import WORKING_SIDE, Picture, Pixels

# Pillow's own limit lies below what phones now take. Ours is checked before any decoding.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.PIXELS)
# It warns of damaged tags in files that it then reads well.
warnings.filterwarnings("ignore", module=r"PIL\.")

# EPS would run Ghostscript, and the rest hold no pixels that Pillow can decode by itself.
_NEVER = {"EPS", "WMF", "MPEG", "BUFR", "GRIB", "HDF5", "IPTC"}
_ANIMATED = {"GIF", "PNG", "WEBP", "AVIF", "FLI"}
_ANIMATION_FRAMES = 8
_PLAIN_COMPRESSIONS = {1, 5, 8, 32773, 32946}  # None, LZW, Deflate, PackBits and Deflate again.
_KEPT_SIDE = 2048
_HUGE_PIXELS = 50_000_000
_ENLARGED_PIXELS = 64_000_000
_one_huge_image = threading.Lock()

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_pages(content: Content, only: int | None = None) -> Iterator[Picture]:
    """Every page, or the one numbered `only`. An animation's pages are a few of its frames."""
    with _opened(content) as image:
        for page in _pages(content, image) if only is None else [only]:
            decoded, size = _decode(content, image, page, None)
            pixels = np.asarray(_reduced(decoded, WORKING_SIDE))
            enlarge = None
            if pixels.shape[1] < size[0]:
                enlarge = _Enlarger(content, page, size, decoded)
            yield Picture(pixels, size, page, enlarge=enlarge)


def screen(content: Content) -> None:
    with _opened(content) as image:
        content.check_pixels(*image.size)


def is_image(content: Content) -> bool:
    try:
        with _opened(content):
            return True
    except InputError as error:
        # An image that is too large is still one.
        return isinstance(error.__cause__, Image.DecompressionBombError)


def orientation(image: Image.Image) -> Image.Transpose | None:
    """What turns `image` upright. Viewers ignore tags that they cannot parse."""
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


class _Enlarger:
    """Keeps the largest decoding so far, so that a picture's marks share it."""

    def __init__(
        self, content: Content, page: int, size: tuple[int, int], decoded: Image.Image
    ) -> None:
        self._again = partial(_decode_again, content, page)
        self._width = size[0]
        self._most = 1 / math.ceil(math.sqrt(size[0] * size[1] / _ENLARGED_PIXELS))
        self._decoded: Image.Image | Pixels = decoded

    def __call__(self, scale: float) -> Pixels:
        pixels = np.asarray(self._decoded)
        scale = min(scale, self._most)
        if pixels.shape[1] < int(scale * self._width):
            pixels = self._again(scale)
        self._decoded = pixels
        return pixels


def _decode_again(content: Content, page: int, scale: float) -> Pixels:
    with _opened(content) as image:
        return np.asarray(_decode(content, image, page, scale)[0])


@contextmanager
def _opened(content: Content) -> Iterator[Image.Image]:
    """The image, not yet decoded. Whatever a decoder raises leaves as an `InputError`."""
    with content.open() as stream:
        head = stream.read(HEAD_BYTES)
        try:
            yield _open(content, stream, head)
        except InputError:
            raise
        except Image.DecompressionBombError as error:
            cause = f"the image is past the limit of {limits.PIXELS // 10**6} million pixels"
            raise content.refusal(cause) from error
        except MemoryError as error:
            raise content.refusal("there is not enough memory to decode it") from error
        except UnidentifiedImageError as error:
            raise content.refusal(why_unreadable(head)) from error
        except Exception as error:
            if "truncated" in str(error).lower():
                raise content.refusal(CUT_SHORT) from error
            raise content.refusal(f"{CUT_SHORT} or damaged ({str(error).strip()})") from error


def _open(content: Content, stream: BinaryIO, head: bytes) -> Image.Image:
    if head.startswith(b"\x89PNG"):
        return Image.open(stream, formats=["PNG"])
    if head.startswith(b"\xff\xd8\xff"):
        return _open_jpeg(content, stream)
    if head[4:8] == b"ftyp":
        _register_heif()
    Image.init()
    try:
        image = Image.open(stream, formats=[name for name in Image.ID if name not in _NEVER])
    except (OSError, ValueError) as error:
        if head.startswith((b"II*\0", b"MM\0*", b"II+\0")) and (
            deep := _deep_tiff(content, stream, head)
        ):
            return deep
        # Text can start like one of the older formats, whose reader then stumbles.
        raise UnidentifiedImageError from error
    if isinstance(image, TiffImagePlugin.TiffImageFile) and (
        head[8:11] == b"CR\x02" or (_is_preview(image) and ExifTags.Base.SubIFDs in image.tag_v2)
    ):
        # All that Pillow sees of a raw file is its preview, often 160 pixels wide.
        raise content.refusal("a camera's raw file, which cannot be read: save it as JPEG or TIFF")
    return image


def _open_jpeg(content: Content, stream: BinaryIO) -> Image.Image:
    """Refuses a copy that left zeros in place of its end: they decode, as a grey pattern."""
    image = Image.open(stream, formats=["JPEG"])
    stream.seek(-2, io.SEEK_END)
    if stream.read() == b"\0\0":
        # The segments before the picture hold previews, each with an end marker of its own.
        stream.seek(2 + sum(4 + len(segment) for _, segment in getattr(image, "applist", ())))
        if b"\xff\xd9" not in stream.read():
            raise content.refusal(CUT_SHORT)
    return image


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _deep_tiff(content: Content, stream: BinaryIO, head: bytes) -> Image.Image | None:
    """A TIFF whose samples Pillow has no mode for."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(head[: 16 if head[2:3] == b"+" else 8])
    stream.seek(tags.next)
    tags.load(stream)
    # OpenCV answers a compression that it lacks with a black image.
    if tags.get(TiffImagePlugin.COMPRESSION, 1) not in _PLAIN_COMPRESSIONS:
        return None
    deep = _deep(content, tags.get(256, 0), tags.get(257, 0))
    if deep and tags.next:
        raise content.refusal("a TIFF of this bit depth must have one page: save each by itself")
    return deep


def _deep(content: Content, width: int, height: int, page: int = 0) -> Image.Image | None:
    from inkmatch.media.deep import decode_deep

    content.check_pixels(width, height, limits.DEEP_PIXELS)
    return decode_deep(content.read(), page) if width and height else None


def _is_preview(image: TiffImagePlugin.TiffImageFile) -> bool:
    """Whether the page is a smaller copy of another, or its mask."""
    return bool(image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 0b101)


def _pages(content: Content, image: Image.Image) -> Sequence[int]:
    first = image.tell()
    # A PSD's frames are its layers, and the first picture is all of them together.
    if image.format == "PSD" or not getattr(image, "is_animated", False):
        return [first]
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return _tiff_pages(content, image)
    if image.format == "GIF":
        # Pillow would walk through any number of frames to count them.
        content.check_pages(content.read().count(b"\0!\xf9\x04"))
    count: int = getattr(image, "n_frames", 1)
    content.check_pages(count)
    if image.format in _ANIMATED:
        return sorted({int(page) for page in np.linspace(0, count - 1, _ANIMATION_FRAMES)})
    others = [page for page in range(count) if page != first]
    if image.format == "MPO":
        # Phones append previews, depth and gain maps, which are smaller or grey.
        primary = image.size, image.mode
        others = [page for page in others if _shape_of(image, page) == primary]
    return [first, *others]


def _shape_of(image: Image.Image, page: int) -> tuple[tuple[int, int], str] | None:
    try:
        image.seek(page)
    except OSError, ValueError, SyntaxError:
        # Editors drop the appended pictures and leave their list behind.
        return None
    return image.size, image.mode


def _tiff_pages(content: Content, image: TiffImagePlugin.TiffImageFile) -> list[int]:
    pages = []
    for page in range(limits.PAGES + 1):
        try:
            image.seek(page)
        except EOFError:
            break
        content.check_pages(page + 1)
        content.check_pixels(*image.size)
        if not _is_preview(image):
            pages.append(page)
    return pages or [0]


def _decode(
    content: Content, image: Image.Image, page: int, scale: float | None
) -> tuple[Image.Image, tuple[int, int]]:
    """The page in RGB and upright, at `scale` or more, and its upright stored size."""
    if page != image.tell():
        content.check_pixels(*image.size)
        try:
            image.seek(page)
        except EOFError:
            raise content.refusal(f"it has no page {page + 1}") from None
    width, height = image.size
    content.check_pixels(width, height)
    side = max(width, height) * scale if scale else _KEPT_SIDE
    if image.format in ("JPEG", "MPO"):
        # JPEG decodes at a half, a quarter or an eighth for that much less time and memory.
        factor = max(1, int(max(width, height) / (side if scale else WORKING_SIDE)))
        image.draft(None, (max(1, width // factor), max(1, height // factor)))
    with _one_huge_image if width * height > _HUGE_PIXELS else nullcontext():
        rgb = to_rgb(_loaded(content, image), max(1, int(max(image.size) / side)))
    if rgb is image and getattr(image, "is_animated", False):
        # The next page would be decoded into the same memory.
        rgb = rgb.copy()
    if image.mode in DEEP_MODES and getattr(image, "tag_v2", {}).get(262) == 0:
        # TIFF's "white is zero", which Pillow applies up to 8 bits only.
        rgb = ImageChops.invert(rgb)
    if (turn := orientation(image)) is None:
        return rgb, (width, height)
    upright = rgb.transpose(turn)
    sideways = turn not in (_UPRIGHT[2], _UPRIGHT[3], _UPRIGHT[4])
    return upright, (height, width) if sideways else (width, height)


def _loaded(content: Content, image: Image.Image) -> Image.Image:
    tiles = getattr(image, "tile", ()) if image.format in ("PNG", "TIFF") else ()
    layout = str(tiles[0].args) if tiles else ""
    image.load()
    # 10, 12 or 14 bits stored in 16 leave little or nothing in the top 8, which Pillow keeps.
    counts = image.histogram() if re.search("(?:RGBA?|LA);16", layout) else []
    opaque = not any(counts[768:-1])
    dark = counts and opaque and not any(counts[256 + 64 : 512])
    # It takes 32 bits for signed whatever the file says.
    wrapped = re.search(r"I;32[BN]?\b", layout) and np.asarray(image).min() < 0
    if (dark or wrapped) and orientation(image) is None:
        return _deep(content, *image.size, image.tell()) or image
    return image


def _reduced(image: Image.Image, side: int) -> Image.Image:
    factor = max(image.size) // side
    return image.reduce(factor) if factor > 1 else image
