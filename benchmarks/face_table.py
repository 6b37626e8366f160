"""The paper's tables 3 and 4 on our data: each feature alone and with each method.

    python benchmarks/face_protocols.py DATA EXTRA
    python benchmarks/face_table.py DATA EXTRA [--network FACE.onnx]

Every method gets the same 200 principal components, the same training pairs with their
augmentation, and its default settings. Galleries hold only the mates' own data set.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from face_baselines import CrossAxes, class_sparse_encoder, dictionary
from sklearn.decomposition import PCA

from inkmatch.evaluate.metrics import cmc, first_ranks
from inkmatch.media.manifest import Manifest
from inkmatch.search.engine import Engine
from inkmatch.train.faces.album import Album, composites, distorted
from inkmatch.train.faces.fitting import hold_out
from inkmatch.train.faces.portraits import portray, read_mated
from inkmatch.train.faces.run import read_landmarks
from inkmatch.transform import DeepTransformer, EuclideanMatcher, NetworkMatcher, PairWhitening
from inkmatch.vision.face_features import features
from inkmatch.vision.face_model import HEADS, Domain
from inkmatch.vision.face_network import FaceNetwork

COMPONENTS = 200


class Column(NamedTuple):
    title: str
    head: str
    rank: int
    probes: list
    gallery: list
    reverse: bool


def columns(data, extra, engine):
    def faces(table, groups=None):
        items = [i for i in Manifest(table, print) if not groups or i.metadata["group"] in groups]
        return [portray(i, Domain.PHOTO, engine, engine.faces.model.cascade, {}) for i in items]

    def column(title, folder, head, rank, groups=None, reverse=False):
        views = faces(folder / "probes.csv"), faces(folder / "gallery.csv", groups)
        return Column(f"{title}, rank-{rank}", head, rank, *views, reverse)

    protocols = data / "protocols"
    return [
        column("drawn", protocols / "face-drawn", "drawn", 1, {"cufsf"}),
        column("younger", extra / "age-younger", "drawn", 10, {"fgnet"}),
        column("older", extra / "age-older", "drawn", 10, {"fgnet"}),
        column("composite", protocols / "face-composite-small", "composite", 10),
        column("link", protocols / "face-link", "link", 10),
        column("reversed", extra / "link-reversed", "link", 10, reverse=True),
    ]


def methods(coupling):
    def deep(layers, whitening=None):
        whitening = whitening or PairWhitening()
        return DeepTransformer(layers, coupling=coupling, max_iter=10, whitening=whitening)

    differences = PairWhitening(100, shrinkage=1.0)
    return {
        "alone, Euclidean": EuclideanMatcher(normalize=False),
        "whitened, Euclidean": EuclideanMatcher(PairWhitening()),
        "whitened, network": NetworkMatcher(PairWhitening(), max_iter=8),
        "1 layer, Euclidean": EuclideanMatcher(deep(1)),
        "1 layer, network": NetworkMatcher(deep(1), max_iter=8),
        "2 layers, Euclidean": EuclideanMatcher(deep(2)),
        "2 layers, network": NetworkMatcher(deep(2), max_iter=8),
        "CCA": EuclideanMatcher(CrossAxes(whiten=True)),
        "PLS": EuclideanMatcher(CrossAxes()),
        "differences whitened": EuclideanMatcher(differences),
        "that, then 2 layers": EuclideanMatcher(deep(2, differences)),
    }


def augmented(album, extractors, random):
    """With the generated pairs of every second subject, which halves the time to describe them."""
    donors, others = hold_out(album, random)
    subjects = donors + others
    generated = *distorted(album, subjects, random), *composites(album, subjects, {*donors}, random)
    kept = set(subjects[::2])
    return album + Album.of([each for each in generated if each.subject in kept], extractors, iter)


def described(album, extractors, names):
    """For each feature: its title, the album's rows, and a function from faces to rows."""
    for title, name in names.items():
        grids, extract = album.grids[name], extractors[name]
        yield (
            title,
            grids.reshape(len(grids), -1),
            lambda faces, extract=extract: np.array([extract(face).ravel() for face in faces]),
        )
    faces = [portrait.face for portrait in album.portraits]
    taught = [each for each in album.portraits if each.domain is not Domain.COMPOSITE]
    for title, learn in {"dictionary": dictionary, "L-CSSE": class_sparse_encoder}.items():
        encode = learn([each.face for each in taught], [each.subject for each in taught])
        yield title, encode(faces), encode


def share(matcher, column, probes, gallery):
    if column.reverse:
        alike = matcher.similarity(gallery, probes).T
    else:
        alike = matcher.similarity(probes, gallery)
    subjects, owner = np.unique([each.subject for each in column.gallery], return_inverse=True)
    best = np.stack([alike[:, owner == n].max(axis=1) for n in range(len(subjects))], axis=1)
    mated = np.array([each.subject for each in column.probes])[:, None] == subjects
    return 100 * float(cmc(first_ranks(best, mated), column.rank))


def fit(album, extractors):
    """For each feature: its title, its encoder, its PCA, and its matchers by method and head."""
    subjects = sorted({portrait.subject for portrait in album.portraits})
    owners = np.array([portrait.subject for portrait in album.portraits])
    real = np.array([not portrait.generated for portrait in album.portraits])
    names = {"dense SIFT": "sift", "tokens": "tokens"}
    names |= {"ONNX network": "onnx"} if "onnx" in extractors else {}
    for title, rows, encode in described(album, extractors, names):
        reduce = PCA(min(COMPONENTS, rows.shape[1]), iterated_power=2, random_state=0)
        rows = reduce.fit(rows[real]).transform(rows).astype(np.float32)
        fitted = defaultdict(dict)
        for head, domains in HEADS.items():
            x, y = album.pairs(domains, subjects)
            for method, matcher in methods("symmetric" if head == "link" else "semi").items():
                labels = {"subjects": owners[x]} if isinstance(matcher, NetworkMatcher) else {}
                fitted[method][head] = matcher.fit(rows[x], rows[y], **labels)
        yield title, encode, reduce, fitted


def compare(fits, tests):
    print(f"| feature | method | {' | '.join(test.title for test in tests)} |")
    print("|---" * (len(tests) + 2) + "|")
    for title, encode, reduce, fitted in fits:
        views = [
            [reduce.transform(encode([p.face for p in side])) for side in (t.probes, t.gallery)]
            for t in tests
        ]
        for method, heads in fitted.items():
            cells = [share(heads[t.head], t, *view) for t, view in zip(tests, views, strict=True)]
            print(f"| {title} | {method} | {' | '.join(f'{c:.0f}' for c in cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("extra", type=Path)
    parser.add_argument("--network", type=Path)
    parser.add_argument("--pixel-range", type=float, nargs=2, default=(-1, 1))
    options = parser.parse_args()
    engine, random = Engine(), np.random.default_rng(0)
    available = features(engine.network, FaceNetwork(options.network, options.pixel_range))
    names = ["sift", "tokens", *(["onnx"] if options.network else [])]
    extractors = {name: available[name] for name in names}
    cascade, known = engine.faces.model.cascade, read_landmarks(options.data / "faces")
    mated = read_mated(options.data / "faces/images.csv")
    portraits = [portray(*row, engine, cascade, known) for row in mated]
    album = augmented(Album.of(portraits, extractors, iter), extractors, random)
    compare(fit(album, extractors), columns(options.data, options.extra, engine))


if __name__ == "__main__":
    main()
