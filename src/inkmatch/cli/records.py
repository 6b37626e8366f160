"""The commands that show, correct and erase a gallery's records."""

import re
from itertools import batched
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.cells import cell_len, set_cell_size

from inkmatch.cli import options
from inkmatch.cli.terminal import counted, emit, place_in_file, say, tell, text
from inkmatch.errors import UsageError

if TYPE_CHECKING:
    from inkmatch.gallery import Erasure, ImageRecord, MarkRecord

app = typer.Typer()

SubjectOption = Annotated[str | None, typer.Option("--subject", metavar="ID", help="A subject.")]
ImageOption = Annotated[
    str | None,
    typer.Option(
        "--image",
        metavar="PATH",
        help="An image: the path it was enrolled from, its SHA-256, or #N as `list` numbers it.",
    ),
]


@app.command("list")
def list_images(
    location: options.GalleryArg,
    subject: SubjectOption = None,
    marks: Annotated[
        bool, typer.Option("--marks", help="Show each mark with its number and details.")
    ] = False,
    json: options.JsonFlag = False,
) -> None:
    """List the enrolled images, in order of enrolment."""
    with options.open_gallery(location) as gallery:
        width = 0
        # Laid out a part at a time: a table of millions of rows would not fit in memory.
        for images in batched(gallery.images(subject), 2000, strict=False):
            if json:
                for image in images:
                    emit(_image_record(image, marks))
                continue
            heading = not width
            width = max(width, len("Subject"), *(cell_len(text(i.subject)) for i in images))
            if heading:
                tell(f"{'Subject':<{width}}  Marks  Image")
            for image in images:
                name = set_cell_size(text(image.subject), width)
                tell(f"{name}  {len(image.marks):>5}  {image.path}" + f"  #{image.id}" * marks)
                for mark in image.marks if marks else ():
                    tell(f"    {_described(mark)}")
        if not json and subject is None:
            counts = gallery.counts()
            held = (
                counted(counts.subjects, "subject"),
                counted(counts.images, "image"),
                *(counted(n, kind.replace("-", " ")) for kind, n in counts.marks.items() if n),
            )
            say(", ".join(held) + "." if counts.images else "The gallery is empty.")


@app.command()
def remove(
    location: options.GalleryArg,
    subject: SubjectOption = None,
    image: ImageOption = None,
    booking: Annotated[
        str | None, typer.Option(metavar="ID", help="The images whose `booking` detail is this.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    case: options.CaseOption = None,
    json: options.JsonFlag = False,
) -> None:
    """Erase a subject, an image or a booking from every file of the gallery."""
    target = subject, _image_name(image), booking
    with options.open_gallery(location, case) as gallery:
        if not yes:
            for line in _contents("This will erase", gallery.preview_removal(*target)):
                say(line)
            _confirm()
        receipt = gallery.remove(*target)
    if json:
        emit(
            {
                "subjects": receipt.subjects,
                "images": [_image_record(each, marks=False) for each in receipt.images],
                "cases": receipt.cases,
                "also_under": receipt.also_under,
                "unreachable": receipt.unreachable,
                "audit_entry": receipt.entry,
            }
        )
        return
    for line in _contents("Erased", receipt):
        tell(line)
    tell("Erasure cannot reach:")
    for line in receipt.unreachable:
        tell(f"  {line}")
    tell("A keyed digest of each picture stays, so that enrolling it again is skipped.")
    tell(f"Audit entry {receipt.entry}.")


@app.command()
def correct(
    location: options.GalleryArg,
    subject: SubjectOption = None,
    image: ImageOption = None,
    mark: Annotated[
        int | None, typer.Option(metavar="N", help="A mark, as `list --marks` numbers it.")
    ] = None,
    box: options.BoxOption = None,
    eyes: options.EyesOption = None,
    sketch_type: options.SketchTypeOption = None,
    kind: Annotated[
        Literal["face", "face-sketch"] | None,
        typer.Option(help="For a photo of a face that was taken for a sketch, or the reverse."),
    ] = None,
    details: options.DetailsOption = None,
    rename: Annotated[
        str | None, typer.Option(metavar="ID", help="The subject's new name.")
    ] = None,
    case: options.CaseOption = None,
) -> None:
    """Correct a mark's box, eyes, kind or sketch type, some details, or a subject's name."""
    corners, points = options.read_box(box), options.read_eyes(eyes)
    changes, named = options.read_details(details), _image_name(image)
    placing = bool(corners or points or sketch_type or kind)
    if not (placing or changes or rename is not None):
        raise UsageError(
            "nothing to correct: give --box, --eyes, --kind, --sketch-type, --set or --rename"
        )
    if (mark is None) == (subject is None and image is None):
        raise UsageError("name either a --mark, or a --subject or an --image")
    if rename is not None and (subject is None or image is not None or placing or changes):
        raise UsageError("--rename takes a --subject and nothing else")
    with options.open_gallery(location, case) as gallery:
        if subject is not None and rename is not None:
            gallery.rename(subject, rename)
            tell(f"Renamed {subject} to {rename}.")
        if placing:
            if mark is None:
                marks = [m for each in gallery.images(subject, named) for m in each.marks]
                # A portrait also has a guessed tattoo, which a face's correction cannot mean.
                faces = [m for m in marks if m.kind != "tattoo" and (points or sketch_type or kind)]
                held = [m.id for m in faces or marks]
                if len(held) > 1:
                    raise UsageError(f"name one of the marks {held} with --mark")
                mark = held[0]
            fixed = gallery.correct_mark(
                mark, box=corners, eyes=points, sketch_type=sketch_type, kind=kind
            )
            tell(f"Corrected {_described(fixed)}")
        if changes:
            gallery.correct_details(changes, subject=subject, image_id=named, mark_id=mark)
            tell(f"Corrected {counted(len(changes), 'detail')}.")


def _image_name(typed: str | None) -> int | str | None:
    return int(typed[1:]) if typed and re.fullmatch(r"#[0-9]+", typed) else typed


def _confirm() -> None:
    try:
        agreed = typer.confirm("Erase? This cannot be undone.", err=True)
    except typer.Abort:
        raise UsageError("nothing was erased: answer the question, or pass --yes") from None
    if not agreed:
        say("Nothing was erased.")
        raise typer.Exit(1)


def _contents(verb: str, erasure: Erasure) -> list[str]:
    lines = [
        f"{verb} {counted(len(erasure.images), 'image')} and {counted(erasure.marks, 'mark')}:"
    ]
    lines += [
        f"  {image.subject}  {image.path}  SHA-256 {image.sha256}" for image in erasure.images
    ]
    for heading, names in (
        ("Subjects left with no record", erasure.subjects),
        ("Cases that this touches", erasure.cases),
        ("The same picture stays under", erasure.also_under),
    ):
        lines += [f"{heading}: {', '.join(names)}"] if names else []
    return lines


def _image_record(image: ImageRecord, marks: bool) -> dict[str, object]:
    record = {
        "subject": image.subject,
        "image": image.path,
        "marks": len(image.marks),
        "id": image.id,
        "sha256": image.sha256,
        "enrolled": image.enrolled.isoformat(),
        "guessed": sum(mark.origin == "guessed" for mark in image.marks),
        "metadata": image.metadata,
    }
    named = ("id", "kind", "box", "origin", "time", "sketch_type", "metadata")
    listed = [
        {name: getattr(mark, name) for name in named} | {"page": mark.page + 1}
        for mark in (image.marks if marks else ())
    ]
    return record | ({"mark_list": listed} if marks else {})


def _described(mark: MarkRecord) -> str:
    words = [mark.kind.value, f"box {','.join(map(str, mark.box))} ({mark.origin})"]
    words += place_in_file(mark.page, mark.time)
    words += [mark.sketch_type] if mark.sketch_type else []
    words += [f"{name}={value}" for name, value in mark.metadata.items()]
    return f"mark {mark.id}: {', '.join(words)}"
