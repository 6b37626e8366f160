"""The optimisers and their schedule."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

type Rates = dict[tuple[str, ...], float]  # the peak rate of the weights whose names start so

_WARM_UP = 40
_LONGEST_GRADIENT = 3.0


class Descent:
    """Muon for the detection head's matrices, which learn in far fewer steps so, else AdamW."""

    def __init__(self, weights: Mapping[str, nn.Parameter], rates: Rates) -> None:
        self._names: dict[Tensor, str] = {value: name for name, value in weights.items()}
        groups: dict[bool, list[dict[str, object]]] = {False: [], True: []}
        for start, rate in rates.items():
            named = [(name, value) for name, value in weights.items() if name.startswith(start)]
            for muon, joined in groups.items():
                if chosen := [v for n, v in named if muon == (v.ndim == 2 and "detection" in n)]:
                    joined.append({"params": chosen, "peak": rate})
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups[False], betas=(0.9, 0.98), weight_decay=0.02, fused=True),
            torch.optim.Muon(
                groups[True], weight_decay=0.05, momentum=0.93, adjust_lr_fn="match_rms_adamw"
            ),
        ]

    def step(self, step: int, steps: int) -> None:
        pace = min((step + 1) / min(_WARM_UP, 1 + steps // 8), 1, 1.5 * (1 - step / steps))
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * pace
                nn.utils.clip_grad_norm_(group["params"], _LONGEST_GRADIENT)
            optimiser.step()
            optimiser.zero_grad()

    def state(self) -> dict[str, Tensor]:
        return {
            f"descent/{self._names[value]}/{key}": kept
            for optimiser in self._optimisers
            for value, moments in optimiser.state.items()
            for key, kept in moments.items()
        }

    def resume(self, state: Mapping[str, Tensor]) -> None:
        for optimiser in self._optimisers:
            for value in (value for group in optimiser.param_groups for value in group["params"]):
                start = f"descent/{self._names[value]}/"
                optimiser.state[value] = {
                    key.removeprefix(start): kept
                    for key, kept in state.items()
                    if key.startswith(start)
                }
