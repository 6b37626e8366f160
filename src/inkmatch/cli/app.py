"""The `inkmatch` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import inkmatch
from inkmatch.cli import care, demo, detect, enroll, evaluate, node, records, search, serve, train
from inkmatch.cli.terminal import say, tell
from inkmatch.errors import InkmatchError, UsageError

app = typer.Typer(
    name="inkmatch",
    help="Search a gallery for tattoos and sketched faces. It gives leads, never identifications.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        tell(f"inkmatch {inkmatch.__version__}")
        raise typer.Exit


@app.callback()
def _before_any(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (
    enroll.enroll,
    search.search,
    detect.detect,
    search.cases,
    evaluate.evaluate,
    demo.demo,
    node.node,
):
    app.command()(command)
app.add_typer(records.app)
app.add_typer(care.app)
app.add_typer(serve.app)
app.add_typer(train.app, name="train")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0 if all was done, 1 if anything failed, and 2 if the call itself is wrong."""
    # Python's last collection would spend a quarter of a second on the libraries' own objects.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="inkmatch")
    except InkmatchError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
