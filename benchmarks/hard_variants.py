"""Ways in which a query photo is hard. Each takes RGB pixels and the box of their tattoo.

None of them shares code with the augmentation that the network was trained on.
"""

import cv2
import numpy as np
from PIL import Image, ImageOps


def turned(pixels, box, rng):
    angle = rng.uniform(20, 340)
    return np.asarray(Image.fromarray(pixels).rotate(angle, Image.Resampling.BICUBIC, expand=True))


def mirrored(pixels, box, rng):
    return np.asarray(ImageOps.mirror(Image.fromarray(pixels)))


def third(pixels, box, rng):
    """A third of the box's area: a band across its longer side."""
    x1, y1, x2, y2 = box
    start = rng.uniform(0.1, 0.57)
    if box.height >= box.width:
        return pixels[y1 + int(start * box.height) :][: box.height // 3, x1:x2]
    return pixels[y1:y2, x1 + int(start * box.width) :][:, : box.width // 3]


def motif(pixels, box, rng):
    """A square of a fifth of the box's area: of eight places, the one with the most detail."""
    side = int(min((box.width * box.height / 5) ** 0.5, box.width, box.height))
    corners = rng.uniform(box[:2], np.subtract(box[2:], side) + 1, (8, 2)).astype(int)
    squares = [pixels[y : y + side, x : x + side] for x, y in corners]
    return max(squares, key=lambda square: np.abs(cv2.Laplacian(square, cv2.CV_32F)).mean())


def tiny(pixels, box, rng):
    """The tattoo is 64 pixels on its longer side."""
    scale = min(1, 64 / max(box.width, box.height))
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def grey(pixels, box, rng):
    return np.asarray(Image.fromarray(pixels).convert("L").convert("RGB"))


def infrared(pixels, box, rng):
    """Red alone, as skin and red ink turn pale; soft and grainy, as from a night camera."""
    red = 255 * (cv2.GaussianBlur(pixels[..., 0], (0, 0), 1.0) / 255) ** 0.7
    return _pixels(np.repeat((red + rng.normal(0, 4, red.shape))[..., None], 3, axis=2))


def faded(pixels, box, rng):
    """The ink has spread, and keeps 45% of its contrast with the skin."""
    reach = max(box.width, box.height) // 12 | 1
    skin = cv2.blur(cv2.dilate(pixels, np.ones((reach, reach), np.uint8)), (reach, reach))
    return _pixels(0.55 * skin + 0.45 * cv2.GaussianBlur(pixels, (0, 0), max(0.6, reach / 20)))


def discoloured(pixels, box, rng):
    """Purple and green blotches, as of lividity and decay."""
    values = pixels.astype(np.float32)
    for tint in (0.62, 0.42, 0.6), (0.6, 0.72, 0.5):
        blotches = cv2.resize(rng.normal(0.3, 0.6, (7, 7)), pixels.shape[1::-1], interpolation=2)
        values = values * (1 - blotches.clip(0, 1)[..., None] * (1 - np.array(tint)))
    return _pixels(values)


def darker_skin(pixels, box, rng):
    """Skin-coloured areas, with the ink in them, pass less light; the room stays as it is."""
    chroma = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
    skin = cv2.inRange(chroma, (40, 135, 80), (255, 180, 130))
    reach = max(pixels.shape) // 16 | 1
    skin = cv2.morphologyEx(skin, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    share = cv2.GaussianBlur(skin, (0, 0), reach / 8)[..., None] / 255
    darkened = pixels * np.array([0.45, 0.35, 0.3]) + 10 + rng.normal(0, 2, pixels.shape)
    return _pixels(share * darkened + (1 - share) * pixels)


def _pixels(values):
    return values.clip(0, 255).astype(np.uint8)


VARIANTS = {
    "any rotation": turned,
    "mirrored": mirrored,
    "a third": third,
    "one motif": motif,
    "64 pixels": tiny,
    "grey": grey,
    "infrared-looking": infrared,
    "faded": faded,
    "discoloured": discoloured,
    "darker skin": darker_skin,
}
