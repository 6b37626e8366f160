"""An operator's own face-recognition network, in ONNX, as a feature."""

from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from inkmatch.errors import ModelError
from inkmatch.transform.coding import unit_rows
from inkmatch.vision.face_geometry import EYE_DISTANCE, FACE_SIZE, Canvas, Floats, Grey

NETWORK_FILE = "faces-network.onnx"

# The crop that ArcFace and its kin are trained on, as shares of the input's height.
_EYE_DISTANCE, _EYE_HEIGHT = 35.24 / 112, 51.6 / 112
_USUAL_SIDE = 112
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


class FaceNetwork:
    """One image in, grey or in three channels, first or last; the first output is the feature.

    Black and white are fed as the two ends of `pixel_range`.
    """

    def __init__(self, path: Path, pixel_range: tuple[float, float]) -> None:
        self._path, self._range = path, pixel_range

    def __call__(self, face: Grey) -> Floats:
        source = self._session.get_inputs()[0]
        _, *sizes = (size if isinstance(size, int) else _USUAL_SIDE for size in source.shape)
        channels_first = sizes[0] in (1, 3)
        channels, height, width = sizes if channels_first else np.roll(sizes, 1).tolist()
        step = EYE_DISTANCE / (_EYE_DISTANCE * height)
        eyes = complex(FACE_SIZE[0] - 1, FACE_SIZE[1] - 1) / 2
        crop = Canvas(face).sample(
            eyes + 1j * step * height * (0.5 - _EYE_HEIGHT), step, (width, height)
        )
        black, white = self._range
        image = np.stack(
            [black + crop * ((white - black) / 255)] * channels, 0 if channels_first else 2
        )
        try:
            output = self._session.run(None, {source.name: image[None].astype(_TYPES[source.type])})
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"{self._path}: the network failed on a face ({error})") from error
        vector = np.asarray(output[0], np.float32).reshape(1, 1, -1)
        if not np.isfinite(vector).all():
            raise ModelError(f"{self._path}: the output is not finite. Check the pixel range.")
        return np.asarray(unit_rows(vector), np.float32)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        onnxruntime.disable_telemetry_events()
        try:
            session = onnxruntime.InferenceSession(self._path.read_bytes())
        except Exception as error:  # as above
            raise ModelError(f"{self._path}: not a readable ONNX network ({error})") from error
        match session.get_inputs():
            case [only] if only.type in _TYPES and len(only.shape) == 4:
                if {only.shape[1], only.shape[3]} & {1, 3}:
                    return session
        raise ModelError(
            f"{self._path}: a face network takes one image, of shape (batch, channels, height, "
            "width) or (batch, height, width, channels), with 1 or 3 channels"
        )
