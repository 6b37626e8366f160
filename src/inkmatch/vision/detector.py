"""Finds tattoos and faces in one pass of the network."""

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

_MOST_CELLS = 600
_MOST_MARKS = 32
_SAME_MARK = 0.3
_VOTING = 0.55
# A grey photo taken for a sketch would drop out of searches among photos, so this errs to photos.
_DRAWN_LOGIT = 1.5


def find(network: Network, picture: Picture, region: Box | None = None) -> list[Detection]:
    """Every mark that scores `FAINTEST` or more, best first: in `region`, or within any border."""
    region = region or content_box(picture)
    grid = Grid.fitting(region.width, region.height, PATCHES)
    pixels = resize(picture.crop(region, max(grid.size)), grid.size)
    return decode(network.cells(pixels), region)


def face_in(network: Network, picture: Picture, box: Box) -> Detection | None:
    """The face that a person's box is drawn around, if there is one."""
    margin = 0.15 * np.array([-box.width, -box.height, box.width, box.height])
    found = find(network, picture, box_within(margin + box, picture.frame))
    filling = (mark for mark in found if box_overlaps(mark.box, box)[0, 0] > 0.1)
    return next((mark for mark in filling if mark.kind is not Kind.TATTOO), None)


def decode(maps: Floats, region: Box) -> list[Detection]:
    grid = Grid(*maps.shape[:2])
    predicted = maps.reshape(-1, cells.CHANNELS)
    sides = np.exp(predicted[:, cells.SIDES].clip(max=5)).reshape(-1, 2, 2) / grid[::-1]
    corners = to_image(grid.centres()[:, None] + sides * [[-1], [1]], region).reshape(-1, 4)
    found = []
    for channel in (cells.TATTOO, cells.FACE):
        scores = sigmoid(predicted[:, channel])
        left = np.argsort(-scores, kind="stable")[: min(_MOST_CELLS, (scores >= FAINTEST).sum())]
        for _ in range(_MOST_MARKS):
            if not len(left):
                break
            overlap = box_overlaps(corners[left[0]], corners[left])[0]
            voters = left[overlap >= min(_VOTING, overlap[0])]
            votes = scores[voters] ** 3 / (scores[voters] ** 3).sum()
            box, score = votes @ corners[voters], float(scores[left[0]])
            if channel == cells.TATTOO:
                found.append(Detection(Kind.TATTOO, box_within(box, region), score))
            else:
                found.append(_face(votes @ predicted[voters], box, score, region))
            left = left[1:][box_overlaps(box, corners[left[1:]])[0] < _SAME_MARK]
    return sorted(found, key=lambda detection: -detection.score)


def _face(predicted: Floats, corners: np.ndarray, score: float, region: Box) -> Detection:
    upright = cells.MEAN_FACE + predicted[cells.LANDMARKS].reshape(5, 2) / cells.LANDMARK_GAIN
    shape = cells.turn(upright, int(predicted[cells.TURNS].argmax()))
    points = (corners[:2] + shape * (corners[2:] - corners[:2])).tolist()
    kind = Kind.FACE_SKETCH if predicted[cells.DRAWN] > _DRAWN_LOGIT else Kind.FACE
    landmarks = tuple((x, y) for x, y in points)
    return Detection(kind, box_within(corners, region), score, landmarks=landmarks)
