"""Search for tattoos, from a photo or from a drawing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from inkmatch.marks import Comparison, Detection, Hint, Kind, Origin, Probe, QueryKind
from inkmatch.media.borders import content_box
from inkmatch.media.picture import Picture
from inkmatch.search.calibration import stranger_rate
from inkmatch.search.tattoo_evidence import CUES, Examination
from inkmatch.search.tattoo_ranker import Ranker
from inkmatch.search.tattoo_screen import promise
from inkmatch.search.threads import one_blas_thread
from inkmatch.vision.boxes import box_overlaps, to_image
from inkmatch.vision.tattoo_encoder import TattooEncoder
from inkmatch.vision.tattoo_features import Glances, TattooFeatures

# The least and the most marks compared in full. A sketch's code and quick look are less sure.
_SHORTLIST = {QueryKind.TATTOO: (80, 80), QueryKind.TATTOO_SKETCH: (160, 500)}
_SCREENED = {QueryKind.TATTOO: 1000, QueryKind.TATTOO_SKETCH: 4000}
_SMALL_GALLERY = 1000  # up to here, the codes alone make the shortlist
_MOST_POINTS = 60
_CLOSE_UP = 0.35  # the share of the picture that its tattoos span
_SAME_BOX = 0.8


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
        if hint.box:
            return [self.encoder.probe(picture, found[0], partial=True)]
        frame, boxes = content_box(picture), np.array([mark.box for mark in found])
        span = [*boxes[:, :2].min(0), *boxes[:, 2:].max(0)]
        if box_overlaps(span, frame)[0, 0] < _CLOSE_UP and found[0].origin is Origin.DETECTED:
            return [self.encoder.probe(picture, mark) for mark in found]
        # In a close-up the detector tends to pick out one detail, so the whole is searched too.
        inner = compress(found, box_overlaps(boxes, frame)[:, 0] < _SAME_BOX)
        whole = self.encoder.probe(picture, replace(found[0], box=frame), partial=True)
        return [*(self.encoder.probe(picture, mark) for mark in inner), whole]

    def shortlist_size(self, marks: int) -> int:
        least, most = _SHORTLIST[self.query]
        return max(least, most * self.screened_size(marks) // _SCREENED[self.query])

    def screened_size(self, marks: int) -> int:
        """Grows with the gallery, since more strangers then lie nearer than the mate."""
        return min(_SHORTLIST[self.query][0] * marks // _SMALL_GALLERY, _SCREENED[self.query])

    def screen(self, probe: Probe, features: Sequence[bytes]) -> list[float]:
        looks = Glances.at([bytes(look) for look in TattooFeatures.read(probe.features)])
        return list(promise(looks, Glances.at(features)).tolist())

    def compare(self, probe: Probe, features: Sequence[bytes]) -> list[Comparison]:
        looks = TattooFeatures.read(probe.features)
        examinations = [Examination(look) for look in looks]
        marks = [TattooFeatures.read(content)[0] for content in features]
        with one_blas_thread():
            weighed = [[each.weigh(mark) for each in examinations] for mark in marks]
        cues = [[evidence.cues for evidence in tries] for tries in weighed]
        scores = self.ranker(np.reshape(cues, (len(marks), len(looks), len(CUES))))
        best = scores.max(1)
        if len(looks) > 1:  # each look gives a stranger another try
            best = -np.log10(stranger_rate(best, len(looks)))
        comparisons = []
        for mark, tries, look, score in zip(marks, weighed, scores.argmax(1), best, strict=True):
            shown = tries[look].points[:_MOST_POINTS]
            ours = to_image(shown[:, 0], looks[0].box).round(1).tolist()
            theirs = to_image(shown[:, 1], mark.box).round(1).tolist()
            points = tuple(zip(map(tuple, ours), map(tuple, theirs), strict=True))
            comparisons.append(Comparison(float(score), points, tries[look].mirrored))
        return comparisons
