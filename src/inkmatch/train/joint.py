"""Trains the joint network."""

import json
import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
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
from inkmatch.train import losses
from inkmatch.train.artwork import Artwork
from inkmatch.train.assignment import Assignment
from inkmatch.train.batches import Batches, Crops, Images, Paired, Stitched
from inkmatch.train.descent import Descent, Rates
from inkmatch.train.folder import Exhibit, Face
from inkmatch.train.identities import Identities
from inkmatch.train.initial import initialise
from inkmatch.train.network import Description, JointNetwork
from inkmatch.train.recipe import Recipe
from inkmatch.train.scenes import Scenes
from inkmatch.vision.backbone import POSITIONS, Weights
from inkmatch.vision.patches import MEAN, PATCH, SPREAD, Grid, Positions

_WARMING_RATES: Rates = {("detection",): 1.5e-3}
_AVERAGE_OVER = 60
_BUFFER_RENEWAL = 0.1
_REPLAY = 2400  # scenes whose tokens are kept
_WHITENING_BATCHES = 40


class _Seen(NamedTuple):
    grid: Grid
    taps: list[Tensor]
    wanted: Assignment[Tensor]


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
        self._device = device()
        positions = Positions(backbone[POSITIONS])
        self._positions = cache(lambda grid: self._tensor(positions.of(grid)).flatten(0, 1))
        self._mean, self._spread = self._tensor(MEAN), self._tensor(SPREAD)
        torch.manual_seed(recipe.seed)
        self.network = JointNetwork(recipe.bits).to(self._device)
        self.network.load(backbone)
        self._halved = _has_bfloat16()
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
        self._replay: deque[_Seen] = deque(maxlen=_REPLAY // recipe.scenes)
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
        # With a GPU, the cores are free to draw the pictures.
        workers = (os.process_cpu_count() or 1) - 1 if self._device.type == "cuda" else 0
        recipe = self.recipe
        for stitched, paired in self._batches().of_steps(range(self.step, recipe.steps), workers):
            rng = np.random.default_rng([recipe.seed, 1 + self.step, 2])
            report = _descend(self._detect(stitched, rng)) | _descend(self._describe(paired))
            self._descent.step(self.step, recipe.steps)
            self.step += 1
            share = max(1 / _AVERAGE_OVER, min(1, 8 / self.step))
            for name, value in self.network.trained().items():
                self._average[name].lerp_(value.detach(), share)
            yield {name: term.item() for name, term in report.items()}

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

    def _batches(self) -> Batches:
        return Batches(self.recipe, self._scenes, self._identities, self._anchors.cpu().numpy())

    def _detect(self, stitched: Stitched, rng: Generator) -> dict[str, Tensor]:
        recipe = self.recipe
        batch = self._see(stitched)
        terms = {"detection": self._detection_loss(batch)}
        if recipe.replays:
            if self._replay:
                chosen = rng.integers(len(self._replay), size=recipe.replays)
                again = [self._detection_loss(self._replay[number]) for number in chosen]
                terms["replay"] = torch.stack(again).mean()
            self._replay.append(batch._replace(taps=[tap.detach() for tap in batch.taps]))
        return terms

    def _see(self, stitched: Stitched) -> _Seen:
        wanted = Assignment(*map(self._tensor, stitched.assignment))
        return _Seen(stitched.images.grids[0], self._taps(stitched.images), wanted)

    def _detection_loss(self, batch: _Seen) -> Tensor:
        with self._precision():
            maps = self.network.detection(batch.taps, *batch.grid)
        return losses.detection(maps, batch.wanted, self.recipe.mining)

    def _describe(self, paired: Paired) -> dict[str, Tensor]:
        recipe = self.recipe
        real = self._tensor(np.flatnonzero(paired.labels < len(self._anchors)))
        labels = self._tensor(paired.labels)[real]
        on_tattoo, places = self._tensor(paired.crops.ink), self._tensor(paired.crops.places)
        usable = (on_tattoo != 0) * self._tensor(paired.aligned)[:, None]
        latent, local, ink = self._code(paired.crops)
        bits = losses.soft_bits(latent)
        sides = (torch.unflatten(part, 0, (2, -1)) for part in (local, places, usable))
        terms = {
            "pairing": 0.5 * losses.pairing(bits - 0.5),
            "polarization": recipe.polarization * losses.polarization(bits),
            "dispersity": recipe.dispersity * losses.dispersity(bits),
            "anchor": recipe.anchor * losses.anchor(latent[real], self._anchors[labels]),
            "correspondence": recipe.correspondence * losses.correspondence(*sides),
            "ink": losses.ink(ink, on_tattoo),
        }
        if recipe.buffer:
            earlier = losses.soft_bits(self._buffer) - 0.5
            terms["identity"] = losses.identity(bits[real] - 0.5, labels, earlier)
        seen = labels.chunk(2)[0]
        means = torch.unflatten(latent.detach()[real], 0, (2, -1)).mean(0)
        self._buffer[seen] = normalize(self._buffer[seen].lerp(means, _BUFFER_RENEWAL))
        return terms

    def warm_detection(self, rng: Generator) -> None:
        """Trains the new head alone, so that its first gradients do not wreck the backbone."""
        batches, count = self._batches(), min(_REPLAY // self.recipe.scenes, self.recipe.steps)
        with torch.no_grad():
            self._replay.extend(self._see(batches.stitched(rng)) for _ in range(count))
        descent = Descent(self.network.trained(), _WARMING_RATES)
        for step in range(3 * count):
            torch.autograd.backward(self._detection_loss(self._replay[rng.integers(count)]))
            descent.step(step, 3 * count)

    def _warm_coding(self, rng: Generator) -> None:
        batches = min(_WHITENING_BATCHES, 1 + self.recipe.steps // 8)
        pairs = [pair for _ in range(batches) for pair in self._identities.batch(12, rng, None)]
        views = [view for pair in pairs for view in pair.views]
        with torch.no_grad():
            taps = [self._taps(Crops.of(some).images) for some in batched(views, 24, strict=False)]
        joined, crops = [torch.cat(tap) for tap in zip(*taps, strict=True)], Crops.of(views)
        initialise(self.network.coding, joined, *map(self._tensor, (crops.ink, crops.drawing)))

    @torch.no_grad()
    def _set_anchors(self) -> None:
        for labels in batched(range(len(self._identities)), 24, strict=False):
            crops = Crops.of([self._identities.plain(label) for label in labels])
            self._anchors[list(labels)] = self._code(crops).latent

    def _code(self, crops: Crops) -> Description:
        drawing, taps = self._tensor(crops.drawing), self._taps(crops.images)
        with self._precision():
            described: Description = self.network.coding(taps, drawing)
        return described

    def _taps(self, images: Images) -> list[Tensor]:
        pixels = torch.unflatten(self._tensor(images.patches), -1, (PATCH**2, -1))
        patches = ((pixels - self._mean) / self._spread).flatten(2)
        positions = torch.stack([self._positions(grid) for grid in images.grids])
        with self._precision():
            taps: list[Tensor] = self.network.backbone(patches, positions)
        return taps

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device, non_blocking=True)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _descend(terms: dict[str, Tensor]) -> dict[str, Tensor]:
    """Adds the gradients of `terms` to the weights', which frees the memory behind them."""
    torch.autograd.backward(torch.stack(list(terms.values())).sum())
    return terms


def _has_bfloat16() -> bool:
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    abilities = torch.cpu.get_capabilities()
    return any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
