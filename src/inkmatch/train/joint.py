"""Trains the joint network. A step depends only on the seed, its number and the checkpoint."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from inkmatch.errors import UsageError
from inkmatch.marks import CODE_BITS
from inkmatch.train import losses
from inkmatch.train.artwork import Artwork
from inkmatch.train.folder import Exhibit, Face
from inkmatch.train.identities import Identities
from inkmatch.train.network import JointNetwork
from inkmatch.train.scenes import Scenes
from inkmatch.train.views import View
from inkmatch.vision.backbone import POSITIONS, Weights
from inkmatch.vision.patches import Positions, cut

_WARM_UP = 40
_AVERAGE_OVER = 100


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int = 2400
    seed: int = 0
    scenes: int = 4
    pairs: int = 12
    bits: int = CODE_BITS
    adapter_rate: float = 4e-4
    head_rate: float = 1.2e-3
    buffer: int = 768
    # The paper weighs both at 1. On unit-length features that would drown the identity loss.
    polarization: float = 0.03
    dispersity: float = 1.0
    correspondence: float = 0.5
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
        rates = {
            "backbone": recipe.adapter_rate,
            "detection": recipe.head_rate,
            "coding": recipe.head_rate / 3,
        }
        self._optimiser = torch.optim.AdamW(
            [
                {"params": [p for n, p in trained.items() if n.startswith(part)], "peak": rate}
                for part, rate in rates.items()
            ],
            betas=(0.9, 0.98),
            weight_decay=0.02,
            fused=True,
        )
        self._average = {name: value.detach().clone() for name, value in trained.items()}
        self._memory = torch.zeros(len(self._identities), recipe.bits, device=self._device)
        self._buffer = self._memory[:0].clone()
        self._buffer_labels = torch.zeros(0, dtype=torch.long, device=self._device)

    def weights(self) -> Weights:
        """The adapters and heads, averaged over the last steps."""
        return {name: value.cpu().numpy() for name, value in self._average.items()}

    def start_from(self, weights: Weights | None) -> None:
        """Begins with earlier weights, or with a code head that whitens the backbone's output."""
        if weights is None:
            self._whiten()
        else:
            self.network.load(weights)
        for name, value in self.network.trained().items():
            self._average[name].copy_(value.detach())

    def run(self) -> Iterator[dict[str, float]]:
        """Takes the remaining steps, and yields the losses of each."""
        recipe = self.recipe
        while self.step < recipe.steps:
            rng = np.random.default_rng([recipe.seed, self.step])
            report = {}
            for task in (self._detect, self._describe):
                with self._precision():
                    terms = task(rng)
                if terms:
                    torch.stack(list(terms.values())).sum().backward()  # type: ignore[no-untyped-call]
                report |= {name: term.item() for name, term in terms.items()}
            pace = min((self.step + 1) / _WARM_UP, 1, 1.6 * (1 - self.step / recipe.steps))
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak"] * pace
                torch.nn.utils.clip_grad_norm_(group["params"], 3.0)
            self._optimiser.step()
            self._optimiser.zero_grad()
            self.step += 1
            share = max(1 / _AVERAGE_OVER, min(1, 8 / self.step))
            for name, value in self.network.trained().items():
                self._average[name].lerp_(value.detach(), share)
            yield report

    def save(self, path: Path) -> None:
        state = {"memory": self._memory, "buffer": self._buffer, "labels": self._buffer_labels}
        for name, value in self.network.trained().items():
            state |= {f"weight/{name}": value.detach(), f"average/{name}": self._average[name]}
            state |= {f"{key}/{name}": kept for key, kept in self._optimiser.state[value].items()}
        about = {"step": str(self.step), "recipe": json.dumps(asdict(self.recipe))}
        partial = path.with_suffix(".partial")
        save_file({name: value.contiguous() for name, value in state.items()}, partial, about)
        partial.replace(path)

    def resume(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            about = file.metadata()
        state = load_file(path, device=str(self._device))
        recipe = json.loads(about["recipe"]) | {"steps": self.recipe.steps}
        if recipe != asdict(self.recipe) or state["memory"].shape != self._memory.shape:
            raise UsageError(
                f"{path}: written by a run with other settings or data. Repeat that run's "
                "command to resume it, or train into another folder."
            )
        self.step = int(about["step"])
        self._memory, self._buffer = state["memory"], state["buffer"]
        self._buffer_labels = state["labels"]
        for name, value in self.network.trained().items():
            value.data.copy_(state[f"weight/{name}"])
            self._average[name] = state[f"average/{name}"]
            if f"step/{name}" in state:
                moments = ("step", "exp_avg", "exp_avg_sq")
                self._optimiser.state[value] = {key: state[f"{key}/{name}"] for key in moments}

    def _detect(self, rng: Generator) -> dict[str, Tensor]:
        if not self.recipe.scenes:
            return {}
        grid, scenes = self._scenes.batch(self.recipe.scenes, rng, self.recipe.stitching)
        patches = self._tensor([cut(scene.pixels) for scene in scenes]).flatten(1, 2)
        taps = self.network.backbone(
            patches, self._tensor([self._positions.of(grid)]).flatten(1, 2)
        )
        maps = self.network.detection(taps, *grid)
        with torch.autocast(self._device.type, enabled=False):
            return {"detection": losses.detection(maps, scenes, self.recipe.mining)}

    def _describe(self, rng: Generator) -> dict[str, Tensor]:
        recipe = self.recipe
        if not recipe.pairs:
            return {}
        memory = self._memory.cpu().numpy() if recipe.mining else None
        pairs = self._identities.batch(recipe.pairs, rng, memory)
        views = [pair.views[side] for side in (0, 1) for pair in pairs]
        latent, local, ink = self.network.coding(self._taps(views))
        labels = self._tensor([pair.label for pair in pairs] * 2)
        on_tattoo = self._tensor([view.ink for view in views])
        known = ~on_tattoo.isnan()
        usable = (on_tattoo != 0) * self._tensor([pair.aligned for pair in pairs] * 2)[:, None]
        places = self._tensor([view.places for view in views])
        with torch.autocast(self._device.type, enabled=False):
            bits = losses.soft_bits(latent)
            earlier = losses.soft_bits(self._buffer) - 0.5
            sides = (part.unflatten(0, (2, -1)) for part in (local, places, usable))
            terms = {
                "identity": losses.identity(bits - 0.5, labels, earlier, self._buffer_labels),
                "polarization": recipe.polarization * losses.polarization(bits),
                "dispersity": recipe.dispersity * losses.dispersity(bits),
                "correspondence": recipe.correspondence * losses.correspondence(*sides),
                "ink": functional.binary_cross_entropy_with_logits(ink[known], on_tattoo[known]),
            }
        self._buffer = torch.cat([latent.detach(), self._buffer])[: recipe.buffer]
        self._buffer_labels = torch.cat([labels, self._buffer_labels])[: recipe.buffer]
        real = labels[: len(pairs)] < len(self._memory)
        both = functional.normalize(latent.detach().unflatten(0, (2, -1)).sum(0), dim=-1)
        self._memory[labels[: len(pairs)][real]] = both[real]
        return terms

    @torch.no_grad()
    def _whiten(self) -> None:
        """Starts the latent layer at the directions that best tell views of tattoos apart."""
        rng = np.random.default_rng([self.recipe.seed, 0, 1])
        head, bits = self.network.coding, self.recipe.bits
        pooled = []
        for _ in range(min(60, math.ceil(self.recipe.steps / 4))):
            pairs = self._identities.batch(12, rng, None)
            with self._precision():
                taps = self._taps([view for pair in pairs for view in pair.views])
                pooled.append(head.pool(taps)[0].unflatten(0, (-1, 2)))
        both = torch.cat(pooled).double()
        within = torch.cov((both[:, 0] - both[:, 1]).T) / 2
        values, vectors = torch.linalg.eigh(within)
        whitening = vectors / (values + 2 * values.mean()).sqrt()
        mean = both.mean((0, 1))
        _, spread = torch.linalg.eigh(torch.cov(((both.mean(1) - mean) @ whitening).T))
        rotation, _ = torch.linalg.qr(torch.tensor(rng.standard_normal((bits, bits))).to(both))
        matrix = whitening @ spread[:, -bits:] @ rotation
        matrix *= 0.04 / matrix.std()
        head.latent.weight.copy_(matrix.T)
        head.latent.bias.copy_(-mean @ matrix)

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
        return torch.cuda.is_bf16_supported()
    abilities = torch.cpu.get_capabilities()
    return any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
