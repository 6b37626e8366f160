"""Runs a gallery's jobs on the cluster's workers.

A job reads one file and returns its marks. It writes nothing, so when a worker dies Ray can run
the job again, and the one process that owns the gallery still commits each result once.
"""

import hashlib
import os
import shutil
import socket
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

import platformdirs
import ray

import inkmatch
from inkmatch.cluster.nodes import ClusterError
from inkmatch.errors import ModelError
from inkmatch.marks import Kind
from inkmatch.media.content import Content
from inkmatch.search.engine import Engine
from inkmatch.vision.face_network import NETWORK_FILE
from inkmatch.vision.files import SHIPPED

# A larger file, such as a long video, is analysed here: sending it means holding it in memory.
_LARGEST_SENT = 64 << 20
_ATTEMPTS = 4
_IDLE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _Model:
    """Stands for an `Engine` in a job. A worker fetches `files` once."""

    digest: str
    versions: tuple[str, ...]
    files: ray.ObjectRef[dict[str, bytes]]


class Dispatcher:
    def __init__(self) -> None:
        self._models: WeakKeyDictionary[Engine, _Model] = WeakKeyDictionary()
        self._sending = threading.Lock()
        self._own_cores = threading.Semaphore(os.process_cpu_count() or 1)

    def run[R](self, job: partial[R]) -> R:
        if any(isinstance(each, Content) and each.check() > _LARGEST_SENT for each in job.args):
            with self._own_cores:
                return job()
        sent = partial(job.func, *map(self._portable, job.args), **job.keywords)
        try:
            outcome = _awaited(_work.remote(sent))
        except ray.exceptions.RayError as error:
            if not isinstance(error, ray.exceptions.WorkerCrashedError):
                raise ClusterError(f"the cluster failed: {error}") from error
            raise RuntimeError(f"each of {_ATTEMPTS} workers died while reading it") from error
        if isinstance(outcome, Exception):
            raise outcome
        return cast(R, outcome)

    def _portable(self, argument: object) -> object:
        if isinstance(argument, Content):
            return Content(argument.read(), argument.name)
        if not isinstance(argument, Engine):
            return argument
        with self._sending:
            if argument not in self._models:
                names = sorted({NETWORK_FILE, *(path.name for path in SHIPPED.iterdir())})
                paths = filter(Path.is_file, map(argument.files.path, names))
                files = {path.name: path.read_bytes() for path in paths}
                versions = _versions(argument)
                digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
                self._models[argument] = _Model(digest, versions, ray.put(files))
            return self._models[argument]


def _awaited(task: ray.ObjectRef[Any]) -> object:
    """Ray would wait for ever for a node to come back."""
    staffed = time.monotonic()
    while not ray.wait([task], timeout=2)[0]:
        if ray.cluster_resources().get("CPU"):
            staffed = time.monotonic()
        elif time.monotonic() - staffed > _IDLE_SECONDS:
            ray.cancel(task)
            raise ClusterError(
                "the cluster has no node with a CPU. Start one with `inkmatch node --join`, then "
                "run this again: what was done is kept."
            )
    return ray.get(task)


# A node runs a worker for each of its CPUs, so each keeps to one thread.
_ONE_CORE = {"env_vars": {"PYTHON_CPU_COUNT": "1", "OPENCV_FOR_THREADS_NUM": "1"}}


@ray.remote(num_cpus=1, max_retries=_ATTEMPTS - 1, runtime_env=_ONE_CORE)
def _work(job: partial[Any]) -> object:
    """An error is returned, not raised: Ray would wrap it, and log the name of the file."""
    try:
        arguments = (_engine(each) if isinstance(each, _Model) else each for each in job.args)
        return job.func(*arguments, **job.keywords)
    except Exception as error:
        return error


@lru_cache(maxsize=1)
def _engine(model: _Model) -> Engine:
    folder = platformdirs.user_cache_path("inkmatch", ensure_exists=True) / f"model-{model.digest}"
    if not folder.is_dir():
        unfinished = Path(tempfile.mkdtemp(dir=folder.parent))
        for name, content in ray.get(model.files).items():
            (unfinished / name).write_bytes(content)
        try:
            unfinished.rename(folder)
        except OSError:  # Another worker of this node came first.
            shutil.rmtree(unfinished)
    engine = Engine(folder)
    if (own := _versions(engine)) != model.versions:
        raise ModelError(
            f"the node {socket.gethostname()} encodes as {', '.join(own)}, and this "
            f"machine as {', '.join(model.versions)}. Install the same inkmatch on both."
        )
    return engine


def _versions(engine: Engine) -> tuple[str, ...]:
    return f"inkmatch {inkmatch.__version__}", *map(engine.version, (Kind.TATTOO, Kind.FACE))
