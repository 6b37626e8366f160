"""Searching with sketches of faces that the project draws itself."""

import subprocess
import sys

import numpy as np
import pytest

from inkmatch.demo import faces
from inkmatch.marks import CODE_BYTES, Among, Hint, Kind, QueryKind, SketchType
from inkmatch.media.picture import Picture

SEEDS = range(8)


@pytest.fixture(scope="module")
def sketches():
    return [Picture.of(faces.sketch(seed)) for seed in SEEDS]


@pytest.fixture(scope="module")
def photos(engine):
    pictures = [Picture.of(faces.photo(seed)[0]) for seed in SEEDS]
    return [engine.encode(each, engine.locate(each, Kind.FACE)[0]) for each in pictures]


def scores(matcher, probe, encodings):
    return [each.score for each in matcher.compare(probe, [e.features for e in encodings])]


def distance(probe, encoding):
    codes = np.frombuffer(encoding.codes, np.uint8).reshape(-1, CODE_BYTES)
    return np.bitwise_count(codes ^ np.frombuffer(probe.codes, np.uint8)).sum(axis=1).min()


@pytest.mark.parametrize("sketch_type", SketchType)
def test_a_sketch_finds_its_photo_by_score_and_by_code(engine, sketches, photos, sketch_type):
    matcher = engine.matcher(QueryKind.FACE_SKETCH, Among.PHOTOS)
    probes = [matcher.probes(each, Hint(sketch_type=sketch_type))[0] for each in sketches]
    by_score = [np.argmax(scores(matcher, probe, photos)) for probe in probes]
    assert np.equal(by_score, SEEDS).sum() >= 6
    # Codes only make the shortlist. Which is nearest can turn on a bit that CPUs round differently.
    bits = np.array([[distance(probe, each) for each in photos] for probe in probes])
    mated = np.eye(len(SEEDS), dtype=bool)
    assert bits[mated].mean() + 8 < bits[~mated].mean()


def test_a_tight_crop_is_not_taken_for_identity(engine, sketches, photos):
    def tight(picture):
        box = engine.locate(picture, Kind.FACE)[0].box
        return Picture.of(picture.pixels[box.y1 : box.y2, box.x1 : box.x2].copy())

    matcher = engine.matcher(QueryKind.FACE_SKETCH, Among.PHOTOS)
    cut = [tight(Picture.of(faces.photo(seed)[0])) for seed in SEEDS]
    cut = [engine.encode(each, engine.locate(each, Kind.FACE)[0]) for each in cut]
    hint, mated = Hint(sketch_type=SketchType.DRAWN), np.eye(len(SEEDS), dtype=bool)
    probes = [matcher.probes(tight(each), hint)[0] for each in sketches]
    among_whole = np.array([scores(matcher, probe, photos) for probe in probes])
    among_cut = np.array([scores(matcher, probe, cut) for probe in probes])
    whole = np.array([scores(matcher, matcher.probes(each, hint)[0], photos) for each in sketches])
    assert among_whole[mated].mean() > among_whole[~mated].mean() + 0.9
    assert among_cut[~mated].mean() < whole[~mated].mean() + 0.25


@pytest.mark.parametrize("sketch_type", SketchType)
def test_sketches_of_both_types_link_in_one_gallery(engine, sketches, sketch_type):
    matcher = engine.matcher(QueryKind.FACE_SKETCH, Among.SKETCHES)
    assert (matcher.kind, matcher.top) == (Kind.FACE_SKETCH, 50)
    same, other = (
        [
            engine.encode(each, engine.locate(each, Kind.FACE_SKETCH, hint)[0])
            for each in sketches[:4]
        ]
        for hint in (
            Hint(sketch_type=sketch_type),
            *(Hint(sketch_type=t) for t in SketchType if t != sketch_type),
        )
    )
    copy = Picture.of(np.ascontiguousarray(sketches[2].pixels[::2, ::2]))
    probe = matcher.probes(copy, Hint(sketch_type=sketch_type))[0]
    apart = [scores(matcher, probe, enrolled) for enrolled in (same, other)]
    assert np.argmax(apart, axis=1).tolist() == [2, 2]
    assert scores(matcher, probe, same + other) == apart[0] + apart[1]


def test_a_score_does_not_depend_on_the_rest_of_the_shortlist(engine, sketches, photos):
    matcher = engine.matcher(QueryKind.FACE_SKETCH, Among.PHOTOS)
    probe = matcher.probes(sketches[0], Hint())[0]
    together = scores(matcher, probe, photos)
    assert together == [scores(matcher, probe, [each])[0] for each in photos]
    assert len(set(together)) == len(photos)
    assert min(together) > 0
    assert matcher.compare(probe, []) == []


def test_the_shortlist_grows_with_the_gallery_within_bounds(engine):
    matcher = engine.matcher(QueryKind.FACE_SKETCH, Among.PHOTOS)
    sizes = [matcher.shortlist_size(marks) for marks in (0, 70, 10**4, 10**6, 10**9)]
    assert sizes == [0, 70, 2_000, 20_000, 50_000]


def test_searching_does_not_load_scikit_learn():
    code = "import sys, inkmatch.search.faces; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
