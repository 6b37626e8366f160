"""A PDF's pages, drawn at the resolution of the scan or photo that they hold."""

import ctypes
import io
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from inkmatch.media.content import CUT_SHORT, Content
from inkmatch.media.picture import WORKING_SIDE, Picture, Pixels

_POINTS_PER_INCH = 72
_DRAWING_DPI = 200
_INSET_DPI = 600
_DRAWING_SIDE = 8000

# PDFium is not thread-safe, even across documents, so nothing of it may outlive this lock.
_pdfium = threading.Lock()


def read_pages(content: Content, only: int | None = None) -> Iterator[Picture]:
    with content.open() as stream:
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - 65536))
        # PDFium repairs what it can, and draws the missing part of a scan as blank paper.
        if b"%%EOF" not in stream.read():
            raise content.refusal(CUT_SHORT)
    with _opened(content) as document:
        count = len(document)
    content.check_pages(count)
    if only is not None and not 0 <= only < count:
        raise content.refusal(f"it has no page {only + 1}")
    for number in range(count) if only is None else [only]:
        with _opened(content) as document, closing(document[number]) as page:
            size = _stored_size(content, page)
            pixels = _draw(page, size, max(1, max(size) // WORKING_SIDE))
        drawn = lru_cache(maxsize=1)(partial(_draw_again, content, number, size))
        yield Picture(pixels, size, number, enlarge=partial(_enlarge, drawn))


@contextmanager
def _opened(content: Content) -> Iterator[pdfium.PdfDocument]:
    with content.open() as stream, _pdfium:
        try:
            with pdfium.PdfDocument(stream) as document:
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise content.refusal("the PDF needs a password: save a copy without one") from None
            raise content.refusal("the PDF is damaged or has no pages") from error


def _stored_size(content: Content, page: pdfium.PdfPage) -> tuple[int, int]:
    """A scan's own size in pixels, so that boxes mean what they do in the image inside."""
    width, height = page.get_size()
    scan, inset = 0.0, 0.0
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        across, down = image.get_px_size()
        content.check_pixels(across, down)
        left, bottom, right, top = image.get_bounds()
        if (area := (right - left) * (top - bottom)) > 0:
            density = math.sqrt(across * down / area)
            inset = max(inset, density)
            # A backdrop of a few pixels, stretched over the page, is no scan.
            if area > 0.9 * width * height and max(across, down) >= 64:
                scan = max(scan, density)
    if scan:
        scale = max(scan, min(inset, _INSET_DPI / _POINTS_PER_INCH))
    else:
        dpi = min(max(inset * _POINTS_PER_INCH, _DRAWING_DPI), _INSET_DPI)
        scale = min(dpi / _POINTS_PER_INCH, _DRAWING_SIDE / max(width, height, 1))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    content.check_pixels(*size)
    return size


def _enlarge(drawn: Callable[[int], Pixels], scale: float) -> Pixels:
    return drawn(max(1, int(1 / scale)))


def _draw_again(content: Content, number: int, size: tuple[int, int], factor: int) -> Pixels:
    with _opened(content) as document, closing(document[number]) as page:
        return _draw(page, size, factor)


def _draw(page: pdfium.PdfPage, size: tuple[int, int], factor: int) -> Pixels:
    """The page, `factor` times smaller than `size`, drawn straight into an array."""
    width, height = (math.ceil(length / factor) for length in size)
    pixels = np.full((height, width, 3), 255, np.uint8)
    memory = ctypes.c_void_p(pixels.ctypes.data)
    bitmap = raw.FPDFBitmap_CreateEx(width, height, raw.FPDFBitmap_BGR, memory, 3 * width)
    flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
    raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, flags)
    raw.FPDFBitmap_Destroy(bitmap)
    return pixels
