"""The joint network on ONNX Runtime, bound on first use and cached.

Each call takes one image: 8-bit products take their scales from the whole input, and a mark's
code must not depend on what else is being encoded.
"""

import io
import os
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file

from inkmatch.errors import ModelError
from inkmatch.media.picture import Pixels
from inkmatch.vision.backbone import POSITIONS, Floats, Weights, adapt, read_backbone
from inkmatch.vision.files import BACKBONE_SHA256, ModelFiles
from inkmatch.vision.patches import PATCH, Grid, Positions, cut

WEIGHTS = "network.safetensors"
DETECTOR = "detector.onnx"
ENCODER = "encoder.onnx"

_BINDING = 1  # part of the cache's key: raise it when `bind` changes


class Description(NamedTuple):
    latent: Floats  # (bits,), of unit length; its signs are the code
    local: Floats  # (patches, width), of unit length
    ink: Floats  # (patches,): the logit that a patch shows the tattoo


class Network:
    """Takes grey or RGB pixels, a whole number of patches in size. Safe to share among threads."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._lock = threading.Lock()
        self._sessions: dict[tuple[str, bool], onnxruntime.InferenceSession] = {}

    @cached_property
    def digest(self) -> str:
        return self._files.digest(WEIGHTS, DETECTOR, ENCODER)

    def cells(self, pixels: Pixels) -> Floats:
        """The detection head's (cell rows, cell columns, channels); see `vision.cells`."""
        return self._run(DETECTOR, True, ["cells"], pixels)[0]

    def describe(self, pixels: Pixels, drawing: bool = False) -> Description:
        return Description(*self._run(ENCODER, True, list(Description._fields), pixels, drawing))

    def class_token(self, pixels: Pixels) -> Floats:
        """The class token of the backbone as published, without our adapters."""
        return np.asarray(self._run(ENCODER, False, ["tokens"], pixels)[0][0])

    def tokens(self, pixels: Pixels) -> Floats:
        """The (rows, columns, 384) patch tokens of the backbone as published."""
        patches = self._run(ENCODER, False, ["tokens"], pixels)[0][1:]
        return patches.reshape(len(pixels) // PATCH, -1, patches.shape[1])

    def _run(
        self, graph: str, adapted: bool, outputs: list[str], pixels: Pixels, drawing: bool = False
    ) -> list[Floats]:
        patches = cut(pixels)
        with self._lock:
            if (graph, adapted) not in self._sessions:
                self._sessions[graph, adapted] = self._open(graph, adapted)
            positions = self._positions.of(Grid(*patches.shape[:2]))
        inputs: dict[str, np.ndarray] = {"patches": patches, "positions": positions}
        if graph == ENCODER:
            inputs["drawing"] = np.array([drawing], np.int64)
        return list(self._sessions[graph, adapted].run(outputs, inputs))

    @cached_property
    def _positions(self) -> Positions:
        def build() -> bytes:
            buffer = io.BytesIO()
            np.save(buffer, read_backbone(self._files.backbone_path())[POSITIONS])
            return buffer.getvalue()

        return Positions(np.load(io.BytesIO(_cached(f"{BACKBONE_SHA256[:16]}.npy", build))))

    def _open(self, graph: str, adapted: bool) -> onnxruntime.InferenceSession:
        gpu = "CUDAExecutionProvider" in onnxruntime.get_available_providers()

        def build() -> bytes:
            from inkmatch.vision.binding import bind

            return bind(self._files.path(graph), self._weights(adapted), quantised=not gpu)

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = os.process_cpu_count() or 1
        # Spinning threads would take the cores from decoding and from the other sessions.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # one pattern would be kept for each shape of image
        options.log_severity_level = 3
        variant = f"{'adapted' if adapted else 'plain'}-{'float' if gpu else 'int8'}"
        model = _cached(f"{self.digest}-{_BINDING}-{variant}-{graph}", build)
        providers = ["CUDAExecutionProvider"] * gpu + ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(model, options, providers)

    def _weights(self, adapted: bool) -> Weights:
        path = self._files.path(WEIGHTS)
        try:
            trained = load_file(path)
        except SafetensorError as error:
            raise ModelError(f"{path}: damaged ({error}). Install or train it again.") from error
        kept = {k: v for k, v in trained.items() if adapted or not k.startswith("backbone.")}
        return adapt(read_backbone(self._files.backbone_path()), kept)


def _cached(name: str, build: Callable[[], bytes]) -> bytes:
    path = Path(os.environ.get("INKMATCH_CACHE") or user_cache_path("inkmatch")) / name
    if path.is_file():
        return path.read_bytes()
    content = build()
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    with suppress(OSError):  # without a cache, each start only takes longer
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return content
