"""Tattoos that are nobody's mate: some through the real encoder, and many sampled from those."""

import pickle
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from inkmatch import Box, Kind
from inkmatch.marks import CODE_BYTES, Detection, Encoding
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture
from inkmatch.media.sources import Item, Sources
from inkmatch.search.engine import Engine
from inkmatch.train import artwork
from inkmatch.vision.tattoo_features import TattooFeatures

# How much of its parent's latent vector a sampled mark keeps. The rest is drawn with the covariance
# of all of them, so that the mean and the covariance stay those of the real marks.
KINSHIP = 0.9
LEAST_SIDE = 64
PHOTOS_PER_DESIGN = 2


def encoded(
    engine: Engine, boxes: Path, art: Path | None, wanted: int, kept: Path
) -> list[Encoding]:
    """`wanted` real encodings. They are appended to `kept`, so an interrupted run goes on."""
    rounds = []
    with kept.open("a+b") as file:
        file.seek(whole := 0)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                rounds.append(pickle.load(file))
                whole = file.tell()
        file.truncate(whole)
        done, start = sum(map(len, rounds)), time.process_time()
        turns = _turns(boxes, art, len(rounds))
        while done < wanted:
            picture, found = next(turns)
            rounds.append([engine.encode(picture, Detection(Kind.TATTOO, b, 1.0)) for b in found])
            file.write(pickle.dumps(rounds[-1]))
            done += len(found)
    print(f"{wanted:,} real distractors, in {time.process_time() - start:.0f} s more of CPU.")
    return [each for some in rounds for each in some][:wanted]


def _turns(boxes: Path, art: Path | None, first: int) -> Iterator[tuple[Picture, list[Box]]]:
    """Each photo's own boxes, then other crops of them for ever, with rendered designs between."""
    by_photo = defaultdict(list)
    for item in Sources([boxes], enrolling=False):
        box = item.hint.box if isinstance(item, Item) else None
        if box and min(box.width, box.height) >= LEAST_SIDE:
            by_photo[item.path].append(box)
    paths, designs = sorted(by_photo), art and artwork.Artwork.read(art)
    for turn in count(first):
        rng = np.random.default_rng(turn)
        group, place = divmod(turn, PHOTOS_PER_DESIGN + bool(designs))
        if place == PHOTOS_PER_DESIGN:
            ink = np.pad(designs.design(int(rng.integers(1 << 40))), 8)
            grey = artwork.tattoo(artwork.bare_skin(ink.shape, rng), ink, rng)
            picture = Picture.of(np.dstack([grey] * 3))
            yield picture, [picture.frame]
        else:
            again, number = divmod(group * PHOTOS_PER_DESIGN + place, len(paths))
            found = by_photo[paths[number]]
            yield read_picture(paths[number]), [_crop(b, rng) for b in found] if again else found


def _crop(box: Box, rng: np.random.Generator) -> Box:
    size = np.array([box.width, box.height])
    part = size * rng.uniform(0.4, 0.85, 2)
    corner = box[:2] + (size - part) * rng.random(2)
    return Box(*np.concatenate([corner, corner + part]).astype(int).tolist())


class Sampled:
    """Each mark has a latent vector and codes of its own, and its parent's local features."""

    def __init__(self, real: Sequence[Encoding], marks: int) -> None:
        self._real = real
        self._looks = [TattooFeatures.read(each.features)[0] for each in real]
        latents = np.array([look.latent for look in self._looks])
        centred = latents - (mean := latents.mean(0))
        _, spread, axes = np.linalg.svd(centred / len(real) ** 0.5, full_matrices=False)
        self._rng = np.random.default_rng(0)
        self._parents = np.arange(marks) % len(real)
        noise = self._rng.standard_normal((marks, len(spread)), np.float32) * spread @ axes
        self.latents = mean + KINSHIP * centred[self._parents] + (1 - KINSHIP**2) ** 0.5 * noise

    def codes(self) -> Iterator[bytes]:
        """The codes of a mark's parts differ from its parent's in as many bits as its own does."""
        for parent, own in zip(self._parents, np.packbits(self.latents > 0, axis=1), strict=True):
            whole, *parts = np.frombuffer(self._real[parent].codes, (np.uint8, CODE_BYTES))
            flips = (np.packbits(self._rng.permutation(np.unpackbits(own ^ whole))) for _ in parts)
            yield own.tobytes() + b"".join(map(np.bitwise_xor, parts, flips, strict=True))

    def features(self) -> Iterator[bytes]:
        scaled = np.rint(self.latents * 127 / np.abs(self.latents).max(1, keepdims=True))
        for parent, latent in zip(self._parents, scaled, strict=True):
            header = self._looks[parent].header.copy()
            header["latent"] = latent
            yield bytes(replace(self._looks[parent], header=header))
