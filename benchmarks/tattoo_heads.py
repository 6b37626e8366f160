"""Small heads on the frozen backbone's class token: cheap stand-ins for the paper's variants."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import normalize

from inkmatch.train import losses

STEPS, PAIRS = 400, 12


@dataclass(frozen=True)
class Head:
    bits: int = 256
    identity: bool = True
    buffer: bool = True
    polarization: float = 0.03
    dispersity: float = 1.0
    binary: bool = True

    def fit(self, tokens, seed):
        """`tokens` is (identities, views, width). Gives a function from tokens to unit features."""
        torch.manual_seed(seed)
        centre = tokens.mean((0, 1))
        views = normalize(torch.from_numpy(tokens - centre), dim=-1)
        layer = torch.nn.Linear(views.shape[-1], self.bits, bias=False)
        torch.nn.init.orthogonal_(layer.weight)
        optimiser = torch.optim.Adam(layer.parameters(), 3e-4)
        earlier = normalize(layer(views.mean(1)), dim=-1).detach()
        for _ in range(STEPS):
            labels = torch.randperm(len(views))[:PAIRS]
            sides = torch.rand(PAIRS, views.shape[1]).argsort()[:, :2].T
            latent = normalize(layer(views[labels, sides]), dim=-1)
            bits = losses.soft_bits(latent.flatten(0, 1))
            features = bits - 0.5 if self.binary else latent.flatten(0, 1)
            loss = self.polarization * losses.polarization(bits)
            loss += self.dispersity * losses.dispersity(bits)
            if self.identity:
                loss += 0.5 * losses.pairing(features)
            if self.identity and self.buffer:
                loss += losses.identity(features, labels.repeat(2), earlier)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            earlier[labels] = normalize(earlier[labels].lerp(latent.detach().mean(0), 0.1))
        matrix = layer.weight.detach().numpy().T
        keep = np.sign if self.binary else np.asarray
        return lambda rows: unit(keep((rows - centre) @ matrix))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
