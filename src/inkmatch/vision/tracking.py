"""Following each mark through a video's frames, to keep only its best few views."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import Box, Detection, Kind, Origin
from inkmatch.media.picture import Picture, Pixels
from inkmatch.vision.patches import resize, to_grey

type _Grey = NDArray[np.float32]

_LOST_AFTER = 2.0  # seconds
_VIEWS_APART = 0.5  # seconds
_MOST_TRACKS = 16
_CERTAIN = 0.6
_CHANGE_LEVELS = 6

# Correlation of two sightings' detail: enough if they lie close, and enough wherever they lie.
_ALIKE_NEARBY = 0.45
_ALIKE_ANYWHERE = 0.6


@dataclass(frozen=True, slots=True)
class View:
    """A mark in one frame. Its time is `picture.time`."""

    picture: Picture
    detection: Detection


@dataclass(frozen=True, slots=True)
class Track:
    """One mark, seen from `start` to `end` seconds. Its `views` come best first."""

    kind: Kind
    start: float
    end: float
    views: tuple[View, ...]


@dataclass(frozen=True, slots=True)
class _Sighting:
    view: View
    time: float
    quality: float
    detail: _Grey


@dataclass(slots=True, eq=False)
class _Trail:
    """A track that may yet go on."""

    last: _Sighting
    start: float
    end: float
    best: list[_Sighting] = field(default_factory=list)

    @property
    def kind(self) -> Kind:
        return self.last.view.detection.kind

    def add(self, sighting: _Sighting, views: int) -> None:
        """Neighbouring frames show the same thing, so only the best of them is kept."""
        self.last, self.end = sighting, max(self.end, sighting.time)
        ranked = sorted([*self.best, sighting], key=lambda seen: -seen.quality)
        self.best = []
        for seen in ranked:
            if all(abs(seen.time - kept.time) >= _VIEWS_APART for kept in self.best):
                self.best.append(seen)
        del self.best[views:]

    def track(self) -> Track:
        # A view far worse than the best would only add strangers to a search.
        good = (seen.view for seen in self.best if seen.quality >= self.best[0].quality / 3)
        return Track(self.kind, self.start, self.end, tuple(good))


def follow_marks(
    frames: Iterable[Picture], detect: Callable[[Picture], Sequence[Detection]], views: int = 3
) -> Iterator[Track]:
    """Each mark's track as it ends, holding only the frames that are some live track's best.

    Guesses, and doubtful marks seen in one frame alone, give a track only if no other of their
    kind is found in the whole clip.
    """
    found: set[Kind] = set()
    doubtful: dict[Kind, _Trail] = {}
    for trail in _trails(frames, detect, views):
        detection = trail.last.view.detection
        glimpsed = trail.start == trail.end and detection.score < _CERTAIN
        if detection.origin is Origin.GUESSED or (detection.origin is Origin.DETECTED and glimpsed):
            kept = doubtful.setdefault(trail.kind, trail)
            kept.start, kept.end = min(kept.start, trail.start), max(kept.end, trail.end)
            kept.add(trail.last, views)
        else:
            found.add(trail.kind)
            yield trail.track()
    yield from (trail.track() for kind, trail in doubtful.items() if kind not in found)


def _trails(
    frames: Iterable[Picture], detect: Callable[[Picture], Sequence[Detection]], views: int
) -> Iterator[_Trail]:
    live: list[_Trail] = []
    searched, searched_at = None, 0.0
    for number, picture in enumerate(frames):
        time = float(number) if picture.time is None else picture.time
        scene = _grey(picture.pixels, (96, 96))
        # A fixed camera shows the same thing for hours, and detection is the costly step.
        if searched is not None and np.abs(scene - searched).max() < _CHANGE_LEVELS:
            for trail in live:
                if trail.last.time == searched_at:
                    trail.end = time
            continue
        searched, searched_at = scene, time
        sightings = [_sight(picture, found, time) for found in detect(picture)[:_MOST_TRACKS]]
        real = [seen for seen in sightings if seen.view.detection.origin is not Origin.GUESSED]
        owners = _assign(live, real)
        for index, seen in enumerate(real):
            if index not in owners:
                live.append(owners.setdefault(index, _Trail(seen, time, time)))
            owners[index].add(seen, views)
        for seen in sightings:
            if seen.view.detection.origin is Origin.GUESSED:
                yield _Trail(seen, time, time)
        live.sort(key=lambda trail: trail.end)
        while live and (len(live) > _MOST_TRACKS or time - live[0].end > _LOST_AFTER):
            yield live.pop(0)
    yield from sorted(live, key=lambda trail: trail.start)


def _assign(trails: Sequence[_Trail], sightings: Sequence[_Sighting]) -> dict[int, _Trail]:
    """The trail that each sighting continues, if any. The most alike pairs choose first."""
    pairs = [
        (likeness, index, trail)
        for index, seen in enumerate(sightings)
        for trail in trails
        if (likeness := _likeness(trail.last, seen)) > 0
    ]
    owners: dict[int, _Trail] = {}
    for _, index, trail in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in owners and trail not in owners.values():
            owners[index] = trail
    return owners


def _likeness(before: _Sighting, now: _Sighting) -> float:
    """Positive if they show one mark. Place alone would join two across a cut."""
    first, second = before.view.detection, now.view.detection
    if first.kind is not second.kind:
        return 0.0
    if second.origin is Origin.GIVEN:
        return 1.0
    # The middle of one slides over the other, since a detector's boxes jitter.
    fits = cv2.matchTemplate(before.detail, now.detail[6:-6, 6:-6], cv2.TM_CCOEFF_NORMED)
    reach = max(first.box.width, first.box.height)
    distance = math.dist(_centre(first.box), _centre(second.box)) / reach
    needed = _ALIKE_NEARBY if distance < 1 else _ALIKE_ANYWHERE
    return float(fits.max()) + 1 / (1 + distance) if fits.max() > needed else 0.0


def _sight(picture: Picture, detection: Detection, time: float) -> _Sighting:
    box = detection.box
    # At one size for all, a small mark is as soft as a blurred one.
    grey = _grey(picture.crop(box, 128), (128, 128))
    sharpness = float(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), cv2.CV_32F).std())
    width, height = picture.size
    whole = box.x1 > 0 and box.y1 > 0 and box.x2 < width and box.y2 < height
    quality = max(detection.score, 0.05) * sharpness * (1.0 if whole else 0.7)
    small = cv2.resize(grey, (40, 40), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 3)
    return _Sighting(View(picture, detection), time, quality, np.asarray(detail, np.float32))


def _grey(pixels: Pixels, size: tuple[int, int]) -> _Grey:
    return resize(to_grey(pixels), size).astype(np.float32)


def _centre(box: Box) -> tuple[float, float]:
    return (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
