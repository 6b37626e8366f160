"""The commands that check, copy and keep up a gallery."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inkmatch.cli import options
from inkmatch.cli.enroll import conclude, name_outcome
from inkmatch.cli.terminal import counted, emit, progress, say, tell

if TYPE_CHECKING:
    from inkmatch.gallery import Tally

app = typer.Typer()


@app.command()
def verify(
    location: options.GalleryArg,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild what can be rebuilt.")] = False,
    head: Annotated[
        str | None, typer.Option(help="An audit head noted earlier, which the log must contain.")
    ] = None,
) -> None:
    """Check the database, the originals, the index and the audit log."""
    with options.open_gallery(location) as gallery:
        images = gallery.counts().images
        with progress("Verifying", lambda: images) as step:
            found = gallery.verify(head and head.strip(), repair, step)
    for label, lines in (("Note", found.notes), ("Repaired", found.repaired)):
        for line in lines:
            tell(f"{label}: {line}")
    for line in found.problems:
        tell(f"Problem: {line}")
    if not found.ok:
        say(f"The gallery has {counted(len(found.problems), 'problem')}.")
        raise typer.Exit(1)
    marks = counted(sum(found.counts.marks.values()), "mark")
    tell(f"The gallery is sound: {counted(found.counts.images, 'image')}, {marks}.")
    tell(f"Audit head: {found.head}")


@app.command("backup")
@app.command("copy", help="Copy a gallery between a folder and PostgreSQL, as `backup` does.")
def backup(
    location: options.GalleryArg,
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A new folder, or an empty PostgreSQL database.")
    ],
    originals: options.OriginalsOption = None,
    case: options.CaseOption = None,
) -> None:
    """Copy a gallery, even while it is in use. The copy is a gallery too."""
    with options.open_gallery(location, case) as gallery:
        tally = gallery.backup(target, originals)
    _conclude(f"Copied {counted(tally.done, 'image')}.", tally)


@app.command()
def restore(
    location: options.GalleryArg,
    source: Annotated[str, typer.Argument(metavar="BACKUP", help="What `backup` wrote.")],
    include_erased: options.IncludeErasedFlag = False,
    originals: options.OriginalsOption = None,
    case: options.CaseOption = None,
) -> None:
    """Make a gallery from a backup, or add to an existing one what it lacks."""
    with options.open_gallery(location, case, originals) as gallery:
        report = gallery.restore(source, include_erased)
    for outcome in (*report.warnings, *report.erased, *report.failures):
        name_outcome(outcome)
    conclude(f"Restored {counted(report.enrolled, 'image')}.", report)


@app.command()
def export(
    location: options.GalleryArg,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    subjects: Annotated[
        list[str] | None,
        typer.Option("--subject", metavar="ID", help="Only this subject. May be repeated."),
    ] = None,
    format: Annotated[
        Literal["files", "nist", "nist-xml"],
        typer.Option(help="Originals with a manifest, or an ANSI/NIST transaction a subject."),
    ] = "files",
    agency: Annotated[str, typer.Option(help="A transaction's originating agency.")] = "INKMATCH",
    case: options.CaseOption = None,
) -> None:
    """Write a gallery's originals and records as files that other programs read."""
    with options.open_gallery(location, case) as gallery:
        tally = gallery.export(folder, subjects or (), format, agency)
    _conclude(f"Exported {counted(tally.done, 'image')} to {folder}.", tally)


@app.command()
def reencode(location: options.GalleryArg, cluster: options.ClusterOption = None) -> None:
    """Encode the marks again after a change of model. Run it again to finish."""
    with options.open_gallery(location, cluster=cluster) as gallery:
        marks = sum(gallery.counts().marks.values())
        with progress("Encoding", lambda: marks) as step:
            tally = gallery.reencode(step)
    _conclude(f"Encoded {counted(tally.done, 'mark')} again.", tally)


@app.command()
def audit(
    location: options.GalleryArg,
    case: Annotated[str | None, typer.Option(help="Only this case's entries.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only this person's entries.")] = None,
    subject: Annotated[str | None, typer.Option(metavar="ID", help="Only on this subject.")] = None,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many entries.")] = 100,
    head: Annotated[
        bool, typer.Option("--head", help="Print only the chain's head, to keep elsewhere.")
    ] = False,
    json: options.JsonFlag = False,
) -> None:
    """Show who did what, newest first."""
    with options.open_gallery(location) as gallery:
        if head:
            tell(gallery.audit_head())
            return
        before = None
        while last and (
            entries := gallery.audit(
                case=case, actor=actor, subject=subject, before=before, limit=min(last, 1000)
            )
        ):
            before, last = entries[-1].number, last - len(entries)
            for entry in entries:
                if json:
                    emit(asdict(entry) | {"at": entry.at.isoformat()})
                    continue
                detail = (
                    "erased" if entry.detail is None else dumps(entry.detail, ensure_ascii=False)
                )
                tell(
                    f"{entry.number:>6}  {entry.at:%Y-%m-%d %H:%M:%S} UTC  {entry.action:<8}  "
                    f"{entry.actor} ({entry.interface})  {entry.case or '-'}  {detail}"
                )


def _conclude(done: str, tally: Tally) -> None:
    for problem in tally.problems:
        say(f"Failed: {problem}")
    tell(done)
    if tally.problems:
        raise typer.Exit(1)
