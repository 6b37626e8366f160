"""Reads the mated photos and sketches of a training folder (see docs/faces.md), and aligns them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from inkmatch.errors import InputError
from inkmatch.marks import Detection, Kind
from inkmatch.media.images import read_picture
from inkmatch.media.item import Item
from inkmatch.media.manifest import Manifest
from inkmatch.search.engine import Engine
from inkmatch.vision.face_geometry import Grey, aligned, pose
from inkmatch.vision.face_landmarks import Cascade
from inkmatch.vision.face_model import Domain

FEWEST_SUBJECTS = 30
_USED_SPLITS, _OTHER_SPLITS = {"train", "validation", ""}, {"test", "distractor"}
_MOST_YAW = 0.08  # of the nose from the midline, in eye distances


@dataclass(frozen=True, slots=True, eq=False)
class Portrait:
    """An aligned face. `look` names its source, whose artist or camera is no sign of identity."""

    face: Grey
    subject: str
    domain: Domain
    look: str
    frontal: bool = True
    generated: bool = False


def read_mated(table: Path) -> list[tuple[Item, Domain]]:
    """The rows to train on: those of subjects with a photo and a sketch."""
    rows: dict[str, list[tuple[Item, Domain]]] = defaultdict(list)
    tested = set()
    for item in Manifest(table, note=lambda _: None):
        if isinstance(item, InputError):
            raise item
        split = item.metadata.get("split", "").casefold()
        if split in _OTHER_SPLITS:
            tested.add(item.subject)
        elif split not in _USED_SPLITS:
            raise item.failure(f"the split is {split!r}: write train or test")
        elif not item.subject_given:
            raise item.failure("it has no subject, which says whose photo a sketch belongs to")
        elif not item.path.is_file():
            raise item.failure("there is no such file")
        else:
            rows[item.subject].append((item, _domain(item)))
    mated = [
        own
        for subject, own in rows.items()
        if subject not in tested and len({domain is Domain.PHOTO for _, domain in own}) == 2
    ]
    if len(mated) < FEWEST_SUBJECTS:
        raise InputError(
            table,
            f"training needs {FEWEST_SUBJECTS} subjects with both a photo and a sketch, "
            f"and this has {len(mated)}",
        )
    return [row for own in mated for row in own]


def portray(
    item: Item, domain: Domain, engine: Engine, cascade: Cascade, known: Mapping[Path, Detection]
) -> Portrait:
    """The image's surest face. Landmarks that are `known` spare the detector."""
    try:
        picture = read_picture(item.path)
    except InputError as error:
        raise item.failure(error.cause) from error
    hint = replace(picture.checked(item.hint, item.name), sketch_type=None)
    face = known.get(item.path) or engine.locate(picture, Kind.FACE, hint)[0]
    landmarks = cascade.locate(picture, face, hint.eyes)
    origin, unit = pose(landmarks)
    across = ((landmarks - origin) / unit).real
    yaw = abs(across[2] - across[[0, 1, 3, 4]].mean())
    look = item.metadata.get("dataset", "")
    return Portrait(aligned(picture, landmarks), item.subject, domain, look, yaw < _MOST_YAW)


def _domain(item: Item) -> Domain:
    typed = item.metadata.get("kind", "").casefold()
    if item.kind is Kind.FACE:
        return Domain.PHOTO
    if typed in Domain:
        return Domain(typed)
    if item.hint.sketch_type:
        return Domain(item.hint.sketch_type)
    raise item.failure(f"the kind is {str(item.kind or typed)!r}: write photo, drawn or composite")
