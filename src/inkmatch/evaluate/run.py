"""Evaluating any protocol folder in one call."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from inkmatch.errors import UsageError
from inkmatch.evaluate.detection import evaluate_detection
from inkmatch.evaluate.protocol import DetectionProtocol, read_protocol
from inkmatch.evaluate.report import Progress, Report
from inkmatch.evaluate.search import Method, evaluate_search
from inkmatch.gallery import Gallery
from inkmatch.marks import Among, Kind, QueryKind
from inkmatch.search.engine import Engine


def evaluate(
    folder: str | os.PathLike[str],
    *,
    kind: QueryKind | str = QueryKind.TATTOO,
    among: Among | str = Among.PHOTOS,
    codes_only: bool = False,
    shortlist: int | None = None,
    gallery: str | os.PathLike[str] | None = None,
    engine: Engine | None = None,
    progress: Progress = lambda *_: None,
) -> Report:
    """Measure `engine` on the protocol in `folder`. `gallery` keeps enrolments for later calls."""
    protocol = read_protocol(Path(folder))
    engine = engine or Engine()
    method = Method(QueryKind(kind), Among(among), codes_only, shortlist)
    if isinstance(protocol, DetectionProtocol):
        if codes_only or shortlist or gallery:
            raise UsageError(f"{folder}: a detection protocol has no codes, shortlist or gallery")
        found = Kind.FACE_SKETCH if method.kind is QueryKind.FACE_SKETCH else Kind.TATTOO
        return evaluate_detection(protocol, engine, found, progress)

    if "://" in str(gallery):
        raise UsageError("an evaluation keeps its galleries in a folder, not at a URL")
    enrolled = engine.matcher(method.kind, method.among).kind
    # Each model has a gallery of its own, so nothing that exists is ever re-encoded or added to.
    name = re.sub(r"[^\w.-]", "-", f"evaluation-{enrolled}-{engine.version(enrolled)}")
    with ExitStack() as stack:
        parent = gallery or stack.enter_context(TemporaryDirectory(prefix="inkmatch-"))
        opened = stack.enter_context(Gallery(Path(parent, name), create=True, engine=engine))
        return evaluate_search(protocol, opened, method, progress)
