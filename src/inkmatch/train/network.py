"""The joint network of Han et al. (2019): one backbone under a detection head and a code head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from inkmatch.vision import cells
from inkmatch.vision.backbone import DEPTH, HEADS, POSITIONS, WIDTH, Weights
from inkmatch.vision.patches import PATCH
from inkmatch.vision.tattoo_features import LOCAL_WIDTH

TAPS = (4, 7, 11)
FIRST_ADAPTED = 5
RANK = 32

HEAD_WIDTH = 160


class Linear(nn.Module):
    """A frozen matrix, (inputs, outputs), with a trainable low-rank correction if `rank`."""

    def __init__(self, inputs: int, outputs: int, rank: int = 0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(inputs, outputs), requires_grad=False)
        self.bias = nn.Parameter(torch.zeros(outputs), requires_grad=False)
        self.rank = rank
        if rank:
            self.down = nn.Parameter(torch.randn(inputs, rank) / inputs**0.5)
            self.up = nn.Parameter(torch.zeros(rank, outputs))

    def forward(self, values: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # the quantiser looks for MatMul, not Gemm
            return values @ self.weight + self.bias
        rows = values.flatten(0, -2).to(self.weight.dtype)
        result = torch.addmm(self.bias, rows, self.weight)
        if self.rank:
            result.addmm_(rows @ self.down.to(rows.dtype), self.up.to(rows.dtype))
        return result.view(*values.shape[:-1], -1)


class Block(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.scale1, self.scale2 = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))
        self.requires_grad_(False)
        self.qkv, self.out = Linear(WIDTH, 3 * WIDTH, rank), Linear(WIDTH, WIDTH, rank)
        self.grow, self.shrink = Linear(WIDTH, 4 * WIDTH, rank), Linear(4 * WIDTH, WIDTH, rank)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.scale1 * self.out(_attend(self.qkv(self.norm1(tokens))))
        grown = functional.gelu(self.grow(self.norm2(tokens)))
        return torch.add(tokens, self.scale2 * self.shrink(grown))


def _attend(qkv: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():  # ONNX Runtime's fused kernel
        fused: Tensor = torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            [qkv[..., start : start + WIDTH] for start in range(0, 3 * WIDTH, WIDTH)],
            {"num_heads": HEADS},
            dtype=qkv.dtype,
            shape=(*qkv.shape[:2], WIDTH),
            version=1,
        )
        return fused
    query, key, value = torch.unflatten(qkv, -1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
    if qkv.is_cuda:
        mixed = functional.scaled_dot_product_attention(query, key, value)
    else:  # plain products train twice as fast there as torch's own fused attention
        mixed = (query * (WIDTH // HEADS) ** -0.5 @ key.mT).softmax(-1) @ value
    return mixed.transpose(1, 2).flatten(2)


class Backbone(nn.Module):
    """DINOv2-S. Gives the normalised tokens after each block in `TAPS`, the class token first."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(1, 1, WIDTH), requires_grad=False)
        self.embed = Linear(3 * PATCH * PATCH, WIDTH)
        self.blocks = nn.ModuleList(Block(rank * (i >= FIRST_ADAPTED)) for i in range(DEPTH))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6).requires_grad_(False)

    def forward(self, patches: Tensor, positions: Tensor) -> list[Tensor]:
        precision = self.start.dtype
        tokens = self.embed(patches.to(precision)) + positions.to(precision)
        tokens = torch.cat([self.start.expand(tokens.shape[0], -1, -1), tokens], dim=1)
        taps = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPS:
                last = index == DEPTH - 1
                taps.append(self.norm(tokens) if last else functional.layer_norm(tokens, [WIDTH]))
        return taps


class Convolution(nn.Module):
    """Keeps its kernel as a matrix, which is what the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, side: int = 1, reach: int = 1) -> None:
        super().__init__()
        plain = nn.Linear(inputs * side**2, outputs)
        self.weight, self.bias = plain.weight, plain.bias
        self.shape, self.reach = (outputs, inputs, side, side), reach

    def forward(self, maps: Tensor) -> Tensor:
        kernel, padding = self.weight.view(self.shape), self.reach * (self.shape[-1] // 2)
        return functional.conv2d(maps, kernel, self.bias, padding=padding, dilation=self.reach)


class DetectionHead(nn.Module):
    """Anchor-free: every cell predicts a box and its quality. See `vision.cells`."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(len(TAPS) * WIDTH, HEAD_WIDTH)
        self.context = nn.ModuleList(
            nn.Sequential(
                Convolution(HEAD_WIDTH, HEAD_WIDTH // 2, 3, reach),
                nn.GroupNorm(1, HEAD_WIDTH // 2),
                nn.GELU(),
                Convolution(HEAD_WIDTH // 2, HEAD_WIDTH),
            )
            for reach in (1, 2, 4, 6, 2, 1)
        )
        predict = nn.Conv2d(48, cells.CHANNELS, 3, padding=1)
        self.finer = nn.Sequential(
            nn.GroupNorm(1, HEAD_WIDTH),
            Convolution(HEAD_WIDTH, 48 * cells.CELLS_PER_PATCH**2),
            nn.PixelShuffle(cells.CELLS_PER_PATCH),
            nn.GELU(),
            predict,
        )
        prior = torch.zeros(cells.CHANNELS)
        prior[cells.TATTOO], prior[cells.FACE], prior[cells.SIDES] = -2.0, -3.0, 1.8
        predict.bias = nn.Parameter(prior)
        nn.init.normal_(predict.weight, std=0.01)

    def forward(self, taps: list[Tensor], rows: int, columns: int) -> Tensor:
        """Gives (images, cell rows, cell columns, channels)."""
        mixed = self.mix(torch.cat(taps, dim=-1)[:, 1:])
        maps = mixed.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        for layer in self.context:
            maps = maps + layer(maps)
        predicted: Tensor = self.finer(maps)
        return predicted.permute(0, 2, 3, 1).float()


class Description(NamedTuple):
    latent: Tensor  # (crops, bits), of unit length; its signs are the code
    local: Tensor  # (crops, patches, LOCAL_WIDTH), of unit length
    ink: Tensor  # (crops, patches): the logit that a patch shows the tattoo, not what is around it


class CodeHead(nn.Module):
    def __init__(self, bits: int) -> None:
        super().__init__()
        self.ink = nn.Linear(2 * WIDTH, 1)
        self.local = nn.Linear(2 * WIDTH, LOCAL_WIDTH)
        self.centres = nn.Parameter(torch.zeros(2, 3 * WIDTH))  # of photos, and of drawings
        self.latent = nn.Linear(3 * WIDTH, bits)
        nn.init.zeros_(self.ink.weight)

    def pool(self, taps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """The crop as one vector, its patches, and their ink logits."""
        patches = torch.cat([2 * taps[-2], taps[-1]], dim=-1)[:, 1:]
        # Detached, so that this stays a reading of how a patch looks and cannot learn box shapes.
        ink = self.ink(patches.detach()).float()
        weights = ink.detach().sigmoid().square() + 1e-3
        inked = (weights * patches).sum(1) / weights.sum(1)
        return torch.cat([taps[-1][:, 0].float(), 2 * inked], dim=-1), patches, ink[..., 0]

    def project(self, pooled: Tensor, drawing: Tensor) -> Tensor:
        """`drawing` is 1 for each crop that is a drawing, and 0 for a photo."""
        return functional.normalize(self.latent(pooled - self.centres[drawing]).float(), dim=-1)

    def forward(self, taps: list[Tensor], drawing: Tensor) -> Description:
        pooled, patches, ink = self.pool(taps)
        local = functional.normalize(self.local(patches).float(), dim=-1)
        return Description(self.project(pooled, drawing), local, ink)


class JointNetwork(nn.Module):
    def __init__(self, bits: int, rank: int = RANK) -> None:
        super().__init__()
        self.backbone = Backbone(rank)
        self.detection = DetectionHead()
        self.coding = CodeHead(bits)

    def load(self, weights: Weights) -> None:
        """Takes the backbone's weights, trained ones, or both."""
        state = {name: torch.tensor(value) for name, value in weights.items() if name != POSITIONS}
        if unknown := self.load_state_dict(state, strict=False).unexpected_keys:
            raise ValueError(f"weights of another network: {unknown[:3]}")

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}
