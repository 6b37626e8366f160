"""`inkmatch train`."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inkmatch.cli import terminal
from inkmatch.cli.train_faces import faces
from inkmatch.errors import InputError, UsageError

if TYPE_CHECKING:
    from inkmatch.media.picture import Picture

app = typer.Typer(help="Train the models on your own pictures.", no_args_is_help=True)

_SAVE_EVERY = 25

Folder = Annotated[
    Path,
    typer.Argument(exists=True, file_okay=False, help="Holds images.csv and train-boxes.csv."),
]
Out = Annotated[Path, typer.Argument(file_okay=False, help="The model folder to write.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]


@app.command()
def network(
    folder: Folder,
    out: Out,
    faces: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Holds images.csv and landmarks.csv."),
    ] = None,
    art: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Line art and fonts to render on skin."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="How long to train.")] = 1000,
    seed: Seed = 0,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start from the backbone, not from the current model.")
    ] = False,
) -> None:
    """Train the detector and the tattoo codes, then the re-ranker. Run it again to resume."""
    _require_extra()
    from safetensors.numpy import load_file

    from inkmatch.train.artwork import Artwork
    from inkmatch.train.export import export
    from inkmatch.train.folder import read_faces, read_tattoos
    from inkmatch.train.joint import Trainer, device
    from inkmatch.train.ranker import validation_photos
    from inkmatch.train.recipe import Recipe
    from inkmatch.vision.backbone import read_backbone
    from inkmatch.vision.files import ModelFiles
    from inkmatch.vision.network import WEIGHTS

    exhibits, files = read_tattoos(folder), ModelFiles()
    validation_photos(exhibits)  # refuses a folder that is too small now, not after training
    if faces is None:
        terminal.say("Without --faces, use this model for tattoos only: it may miss faces.")
    recipe = Recipe(steps=steps, seed=seed)
    trainer = Trainer(
        recipe.for_gpu() if device().type == "cuda" else recipe,
        read_backbone(files.backbone_path()),
        exhibits,
        read_faces(faces) if faces else (),
        Artwork.read(art) if art else None,
    )
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / "checkpoint.safetensors"
    if checkpoint.exists():
        trainer.resume(checkpoint)
        terminal.say(f"Resuming after step {trainer.step:,}.")
    else:
        terminal.say("Preparing the heads.")
        trainer.start_from(None if fresh else load_file(files.path(WEIGHTS)))
    with terminal.progress("training", lambda: steps) as advance:
        advance(trainer.step)
        for losses in trainer.run():
            advance(1)
            if trainer.step % _SAVE_EVERY == 0 or trainer.step == steps:
                trainer.save(checkpoint)
                report = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
                terminal.say(f"step {trainer.step:,}: {report}")
    export(trainer.weights(), out)
    ranker(folder, out, seed)


@app.command()
def ranker(folder: Folder, out: Out, seed: Seed = 0) -> None:
    """Fit the tattoo re-ranker and its calibration alone. Galleries need no re-encoding."""
    _require_extra()
    import numpy as np

    from inkmatch.search.engine import Engine
    from inkmatch.search.tattoo_ranker import save_rankers
    from inkmatch.train.folder import read_tattoos
    from inkmatch.train.ranker import fit_ranker, run_trials
    from inkmatch.train.validation import detection_recall, rank_one
    from inkmatch.vision.network import WEIGHTS

    exhibits = read_tattoos(folder)
    engine = Engine(out if (out / WEIGHTS).exists() else None)
    terminal.say("Fitting the re-ranker on the validation part.")
    trials = run_trials(engine, exhibits, np.random.default_rng(seed))
    rankers = {kind: fit_ranker(tried) for kind, tried in trials.items()}
    out.mkdir(parents=True, exist_ok=True)
    save_rankers(rankers, out)
    listing = terminal.table("validation", "queries", "result")
    held = [exhibit for exhibit in exhibits if exhibit.held_out and not exhibit.drawing]
    for skin, photos in ("", held), (", dark skin", [one for one in held if one.dark_skin]):
        if any(photo.boxes for photo in photos):
            recall = f"{detection_recall(engine, photos):.1%}"
            listing.add_row(f"detection{skin}, recall at 0.1 FPPI", f"{len(photos):,}", recall)
    for kind, tried in trials.items():
        for name, real in (("real", True), ("generated", False)):
            share, count = rank_one(tried, rankers[kind], real)
            if count:
                listing.add_row(f"{kind}, {name} queries, rank-1", f"{count:,}", f"{share:.1%}")
    terminal.out.print(listing)
    terminal.say(f"Wrote {out}. To use it, name that folder in INKMATCH_MODEL.")


@app.command()
def groups(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds photos.")],
    out: Annotated[Path, typer.Argument(dir_okay=False, help="The CSV file to write.")],
    rate: Annotated[
        float, typer.Option(min=0, max=1, help="How often a photo may be linked to a stranger.")
    ] = 0.05,
) -> None:
    """Propose which photos show the same tattoo, for a person to confirm."""
    from inkmatch.media.images import read_picture
    from inkmatch.media.sources import Sources
    from inkmatch.media.tables import write_table
    from inkmatch.search.engine import Engine
    from inkmatch.train.groups import propose_groups

    if out.exists():
        raise UsageError(f"{out}: exists, and may hold a person's corrections. Name a new file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    failures: list[InputError] = []

    def photos() -> Iterator[tuple[Path, Picture]]:
        with terminal.progress("reading", lambda: None) as advance:
            for item in Sources([folder], enrolling=False):
                try:
                    if isinstance(item, InputError):
                        raise item
                    yield item.path, read_picture(item.path)
                except InputError as error:
                    failures.append(error)
                    terminal.say(error)
                advance(1)

    def relative(path: Path) -> str:
        return os.path.relpath(path, out.parent)

    proposed = propose_groups(Engine(), photos(), rate)
    rows = (
        (relative(member.path), f"group-{number}", relative(member.closest), round(member.score, 1))
        for number, group in enumerate(proposed, 1)
        for member in group
    )
    write_table(out, ("path", "tattoo", "closest", "score"), rows)
    terminal.say(f"Wrote {terminal.counted(len(proposed), 'group')} to {out}. Look at each one.")
    if failures:
        raise typer.Exit(1)


app.command()(faces)


def _require_extra() -> None:
    if not all(find_spec(module) for module in ("torch", "onnxscript", "resvg_py")):
        raise UsageError('training needs the `train` extra: in a checkout, pip install ".[train]"')
