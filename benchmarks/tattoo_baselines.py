"""The methods that Han et al. compare with, and their ablations, on our protocols.

DATA holds `tattoos/` and `protocols/`. No published weights exist for these methods, so each
learned one is a head on the frozen backbone, trained on the same tattoos as the shipped network.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import cv2
import numpy as np
import typer
from tattoo_heads import Head, unit
from tattoo_queries import DETECTION, percent

from inkmatch.evaluate.metrics import first_ranks
from inkmatch.evaluate.protocol import read_protocol
from inkmatch.evaluate.run import evaluate
from inkmatch.marks import Kind
from inkmatch.media.images import read_picture
from inkmatch.search.engine import Engine
from inkmatch.search.geometry import fit_warp
from inkmatch.search.pairing import pair
from inkmatch.train.export import save_weights
from inkmatch.train.folder import read_tattoos
from inkmatch.train.joint import Trainer
from inkmatch.train.recipe import Recipe
from inkmatch.train.views import Specimen, plain_view, view
from inkmatch.vision.backbone import read_backbone
from inkmatch.vision.patches import Grid, level, resize, to_grey

SEEDS = range(5)
ON_CROPS = {
    "detect, then hash, trained apart": Head(),
    "float features (OIM)": Head(polarization=0, dispersity=0, binary=False),
    "without the identity loss": Head(identity=False),
    "without the feature buffer": Head(buffer=False),
    "without polarization": Head(polarization=0),
    "without dispersity": Head(dispersity=0),
    "128 bits": Head(bits=128),
    "512 bits": Head(bits=512),
}
ENGINE = Engine()


@cache
def crops(path, box, whole):
    """Grey crops of a picture's marks, or the `whole` picture as one."""
    picture = read_picture(path)
    boxes = [picture.frame] if whole else [box] if box else None
    boxes = boxes or [mark.box for mark in ENGINE.locate(picture, Kind.TATTOO)]
    return [to_grey(picture.crop(each, 384)) for each in boxes]


def class_token(grey):
    grid = Grid.fitting(*grey.shape[::-1], 144)
    return ENGINE.network.class_token(level(resize(grey, grid.size)))


@cache
def tokens(*mark):
    return np.array([class_token(crop) for crop in crops(*mark)])


@cache
def keypoints(*mark):
    """Of the largest mark: (places as shares of its side, RootSIFT)."""
    crop = max(crops(*mark), key=np.size)
    scale = 256 / max(crop.shape)
    crop = resize(crop, tuple(max(8, round(side * scale)) for side in crop.shape[::-1]))
    found, bins = cv2.SIFT.create(300).detectAndCompute(level(crop), None)
    bins = np.ones((0, 128), np.float32) if bins is None else bins
    return np.reshape([point.pt for point in found], (-1, 2)) / 256, unit(np.sqrt(bins))


def sift(probes, gallery):
    def inliers(ours, theirs):
        pairs = pair(ours[1] @ theirs[1].T, 0.3)
        ends = ours[0][pairs.ours], theirs[0][pairs.theirs]
        return fit_warp(*ends, np.ones(len(pairs.ours)), 0.035, 300)[1].sum()

    return np.array([[inliers(keypoints(*p), keypoints(*g)) for g in gallery] for p in probes])


def by_features(embed):
    def scores(probes, gallery):
        sides = [[tokens(*mark) for mark in side] for side in (probes, gallery)]
        ours, theirs = (embed(np.concatenate(side)) for side in sides)
        rows, columns = (np.cumsum([0, *map(len, side[:-1])]) for side in sides)
        return np.maximum.reduceat(np.maximum.reduceat(ours @ theirs.T, rows), columns, axis=1)

    return scores


def rank_one(protocol, method, whole):
    trials = [trial for trial in protocol.trials if trial.mates]
    trials = trials[:: 5 if len(trials) > 1000 else 1]
    drawn = "sketch" in protocol.folder.name
    scores = method(
        [(trial.item.path, trial.item.hint.box, whole or drawn) for trial in trials],
        [(item.path, item.hint.box, whole) for item in protocol.gallery],
    )
    mated = np.zeros(scores.shape, bool)
    for row, trial in enumerate(trials):
        scores[row, list(trial.excluded)], mated[row, list(trial.mates)] = -np.inf, True
    return 100 * np.mean(first_ranks(scores, mated) == 1)


def training_tokens(exhibits, whole):
    """(tattoos, views, width): each photo as it is, and in two of the training views."""
    rng, rows = np.random.default_rng(0), []
    for exhibit in exhibits:
        picture = read_picture(exhibit.path)
        specimen = Specimen.photographed(picture, picture.frame if whole else exhibit.boxes[0])
        backdrops = rng.integers(0, 256, (2, 3, 3), np.uint8)
        views = [plain_view(specimen), *(view(specimen, rng, each, 1.0) for each in backdrops)]
        rows.append([class_token(each.pixels) for each in views])
    return np.array(rows)


def search(data):
    names = ("bivtatt", "tattoo-photo", "tattoo-sketch")
    protocols = [read_protocol(data / "protocols" / name) for name in names]
    exhibits = [one for one in read_tattoos(data / "tattoos") if one.boxes and not one.held_out]
    exhibits = list({one.tattoo: one for one in exhibits}.values())

    def row(name, methods, whole=False):
        shares = [np.mean([rank_one(p, method, whole) for method in methods]) for p in protocols]
        print(f"| {name} |", " | ".join(f"{share:.1f}" for share in shares), "|", flush=True)

    def fitted(head, seen):
        return [by_features(head.fit(seen, seed)) for seed in SEEDS]

    print("| rank-1 | a fifth of bivtatt | tattoo-photo | tattoo-sketch |")
    row("SIFT matching (TattooID)", [sift])
    row("whole-image DINOv2", [by_features(unit)], whole=True)
    row("whole-image hashing (SSDH)", fitted(Head(), training_tokens(exhibits, True)), whole=True)
    seen = training_tokens(exhibits, False)
    for name, head in ON_CROPS.items():
        row(name, fitted(head, seen))


def stitching(data):
    """A detection head alone, trained briefly on the frozen backbone."""
    backbone, exhibits = read_backbone(ENGINE.files.backbone_path()), read_tattoos(data / "tattoos")
    for stitched in True, False:
        trainer = Trainer(Recipe(steps=150, stitching=stitched), backbone, exhibits)
        trainer.warm_detection(np.random.default_rng(0))
        trained = trainer.network.trained()
        with TemporaryDirectory() as folder:
            save_weights(
                {name: each.numpy(force=True) for name, each in trained.items()}, Path(folder)
            )
            report = evaluate(data / "protocols/detection-bivtatt", engine=Engine(Path(folder)))
        print(f"| stitching: {stitched} | {percent(report.results.figures[DETECTION[0]])} |")


def main(data: Path, only: Annotated[str, typer.Option(help="search or stitching")] = "") -> None:
    for study in search, stitching:
        if only in study.__name__:
            study(data)


if __name__ == "__main__":
    typer.run(main)
