"""Training on a small folder of drawn people, and searching with the result."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from inkmatch.demo import faces
from inkmatch.errors import InputError, ModelError, UsageError
from inkmatch.marks import Among, Hint, Kind, QueryKind
from inkmatch.media.picture import Picture
from inkmatch.search.engine import Engine
from inkmatch.train.faces import album
from inkmatch.train.faces.portraits import read_mated
from inkmatch.train.faces.run import train_faces
from inkmatch.vision.face_model import Domain
from inkmatch.vision.face_network import FaceNetwork

SUBJECTS = 30


def write_network(path, shape):
    """Averages squares of 8 pixels: a poor face network, but a real graph."""
    nodes = [
        helper.make_node(
            "Transpose", ["image"], ["first"], perm=[0, 3, 1, 2] if shape[3] == 3 else [0, 1, 2, 3]
        ),
        helper.make_node("AveragePool", ["first"], ["means"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Reshape", ["means", "flat"], ["vector"]),
    ]
    graph = helper.make_graph(
        nodes,
        "pool",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("vector", TensorProto.FLOAT, [1, "width"])],
        [numpy_helper.from_array(np.array([1, -1]), "flat")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)]), path
    )
    return path


def write_table(folder, rows, header="path,subject,kind"):
    (folder / "images.csv").write_text("\n".join([header, *rows]))
    return folder


@pytest.fixture
def rows(pictures):
    return [
        f"{path},{seed:03},{kind}"
        for seed in range(SUBJECTS)
        for path, kind in ((pictures.face(seed), "Photo"), (pictures.face_sketch(seed), "drawn"))
    ]


def test_a_model_with_an_operators_network_finds_new_subjects(rows, tmp_path, engine, monkeypatch):
    monkeypatch.setattr(album, "_COMPOSITES", (2, 60))
    network = write_network(tmp_path / "pool.onnx", ["batch", 1, 64, 64])
    out = tmp_path / "model"
    figures = train_faces(write_table(tmp_path, rows), out, names=["sift"], network=network)
    assert figures[0].head == "drawn"
    assert figures[0].new > 0.5

    network.unlink()
    trained = Engine(out)
    assert sorted(trained.faces.model.heads["drawn"].subspaces) == ["onnx", "sift"]
    assert trained.version(Kind.FACE) != engine.version(Kind.FACE)
    assert trained.version(Kind.TATTOO) == engine.version(Kind.TATTOO)
    photos = [Picture.of(faces.photo(seed)[0]) for seed in range(100, 106)]
    stored = [trained.encode(each, trained.locate(each, Kind.FACE)[0]).features for each in photos]
    matcher = trained.matcher(QueryKind.FACE_SKETCH, Among.PHOTOS)
    firsts = []
    for seed in range(100, 106):
        probe = matcher.probes(Picture.of(faces.sketch(seed)), Hint())[0]
        firsts.append(np.argmax([each.score for each in matcher.compare(probe, stored)]))
    assert np.sum(np.array(firsts) == np.arange(6)) >= 4

    with pytest.raises(UsageError, match="exists"):
        train_faces(tmp_path, out)


def test_no_row_of_a_test_subject_is_trained_on(rows, pictures, tmp_path):
    extra = [
        f"{pictures.face(0)},both,photo,train",
        f"{pictures.face_sketch(0)},both,drawn,train",
        f"{pictures.face_sketch(0)},both,composite,Test",
        f"{pictures.face(0)},no sketch,photo,",
    ]
    write_table(tmp_path, [f"{row}," for row in rows] + extra, "path,subject,kind,split")
    mated = read_mated(tmp_path / "images.csv")
    assert {item.subject for item, _ in mated} == {f"{seed:03}" for seed in range(SUBJECTS)}
    assert [domain for _, domain in mated[:2]] == [Domain.PHOTO, Domain.DRAWN]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:-1], "needs 30 subjects .* has 29"),
        (lambda rows: [*rows, rows[0].replace("Photo", "painted")], "'painted'.*row 62"),
        (lambda rows: [*rows, rows[0].replace(",000,", ",,")], "no subject"),
        (lambda rows: [*rows, "gone.jpg,000,photo"], "gone.jpg: there is no such file"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(rows, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_mated(write_table(tmp_path, change(rows)) / "images.csv")


@pytest.mark.parametrize(("name", "cause"), [("hog", "no feature 'hog'"), ("onnx", "--network")])
def test_a_wrong_feature_is_refused_before_any_work(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        train_faces(tmp_path, tmp_path / "model", names=[name])
    assert not (tmp_path / "model").exists()


def test_a_network_gets_the_same_image_in_either_layout(tmp_path):
    face = np.random.default_rng(0).integers(256, size=(196, 168), dtype=np.uint8)
    first, last = (
        FaceNetwork(write_network(tmp_path / f"{index}.onnx", shape), (0, 255))(face)
        for index, shape in enumerate(([1, 3, 112, 96], [1, 112, 96, 3]))
    )
    assert first.shape == (1, 1, 3 * 14 * 12)
    np.testing.assert_allclose(first, last, rtol=1e-5)


def test_an_unusable_network_is_named(tmp_path):
    (tmp_path / "text.onnx").write_text("not a graph")
    with pytest.raises(ModelError, match=r"text\.onnx: not a readable"):
        train_faces(tmp_path, tmp_path / "model", network=tmp_path / "text.onnx")
    with pytest.raises(ModelError, match="1 or 3 channels"):
        train_faces(
            tmp_path, tmp_path / "model", network=write_network(tmp_path / "a.onnx", [1, 5, 64, 64])
        )
