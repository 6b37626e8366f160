"""`inkmatch demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from inkmatch.cli.terminal import progress, tell
from inkmatch.errors import InkmatchError, UsageError

_TATTOOS, _FACES = 11, 6
_NOTE = "made-by-inkmatch-demo.txt"


def demo(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="A new folder, or that of an earlier demo.")
    ] = Path("inkmatch-demo"),
) -> None:
    """Draw some tattoos and faces, enrol them, and search with new views and sketches."""
    from inkmatch.demo.pictures import Pictures

    folder = folder if not str(folder).startswith("-") else folder.absolute()
    tattoos, faces, queries = (Pictures(folder / name) for name in ("tattoos", "faces", "queries"))
    try:
        _claim(folder)
        with progress("Drawing", lambda: _TATTOOS + _FACES) as step:
            for draw, count in (tattoos.tattoo, _TATTOOS), (faces.face, _FACES):
                for seed in range(count):
                    draw(seed)
                    step(1)
        searches = [
            ("Another photo of tattoo-000", queries.tattoo(0, view=1), "tattoo"),
            ("A pen sketch of tattoo-001", queries.tattoo_sketch(1), "tattoo-sketch"),
            ("A tattoo that is not enrolled", queries.tattoo(_TATTOOS), "tattoo"),
            ("A pencil sketch of face-002", queries.face_sketch(2), "face-sketch"),
        ]
    except OSError as error:
        raise InkmatchError(f"{folder}: cannot be written: {error.strerror}") from error

    def run(*arguments: object) -> None:
        words = list(map(str, arguments))
        tell(f"$ inkmatch {shlex.join(words)}")
        if context.find_root().command.main(words, "inkmatch", standalone_mode=False):
            raise typer.Exit(1)

    gallery, results = folder / "gallery", folder / "results"
    tell(f"# {_TATTOOS} tattoos and {_FACES} faces, drawn by this program")
    if gallery.exists():
        run("reencode", gallery)
    run("enroll", gallery, tattoos.folder, "--kind", "tattoo")
    run("enroll", gallery, faces.folder, "--kind", "face")
    tell("")
    for title, query, kind in searches:
        tell(f"# {title}")
        run("search", gallery, query, "--kind", kind, "--top", 3, "--picture", results)
    tell("Drawn pictures are more alike than real ones, so strangers score too well among them.")
    tell(f"Each query is shown beside its candidates in {results}. To work in the browser:")
    tell(f"$ inkmatch {shlex.join(['serve', str(gallery)])}")


def _claim(folder: Path) -> None:
    """Drawn pictures must never end up in somebody's real gallery or among their evidence."""
    if (folder / _NOTE).exists():
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use for something else: name a new folder for the demo")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTE).write_text("These pictures were drawn by a program and show nobody.\n")
