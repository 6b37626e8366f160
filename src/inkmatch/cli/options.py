"""The arguments that several commands share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inkmatch.cli.terminal import counted, say
from inkmatch.errors import UsageError
from inkmatch.marks import Among, Point, QueryKind, SketchType

if TYPE_CHECKING:
    from inkmatch.gallery import Gallery
    from inkmatch.media.sources import Sources

GalleryArg = Annotated[
    str, typer.Argument(metavar="GALLERY", help="A gallery's folder, or a postgresql:// URL.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, one line a result.")]
KindOption = Annotated[QueryKind, typer.Option("--kind", help="What the query shows.")]
AmongOption = Annotated[Among, typer.Option("--among", help="What a face sketch is compared with.")]
CaseOption = Annotated[
    str | None,
    typer.Option("--case", envvar="INKMATCH_CASE", help="A case reference for the audit log."),
]
BoxOption = Annotated[
    str | None,
    typer.Option("--box", metavar="X1,Y1,X2,Y2", help="The mark, in pixels of the upright image."),
]
EyesOption = Annotated[
    str | None,
    typer.Option("--eyes", metavar="X1,Y1,X2,Y2", help="A face's eyes: the left as seen, first."),
]
SketchTypeOption = Annotated[
    SketchType | None, typer.Option("--sketch-type", help="How a face sketch was made.")
]
DetailsOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="A detail to record. May be repeated."),
]
IncludeErasedFlag = Annotated[
    bool, typer.Option("--include-erased", help="Take in pictures that were erased, too.")
]
OriginalsOption = Annotated[
    str | None,
    typer.Option(
        "--originals",
        envvar="INKMATCH_ORIGINALS",
        metavar="FOLDER|URL",
        help="Where a new PostgreSQL gallery keeps its originals, such as s3://bucket/path.",
    ),
]
ClusterOption = Annotated[
    str | None,
    typer.Option(
        "--cluster",
        envvar="INKMATCH_CLUSTER",
        metavar="HOST[:PORT]",
        help="Work on the Ray cluster with this head: see `inkmatch node`.",
    ),
]
PictureOption = Annotated[
    Path | None,
    typer.Option(
        "--picture",
        metavar="PATH",
        help="Save a picture of each result: in a folder, or as a .png or .jpg file.",
    ),
]


def open_gallery(
    location: str,
    case: str | None = None,
    originals: str | None = None,
    cluster: str | None = None,
    create: bool = False,
) -> Gallery:
    from inkmatch.cluster import Cluster
    from inkmatch.gallery import Gallery

    executor = Cluster(cluster) if cluster else None
    return Gallery(
        location, create=create, executor=executor, case=case, originals=originals, interface="cli"
    )


@contextmanager
def inputs(paths: Iterable[str], gallery: str | None = None) -> Iterator[Sources]:
    """Files to search or detect with. Afterwards it tells what their folders held besides."""
    from inkmatch.media.sources import Sources

    sources = Sources(paths, enrolling=False, exclude=[gallery] if gallery else [])
    yield sources
    for note in sources.notes:
        say(f"Note: {note}")
    if sources.strays:
        say(f"{counted(sources.strays, 'stray file')} passed over.")


def read_box(typed: str | None) -> list[float] | None:
    return None if typed is None else _four_numbers(typed, "--box")


def read_eyes(typed: str | None) -> tuple[Point, Point] | None:
    if typed is None:
        return None
    x1, y1, x2, y2 = _four_numbers(typed, "--eyes")
    return (x1, y1), (x2, y2)


def read_details(typed: Iterable[str] | None) -> dict[str, str]:
    details = {}
    for pair in typed or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--set takes FIELD=VALUE, not {pair!r}")
        details[name] = value.strip()
    return details


def _four_numbers(typed: str, option: str) -> list[float]:
    parts = re.split(r"[\s,;]+", typed.strip("[]() "))
    if len(parts) != 4 or not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", part) for part in parts):
        raise UsageError(f"{option} takes four numbers, X1,Y1,X2,Y2, not {typed!r}")
    return [float(part) for part in parts]
