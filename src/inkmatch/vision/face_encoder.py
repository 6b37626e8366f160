"""Aligns faces and face sketches, and encodes them for a gallery."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import Detection, Encoding, Hint, Kind, Origin, SketchType
from inkmatch.media.picture import Picture
from inkmatch.vision.face_features import Extractor, features
from inkmatch.vision.face_geometry import (
    Floats,
    aligned,
    as_points,
    face_box,
)
from inkmatch.vision.face_head import Grids
from inkmatch.vision.face_model import HEADS, MODEL_FILE, Domain, FaceModel, texture
from inkmatch.vision.face_network import NETWORK_FILE, FaceNetwork
from inkmatch.vision.files import ModelFiles
from inkmatch.vision.network import Network

_RECIPE = 1  # part of the version: raise it when alignment, a feature or the stored form changes
_DOMAINS = list(Domain)
# The heads whose embeddings a gallery keeps of each domain, in their stored order.
_STORED = {
    Domain.PHOTO: ("drawn", "composite"),
    Domain.DRAWN: ("link",),
    Domain.COMPOSITE: ("link",),
}


class FaceEncoder:
    """Loads its model when it is first needed. Safe to share among threads.

    A mark's features are one byte for its domain, then its embeddings in half precision.
    """

    def __init__(self, files: ModelFiles) -> None:
        self._files = files

    @cached_property
    def model(self) -> FaceModel:
        return FaceModel.load(self._files.path(MODEL_FILE))

    @cached_property
    def version(self) -> str:
        network = [NETWORK_FILE] if self._files.path(NETWORK_FILE).is_file() else []
        return f"face-{_RECIPE}-{self._files.digest(MODEL_FILE, *network)}"

    def refine(self, picture: Picture, detection: Detection, hint: Hint) -> Detection:
        """`detection` with precise landmarks, and a sketch with its type."""
        landmarks = self.model.cascade.locate(picture, detection, hint.eyes)
        found = replace(detection, landmarks=tuple((p.real, p.imag) for p in landmarks.tolist()))
        if hint.eyes:
            box = hint.box or face_box(landmarks, picture.frame)
            found = replace(found, box=box, origin=Origin.GIVEN)
        if found.kind is not Kind.FACE_SKETCH:
            return replace(found, sketch_type=None)
        sketch_type = hint.sketch_type or found.sketch_type
        return replace(found, sketch_type=sketch_type or self._type(self.describe(picture, found)))

    def encode(self, picture: Picture, detection: Detection) -> Encoding:
        grids = self.describe(picture, detection)
        domain = Domain.PHOTO
        if detection.kind is Kind.FACE_SKETCH:
            domain = Domain(detection.sketch_type or self._type(grids))
        return self.pack(grids, domain, _STORED[domain])

    def describe(self, picture: Picture, detection: Detection) -> Grids:
        """The model's features of one face."""
        landmarks = as_points(detection.landmarks)
        if not detection.landmarks:
            landmarks = self.model.cascade.locate(picture, detection, None)
        face = aligned(picture, landmarks)
        return {name: extract(face)[None] for name, extract in self._extractors.items()}

    def pack(self, grids: Grids, domain: Domain, heads: Sequence[str]) -> Encoding:
        """One code and one embedding from each of `heads`."""
        codes, stored = b"", bytes([_DOMAINS.index(domain)])
        for name in heads:
            head = self.model.heads[name]
            embedding = head.embed(grids, HEADS[name].index(domain))
            codes += head.codes(embedding).tobytes()
            stored += embedding.astype("<f2").tobytes()
        return Encoding(codes, stored)

    def unpack(self, stored: Sequence[bytes], head: str) -> tuple[NDArray[np.str_], Floats]:
        """The domains of some marks' features, and their embeddings from `head`."""
        rows = np.frombuffer(b"".join(stored), np.uint8).reshape(len(stored), -1)
        domains = np.array(_DOMAINS)[rows[:, 0]]
        start = 1
        if domains[0] == Domain.PHOTO:
            order = _STORED[Domain.PHOTO]
            start += sum(2 * self.model.heads[name].width for name in order[: order.index(head)])
        halves = rows[:, start : start + 2 * self.model.heads[head].width].view("<f2")
        return domains, halves.astype(np.float32)

    @cached_property
    def _extractors(self) -> dict[str, Extractor]:
        onnx = FaceNetwork(self._files.path(NETWORK_FILE), tuple(self.model.pixel_range))
        available = features(Network(self._files), onnx)
        return {name: available[name] for name in self.model.features}

    def _type(self, grids: Grids) -> SketchType:
        judge = self.model.sketch_judge
        composite = sum(texture(grids[name])[0] @ judge[name] for name in judge) > 0
        return SketchType.COMPOSITE if composite else SketchType.DRAWN
