"""`inkmatch train faces`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from inkmatch.cli import terminal


def faces(
    folder: Annotated[
        Path,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="Holds images.csv, with the columns path, subject and kind "
            "(photo, drawn or composite).",
        ),
    ],
    out: Annotated[Path, typer.Argument(file_okay=False, help="The model folder to write.")],
    feature: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="sift, sift-edges, sift-lines, tokens or onnx; repeat it for several. "
            "By default the first four.",
        ),
    ] = None,
    network: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="An ONNX face network to add."
        ),
    ] = None,
    pixel_range: Annotated[
        tuple[float, float],
        typer.Option(metavar="BLACK WHITE", help="The pixel values that the network expects."),
    ] = (-1.0, 1.0),
    seed: Annotated[int, typer.Option(min=0, help="Fixes every random choice.")] = 0,
) -> None:
    """Fit the face sketch model to your own pairs of sketches and photos."""
    from inkmatch.train.faces.run import train_faces

    figures = train_faces(
        folder,
        out,
        names=feature or (),
        network=network,
        pixel_range=pixel_range,
        seed=seed,
        progress=_counted,
    )
    listing = terminal.table("head", "held-out probes", "among", "rank-1", "shipped model")
    for each in figures:
        probes = f"{each.probes:,}" + (" (generated)" if each.generated else "")
        listing.add_row(
            each.head, probes, f"{each.enrolled:,}", f"{each.new:.1%}", f"{each.old:.1%}"
        )
    terminal.out.print(listing)
    if worse := [each.head for each in figures if each.new < each.old]:
        terminal.say(f"The shipped model did better than the new one for: {', '.join(worse)}.")
    terminal.say(f"Wrote {out}. To use it, name that folder in INKMATCH_MODEL.")


def _counted[T](doing: str, items: Sequence[T], /) -> Iterator[T]:
    with terminal.progress(doing, lambda: len(items)) as step:
        for item in items:
            yield item
            step(1)
