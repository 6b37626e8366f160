"""The training losses. Equation numbers are those of Han et al. (2019)."""

import torch
from torch import Tensor
from torch.nn import functional

from inkmatch.train.assignment import Assignment
from inkmatch.vision import cells

GAIN = 3.0
TEMPERATURE = 0.08
HARD_NEGATIVES = 24


def soft_bits(latent: Tensor) -> Tensor:
    """The latent layer's sigmoid, on a unit vector scaled so that its elements' RMS is `GAIN`."""
    return torch.sigmoid(latent * GAIN * latent.shape[-1] ** 0.5)


def polarization(bits: Tensor) -> Tensor:
    """Equation 5: large while elements sit near 0.5."""
    return (1 / ((bits - 0.5).square().mean(-1) / 2 + 0.01)).mean()


def dispersity(bits: Tensor) -> Tensor:
    """Equation 6: zero when half of each code's elements fire."""
    return (bits.mean(-1) - 0.5).abs().mean()


def identity(features: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
    """Equation 3's cross-entropy. `classes` holds one feature of each identity."""
    features, classes = (functional.normalize(rows, dim=-1) for rows in (features, classes))
    return functional.cross_entropy(features @ classes.T / TEMPERATURE, labels)


def pairing(features: Tensor) -> Tensor:
    """The same within a batch, whose second half holds the partners of its first."""
    features = functional.normalize(features, dim=-1)
    logits = (features @ features.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    partners = torch.arange(len(features), device=features.device).roll(len(features) // 2)
    return functional.cross_entropy(logits, partners)


def anchor(latent: Tensor, anchors: Tensor) -> Tensor:
    """Draws each view to what the starting network made of its tattoo's plain photo.

    Without it, a few thousand tattoos teach the network to forget what a picture shows, and
    sketches, which share little else with their photos, stop finding them.
    """
    return (1 - (latent * anchors).sum(-1)).mean()


def ink(logits: Tensor, on_tattoo: Tensor) -> Tensor:
    known = ~on_tattoo.isnan()
    wanted = on_tattoo.nan_to_num()
    misses = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return (misses * known).sum() / known.sum()


def correspondence(local: Tensor, places: Tensor, usable: Tensor) -> Tensor:
    """Each patch must pick out its own place among the patches of all the partner views.

    `local` is (2, pairs, patches, width); `places`, (2, pairs, patches, 2), says where each patch
    lies in its pair's source, in patch widths; `usable` is (2, pairs, patches).
    """
    pairs, patches = local.shape[1:3]
    apart = torch.cdist(places[0], places[1])
    similarity = local[0].flatten(0, 1) / TEMPERATURE @ local[1].flatten(0, 1).T
    own = local[0] / TEMPERATURE @ local[1].mT
    total = local.new_zeros(())
    for side, (logits, distance) in enumerate([(own, apart), (own.mT, apart.mT)]):
        chances = logits - similarity.logsumexp(1 - side).view(pairs, patches, 1)
        target = (-distance.square() / 0.4).softmax(-1)
        nearest, index = distance.min(-1)
        counted = (nearest < 0.8) * usable[side] * usable[1 - side].gather(1, index)
        total = total - ((target * chances).sum(-1) * counted).sum() / (counted.sum() + 1)
    return total / 2


def detection(maps: Tensor, wanted: Assignment[Tensor], mining: bool) -> Tensor:
    """Equation 1 for an anchor-free head: box regression, and each box's quality as its score."""
    predicted = maps.flatten(1, 2)
    iou, generalised = _overlap(predicted[..., cells.SIDES].clamp(max=5).exp(), wanted.boxes)
    quality = wanted.classes * iou.detach()[..., None]
    misses = wanted.weights * functional.binary_cross_entropy_with_logits(
        predicted[..., [cells.TATTOO, cells.FACE]], quality, reduction="none"
    )
    total = (wanted.shares * (1 - generalised)).sum() + misses.sum() / 250
    if mining:
        hardest = (misses[..., cells.TATTOO] * wanted.background).topk(HARD_NEGATIVES).values
        total = total + 0.3 * hardest.mean(1).sum()
    faces = (wanted.face_shares[:, None] @ predicted[wanted.face_scenes])[:, 0]
    shape = (faces[:, cells.LANDMARKS] - wanted.face_shapes).abs().mean(1)
    turns = functional.cross_entropy(faces[:, cells.TURNS], wanted.face_turns, reduction="none")
    drawn = -functional.logsigmoid(faces[:, cells.DRAWN] * (2 * wanted.face_drawn - 1))
    return (total + (0.4 * shape + 0.3 * turns + 0.2 * drawn).sum()) / len(maps)


def _overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes, each given as its four sides' distances from one point."""

    def area(sides: Tensor) -> Tensor:
        across, down = (sides[..., :2] + sides[..., 2:]).clamp(min=0).unbind(-1)
        return across * down

    shared, hull = area(first.minimum(second)), area(first.maximum(second))
    union = area(first) + area(second) - shared
    return shared / union, shared / union - (hull - union) / hull
