"""`inkmatch evaluate`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inkmatch.cli import options, terminal
from inkmatch.cli.terminal import emit, out, say, table, tell, text
from inkmatch.errors import InkmatchError
from inkmatch.marks import Among, QueryKind

if TYPE_CHECKING:
    from inkmatch.evaluate.intervals import Estimate
    from inkmatch.evaluate.report import Progress, Report, Results

_COLUMNS_PER_TABLE = 4


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="PROTOCOL_DIR", help="A folder with gallery.csv and probes.csv, or boxes.csv."
        ),
    ],
    kind: options.KindOption = QueryKind.TATTOO,
    among: options.AmongOption = Among.PHOTOS,
    codes_only: Annotated[
        bool, typer.Option("--codes-only", help="Rank by Hamming distance alone.")
    ] = False,
    shortlist: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Marks to compare with each probe.")
    ] = None,
    gallery: Annotated[
        str | None, typer.Option(metavar="DIR", help="Keep enrolments here for later runs.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="The model to measure."),
    ] = None,
    plots: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Save the curves here.")
    ] = None,
    json: options.JsonFlag = False,
) -> None:
    """Measure search or detection on labelled images, with confidence intervals."""
    from inkmatch.evaluate import run
    from inkmatch.search.engine import Engine

    with _stages() as progress:
        report = run.evaluate(
            folder,
            kind=kind,
            among=among,
            codes_only=codes_only,
            shortlist=shortlist,
            gallery=gallery,
            engine=Engine(model),
            progress=progress,
        )
    for failure in report.failures:
        say(f"Failed: {failure.image}: {failure.error}")
    if json:
        emit(asdict(report))
    else:
        _show(report)
    if plots:
        from inkmatch.evaluate.plots import save_plots

        try:
            for path in save_plots(report, plots):
                say(f"Saved {path}")
        except OSError as error:
            raise InkmatchError(f"{plots}: cannot be written: {error.strerror}") from error
    if report.failures:
        raise typer.Exit(1)


@contextmanager
def _stages() -> Iterator[Progress]:
    """A progress bar for one stage after another."""
    with ExitStack() as bars:
        step: Callable[[int], None]

        def advance(stage: str, done: int, total: int) -> None:
            nonlocal step
            if done == 1:
                bars.close()
                step = bars.enter_context(terminal.progress(stage, lambda: total))
            step(1)

        yield advance


def _show(report: Report) -> None:
    tell(report.protocol)
    tell(", ".join(f"{name}: {value}" for name, value in report.settings.items()))
    _tables(report.results)
    if report.own_group:
        tell("Against only the gallery rows of each probe's own group:")
        _tables(report.own_group)
    tell("Figures are percentages, with 95% intervals.")
    if report.failures:
        tell(f"{terminal.counted(len(report.failures), 'input')} failed, and counted as misses.")


def _tables(results: Results) -> None:
    columns = [("all", results), *results.parts()]
    for some in batched(columns, _COLUMNS_PER_TABLE, strict=False):
        listing = table("", *(text(name) for name, _ in some))
        for name in results.counts:
            listing.add_row(name, *(f"{each.counts[name]:,}" for _, each in some))
        for name in results.figures:
            listing.add_row(name, *(_cell(each.figures.get(name)) for _, each in some))
        tell("")
        out.print(listing)
    tell("")


def _cell(figure: Estimate | None) -> str:
    if figure is None:
        return ""
    return f"{100 * figure.value:5.1f} ({100 * figure.low:.1f}-{100 * figure.high:.1f})"
