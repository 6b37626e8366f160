"""Other views of an aligned face: as memory bends it, and as light and a camera change it."""

import cv2
import numpy as np

from inkmatch.vision.face_features import blurred
from inkmatch.vision.face_geometry import (
    ACROSS,
    CORNERS,
    DOWN,
    EYE_DISTANCE,
    FACE_SIZE,
    Floats,
    Grey,
    softened,
)


def mirrored(face: Grey) -> Grey:
    return np.ascontiguousarray(face[:, ::-1])


def misremembered(face: Grey, error: float, random: np.random.Generator) -> Grey:
    """Proportions off by about `error` eye distances, mostly alike on both sides of the face."""
    across, down = (_smooth((6, 5), random) * error for _ in range(2))
    across, down = across - 0.6 * across[:, ::-1], down + 0.6 * down[:, ::-1]
    turn = complex(*random.normal(0, error / 2, 2))
    across += turn.real * ACROSS - turn.imag * DOWN
    down += turn.imag * ACROSS + turn.real * DOWN
    maps = [
        (place + shift) * EYE_DISTANCE + (side - 1) / 2
        for place, shift, side in zip((ACROSS, DOWN), (across, down), FACE_SIZE, strict=True)
    ]
    bent = cv2.remap(face, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(bent, np.uint8)


def relit(face: Grey, random: np.random.Generator) -> Grey:
    """Another exposure, uneven light and focus: the paper's gallery augmentation."""
    image = (face / 255) ** float(np.exp(random.normal(0, 0.3)))
    image *= np.exp(0.15 * _smooth((3, 3), random))
    return rounded(255 * blurred(image.astype(np.float32), random.uniform(0.3, 1.1)))


def cropped(face: Grey, random: np.random.Generator) -> Grey:
    """As if the picture had been cut to the face's box, or with some margin on each side."""
    margins = random.uniform(-0.15, 0.15, 4) + random.integers(2) * random.uniform(0, 0.9, 4)
    first = CORNERS[0] - complex(margins[0], margins[1])
    last = CORNERS[-1] + complex(margins[2], margins[3] / 2)
    columns = np.flatnonzero((ACROSS[0] >= first.real) & (ACROSS[0] <= last.real))
    rows = np.flatnonzero((DOWN[:, 0] >= first.imag) & (DOWN[:, 0] <= last.imag))
    ys, xs = np.indices(face.shape)
    nearest = ys.clip(rows[0], rows[-1]), xs.clip(columns[0], columns[-1])
    return softened(face[nearest], (nearest[0] == ys) & (nearest[1] == xs))


def rounded(image: Floats) -> Grey:
    return np.asarray(np.clip(image + 0.5, 0, 255), np.uint8)


def _smooth(knots: tuple[int, int], random: np.random.Generator) -> Floats:
    coarse = random.standard_normal(knots, np.float32)
    return np.asarray(cv2.resize(coarse, FACE_SIZE, interpolation=cv2.INTER_CUBIC), np.float32)
