"""Tattoo search through the engine, on drawn pictures."""

import cv2
import numpy as np
import pytest

from inkmatch.demo import tattoos
from inkmatch.errors import UsageError
from inkmatch.marks import CODE_BYTES, Among, Box, Hint, Kind, Origin, QueryKind
from inkmatch.media.picture import Picture
from inkmatch.train.wear import stamp
from inkmatch.vision.patches import to_grey
from inkmatch.vision.tattoo_features import TattooFeatures

SEEDS = range(8)
MATE = 3


def encoded(engine, pixels, box=None):
    picture = Picture.of(np.ascontiguousarray(pixels))
    return engine.encode(picture, engine.locate(picture, Kind.TATTOO, Hint(box))[0])


def compared(engine, pixels, encodings, kind=QueryKind.TATTOO, box=None):
    matcher = engine.matcher(kind, Among.PHOTOS)
    probe = matcher.probes(Picture.of(np.ascontiguousarray(pixels)), Hint(box))[0]
    return matcher.compare(probe, [encoding.features for encoding in encodings])


def first(comparisons):
    return int(np.argmax([comparison.score for comparison in comparisons]))


@pytest.fixture(scope="module")
def enrolled(engine):
    return [encoded(engine, tattoos.photo(seed)[0]) for seed in SEEDS]


@pytest.fixture(scope="module")
def query():
    return tattoos.photo(MATE, view=1)


HARD = {
    "plain": lambda pixels, box: pixels,
    "sideways": lambda pixels, box: np.rot90(pixels),
    "upside down": lambda pixels, box: np.rot90(pixels, 2),
    "mirrored": lambda pixels, box: pixels[:, ::-1],
    "grey": lambda pixels, box: np.repeat(to_grey(pixels)[..., None], 3, 2),
    "small": lambda pixels, box: cv2.resize(pixels, (90, 112), interpolation=cv2.INTER_AREA),
    "half": lambda pixels, box: pixels[: (box.y1 + box.y2) // 2],
}


@pytest.mark.parametrize("name", HARD)
def test_a_hard_query_finds_its_mate(engine, enrolled, query, name):
    assert first(compared(engine, HARD[name](*query), enrolled)) == MATE


def test_a_sketch_finds_its_photo(engine, enrolled):
    found = [
        first(compared(engine, tattoos.sketch(seed), enrolled, QueryKind.TATTOO_SKETCH))
        for seed in SEEDS[:4]
    ]
    assert found == list(SEEDS[:4])


def test_corresponding_points_lie_on_the_same_ink(engine, enrolled):
    pixels = tattoos.photo(MATE)[0]
    turned = compared(engine, np.rot90(pixels), enrolled)[MATE]
    ours, theirs = np.array(turned.points).swapaxes(0, 1)
    expected = np.stack([pixels.shape[1] - ours[:, 1], ours[:, 0]], axis=1)
    assert len(ours) >= 12 and not turned.mirrored
    assert np.median(np.linalg.norm(theirs - expected, axis=1)) < 6


def test_a_score_does_not_depend_on_the_other_marks(engine, enrolled, query):
    together = compared(engine, query[0], enrolled)
    assert compared(engine, query[0], enrolled[2:4]) == together[2:4]
    assert compared(engine, query[0], []) == []


def test_a_shared_ruler_and_watermark_are_no_evidence(engine, enrolled):
    def stamped(seed):
        pixels, box = tattoos.photo(seed)
        crop = pixels[max(0, box.y1 - 60) : box.y2 + 60, max(0, box.x1 - 60) : box.x2 + 60]
        for number in range(4):
            crop = stamp(cv2.resize(crop, (360, 420)), number)
        return crop

    whole = Box(0, 0, 360, 420)
    stranger = encoded(engine, stamped(5), whole)
    assert first(compared(engine, stamped(MATE), [stranger, enrolled[MATE]], box=whole)) == 1


def test_what_is_stored_is_small_and_reads_back(enrolled):
    for encoding in enrolled:
        (look,) = TattooFeatures.read(encoding.features)
        assert bytes(look) == encoding.features
        assert len(encoding.features) <= 16_000
        assert len(encoding.codes) % CODE_BYTES == 0


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (700, 3), (40, 40)])
@pytest.mark.parametrize("kind", [QueryKind.TATTOO, QueryKind.TATTOO_SKETCH])
def test_a_blank_picture_of_any_shape_is_searchable_as_a_guess(engine, enrolled, shape, kind):
    blank = np.full((*shape, 3), 200, np.uint8)
    (probe,) = engine.matcher(kind, Among.PHOTOS).probes(Picture.of(blank), Hint())
    assert probe.detection.origin is Origin.GUESSED
    assert all(0 <= each.score < 3 for each in compared(engine, blank, enrolled, kind))


def test_a_close_up_is_also_searched_whole_and_a_distant_tattoo_is_not(engine, query):
    matcher, (pixels, (x1, y1, x2, y2)) = engine.matcher(QueryKind.TATTOO, Among.PHOTOS), query
    close = Picture.of(pixels[y1 : (y1 + y2) // 2, x1:x2].copy())
    distant = Picture.of(cv2.copyMakeBorder(pixels, *[90] * 4, cv2.BORDER_REPLICATE))
    for picture, whole in (close, True), (distant, False):
        boxes = [probe.detection.box for probe in matcher.probes(picture, Hint())]
        assert (picture.frame in boxes) == whole


def test_tattoos_are_not_searched_among_sketches(engine):
    with pytest.raises(UsageError, match="only a face-sketch query"):
        engine.matcher(QueryKind.TATTOO, Among.SKETCHES)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        (QueryKind.TATTOO, [(80, 80), (400, 80), (1000, 80)]),
        (QueryKind.TATTOO_SKETCH, [(160, 160), (800, 160), (4000, 500)]),
    ],
)
def test_the_lists_grow_with_the_gallery_within_bounds(engine, kind, sizes):
    matcher = engine.matcher(kind, Among.PHOTOS)
    galleries = 1000, 5000, 10**8
    assert [(matcher.screened_size(n), matcher.shortlist_size(n)) for n in galleries] == sizes
