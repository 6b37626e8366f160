"""Searching with a face sketch, among photos or among other sketches."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from inkmatch.marks import Among, Comparison, Detection, Hint, Kind, Probe
from inkmatch.media.picture import Picture
from inkmatch.search.calibration import Calibration
from inkmatch.vision.face_encoder import FaceEncoder
from inkmatch.vision.face_head import similarity
from inkmatch.vision.face_model import Domain, head_for, route

_CANDIDATES = 50
_LEAST_SHORTLIST, _MOST_SHORTLIST, _SHORTLIST_SHARE = 2_000, 50_000, 0.02


class FaceMatcher:
    """A sketch's type selects the semi-coupled head for photos; one symmetric head links."""

    top = _CANDIDATES

    def __init__(
        self,
        encoder: FaceEncoder,
        locate: Callable[[Picture, Kind, Hint], list[Detection]],
        among: Among,
    ) -> None:
        self._encoder, self._locate = encoder, locate
        self.kind = Kind.FACE if among is Among.PHOTOS else Kind.FACE_SKETCH

    def probes(self, picture: Picture, hint: Hint) -> list[Probe]:
        probes = []
        for detection in self._locate(picture, Kind.FACE_SKETCH, hint):
            grids = self._encoder.describe(picture, detection)
            encoding = self._encoder.pack(grids, _domain(detection), [self._head(detection)])
            probes.append(Probe(detection, encoding.codes, encoding.features))
        return probes

    def shortlist_size(self, marks: int) -> int:
        wanted = min(max(_LEAST_SHORTLIST, int(_SHORTLIST_SHARE * marks)), _MOST_SHORTLIST)
        return min(marks, wanted)

    def compare(self, probe: Probe, features: Sequence[bytes]) -> list[Comparison]:
        if not features:
            return []
        head = self._head(probe.detection)
        _, query = self._encoder.unpack([probe.features], head)
        domains, embeddings = self._encoder.unpack(features, head)
        (alike,) = similarity(query, embeddings)
        scores = np.empty(len(features))
        for domain in Domain:
            if (chosen := domains == domain).any():
                calibration = self._calibrations[route(_domain(probe.detection), domain)]
                scores[chosen] = calibration(alike[chosen])
        return [Comparison(score) for score in scores.tolist()]

    def _head(self, sketch: Detection) -> str:
        return head_for(_domain(sketch), Domain.PHOTO if self.kind is Kind.FACE else Domain.DRAWN)

    @cached_property
    def _calibrations(self) -> dict[str, Calibration]:
        stored = self._encoder.model.calibrations
        return {name: Calibration.from_arrays(arrays) for name, arrays in stored.items()}


def _domain(sketch: Detection) -> Domain:
    return Domain(sketch.sketch_type or Domain.DRAWN)
