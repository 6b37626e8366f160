"""A code head that is useful before its first step, fitted to the backbone as published."""

import torch
from torch import Tensor

from inkmatch.train import losses
from inkmatch.train.network import CodeHead

_SHRINKAGE = 2.0
_INK_STEPS = 150


def initialise(head: CodeHead, taps: list[Tensor], on_tattoo: Tensor, drawing: Tensor) -> None:
    """`taps` are of views that come in pairs, each next to its partner."""
    optimiser = torch.optim.Adam(head.ink.parameters(), 1e-3)
    for _ in range(_INK_STEPS):
        chosen = torch.randint(len(drawing), (8,))
        logits = head.pool([tap[chosen].float() for tap in taps])[2]
        torch.autograd.backward(losses.ink(logits, on_tattoo[chosen]))
        optimiser.step()
        optimiser.zero_grad()
    with torch.no_grad():
        chunks = torch.split(torch.arange(len(drawing)), 24)
        parts = (head.pool([tap[chunk].float() for tap in taps]) for chunk in chunks)
        wholes, samples = zip(
            *((whole, every[:, ::11].clone()) for whole, every, _ in parts), strict=True
        )
        pooled, patches = torch.cat(wholes), torch.cat(samples)
        for kind in (0, 1):
            alike = drawing == kind
            head.centres[kind] = pooled[alike].mean(0) if alike.any() else pooled.mean(0)
        both = torch.unflatten(pooled - head.centres[drawing], 0, (-1, 2))
        _discriminate(head.latent, both.flatten(0, 1), both[:, 0] - both[:, 1])
        # Patches of one crop must differ, so what sets whole crops apart is the nuisance here.
        _discriminate(head.local, patches.flatten(0, 1), patches.mean(1))


def _discriminate(layer: torch.nn.Linear, rows: Tensor, nuisance: Tensor) -> None:
    """Sets `layer` to the directions in which `rows` vary most, once `nuisance` is whitened.

    A random rotation spreads the variance evenly, so that each bit carries its share.
    """
    values, vectors = torch.linalg.eigh(torch.cov(nuisance.T))
    whitening = vectors / (values + _SHRINKAGE * values.mean()).sqrt()
    _, spread = torch.linalg.eigh(whitening.T @ torch.cov(rows.T) @ whitening)
    rotation, _ = torch.linalg.qr(torch.randn(layer.out_features, layer.out_features).to(rows))
    matrix = whitening @ spread[:, -layer.out_features :] @ rotation
    matrix *= 0.04 / matrix.std()
    layer.weight.copy_(matrix.T)
    layer.bias.copy_(-rows.mean(0) @ matrix)
