"""Trains the joint network. A step's new pictures depend only on the seed and its number."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from inkmatch.errors import UsageError
from inkmatch.marks import CODE_BITS
from inkmatch.train import losses
from inkmatch.train.artwork import Artwork
from inkmatch.train.descent import Descent, Rates
from inkmatch.train.folder import Exhibit, Face
from inkmatch.train.identities import Identities
from inkmatch.train.initial import initialise
from inkmatch.train.network import JointNetwork
from inkmatch.train.scenes import Scene, Scenes
from inkmatch.train.views import View
from inkmatch.vision.backbone import POSITIONS, Weights
from inkmatch.vision.patches import Grid, Positions, cut

_WARMING_RATES: Rates = {("detection",): 1.5e-3}
_AVERAGE_OVER = 60
_BUFFER_RENEWAL = 0.1
_REPLAY = 600  # batches of scenes whose tokens are kept: a step of the head alone costs little
_WHITENING_BATCHES = 40


class _Seen(NamedTuple):
    grid: Grid
    taps: list[Tensor]
    scenes: list[Scene]


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int = 1000
    seed: int = 0
    scenes: int = 4
    pairs: int = 12
    bits: int = CODE_BITS
    adapter_rate: float = 1.5e-4
    head_rate: float = 4e-4
    buffer: bool = True
    # The paper weighs both at 1. On unit-length features that would drown the identity loss.
    polarization: float = 0.03
    dispersity: float = 1.0
    anchor: float = 3.0
    correspondence: float = 1.0
    stitching: bool = True
    mining: bool = True


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        backbone: Weights,
        exhibits: Sequence[Exhibit],
        faces: Sequence[Face] = (),
        art: Artwork | None = None,
    ) -> None:
        self.recipe = recipe
        self.step = 0
        kept = [exhibit for exhibit in exhibits if not exhibit.held_out]
        self._identities = Identities(kept, art or Artwork())
        self._scenes = Scenes(kept, faces, art or Artwork())
        self._positions = Positions(backbone[POSITIONS])
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.manual_seed(recipe.seed)
        self.network = JointNetwork(recipe.bits).to(self._device)
        self.network.load(backbone)
        self._halved = _has_bfloat16(self._device)
        for parameter in self.network.parameters():
            if self._halved and not parameter.requires_grad:
                parameter.data = parameter.data.bfloat16()
        trained = self.network.trained()
        # The latent layer starts well, and the others of its head are nearly untrained.
        rates: Rates = {
            ("backbone",): recipe.adapter_rate,
            ("detection",): 1.5 * recipe.head_rate,
            ("coding.ink", "coding.local", "coding.centres"): recipe.head_rate,
            ("coding.latent",): recipe.head_rate / 8,
        }
        self._descent = Descent(trained, rates)
        self._average = {name: value.detach().clone() for name, value in trained.items()}
        self._anchors = torch.zeros(len(self._identities), recipe.bits, device=self._device)
        self._replay: deque[_Seen] = deque(maxlen=_REPLAY)
        # The preceding features, as a running mean for each identity. A queue of them would serve
        # only as negatives, and the network would learn to drift away from its own past.
        self._buffer = self._anchors.clone()

    def weights(self) -> Weights:
        """The adapters and heads, averaged over the last steps."""
        return {name: value.cpu().numpy() for name, value in self._average.items()}

    def start_from(self, weights: Weights | None) -> None:
        """Begins with earlier weights, or with heads fitted to the backbone as published."""
        if weights is None:
            self.warm_detection(np.random.default_rng([self.recipe.seed, 0, 1]))
            self._warm_coding(np.random.default_rng([self.recipe.seed, 0, 2]))
        else:
            self.network.load(weights)
        self._set_anchors()
        self._buffer.copy_(self._anchors)
        for name, value in self.network.trained().items():
            self._average[name].copy_(value.detach())

    def run(self) -> Iterator[dict[str, float]]:
        """Takes the remaining steps, and yields the losses of each."""
        recipe = self.recipe
        while self.step < recipe.steps:
            report: dict[str, float] = {}
            for number, task in enumerate((self._detect, self._describe)):
                with self._precision():
                    terms = task(np.random.default_rng([recipe.seed, 1 + self.step, number]))
                if terms:
                    torch.stack(list(terms.values())).sum().backward()  # type: ignore[no-untyped-call]
                report |= {name: term.item() for name, term in terms.items()}
            self._descent.step(self.step, recipe.steps)
            self.step += 1
            share = max(1 / _AVERAGE_OVER, min(1, 8 / self.step))
            for name, value in self.network.trained().items():
                self._average[name].lerp_(value.detach(), share)
            yield report

    def save(self, path: Path) -> None:
        state = {"anchors": self._anchors, "buffer": self._buffer}
        for name, value in self.network.trained().items():
            state |= {f"weight/{name}": value.detach(), f"average/{name}": self._average[name]}
        state |= self._descent.state()
        about = {"step": str(self.step), "recipe": json.dumps(asdict(self.recipe))}
        partial = path.with_suffix(".partial")
        save_file({name: value.contiguous() for name, value in state.items()}, partial, about)
        partial.replace(path)

    def resume(self, path: Path) -> None:
        """Restores all but the batches kept for replay, which would take gigabytes."""
        with safe_open(path, "pt") as file:
            about = file.metadata()
        state = load_file(path, device=str(self._device))
        recipe = json.loads(about["recipe"]) | {"steps": self.recipe.steps}
        if recipe != asdict(self.recipe) or state["anchors"].shape != self._anchors.shape:
            raise UsageError(
                f"{path}: written by a run with other settings or data. Repeat that run's "
                "command to resume it, or train into another folder."
            )
        self.step = int(about["step"])
        self._anchors, self._buffer = state["anchors"], state["buffer"]
        for name, value in self.network.trained().items():
            value.data.copy_(state[f"weight/{name}"])
            self._average[name] = state[f"average/{name}"]
        self._descent.resume(state)

    def _detect(self, rng: Generator) -> dict[str, Tensor]:
        recipe = self.recipe
        if not recipe.scenes:
            return {}
        batch = self._see(rng)
        terms = {"detection": self._detection_loss(batch)}
        if self._replay:
            again = [self._replay[i] for i in rng.integers(len(self._replay), size=2)]
            terms["replay"] = torch.stack([self._detection_loss(seen) for seen in again]).mean()
        self._replay.append(batch._replace(taps=[tap.detach() for tap in batch.taps]))
        return terms

    def _see(self, rng: Generator) -> _Seen:
        grid, scenes = self._scenes.batch(self.recipe.scenes, rng, self.recipe.stitching)
        patches = self._tensor([cut(scene.pixels) for scene in scenes]).flatten(1, 2)
        positions = self._tensor([self._positions.of(grid)]).flatten(1, 2)
        return _Seen(grid, self.network.backbone(patches, positions), scenes)

    def _detection_loss(self, batch: _Seen) -> Tensor:
        maps = self.network.detection(batch.taps, *batch.grid)
        with torch.autocast(self._device.type, enabled=False):
            return losses.detection(maps, batch.scenes, self.recipe.mining)

    def _describe(self, rng: Generator) -> dict[str, Tensor]:
        recipe = self.recipe
        if not recipe.pairs:
            return {}
        anchors = self._anchors.cpu().numpy() if recipe.mining else None
        pairs = self._identities.batch(recipe.pairs, rng, anchors)
        views = [pair.views[side] for side in (0, 1) for pair in pairs]
        latent, local, ink = self.network.coding(self._taps(views), self._drawings(views))
        labels = self._tensor([pair.label for pair in pairs] * 2)
        real = labels < len(self._anchors)
        on_tattoo = self._tensor([view.ink for view in views])
        usable = (on_tattoo != 0) * self._tensor([pair.aligned for pair in pairs] * 2)[:, None]
        places = self._tensor([view.places for view in views])
        with torch.autocast(self._device.type, enabled=False):
            bits = losses.soft_bits(latent)
            sides = (part.unflatten(0, (2, -1)) for part in (local, places, usable))
            terms = {
                "pairing": 0.5 * losses.pairing(bits - 0.5),
                "polarization": recipe.polarization * losses.polarization(bits),
                "dispersity": recipe.dispersity * losses.dispersity(bits),
                "anchor": recipe.anchor * losses.anchor(latent[real], self._anchors[labels[real]]),
                "correspondence": recipe.correspondence * losses.correspondence(*sides),
                "ink": losses.ink(ink, on_tattoo),
            }
            if recipe.buffer:
                earlier = losses.soft_bits(self._buffer) - 0.5
                terms["identity"] = losses.identity(bits[real] - 0.5, labels[real], earlier)
        seen = labels[real].chunk(2)[0]
        means = latent.detach()[real].unflatten(0, (2, -1)).mean(0)
        self._buffer[seen] = normalize(self._buffer[seen].lerp(means, _BUFFER_RENEWAL))
        return terms

    def warm_detection(self, rng: Generator) -> None:
        """Trains the new head alone, so that its first gradients do not wreck the backbone."""
        with torch.no_grad(), self._precision():
            self._replay.extend(self._see(rng) for _ in range(min(_REPLAY, self.recipe.steps)))
        descent, steps = Descent(self.network.trained(), _WARMING_RATES), 3 * len(self._replay)
        for step in range(steps):
            with self._precision():
                loss = self._detection_loss(self._replay[rng.integers(len(self._replay))])
            torch.autograd.backward(loss)
            descent.step(step, steps)

    def _warm_coding(self, rng: Generator) -> None:
        batches = min(_WHITENING_BATCHES, 1 + self.recipe.steps // 8)
        pairs = [pair for _ in range(batches) for pair in self._identities.batch(12, rng, None)]
        views = [view for pair in pairs for view in pair.views]
        with torch.no_grad(), self._precision():
            taps = [self._taps(some) for some in batched(views, 24, strict=False)]
        on_tattoo = self._tensor([view.ink for view in views])
        joined = [torch.cat(tap) for tap in zip(*taps, strict=True)]
        initialise(self.network.coding, joined, on_tattoo, self._drawings(views))

    @torch.no_grad()
    def _set_anchors(self) -> None:
        for labels in batched(range(len(self._identities)), 24, strict=False):
            views = [self._identities.plain(label) for label in labels]
            with self._precision():
                latent = self.network.coding(self._taps(views), self._drawings(views)).latent
            self._anchors[list(labels)] = latent

    def _drawings(self, views: Sequence[View]) -> Tensor:
        return self._tensor([int(view.drawing) for view in views])

    def _taps(self, views: Sequence[View]) -> list[Tensor]:
        patches = self._tensor([np.concatenate(cut(view.pixels)) for view in views])
        positions = self._tensor([np.concatenate(self._positions.of(view.grid)) for view in views])
        taps: list[Tensor] = self.network.backbone(patches, positions)
        return taps

    def _tensor(self, rows: Sequence[object]) -> Tensor:
        return torch.from_numpy(np.array(rows)).to(self._device)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    abilities = torch.cpu.get_capabilities()
    return any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
