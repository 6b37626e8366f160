"""What is kept of a tattoo for re-ranking, and its form in bytes (under 16,000)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inkmatch.marks import CODE_BITS, Box
from inkmatch.vision.backbone import Floats
from inkmatch.vision.keypoints import KEYPOINT
from inkmatch.vision.network import Description
from inkmatch.vision.patches import Grid, sigmoid

LOCAL_WIDTH = 64

_HEADER = np.dtype(
    [("box", "<i4", 4), ("grid", "u1", 2), ("keypoints", "<u2"), ("latent", "i1", CODE_BITS)]
)
_PATCH = np.dtype([("ink", "u1"), ("local", "u1", LOCAL_WIDTH // 2)])
_STEP = 0.335 / LOCAL_WIDTH**0.5  # the best 16 equal steps for normal values
_BYTE_TO_LOCAL = ((np.arange(256)[:, None] >> np.array([0, 4]) & 15) - 7.5).astype(np.float32)


@dataclass(frozen=True)
class TattooFeatures:
    """One look at a tattoo. Places are shares of the width and height of `box`."""

    header: np.ndarray
    patches: np.ndarray
    keypoints: np.ndarray

    @classmethod
    def of(
        cls, box: Box, grid: Grid, description: Description, keypoints: np.ndarray
    ) -> TattooFeatures:
        latent = np.rint(description.latent * 127 / np.abs(description.latent).max())
        header = np.array([(box, grid, len(keypoints), latent)], _HEADER)
        levels = np.floor(description.local / _STEP + 8).clip(0, 15).astype(np.uint8)
        patches = np.zeros(len(levels), _PATCH)
        patches["ink"] = np.rint(sigmoid(description.ink) * 255)
        patches["local"] = levels[:, ::2] | levels[:, 1::2] << 4
        return cls(header, patches, keypoints)

    @classmethod
    def read(cls, content: bytes) -> list[TattooFeatures]:
        """The looks that lie end to end in `content`."""
        looks = []
        start = 0
        while start < len(content):
            header = np.frombuffer(content, _HEADER, 1, start)
            rows, columns = header["grid"][0].tolist()
            patches = np.frombuffer(content, _PATCH, rows * columns, start := start + header.nbytes)
            start += patches.nbytes
            keypoints = np.frombuffer(content, KEYPOINT, header["keypoints"][0], start)
            start += keypoints.nbytes
            looks.append(cls(header, patches, keypoints))
        return looks

    def __bytes__(self) -> bytes:
        return self.header.tobytes() + self.patches.tobytes() + self.keypoints.tobytes()

    @cached_property
    def box(self) -> Box:
        return Box(*self.header["box"][0].tolist())

    @cached_property
    def grid(self) -> Grid:
        return Grid(*self.header["grid"][0].tolist())

    @cached_property
    def latent(self) -> Floats:
        return _unit(self.header["latent"][0].astype(np.float32))

    @cached_property
    def ink(self) -> Floats:
        return np.asarray(self.patches["ink"] / 255, np.float32)

    @cached_property
    def local(self) -> Floats:
        return _unit(_BYTE_TO_LOCAL.take(self.patches["local"], axis=0).reshape(-1, LOCAL_WIDTH))


class Glances(NamedTuple):
    """The part of many marks' first looks that is quick to compare, a row for each.

    A row has as many patches as the largest grid. Those past its own grid mean nothing.
    """

    latents: Floats
    grids: NDArray[np.uint8]  # rows and columns
    ink: NDArray[np.uint8]
    local: NDArray[np.uint64]  # (marks, patches, 4): sixteen 4-bit values to a word

    @classmethod
    def at(cls, contents: Sequence[bytes]) -> Glances:
        headers = _starts(contents, _HEADER)
        most = int(headers["grid"].prod(1).max(initial=1))
        patches = _starts(contents, np.dtype([("", _HEADER), ("all", _PATCH, (most,))]))["all"]
        latents = _unit(headers["latent"].astype(np.float32))
        return cls(latents, headers["grid"], patches["ink"], patches["local"].view(np.uint64))


def _starts(contents: Sequence[bytes], layout: np.dtype) -> np.ndarray:
    """Each one cut or padded to one record of `layout`."""
    return np.array(contents, f"S{layout.itemsize}").view(layout)


def _unit(rows: Floats) -> Floats:
    """In place."""
    rows *= (np.vecdot(rows, rows) + 1e-18)[..., None] ** -0.5
    return rows
