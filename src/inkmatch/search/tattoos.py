"""Search for tattoos, from a photo or from a drawing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from inkmatch.marks import Comparison, Detection, Hint, Kind, Probe, QueryKind
from inkmatch.media.picture import Picture
from inkmatch.search.tattoo_evidence import CUES, Examination
from inkmatch.search.tattoo_ranker import Ranker
from inkmatch.search.threads import one_blas_thread
from inkmatch.vision.boxes import to_image
from inkmatch.vision.tattoo_encoder import TattooEncoder
from inkmatch.vision.tattoo_features import TattooFeatures

_LEAST_SHORTLIST = 80
_MOST_POINTS = 60


@dataclass(frozen=True, slots=True)
class TattooMatcher:
    encoder: TattooEncoder
    locate: Callable[[Picture, Kind, Hint], list[Detection]]
    ranker: Ranker
    query: QueryKind
    kind: Kind = Kind.TATTOO
    top: int = 20

    def probes(self, picture: Picture, hint: Hint) -> list[Probe]:
        if self.query is QueryKind.TATTOO_SKETCH:
            return [self.encoder.probe_drawing(picture, hint.box)]
        found = self.locate(picture, Kind.TATTOO, hint)
        return [self.encoder.probe(picture, detection) for detection in found]

    def shortlist_size(self, marks: int) -> int:
        """Grows with the gallery, since more strangers then lie nearer than the mate."""
        vaguer = 2 if self.query is QueryKind.TATTOO_SKETCH else 1
        return round(vaguer * _LEAST_SHORTLIST * max(1.0, marks / 1000) ** 0.2)

    def compare(self, probe: Probe, features: Sequence[bytes]) -> list[Comparison]:
        looks = TattooFeatures.read(probe.features)
        examination = Examination(looks)
        marks = [TattooFeatures.read(content)[0] for content in features]
        with one_blas_thread():
            weighed = [examination.weigh(mark) for mark in marks]
        scores = self.ranker(np.reshape([evidence.cues for evidence in weighed], (-1, len(CUES))))
        comparisons = []
        for mark, evidence, score in zip(marks, weighed, scores.tolist(), strict=True):
            ours = to_image(evidence.points[:_MOST_POINTS, 0], looks[0].box).round(1).tolist()
            theirs = to_image(evidence.points[:_MOST_POINTS, 1], mark.box).round(1).tolist()
            points = tuple(zip(map(tuple, ours), map(tuple, theirs), strict=True))
            comparisons.append(Comparison(score, points, evidence.mirrored))
        return comparisons
