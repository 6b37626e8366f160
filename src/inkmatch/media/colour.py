"""Any of Pillow's pixel formats as 8-bit sRGB, the way that a person would see it."""

import io
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageCms, ImageStat

DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_SAMPLES = 1 << 18
_STRIP_PIXELS = 1 << 22


def to_rgb(image: Image.Image, factor: int = 1) -> Image.Image:
    """`image` in RGB, `factor` times smaller.

    It is converted in strips, so that a large image is held once, in its own format.
    """
    levels = find_levels(_sample(image)) if image.mode in DEEP_MODES else None
    rows = max(1, _STRIP_PIXELS // (image.width * factor)) * factor
    if image.height <= rows:
        small = _plain(image, levels, factor)
    else:
        for top in range(0, image.height, rows):
            strip = image.crop((0, top, image.width, min(top + rows, image.height)))
            strip = _plain(strip, levels, factor)
            if top == 0:
                small = Image.new(strip.mode, (strip.width, -(-image.height // factor)))
            small.paste(strip, (0, top // factor))
    if small.mode in ("RGBA", "LA"):
        alpha = small.getchannel("A")
        return _on_paper(_in_srgb(small.convert(small.mode[:-1]), image), alpha)
    return _in_srgb(small, image)


def _plain(image: Image.Image, levels: tuple[float, float] | None, factor: int) -> Image.Image:
    """`image` with 8 bits a channel and no palette, reduced."""
    if levels:
        image = to_eight_bits(np.asarray(image), levels)
    elif image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA", "La")
        image = image.convert("LA" if grey else "RGBA")
    elif image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    return image.reduce(factor) if factor > 1 else image


def to_eight_bits(values: ArrayLike, levels: tuple[float, float]) -> Image.Image:
    black, white = levels
    scaled = (np.clip(np.asarray(values, np.float64), black, white) - black) * 255 / (white - black)
    return Image.fromarray(np.nan_to_num(scaled).round().astype(np.uint8))


def _sample(image: Image.Image) -> ArrayLike:
    step = max(1, int((image.width * image.height / _SAMPLES) ** 0.5))
    size = (max(1, image.width // step), max(1, image.height // step))
    return np.asarray(image.resize(size, Image.Resampling.NEAREST))


def find_levels(sample: ArrayLike) -> tuple[float, float]:
    """The values that stand for black and white.

    Sensors put 10, 12 or 14 bits into 16, and floats have no agreed range, so the values decide.
    """
    values = np.asarray(sample, np.float64)
    values = values[np.isfinite(values)]
    if not values.size:
        return 0, 1
    low, high = (float(level) for level in np.quantile(values, (0.0001, 0.9999)))
    white = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if high <= top), None)
    if white and low >= 0 and (high - low > white / 4 or low == high):
        return 0, white
    return low, high if high > low else low + 1


def _in_srgb(image: Image.Image, original: Image.Image) -> Image.Image:
    profile = original.info.get("icc_profile")
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        return transform.point(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """From `profile` to sRGB. None if it is sRGB, or unusable: viewers ignore such a profile."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        # The cache of the last pixel is all that keeps threads from sharing a transform.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except OSError, ValueError, ImageCms.PyCMSError:
        return None


def _on_paper(image: Image.Image, alpha: Image.Image) -> Image.Image:
    """`image` laid on white. Light strokes, which would vanish there, are turned dark."""
    if alpha.getextrema() == (255, 255):
        return image
    if alpha.getbbox() is None:
        # Some programs write an alpha channel and leave it at zero.
        return image
    ink = ImageStat.Stat(image.convert("L"), alpha)
    if ink.mean[0] > 215 and ink.stddev[0] < 25:
        image = image.point(lambda value: 255 - value)
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
