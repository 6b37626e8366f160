"""The marks here are red patterns on grey, which a few lines can detect exactly."""

import weakref

import cv2
import numpy as np

from inkmatch.marks import Box, Detection, Kind, Origin
from inkmatch.media.picture import Picture
from inkmatch.vision.tracking import follow_marks


def frame(number, marks, blur=0.0):
    """`marks` maps a pattern's seed to its corner."""
    pixels = np.full((240, 400, 3), 120, np.uint8)
    for seed, (x, y) in marks.items():
        cells = np.random.default_rng(seed).integers(0, 150, (10, 10), np.uint8)
        pattern = cv2.resize(cells, (60, 60), interpolation=cv2.INTER_NEAREST)
        pattern = cv2.GaussianBlur(pattern, (0, 0), blur) if blur else pattern
        pixels[y : y + 60, x : x + 60] = np.dstack([np.full_like(pattern, 255), pattern, pattern])
    return Picture(pixels, (400, 240), time=number / 4)


def detect(picture, score=0.9):
    _, _, regions, _ = cv2.connectedComponentsWithStats(np.uint8(picture.pixels[..., 0] == 255))
    boxes = [Box(x, y, x + w, y + h) for x, y, w, h, _ in regions[1:].tolist()]
    guess = Detection(Kind.TATTOO, picture.frame, 0.0, Origin.GUESSED)
    return [Detection(Kind.TATTOO, box, score) for box in boxes] or [guess]


def spans(frames, detect=detect):
    return sorted((track.start, track.end) for track in follow_marks(frames, detect))


def test_a_moving_mark_is_one_track_with_its_sharpest_view_first():
    frames = [frame(n, {1: (10 + 20 * n, 50)} if n > 3 else {}, 0.8 * (n != 9)) for n in range(16)]
    (track,) = follow_marks(frames, detect)
    assert (track.start, track.end) == (1.0, 3.75)
    assert (track.views[0].picture.time, track.views[0].detection.box.x1) == (2.25, 190)
    times = sorted(view.picture.time for view in track.views)
    assert len(times) == 3 and min(np.diff(times)) >= 0.5


def test_marks_that_pass_each_other_keep_their_tracks():
    frames = [frame(n, {1: (10 + 40 * n, 40), 2: (330 - 40 * n, 104)}) for n in range(9)]
    tracks = list(follow_marks(frames, detect))
    rows = sorted([view.detection.box.y1 for view in track.views] for track in tracks)
    assert rows == [[40] * 3, [104] * 3]


def test_a_cut_to_another_mark_in_the_same_place_starts_a_track():
    assert spans(frame(n, {n // 4: (100, 100)}) for n in range(8)) == [(0, 0.75), (1, 1.75)]


def test_a_mark_hidden_for_a_moment_stays_one_track():
    assert spans(frame(n, {} if n in (3, 4) else {1: (9 * n, 9)}) for n in range(8)) == [(0, 1.75)]


def test_a_doubtful_glimpse_counts_only_if_there_is_nothing_else():
    def doubting(picture):
        return detect(picture, 0.4)

    glimpse = [frame(0, {}), frame(1, {5: (300, 150)}), frame(2, {})]
    steady = [frame(n, {1: (9 * n, 9)}) for n in range(3, 8)]
    assert spans(glimpse + steady, doubting) == [(0.75, 1.75)]
    (track,) = follow_marks(glimpse, doubting)
    assert track.views[0].picture.time == 0.25


def test_a_clip_with_no_detection_gives_its_best_guess():
    def guess(picture):
        return [Detection(Kind.TATTOO, picture.frame, 0.0, Origin.GUESSED)]

    (track,) = follow_marks([frame(n, {1: (50, 50)} if n == 5 else {}) for n in range(9)], guess)
    assert [view.picture.time for view in track.views] == [1.25]
    assert not list(follow_marks([frame(0, {})], lambda picture: []))


def test_a_still_scene_is_searched_once():
    calls = []
    frames = (frame(n, {1: (50, 50)}) for n in range(40))
    assert spans(frames, lambda picture: calls.append(1) or detect(picture)) == [(0, 9.75)]
    assert len(calls) == 1


def test_few_frames_are_held_however_long_the_clip():
    seen, held = [], []

    def frames():
        for n in range(300):
            picture = frame(n, {n // 10: (10 + 9 * (n % 10), 50)} if n % 10 else {})
            seen.append(weakref.ref(picture.pixels))
            held.append(sum(pixels() is not None for pixels in seen))
            yield picture

    assert len(spans(frames())) == 30
    assert max(held) < 20
