"""The training losses. Equation numbers are those of Han et al. (2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from inkmatch.train.scenes import Scene
from inkmatch.vision import cells
from inkmatch.vision.patches import Grid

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
    return functional.binary_cross_entropy_with_logits(logits[known], on_tattoo[known])


def correspondence(local: Tensor, places: Tensor, usable: Tensor) -> Tensor:
    """Each patch must pick out its own place among the patches of all the partner views.

    `local` is (2, pairs, patches, width); `places`, (2, pairs, patches, 2), says where each patch
    lies in its pair's source, in patch widths; `usable` is (2, pairs, patches).
    """
    pairs, patches = local.shape[1:3]
    apart = torch.cdist(places[0], places[1])
    similarity = local[0].flatten(0, 1) @ local[1].flatten(0, 1).T / TEMPERATURE
    own = torch.arange(pairs, device=local.device)
    total = local.new_zeros(())
    for side, (logits, distance) in enumerate([(similarity, apart), (similarity.T, apart.mT)]):
        chances = logits.log_softmax(-1).view(pairs, patches, pairs, patches)[own, :, own]
        target = (-distance.square() / 0.4).softmax(-1)
        nearest, index = distance.min(-1)
        counted = (nearest < 0.8) * usable[side] * usable[1 - side].gather(1, index)
        total = total - ((target * chances).sum(-1) * counted).sum() / (counted.sum() + 1)
    return total / 2


def detection(maps: Tensor, scenes: Sequence[Scene], mining: bool) -> Tensor:
    """Equation 1 for an anchor-free head: box regression, and each box's quality as its score."""
    grid = Grid(*maps.shape[1:3])
    extent = maps.new_tensor([grid.columns, grid.rows])
    centres = maps.new_tensor(grid.centres()) * extent
    total = maps.new_zeros(())
    for predicted, scene in zip(maps.flatten(1, 2), scenes, strict=True):
        quality = torch.zeros_like(predicted[:, :2])
        weight = torch.ones_like(quality[:, 0])
        owned = torch.zeros_like(weight, dtype=torch.bool)
        for target in sorted(scene.targets, key=lambda target: target.area):
            box = maps.new_tensor(target.box) * extent.repeat(2)
            size = box[2:] - box[:2]
            offset = (centres - box[:2] - size / 2) / (size / 2).clamp(min=1.0)
            inside = (offset.abs().amax(1) < 1) & ~owned  # the smaller of two boxes owns a cell
            owned |= inside
            if target.ignored or not inside.any():
                weight[inside] = 0
                continue
            mine = predicted[inside]
            sides = mine[:, cells.SIDES].clamp(max=5).exp()
            boxes = torch.cat([centres[inside] - sides[:, :2], centres[inside] + sides[:, 2:]], 1)
            iou, generalised = _overlap(boxes, box)
            share = (-2.5 * offset[inside].square().sum(1)).softmax(0)
            total = total + (share * (1 - generalised)).sum()
            channel = cells.TATTOO if target.landmarks is None else cells.FACE
            quality[inside, channel] = iou.detach()
            weight[inside] = (120 / inside.sum()).sqrt().clamp(0.5, 4)
            if target.landmarks is not None:
                face = share @ mine
                shape = maps.new_tensor(target.landmarks - cells.MEAN_FACE).flatten()
                total = (
                    total + 0.4 * (face[cells.LANDMARKS] - cells.LANDMARK_GAIN * shape).abs().mean()
                )
                total = total - 0.3 * face[cells.TURNS].log_softmax(0)[target.turns]
                drawn = face[cells.DRAWN]
                total = total - 0.2 * functional.logsigmoid(drawn if target.drawn else -drawn)
        logits = predicted[:, :2]
        misses = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
        misses = misses * weight[:, None]
        if not scene.faces_labelled:  # a bystander's face has no box, and is no mistake
            misses = misses * torch.stack([weight.new_ones(len(owned)), owned + 0.05], 1)
        total = total + misses.sum() / 250
        if mining:
            total = total + 0.3 * (misses[:, cells.TATTOO] * ~owned).topk(HARD_NEGATIVES)[0].mean()
    return total / len(scenes)


def _overlap(boxes: Tensor, box: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of each of `boxes` with `box`."""
    shared = (boxes[:, 2:].minimum(box[2:]) - boxes[:, :2].maximum(box[:2])).clamp(min=0).prod(1)
    hull = (boxes[:, 2:].maximum(box[2:]) - boxes[:, :2].minimum(box[:2])).prod(1)
    union = (boxes[:, 2:] - boxes[:, :2]).prod(1) + (box[2:] - box[:2]).prod() - shared
    return shared / union, shared / union - (hull - union) / hull
