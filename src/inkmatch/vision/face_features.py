"""The interchangeable features of an aligned face. A face model names those that it uses."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from inkmatch.vision.face_geometry import Floats, Grey
from inkmatch.vision.face_network import FaceNetwork
from inkmatch.vision.face_sift import cells, direction_maps
from inkmatch.vision.network import Network

_SIFT_SIZE = (128, 152)


# From an aligned face to a grid of (rows, columns, depth).
type Extractor = Callable[[Grey], Floats]


def blurred(image: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)


def _plain(image: Floats) -> Floats:
    return blurred(image, 0.6)


def _edges(image: Floats) -> Floats:
    """A difference of Gaussians of the log image, squashed: lighting drops out."""
    logs = np.log(image + 20)
    detail = blurred(logs, 1) - blurred(logs, 2.5)
    return np.asarray(30 * np.tanh(detail / (2.5 * np.abs(detail).mean() + 1e-4)), np.float32)


def _lines(image: Floats) -> Floats:
    """What is darker than its surroundings: where an artist would put a stroke."""
    around = blurred(image, 3)
    strokes: Floats = 200 * np.maximum(around - blurred(image, 0.7), 0) / (around + 20)
    return strokes


def _sift(filtered: Callable[[Floats], Floats], cell: int, face: Grey) -> Floats:
    """Dense RootSIFT with each cell kept once, normalised by the contrast about it."""
    image = cv2.resize(face, _SIFT_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    histograms = cells(direction_maps(filtered(image)), cell)
    contrast = blurred(histograms.sum(axis=0), 1.2) + 0.1
    return np.sqrt(np.moveaxis(histograms / contrast, 0, 2))


def _tokens(network: Network, face: Grey) -> Floats:
    """The backbone's patch tokens, averaged two by two so that a feature may lie a little off."""
    tokens = network.tokens(face)
    rows, columns, depth = tokens.shape
    return np.asarray(tokens.reshape(rows // 2, 2, columns // 2, 2, depth).mean(axis=(1, 3)))


def features(backbone: Network, onnx: FaceNetwork) -> dict[str, Extractor]:
    """Every feature by name. A network is loaded only when its feature is first extracted."""
    return {
        "sift": partial(_sift, _plain, 8),
        "sift-edges": partial(_sift, _edges, 7),
        "sift-lines": partial(_sift, _lines, 6),
        "tokens": partial(_tokens, backbone),
        "onnx": onnx,
    }
