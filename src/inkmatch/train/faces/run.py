"""`inkmatch train faces`, from the training folder to the model folder."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from inkmatch.errors import InkmatchError, UsageError
from inkmatch.marks import Box, Detection, Kind
from inkmatch.media.images import read_picture
from inkmatch.search.engine import Engine
from inkmatch.train.faces.album import Album, composites, distorted, some_cropped
from inkmatch.train.faces.fitting import Figure, fit_model, hold_out
from inkmatch.train.faces.landmarks import fit_cascade
from inkmatch.train.faces.portraits import Portrait, portray, read_mated
from inkmatch.train.folder import read_faces
from inkmatch.vision.face_features import Extractor, features
from inkmatch.vision.face_geometry import FACE_SIZE, Canvas, Points, as_points, centre_of
from inkmatch.vision.face_model import MODEL_FILE, FaceModel
from inkmatch.vision.face_network import NETWORK_FILE, FaceNetwork
from inkmatch.vision.files import SHIPPED

SHIPPED_FEATURES = ("sift", "sift-edges", "sift-lines", "tokens")
# Fewer labelled faces would give a worse cascade than the shipped one.
_FEWEST_LABELLED = 2000


class Progress(Protocol):
    def __call__[T](self, doing: str, items: Sequence[T], /) -> Iterable[T]: ...


def silently[T](doing: str, items: Sequence[T], /) -> Iterable[T]:
    return items


def train_faces(
    folder: Path,
    out: Path,
    *,
    names: Sequence[str] = (),
    network: Path | None = None,
    pixel_range: tuple[float, float] = (-1, 1),
    seed: int = 0,
    progress: Progress = silently,
) -> list[Figure]:
    """Fits the features `names` (the shipped ones by default, and `network` if given)."""
    if (out / MODEL_FILE).exists():
        raise UsageError(f"{out / MODEL_FILE} exists, and galleries may need it: name a new folder")
    engine, random = Engine(), np.random.default_rng(seed)
    base = FaceModel.load(SHIPPED / MODEL_FILE)
    available = features(engine.network, FaceNetwork(network or Path(), pixel_range))
    chosen = sorted({*(names or SHIPPED_FEATURES), *(["onnx"] if network else [])})
    if unknown := [name for name in chosen if name not in available]:
        raise UsageError(f"there is no feature {unknown[0]!r}: choose from {', '.join(available)}")
    if "onnx" in chosen and not network:
        raise UsageError("the feature onnx needs a network: name its file with --network")
    extractors = {name: available[name] for name in sorted({*chosen, *base.features})}
    for extract in extractors.values():
        extract(np.zeros(FACE_SIZE[::-1], np.uint8))  # a network that cannot run fails at once
    _writing(out, partial(out.mkdir, parents=True, exist_ok=True))

    mated, known, cascade = read_mated(folder / "images.csv"), read_landmarks(folder), base.cascade
    if len(known) >= _FEWEST_LABELLED:
        labelled = progress("Reading landmarks", list(known.items()))
        cascade = fit_cascade([_labelled(*each) for each in labelled], random)
    portraits = [portray(*row, engine, cascade, known) for row in progress("Aligning", mated)]
    album, split = fill_album(portraits, extractors, random, progress)
    base = replace(base, cascade=cascade, pixel_range=np.array(pixel_range, np.float64))
    model, figures = fit_model(album, base, chosen, split, random)
    if not figures:
        raise InkmatchError(f"{folder}: too few subjects have one type of sketch to fit anything")
    _writing(out, partial(_save, model, network, out))
    return figures


def read_landmarks(folder: Path) -> dict[Path, Detection]:
    """The faces of the folder's landmarks.csv, if it has one."""
    return {
        face.path: Detection(
            Kind.FACE,
            Box(*map(round, face.box.tolist())),
            1.0,
            landmarks=tuple(map(tuple, face.landmarks.tolist())),
        )
        for face in (read_faces(folder) if (folder / "landmarks.csv").exists() else [])
    }


def fill_album(
    portraits: list[Portrait],
    extractors: dict[str, Extractor],
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Album, tuple[list[str], list[str]]]:
    """The real portraits and generated ones, and the subjects to fit to and to hold out."""
    album = Album.of(portraits, extractors, partial(progress, "Describing faces"))
    fitted, held = hold_out(album, random)
    generated = [
        *distorted(album, fitted + held, random),
        *composites(album, fitted + held, set(fitted), random),
    ]
    # Held-out faces stay whole: whole strangers score higher, and set the calibration.
    generated = list(some_cropped(generated, set(fitted), random))
    album += Album.of(generated, extractors, partial(progress, "Describing generated faces"))
    return album, (fitted, held)


def _labelled(path: Path, face: Detection) -> tuple[Canvas, Points]:
    reach = 2 * max(face.box.width, face.box.height)
    return Canvas.around(read_picture(path), centre_of(face.box), reach), as_points(face.landmarks)


def _save(model: FaceModel, network: Path | None, out: Path) -> None:
    if network and network.resolve() != (out / NETWORK_FILE).resolve():
        shutil.copyfile(network, out / NETWORK_FILE)
    unfinished = out / f"{MODEL_FILE}.partial"
    unfinished.write_bytes(model.to_bytes())
    unfinished.replace(out / MODEL_FILE)


def _writing(out: Path, write: Callable[[], None]) -> None:
    try:
        write()
    except OSError as error:
        raise InkmatchError(f"{out}: cannot be written: {error.strerror}") from error
