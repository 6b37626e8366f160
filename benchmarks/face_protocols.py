"""Writes the face protocols that the data folder lacks, for `inkmatch evaluate`.

    python benchmarks/face_protocols.py DATA OUT

`link-reversed` searches composites with drawings. `age-younger`, `age-same` and `age-older` are
simulated: each subject's photo of median age is turned into a sketch by a filter and distorted.
Their galleries hold the distractors too.
`hard-sketches` and `hard-photos` are `face-drawn` without its distractors, with one side altered.
"""

import argparse
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from inkmatch.marks import Kind
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture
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


def read(folder):
    """A protocol's gallery and probes, as rows of path and subject."""
    return [
        [(str((folder / row["path"]).resolve()), row["subject"]) for row in read_table(folder / n)]
        for n in ("gallery.csv", "probes.csv")
    ]


def write(folder, gallery, probes):
    """Rows are path and subject, and then perhaps a group."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in ("gallery.csv", gallery), ("probes.csv", probes):
        write_table(folder / name, ("path", "subject", "group")[: len(rows[0])], rows)


def reverse_link(data, out):
    drawings, composites = read(data / "protocols/face-link")
    mated = {subject for _, subject in composites}
    write(out / "link-reversed", composites, [row for row in drawings if row[1] in mated])


def sideways(image, random):
    return image.rotate(random.choice([90, 180, 270]), expand=True)


def tilted(image, random):
    angle = random.choice([-1, 1]) * random.uniform(10, 30)
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def on_a_page(image, random):
    """Somewhere on an A4 scan, a third of its height."""
    page = Image.new("RGB", (1240, 1754), "white")
    page.paste(ImageOps.contain(image, (600, 600)), random.integers((640, 1154)).tolist())
    return page


def hard_files(data, out):
    gallery, sketches = read(data / "protocols/face-drawn")
    mated = {subject for _, subject in sketches}
    photos = [row for row in gallery if row[1] in mated]
    bystanders = [path for path, subject in gallery if subject not in mated]
    engine, random = Engine(), np.random.default_rng(0)

    def tight(image, random):
        return image.crop(engine.locate(Picture.of(np.asarray(image)), Kind.FACE)[0].box)

    def in_a_group(image, random):
        people = [image, *map(Image.open, random.choice(bystanders, 3))]
        group = Image.new("RGB", (4 * image.width, image.height))
        for place, person in zip(random.permutation(4), people, strict=True):
            group.paste(ImageOps.fit(person, image.size), (place * image.width, 0))
        return group

    def altered(rows, changes):
        """Each row gets one change, in turn, and the change's name as its group."""
        for (path, subject), change in zip(rows, cycle(changes)):
            copy = out / "altered" / f"{subject}-{'sketch' if rows is sketches else 'photo'}.jpg"
            change(Image.open(path).convert("RGB"), random).save(copy, quality=92)
            yield str(copy), subject, change.__name__.replace("_", " ")

    (out / "altered").mkdir(parents=True, exist_ok=True)
    probes = list(altered(sketches, (sideways, tilted, tight, on_a_page)))
    write(out / "hard-sketches", photos, probes)
    enrolled = list(altered(photos, (sideways, tilted, tight, in_a_group)))
    groups = {subject: group for _, subject, group in enrolled}
    probes = [(path, subject, groups[subject]) for path, subject in sketches]
    write(out / "hard-photos", [row[:2] for row in enrolled], probes)


def ages(data, out):
    photos, distractors = defaultdict(list), []
    for row in read_table(data / "faces/images.csv"):
        path = str(data / "faces" / row["path"])
        if row["age"]:
            photos[row["subject"]].append((int(row["age"]), path))
        elif row["split"] == "distractor":
            distractors.append((path, row["subject"], row["dataset"]))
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
        probes = [(sketches[each], each, "fgnet") for each in sorted({s for _, s in gallery})]
        write(out / f"age-{name}", [(*row, "fgnet") for row in gallery] + distractors, probes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    for protocols in reverse_link, ages, hard_files:
        protocols(options.data.resolve(), options.out.resolve())
