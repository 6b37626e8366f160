import numpy as np
import pytest

from inkmatch.demo import faces, tattoos
from inkmatch.demo.designs import design
from inkmatch.demo.pictures import Pictures


@pytest.mark.parametrize("name", ["tattoo", "tattoo_sketch", "bare_skin", "face", "face_sketch"])
def test_a_seed_always_gives_the_same_file(pictures, tmp_path, name):
    again = getattr(Pictures(tmp_path), name)(0)
    assert again.read_bytes() == getattr(pictures, name)(0).read_bytes()
    assert list(tmp_path.iterdir()) == [again]


def test_every_seed_has_a_design_of_its_own():
    outlines = [np.concatenate([shape.path for shape in design(seed)]) for seed in range(48)]
    assert all(np.isfinite(outline).all() for outline in outlines)
    assert len({outline.tobytes() for outline in outlines}) == 48


@pytest.mark.parametrize(("seed", "view"), [(1, 0), (5, 2)])
def test_the_box_fits_the_ink(seed, view):
    inked, box = tattoos.photo(seed, view)
    bare, _ = tattoos.photo(seed, view, inked=False)
    rows, columns = np.nonzero((bare.astype(int) - inked).max(-1) > 20)
    assert box == pytest.approx((columns.min(), rows.min(), columns.max(), rows.max()), abs=4)


def test_the_eyes_are_where_they_are_said_to_be():
    pixels, box, eyes = faces.photo(0)
    for x, y in eyes:
        assert box.x1 < x < box.x2
        assert pixels[round(y), round(x)].max() < 50 < pixels[round(y) + 40, round(x)].max()
