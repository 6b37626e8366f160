"""`inkmatch detect`."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from inkmatch.cli import options
from inkmatch.cli.terminal import emit, out, place_in_file, say, table, tell
from inkmatch.errors import InputError
from inkmatch.marks import Detection, Point

if TYPE_CHECKING:
    from inkmatch.gallery import Found


class _Seen(NamedTuple):
    page: int
    time: float | None
    detections: Sequence[Detection]
    drawing: bytes


def detect(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="Files, folders or manifests.")
    ],
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, metavar="S", help="The least score of a mark to be listed."),
    ] = None,
    picture: options.PictureOption = None,
    json: options.JsonFlag = False,
) -> None:
    """Find the tattoos, faces and face sketches in images."""
    from inkmatch.gallery.analysis import detect_many
    from inkmatch.search.engine import Engine

    if picture:
        from inkmatch.cli.pictures import Album, draw_found

        album = Album(picture)

    def keep(found: Found) -> _Seen:
        drawing = album.encode(draw_found(found)) if picture else b""
        return _Seen(found.picture.page, found.picture.time, found.detections, drawing)

    failed = False
    with (
        options.inputs(images) as sources,
        closing(detect_many(Engine(), sources, min_score, keep)) as results,
    ):
        for result in results:
            if isinstance(result, InputError):
                failed = True
                say(f"Failed: {result}")
                if json:
                    emit({"image": result.source, "error": result.cause})
                continue
            name, found = result
            if json:
                emit({"image": name, "detections": _records(found)})
            else:
                _show(name, found)
            if picture:
                for each in [each for each in found if each.detections] or found[:1]:
                    album.save(name, each.drawing)
    if failed:
        raise typer.Exit(1)


def _records(found: Sequence[_Seen]) -> list[dict[str, object]]:
    return [
        {"kind": mark.kind, "box": mark.box, "score": round(float(mark.score), 4)}
        | ({"landmarks": _rounded(mark.landmarks)} if mark.landmarks else {})
        | ({"page": each.page + 1} if each.page else {})
        | ({} if each.time is None else {"time": each.time})
        for each in found
        for mark in each.detections
    ]


def _rounded(points: Sequence[Point]) -> list[Point]:
    return [(round(x, 1), round(y, 1)) for x, y in points]


def _show(name: str, found: Sequence[_Seen]) -> None:
    listing = table("Kind", "Box", "Score", "")
    for each in found:
        place = "".join(place_in_file(each.page, each.time))
        for mark in each.detections:
            listing.add_row(mark.kind, ",".join(map(str, mark.box)), f"{mark.score:.2f}", place)
    tell(name if listing.rows else f"{name}: nothing detected")
    if listing.rows:
        out.print(listing)
        tell("")
