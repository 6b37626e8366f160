"""`inkmatch enroll`."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inkmatch.cli import options
from inkmatch.cli.terminal import counted, progress, say, tell
from inkmatch.errors import UsageError

if TYPE_CHECKING:
    from inkmatch.gallery import EnrollReport, Outcome


class Wanted(StrEnum):
    AUTO = "auto"
    TATTOO = "tattoo"
    FACE = "face"
    FACE_SKETCH = "face-sketch"


def enroll(
    location: options.GalleryArg,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Files, folders or manifests.")
    ],
    kind: Annotated[Wanted, typer.Option(help="What to keep of each image.")] = Wanted.AUTO,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="The subject of inputs that name none.")
    ] = None,
    subject_from: Annotated[
        Literal["path", "folder"],
        typer.Option(help="Name a subject by the file's path, or by a folder for each person."),
    ] = "path",
    subject_field: Annotated[
        str | None,
        typer.Option(metavar="2.NNN", help="The ANSI/NIST Type-2 field that names the subject."),
    ] = None,
    details: options.DetailsOption = None,
    box: options.BoxOption = None,
    eyes: options.EyesOption = None,
    sketch_type: options.SketchTypeOption = None,
    include_erased: options.IncludeErasedFlag = False,
    originals: options.OriginalsOption = None,
    case: options.CaseOption = None,
    cluster: options.ClusterOption = None,
) -> None:
    """Add images to a gallery, which is made if it is new. Run it again to finish or to add."""
    corners, points = options.read_box(box), options.read_eyes(eyes)
    metadata = options.read_details(details)
    with (
        options.open_gallery(location, case, originals, cluster) as gallery,
        progress("Enrolling", _count_meanwhile(sources, location)) as step,
    ):

        def told(outcome: Outcome) -> None:
            name_outcome(outcome)
            step(1)

        report = gallery.enroll(
            sources,
            kind=kind,
            subject=subject,
            subject_from=subject_from,
            subject_field=subject_field,
            metadata=metadata,
            box=corners,
            eyes=points,
            sketch_type=sketch_type,
            include_erased=include_erased,
            progress=told,
        )
    added = f"Enrolled {counted(report.enrolled, 'image')} with {counted(report.marks, 'mark')}."
    conclude(added, report)


def name_outcome(outcome: Outcome) -> None:
    if outcome.message:
        label = {"failed": "Failed", "erased": "Skipped"}.get(outcome.status, "Warning")
        say(f"{label}: {outcome.source}: {outcome.message}")


def conclude(first: str, report: EnrollReport) -> None:
    """Prints the sum of an enrolment or a restore, and sets the exit status."""
    for note in report.notes:
        say(f"Note: {note}")
    tell(first)
    for count, noun, words in (
        (report.guessed, "image", "had no detection: a best guess was kept, and flagged"),
        (report.unchanged, "input", "already in the gallery"),
        (len(report.erased), "erased picture", "skipped; --include-erased takes them in"),
        (report.passed_over, "stray file", "passed over"),
        (len(report.failures), "input", "failed"),
    ):
        if count:
            tell(f"{counted(count, noun)} {words}.")
    for search_id in report.flagged:
        tell(f"The kept search {search_id} now has a candidate who stands out: see `cases`.")
    if report.failures:
        raise typer.Exit(1)


def _count_meanwhile(sources: Sequence[str], gallery: str) -> Callable[[], int | None]:
    """The number of inputs once it is known, for the bar. Enrolment does not wait for it."""
    total: list[int] = []

    def count() -> None:
        from inkmatch.media.sources import Sources

        with suppress(UsageError):
            total.append(sum(1 for _ in Sources(sources, enrolling=False, exclude=[gallery])))

    if sys.stderr.isatty():
        threading.Thread(target=count, daemon=True).start()
    return lambda: total[0] if total else None
