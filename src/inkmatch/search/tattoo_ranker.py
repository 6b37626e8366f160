"""Fuses the local evidence into one calibrated score. `train.ranker` fits it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inkmatch.errors import ModelError
from inkmatch.marks import QueryKind
from inkmatch.search.calibration import Calibration
from inkmatch.search.geometry import Doubles
from inkmatch.search.tattoo_evidence import CUES

RANKERS = "tattoo-ranker.json"


@dataclass(frozen=True, slots=True)
class Ranker:
    weights: Doubles  # in the order of `CUES`
    calibration: Calibration

    def __call__(self, cues: Doubles) -> Doubles:
        return self.calibration(cues @ self.weights)


def load_ranker(path: Path, kind: QueryKind) -> Ranker:
    try:
        stored = json.loads(path.read_bytes())[kind]
        weights = np.array([stored["weights"][cue] for cue in CUES])
        return Ranker(weights, Calibration.from_arrays(stored["calibration"]))
    except (ValueError, KeyError) as error:
        raise ModelError(f"{path}: damaged ({error!r}). Install or train it again.") from error


def save_rankers(rankers: dict[QueryKind, Ranker], folder: Path) -> None:
    stored = {
        kind: {
            "weights": dict(zip(CUES, ranker.weights.tolist(), strict=True)),
            "calibration": {k: v.tolist() for k, v in ranker.calibration.to_arrays().items()},
        }
        for kind, ranker in rankers.items()
    }
    (folder / RANKERS).write_text(json.dumps(stored) + "\n", encoding="utf-8")
