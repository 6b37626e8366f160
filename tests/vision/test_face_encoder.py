"""Aligning and encoding faces that the project draws itself, with the shipped model."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from inkmatch.demo import faces
from inkmatch.errors import InputError, ModelError
from inkmatch.marks import CODE_BYTES, Box, Detection, Hint, Kind, Origin, SketchType
from inkmatch.media.picture import Picture
from inkmatch.vision.face_geometry import TEMPLATE, Canvas, as_points, from_eyes, pose
from inkmatch.vision.face_head import similarity
from inkmatch.vision.face_model import MODEL_FILE, FaceModel
from inkmatch.vision.files import SHIPPED


@pytest.fixture(scope="module")
def portrait():
    pixels, box, eyes = faces.photo(3)
    return Picture.of(pixels), box, as_points(eyes)


def pairs(points):
    return tuple((point.real, point.imag) for point in points.tolist())


def eye_error(found, eyes):
    return np.abs(as_points(found.landmarks)[:2] - eyes).max() / abs(eyes[1] - eyes[0])


@given(
    st.complex_numbers(max_magnitude=1e4), st.complex_numbers(min_magnitude=1, max_magnitude=1e3)
)
def test_a_pose_is_recovered(origin, unit):
    assert pose(origin + unit * TEMPLATE) == pytest.approx((origin, unit), abs=1e-6)


@pytest.mark.parametrize("step", [1, 1j, -0.7 + 0.7j, 3, 5j])
def test_a_view_and_its_mirror_image_are_centred_where_asked(step):
    grey = np.zeros((200, 300), np.uint8)
    cv2.circle(grey, (161, 93), 12, 255, -1)
    canvas, centre = Canvas(grey, 40 + 10j, 0.5), 40 + 10j + 2 * (161 + 93j)
    for source, at in ((canvas, centre), (canvas.mirrored(), -centre.conjugate())):
        moments = cv2.moments(source.sample(at, 2 * step, (41, 41)))
        middle = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        assert middle == pytest.approx((20, 20), abs=0.1)


def test_rough_landmarks_converge(engine, portrait):
    picture, box, eyes = portrait
    random, found = np.random.default_rng(0), []
    for _ in range(5):
        noise = random.normal(0, 0.1, 10).view(complex) * abs(eyes[1] - eyes[0])
        rough = Detection(Kind.FACE, box, 0.9, landmarks=pairs(from_eyes(*eyes) + noise))
        found.append(engine.faces.refine(picture, rough, Hint()))
    assert max(eye_error(each, eyes) for each in found) < 0.1
    assert max(eye_error(each, as_points(found[0].landmarks)[:2]) for each in found) < 0.03


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("tight", [False, True])
def test_a_face_is_found_in_a_bare_box_at_any_right_angle(engine, portrait, turns, tight):
    picture, box, eyes = portrait
    pixels = picture.pixels
    if tight:
        pixels, eyes = pixels[box.y1 : box.y2, box.x1 : box.x2], eyes - complex(box.x1, box.y1)
    for _ in range(turns):
        pixels, eyes = np.rot90(pixels), -1j * eyes + 1j * (pixels.shape[1] - 1)
    turned = Picture.of(np.ascontiguousarray(pixels))
    guess = Detection(Kind.FACE, turned.frame, 0, Origin.GUESSED)
    assert eye_error(engine.faces.refine(turned, guess, Hint()), eyes) < 0.1


@pytest.mark.parametrize("order", [1, -1])
def test_given_eyes_are_kept_in_either_order(engine, portrait, order):
    picture, _, eyes = portrait
    (found,) = engine.locate(picture, Kind.FACE, Hint(eyes=pairs(eyes[::order])))
    assert found.landmarks[:2] == pairs(eyes)
    assert found.origin is Origin.GIVEN
    assert found.box != picture.frame
    assert all(found.box.x1 < x < found.box.x2 for x, _ in found.landmarks)
    assert all(found.box.y1 < y < found.box.y2 for _, y in found.landmarks)


def test_eyes_in_one_place_are_refused(engine, portrait):
    with pytest.raises(InputError, match="two pixels apart"):
        engine.locate(portrait[0], Kind.FACE, Hint(eyes=((50, 50), (50.5, 50))))


def test_a_large_file_that_is_decoded_small_encodes_alike(engine, portrait):
    picture, _, eyes = portrait
    size = tuple(8 * side for side in picture.size)
    large = Picture(picture.pixels, size, enlarge=lambda _: cv2.resize(picture.pixels, size))
    embeddings = []
    for each, scale in ((picture, 1), (large, 8)):
        (found,) = engine.locate(each, Kind.FACE, Hint(eyes=pairs(eyes * scale)))
        embeddings.append(engine.faces.unpack([engine.encode(each, found).features], "drawn")[1])
    assert embeddings[0][0, :-1] @ embeddings[1][0, :-1] > 0.95


def test_a_sketch_is_typed_and_the_type_can_be_corrected(engine):
    picture = Picture.of(faces.sketch(3))
    found = engine.locate(picture, Kind.FACE_SKETCH)[0]
    assert found.sketch_type in SketchType
    encodings = set()
    for wanted in SketchType:
        told = engine.locate(picture, Kind.FACE_SKETCH, Hint(sketch_type=wanted))[0]
        assert told == replace(found, sketch_type=wanted)
        encodings.add(engine.encode(picture, told))
    assert len(encodings) == 2


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (900, 3), (64, 64)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_picture_without_a_face_still_encodes(engine, size, level):
    picture = Picture.of(np.full((*size, 3), level, np.uint8))
    guess = Detection(Kind.FACE, Box(0, 0, size[1], size[0]), 0, Origin.GUESSED)
    encoding = engine.encode(picture, engine.faces.refine(picture, guess, Hint()))
    assert len(encoding.codes) == 2 * CODE_BYTES
    embedding = engine.faces.unpack([encoding.features], "composite")[1]
    assert np.isfinite(similarity(embedding, embedding)).all()


def test_the_model_file_survives_a_round_trip(engine):
    assert engine.faces.model.to_bytes() == (SHIPPED / MODEL_FILE).read_bytes()


def test_an_unusable_model_file_is_named(tmp_path):
    path = tmp_path / MODEL_FILE
    path.write_bytes((SHIPPED / MODEL_FILE).read_bytes()[:5000])
    with pytest.raises(ModelError, match="damaged"):
        FaceModel.load(path)
    save_file({"weights": np.zeros(1)}, path)
    with pytest.raises(ModelError, match="not a face model"):
        FaceModel.load(path)
    save_file(load_file(path), path, {"inkmatch-faces": "99"})
    with pytest.raises(ModelError, match="later inkmatch"):
        FaceModel.load(path)
