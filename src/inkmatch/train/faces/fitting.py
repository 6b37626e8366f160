"""From an album to a face model: fitted, validated and calibrated on subjects held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from inkmatch.evaluate.metrics import cmc, first_ranks
from inkmatch.search.calibration import Calibration
from inkmatch.train.faces.album import Album, Rows
from inkmatch.train.faces.heads import RECIPES, fit_head, used
from inkmatch.train.faces.landmarks import regress
from inkmatch.train.faces.portraits import FEWEST_SUBJECTS
from inkmatch.vision.face_geometry import Floats
from inkmatch.vision.face_head import Head, similarity
from inkmatch.vision.face_model import HEADS, Domain, FaceModel, head_for, route, texture

_HELD_SHARE, _FEWEST_HELD, _MOST_HELD = 0.2, 12, 1000
_ENOUGH_PAIRS = 1000


@dataclass(frozen=True, slots=True)
class Figure:
    """Rank-1 on held-out subjects, of the new head and of the one that it replaces."""

    head: str
    probes: int
    enrolled: int
    generated: bool
    new: float
    old: float


def hold_out(album: Album, random: np.random.Generator) -> tuple[list[str], list[str]]:
    """The subjects to fit to and to validate on. Each type of sketch is among both."""
    subjects = sorted({portrait.subject for portrait in album.portraits})
    drawings = album.rows(Domain.DRAWN, subjects, False)
    held: set[str] = set()
    for drawn in (True, False):
        own = [s for s, rows in zip(subjects, drawings, strict=True) if bool(rows) == drawn]
        count = int(np.clip(_HELD_SHARE * len(own), min(_FEWEST_HELD, len(own) // 2), _MOST_HELD))
        held.update(own[index] for index in random.permutation(len(own))[:count])
    return [s for s in subjects if s not in held], sorted(held)


def fit_model(
    album: Album,
    base: FaceModel,
    features: list[str],
    split: tuple[list[str], list[str]],
    random: np.random.Generator,
) -> tuple[FaceModel, list[Figure]]:
    """Replaces each head of `base` for which there are pairs enough.

    A head is fitted without the held-out subjects to be measured and calibrated, since it scores
    its own training faces unlike strangers. Then it is fitted again to all.
    """
    fitted, held = split
    heads, calibrations, figures = dict(base.heads), dict(base.calibrations), []
    for name, domains in HEADS.items():
        mated = {album.portraits[row].subject for row in album.pairs(domains, fitted + held)[0]}
        checked = [subject for subject in held if subject in mated]
        if len(mated) < FEWEST_SUBJECTS or len(checked) < 8:
            continue
        trial = _fit(album, name, features, fitted, random)
        for probe, enrolled in _routes(name):
            calibration = _calibration(album, trial, probe, enrolled, checked)
            calibrations[route(probe, enrolled)] = calibration.to_arrays()
        figures.append(_figure(album, name, trial, base.heads[name], checked))
        heads[name] = _fit(album, name, features, fitted + held, random)
    judge = base.sketch_judge
    if heads["drawn"] is not base.heads["drawn"]:
        judge = _sketch_judge(album, features)
    return replace(base, heads=heads, calibrations=calibrations, sketch_judge=judge), figures


def _fit(
    album: Album, name: str, features: list[str], subjects: list[str], random: np.random.Generator
) -> Head:
    names = used(RECIPES[name], features)
    first, second = (
        album.restyled(rows, names, random.permutation(len(rows)))
        for rows in album.pairs(HEADS[name], subjects)
    )
    return fit_head(first, second, RECIPES[name], random)


def _routes(name: str) -> Iterator[tuple[Domain, Domain]]:
    for probe, enrolled in product((Domain.DRAWN, Domain.COMPOSITE), Domain):
        if head_for(probe, enrolled) == name:
            yield probe, enrolled


def _best_rows(album: Album, domain: Domain, subjects: Sequence[str]) -> Rows:
    """Real portraits if there are enough, or else generated ones too."""
    real = album.rows(domain, subjects, False)
    own = real if sum(map(bool, real)) >= 8 else album.rows(domain, subjects, None)
    return np.array([row for rows in own for row in rows], np.intp)


def _compared(album: Album, head: Head, rows: Sequence[Rows], sides: Sequence[int]) -> Floats:
    views = zip(rows, sides, strict=True)
    return similarity(*(head.embed(album.take(own, head.subspaces), side) for own, side in views))


def _same(album: Album, field: str, first: Rows, second: Rows) -> NDArray[np.bool]:
    values = np.array([getattr(portrait, field) for portrait in album.portraits])
    return np.asarray(values[first, None] == values[second])


def _calibration(
    album: Album, head: Head, probe: Domain, enrolled: Domain, subjects: Sequence[str]
) -> Calibration:
    sides = HEADS[head_for(probe, enrolled)]
    views = [(probe, enrolled)]
    if probe is enrolled:
        # Two sketches in a style that the head never saw share that style, and may be by one
        # artist or kit. Photos stand in for such a style.
        views.append((Domain.PHOTO, Domain.PHOTO))
    samples = []
    for domains in views:
        first, second = (_best_rows(album, domain, subjects) for domain in domains)
        alike = _compared(album, head, (first, second), (sides.index(probe), sides.index(enrolled)))
        strangers = ~_same(album, "subject", first, second)
        # Strangers from one source are the more alike, and a gallery is one source.
        near = strangers & _same(album, "look", first, second)
        samples.append(alike[near if near.sum() >= _ENOUGH_PAIRS else strangers])
    return Calibration.fit(max(samples, key=lambda sample: float(np.quantile(sample, 0.99))))


def _figure(album: Album, name: str, new: Head, old: Head, subjects: Sequence[str]) -> Figure:
    first, second = rows = [_best_rows(album, domain, subjects) for domain in HEADS[name]]
    mated = _same(album, "subject", first, second)
    ranks = [first_ranks(_compared(album, head, rows, (0, 1)), mated) for head in (new, old)]
    shares = [float(cmc(each, 1)) for each in ranks]
    generated = any(album.portraits[row].generated for row in first)
    return Figure(name, len(first), len(second), generated, *shares)


def _sketch_judge(album: Album, features: list[str]) -> dict[str, Floats]:
    """Tells drawings from all else: the composites of a real kit may look like photos."""
    name = max(features, key=lambda name: album.grids[name].shape[-1])
    drawn = np.array([[portrait.domain is Domain.DRAWN] for portrait in album.portraits])
    return {name: regress(texture(album.grids[name]), np.where(drawn, -1, 1).astype(np.float32))[0]}
