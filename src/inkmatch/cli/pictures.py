"""Pictures of results: an image with its boxes, and a query beside its candidates."""

import textwrap
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from inkmatch.cli.terminal import place_in_file, say, text
from inkmatch.errors import InkmatchError, UsageError
from inkmatch.gallery import Candidate, Found, Gallery, SearchResult
from inkmatch.marks import Box, Kind, Point
from inkmatch.media.content import printed_path
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture, fitted
from inkmatch.search.calibration import rate_in_figures

_SIGNATURE = "inkmatch"
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_COLOURS = {Kind.TATTOO: "#ffd400", Kind.FACE: "#00d1ff", Kind.FACE_SKETCH: "#ff7ad9"}
_INK, _FAINT, _STRONG = "#1b1f24", "#57606a", "#0a6b3d"

_GAP, _LINE, _TILE, _PANEL, _COLUMNS = 20, 20, 220, 580, 5
_WIDTH = _COLUMNS * (_TILE + _GAP) + _GAP
_MOST_CANDIDATES = 50
_MOST_POINTS = 20


class Album:
    """Saves pictures into a folder, or as one named file and its numbered followers."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._named = target.suffix.lower() in _FORMATS and not target.is_dir()
        self._count = 0
        if self._named:
            _refuse_to_replace(target)
        elif target.exists() and not target.is_dir():
            raise UsageError(f"--picture takes a folder, or a .png or .jpg file, not {target}")

    def encode(self, image: Image.Image) -> bytes:
        chunks = PngImagePlugin.PngInfo()
        chunks.add_text("comment", _SIGNATURE)
        format = _FORMATS[self._target.suffix.lower()] if self._named else "PNG"
        image.save(file := BytesIO(), format, pnginfo=chunks, comment=_SIGNATURE, quality=92)
        return file.getvalue()

    def save(self, source: str, encoded: bytes) -> None:
        self._count += 1
        path = self._target
        if not self._named:
            path /= f"{self._count}-{Path(source).stem[:50]}.png"
        elif self._count > 1:
            path = path.with_stem(f"{path.stem}-{self._count}")
        _refuse_to_replace(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encoded)
        except OSError as error:
            raise InkmatchError(f"{path}: cannot be written: {error.strerror}") from error
        say(f"Saved {path}")


def draw_found(found: Found) -> Image.Image:
    picture = found.picture
    image = fitted(Image.fromarray(picture.crop(picture.frame, 1600)), 1600)
    panel = _Panel((0, 0), image.width / picture.size[0])
    pen = ImageDraw.Draw(image)
    for mark in found.detections:
        panel.outline(pen, mark.box, _COLOURS[mark.kind], f"{mark.kind} {mark.score:.2f}")
        for point in mark.landmarks:
            pen.circle(panel.place(point), 3, fill=_COLOURS[mark.kind])
    return image


def draw_search(gallery: Gallery, result: SearchResult) -> Image.Image:
    """The query and the first candidate with their corresponding points, above all candidates."""
    shown = result[:_MOST_CANDIDATES]
    gallery.record("export", subjects=[c.subject for c in shown], format="picture")
    words = textwrap.wrap(text(result.scope), 140) + textwrap.wrap(result.verdict, 140)
    panels_top = _GAP + _LINE * (len(words) + 2)
    grid_top, row_height = panels_top + _PANEL + _GAP, _TILE + 3 * _LINE + _GAP
    sheet = Image.new("RGB", (_WIDTH, grid_top + row_height * -(-len(shown) // _COLUMNS)), "white")
    pen = ImageDraw.Draw(sheet)
    for number, line in enumerate(words):
        _write(pen, (_GAP, _GAP + number * _LINE), line, _WIDTH - 2 * _GAP)

    led = result.marks[shown[0].query_mark if shown else 0]
    name = result.views[led.view]
    asked = read_picture(printed_path(name), page=led.page, time=led.time)
    query = _paste(sheet, asked, (_GAP, panels_top))
    caption = " ".join([f"Query: {Path(name).name}", *place_in_file(led.page, led.time)])
    _write(pen, (_GAP, panels_top - _LINE), caption, _PANEL)
    for number, mark in enumerate(result.marks, 1):
        if (mark.view, mark.page, mark.time) == (led.view, led.page, led.time):
            query.outline(pen, mark.detection.box, _COLOURS[mark.detection.kind], f"mark {number}")
    if shown:
        first, left = shown[0], 2 * _GAP + _PANEL
        enrolled = _paste(sheet, gallery.picture(first.mark_id), (left, panels_top))
        _write(pen, (left, panels_top - _LINE), f"Candidate 1: {first.subject}", _PANEL)
        enrolled.outline(pen, first.box, _COLOURS[result.searched_kind], "")
        for ours, theirs in first.points[:: len(first.points) // _MOST_POINTS + 1]:
            ends = query.place(ours), enrolled.place(theirs)
            pen.line(ends, fill="#19d97a")
            for end in ends:
                pen.circle(end, 3, fill="#19d97a", outline=_INK)
    for place, candidate in enumerate(shown):
        row, column = divmod(place, _COLUMNS)
        corner = _GAP + column * (_TILE + _GAP), grid_top + row * row_height
        _tile(sheet, corner, gallery.thumbnail(candidate.mark_id), candidate, len(result.marks) > 1)
    return sheet


@dataclass(frozen=True, slots=True)
class _Panel:
    """Where a picture lies on a sheet."""

    corner: Point
    scale: float

    def place(self, point: Point) -> Point:
        return self.corner[0] + point[0] * self.scale, self.corner[1] + point[1] * self.scale

    def outline(self, pen: ImageDraw.ImageDraw, box: Box, colour: str, label: str) -> None:
        left, top = self.place((box.x1, box.y1))
        pen.rectangle(((left, top), self.place((box.x2, box.y2))), outline=colour, width=3)
        if label:
            pen.rectangle(pen.textbbox((left + 3, top), label, _font()), fill=colour)
            pen.text((left + 3, top), label, _INK, _font())


def _paste(sheet: Image.Image, picture: Picture, corner: tuple[int, int]) -> _Panel:
    image = fitted(Image.fromarray(picture.pixels), _PANEL, enlarge=True)
    sheet.paste(image, corner)
    return _Panel(corner, image.width / picture.size[0])


def _tile(
    sheet: Image.Image, corner: tuple[int, int], jpeg: bytes, candidate: Candidate, several: bool
) -> None:
    left, top = corner
    pen = ImageDraw.Draw(sheet)
    pen.rectangle((left, top, left + _TILE - 1, top + _TILE - 1), fill="#f0f2f4")
    crop = fitted(Image.open(BytesIO(jpeg)), _TILE, enlarge=True)
    sheet.paste(crop, (left + (_TILE - crop.width) // 2, top + (_TILE - crop.height) // 2))
    led = f", from mark {candidate.query_mark + 1}" if several else ""
    for number, (line, colour) in enumerate(
        (
            (f"{candidate.rank}. {candidate.subject}", _STRONG if candidate.stands_out else _INK),
            (f"score {candidate.score:.1f}{led}", _FAINT),
            (f"strangers: {rate_in_figures(candidate.stranger_rate or 0.0)}", _FAINT),
        )
    ):
        _write(pen, (left, top + _TILE + 4 + number * _LINE), line, _TILE, colour)


def _write(
    pen: ImageDraw.ImageDraw, corner: Point, line: str, width: int, colour: str = _INK
) -> None:
    line = text(line)[:200]
    while pen.textlength(line, _font()) > width:
        line = line[:-2] + "…"
    pen.text(corner, line, colour, _font())


@cache
def _font() -> ImageFont.FreeTypeFont:
    # Pillow's own font lacks most accented letters. Importing Matplotlib to ask would be slow.
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    fonts = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(fonts / "DejaVuSans.ttf", 14)


def _refuse_to_replace(path: Path) -> None:
    """Only an earlier picture of results is overwritten: any other may be evidence."""
    try:
        with Image.open(path) as image:
            ours = image.info.get("comment") in (_SIGNATURE, _SIGNATURE.encode())
    except FileNotFoundError, NotADirectoryError:
        return
    except OSError, Image.DecompressionBombError:
        ours = False
    if not ours:
        raise UsageError(f"{path} exists and was not made by --picture; choose another name")
