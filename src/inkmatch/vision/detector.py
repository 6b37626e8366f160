"""Finds tattoos and faces in one pass of the network."""

from collections.abc import Iterator

import numpy as np

from inkmatch.marks import Box, Detection, Kind
from inkmatch.media.borders import content_box
from inkmatch.media.picture import Picture
from inkmatch.vision import cells
from inkmatch.vision.backbone import Floats
from inkmatch.vision.boxes import box_overlaps, box_within, to_image
from inkmatch.vision.network import Network
from inkmatch.vision.patches import Grid, resize, sigmoid

PATCHES = 390
FAINTEST = 0.05

_MOST_MARKS = 32
_SAME_MARK = 0.3
_VOTING = 0.55
_NESTING = 0.4
# A grey photo taken for a sketch would drop out of searches among photos, so this errs to photos.
_DRAWN_LOGIT = 1.5


def find(
    network: Network,
    picture: Picture,
    region: Box | None = None,
    least: float = FAINTEST,
    twice: bool = False,
) -> list[Detection]:
    """Every mark that scores `least` or more, best first: in `region`, or within any border.

    Looking `twice` averages in the mirror image's boxes and scores, which makes both surer.
    """
    region = region or content_box(picture)
    grid = Grid.fitting(region.width, region.height, PATCHES)
    pixels = resize(picture.crop(region, max(grid.size)), grid.size)
    maps = network.cells(pixels)
    if twice:
        mirror = network.cells(np.ascontiguousarray(pixels[:, ::-1]))[:, ::-1]
        maps[..., cells.PLAIN] = (maps[..., cells.PLAIN] + mirror[..., cells.MIRRORED]) / 2
    return decode(maps, region, least)


def face_in(network: Network, picture: Picture, box: Box) -> Detection | None:
    """The face that a person's box is drawn around, if there is one."""
    margin = 0.15 * np.array([-box.width, -box.height, box.width, box.height])
    found = find(network, picture, box_within(margin + box, picture.frame))
    filling = (mark for mark in found if box_overlaps(mark.box, box)[0, 0] > 0.1)
    return next((mark for mark in filling if mark.kind is not Kind.TATTOO), None)


def decode(maps: Floats, region: Box, least: float = FAINTEST) -> list[Detection]:
    grid = Grid(*maps.shape[:2])
    predicted = maps.reshape(-1, cells.CHANNELS)
    sides = np.exp(predicted[:, cells.SIDES].clip(-5, 5)).reshape(-1, 2, 2)
    places = to_image(grid.centres(), region)
    cell = np.divide((region.width, region.height), grid[::-1])
    corners = (places[:, None] + sides * cell * [[-1], [1]]).reshape(-1, 4)
    central = np.sqrt((sides.min(1) / sides.max(1)).prod(1))
    found = []
    for channel in (cells.TATTOO, cells.FACE):
        scores = sigmoid(predicted[:, channel])
        for votes, score in _elect(corners, places, scores, central, least):
            box = votes @ corners
            if channel == cells.TATTOO:
                found.append(Detection(Kind.TATTOO, box_within(box, region), score))
            else:
                found.append(_face(votes @ predicted, box, score, region))
    return sorted(found, key=lambda detection: -detection.score)


def _elect(
    corners: np.ndarray, places: np.ndarray, scores: Floats, central: Floats, least: float
) -> Iterator[tuple[np.ndarray, float]]:
    """For each mark, every cell's share in its box, and its score.

    A score falls where the cells inside a box disagree about it, and as far as the box lies
    within a better one. Both are signs of a part of a larger tattoo.
    """
    merit = scores * central**0.3
    areas = (corners[:, 2:] - corners[:, :2]).prod(1)
    standing = np.ones(len(scores))
    for _ in range(_MOST_MARKS):
        if not (running := scores * standing >= least).any():
            return
        leader = (merit * standing * running).argmax()
        votes = merit**3 * (standing > 0) * (box_overlaps(corners[leader], corners)[0] >= _VOTING)
        votes[leader] = merit[leader] ** 3
        box = votes @ corners / votes.sum()
        overlap = box_overlaps(box, corners)[0]
        inside = ((places > box[:2]) & (places < box[2:])).all(1)
        inside[leader] = True
        agreement = np.average(overlap, weights=scores * central * inside)
        if (score := float(scores[leader] * standing[leader] * agreement**0.5)) >= least:
            yield votes / votes.sum(), score
        within = overlap * (1 + (box[2:] - box[:2]).prod() / areas) / (1 + overlap)
        standing = np.minimum(standing, 1 - _NESTING * within) * (overlap < _SAME_MARK)
        standing[leader] = 0


def _face(predicted: Floats, corners: np.ndarray, score: float, region: Box) -> Detection:
    upright = cells.MEAN_FACE + predicted[cells.LANDMARKS].reshape(5, 2) / cells.LANDMARK_GAIN
    shape = cells.turn(upright.astype(np.float32), int(predicted[cells.TURNS].argmax()))
    points = (corners[:2] + shape * (corners[2:] - corners[:2])).tolist()
    kind = Kind.FACE_SKETCH if predicted[cells.DRAWN] > _DRAWN_LOGIT else Kind.FACE
    landmarks = tuple((x, y) for x, y in points)
    return Detection(kind, box_within(corners, region), score, landmarks=landmarks)
