"""Other views of an aligned face: as memory bends it, and as light and a camera change it."""

import cv2
import numpy as np

from inkmatch.vision.face_features import blurred
from inkmatch.vision.face_geometry import EYE_DISTANCE, FACE_SIZE, Floats, Grey

# Each pixel's place in eye distances from the point between the eyes.
ACROSS, DOWN = np.meshgrid(
    *(((np.arange(side) - (side - 1) / 2) / EYE_DISTANCE).astype(np.float32) for side in FACE_SIZE)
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


def rounded(image: Floats) -> Grey:
    return np.asarray(np.clip(image + 0.5, 0, 255), np.uint8)


def _smooth(knots: tuple[int, int], random: np.random.Generator) -> Floats:
    coarse = random.standard_normal(knots, np.float32)
    return np.asarray(cv2.resize(coarse, FACE_SIZE, interpolation=cv2.INTER_CUBIC), np.float32)
