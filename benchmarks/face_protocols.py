"""Writes the face protocols that the data folder lacks, for `inkmatch evaluate`.

    python benchmarks/face_protocols.py DATA OUT

`link-reversed` searches composites with drawings. `age-younger`, `age-same` and `age-older` are
simulated: each subject's photo of median age is turned into a sketch by a filter and distorted.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from inkmatch.marks import Kind
from inkmatch.media.images import read_picture
from inkmatch.media.tables import read_table, write_table
from inkmatch.search.engine import Engine
from inkmatch.train.faces.distortion import misremembered, rounded
from inkmatch.vision.face_features import blurred
from inkmatch.vision.face_geometry import aligned, as_points
from inkmatch.vision.patches import level


def pencilled(face, random):
    image = level(face).astype(np.float32)
    lines = np.minimum(blurred(image, 0.8) / (blurred(image, 4) + 1), 1) ** 2.5
    shading = 0.55 + 0.45 * np.minimum(blurred(image, 2) / 150, 1)
    grain = 1 + 0.04 * random.standard_normal(face.shape)
    return misremembered(rounded(250 * lines * shading * grain), 0.03, random)


def write(folder, gallery, probes):
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "gallery.csv", ("path", "subject"), gallery)
    write_table(folder / "probes.csv", ("path", "subject"), probes)


def reverse_link(data, out):
    link = data / "protocols/face-link"
    drawings, composites = (
        [(str((link / row["path"]).resolve()), row["subject"]) for row in read_table(link / name)]
        for name in ("gallery.csv", "probes.csv")
    )
    mated = {subject for _, subject in composites}
    write(out / "link-reversed", composites, [row for row in drawings if row[1] in mated])


def ages(data, out):
    photos = defaultdict(list)
    for row in read_table(data / "faces/images.csv"):
        if row["age"]:
            photos[row["subject"]].append((int(row["age"]), str(data / "faces" / row["path"])))
    engine, random = Engine(), np.random.default_rng(0)
    (out / "sketches").mkdir(parents=True, exist_ok=True)
    galleries, sketches = defaultdict(list), {}
    for subject, own in photos.items():
        middle, source = sorted(own)[len(own) // 2]
        picture = read_picture(source)
        face = aligned(picture, as_points(engine.locate(picture, Kind.FACE)[0].landmarks))
        sketches[subject] = str(out / f"sketches/{subject}.png")
        cv2.imwrite(sketches[subject], pencilled(face, random))
        galleries["same"].append((source, subject))
        for age, path in own:
            if age != middle:
                galleries["younger" if age < middle else "older"].append((path, subject))
    for name, gallery in galleries.items():
        mated = sorted({subject for _, subject in gallery})
        write(out / f"age-{name}", gallery, [(sketches[subject], subject) for subject in mated])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    reverse_link(options.data.resolve(), options.out.resolve())
    ages(options.data.resolve(), options.out.resolve())
