"""The models behind one door: find marks, encode them, and compare them."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from inkmatch.errors import UsageError
from inkmatch.marks import Among, Detection, Encoding, Hint, Kind, Origin, QueryKind
from inkmatch.media.borders import content_box
from inkmatch.media.picture import Picture
from inkmatch.search.matcher import Matcher
from inkmatch.vision import detector
from inkmatch.vision.files import ModelFiles
from inkmatch.vision.network import Network
from inkmatch.vision.tattoo_encoder import TattooEncoder

if TYPE_CHECKING:
    from inkmatch.vision.face_encoder import FaceEncoder

MIN_SCORE = 0.4

_LEAST_GUESS = 0.15
_NO_HINT = Hint()


class Engine:
    """Loads each model when it is first needed. Safe to share among threads."""

    def __init__(self, model: Path | None = None, backbone: Path | None = None) -> None:
        self.files = ModelFiles(model, backbone)
        self.network = Network(self.files)
        self.tattoos = TattooEncoder(self.network)
        self._matchers: dict[tuple[QueryKind, Among], Matcher] = {}

    @cached_property
    def faces(self) -> FaceEncoder:
        from inkmatch.vision.face_encoder import FaceEncoder

        return FaceEncoder(self.files)

    def detect(self, picture: Picture, min_score: float | None = None) -> list[Detection]:
        """Tattoos, faces and face sketches, best first."""
        least = max(MIN_SCORE if min_score is None else min_score, detector.FAINTEST)
        found = detector.find(self.network, picture, least=least, twice=True)
        return [self._refined(picture, mark, _NO_HINT) for mark in found]

    def locate(self, picture: Picture, kind: Kind | None, hint: Hint = _NO_HINT) -> list[Detection]:
        """The marks of `kind` (None for any) to enrol or to search with. Never empty."""
        if kind is None and (hint.eyes or hint.sketch_type):
            kind = Kind.FACE_SKETCH if hint.sketch_type else Kind.FACE
        if hint.box or (hint.eyes and kind is not Kind.TATTOO):
            return [self._refined(picture, self._given(picture, kind, hint), hint)]
        found = detector.find(self.network, picture, least=_LEAST_GUESS)
        marks = _choose(found, kind or Kind.TATTOO, picture)
        if kind is None:
            marks += [mark for mark in found if _is_face(mark) and mark.score >= MIN_SCORE]
        return [self._refined(picture, mark, hint) for mark in marks]

    def encode(self, picture: Picture, detection: Detection) -> Encoding:
        return (self.faces if _is_face(detection) else self.tattoos).encode(picture, detection)

    def version(self, kind: Kind) -> str:
        return (self.tattoos if kind is Kind.TATTOO else self.faces).version

    def matcher(self, kind: QueryKind, among: Among) -> Matcher:
        if (kind, among) not in self._matchers:
            self._matchers[kind, among] = self._matcher(kind, among)
        return self._matchers[kind, among]

    def _matcher(self, kind: QueryKind, among: Among) -> Matcher:
        if kind is QueryKind.FACE_SKETCH:
            from inkmatch.search.faces import FaceMatcher

            return FaceMatcher(self.faces, self.locate, among)
        if among is Among.SKETCHES:
            raise UsageError(
                f"a {kind} query cannot be searched among sketches: only a face-sketch query can."
            )
        from inkmatch.search.tattoo_ranker import RANKERS, load_ranker
        from inkmatch.search.tattoos import TattooMatcher

        ranker = load_ranker(self.files.path(RANKERS), kind)
        return TattooMatcher(self.tattoos, self.locate, ranker, kind)

    def _given(self, picture: Picture, kind: Kind | None, hint: Hint) -> Detection:
        """A person's box. The detector only says whether a face fills it, and which way up."""
        given = Detection(kind or Kind.TATTOO, hint.box or picture.frame, 1.0, Origin.GIVEN)
        if kind is Kind.TATTOO or hint.eyes:
            return given
        face = detector.face_in(self.network, picture, given.box)
        if face is None or face.score < (MIN_SCORE if kind is None else _LEAST_GUESS):
            return given
        return replace(given, kind=kind or face.kind, landmarks=face.landmarks)

    def _refined(self, picture: Picture, mark: Detection, hint: Hint) -> Detection:
        return self.faces.refine(picture, mark, hint) if _is_face(mark) else mark


def _is_face(mark: Detection) -> bool:
    return mark.kind is not Kind.TATTOO


def _choose(found: list[Detection], kind: Kind, picture: Picture) -> list[Detection]:
    """The sure marks of `kind`; failing those the best guess, and failing that the whole image."""
    alike = [replace(m, kind=kind) for m in found if _is_face(m) == (kind is not Kind.TATTOO)]
    if sure := [mark for mark in alike if mark.score >= MIN_SCORE]:
        return sure
    if alike:
        return [replace(alike[0], origin=Origin.GUESSED)]
    return [Detection(kind, content_box(picture), 0.0, Origin.GUESSED)]
