"""`inkmatch search`, and the list of saved searches."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from inkmatch.cli import options
from inkmatch.cli.terminal import emit, out, place_in_file, say, table, tell, text
from inkmatch.marks import Among, Origin, QueryKind

if TYPE_CHECKING:
    from inkmatch.gallery import Candidate, QueryMark, SearchResult


def search(
    location: options.GalleryArg,
    queries: Annotated[
        list[str], typer.Argument(metavar="QUERY...", help="Files, folders or manifests.")
    ],
    kind: options.KindOption = QueryKind.TATTOO,
    among: options.AmongOption = Among.PHOTOS,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="How many candidates: 20, or 50 for a face sketch."),
    ] = None,
    box: options.BoxOption = None,
    eyes: options.EyesOption = None,
    sketch_type: options.SketchTypeOption = None,
    together: Annotated[
        bool, typer.Option("--together", help="The queries all show one mark: search them as one.")
    ] = False,
    filters: Annotated[
        list[str] | None,
        typer.Option(
            "--filter",
            "--where",
            metavar="CONDITION",
            help="Such as 'class=animal', 'location~arm', 'age=20..35'. May be repeated.",
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Leave out records that lack a filtered field.")
    ] = False,
    picture: options.PictureOption = None,
    points: Annotated[
        bool, typer.Option("--points", help="Add each candidate's corresponding points to --json.")
    ] = False,
    case: options.CaseOption = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep the query and its candidates, under --case.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Save it, and compare it with all later enrolments.")
    ] = False,
    cluster: options.ClusterOption = None,
    json: options.JsonFlag = False,
) -> None:
    """Rank the gallery's subjects by how alike they are to each query."""
    corners, eye_points = options.read_box(box), options.read_eyes(eyes)
    from inkmatch.gallery import Failure
    from inkmatch.gallery.inputs import make_hint

    hint = make_hint(corners, eye_points, sketch_type)
    if picture:
        from inkmatch.cli.pictures import Album, draw_search

        album = Album(picture)
    failed = False
    with (
        options.inputs(queries, location) as sources,
        options.open_gallery(location, case, cluster=cluster) as gallery,
    ):
        results = gallery.search_many(
            [sources],
            hint=hint,
            together=together,
            save=save,
            watch=watch,
            kind=kind,
            among=among,
            top=top,
            filters=filters or (),
            strict=strict,
        )
        with closing(results):
            for result in results:
                if isinstance(result, Failure):
                    failed = True
                    say(f"Failed: {result.query}: {result.error}")
                    if json:
                        emit({"query": result.query, "error": result.error})
                    continue
                if json:
                    emit(_record(result, points))
                else:
                    _show(result)
                if picture:
                    album.save(result.query, album.encode(draw_search(gallery, result)))
    if failed:
        raise typer.Exit(1)


def cases(
    location: options.GalleryArg,
    case: Annotated[str | None, typer.Option(help="Only this case's searches.")] = None,
    flagged: Annotated[
        bool, typer.Option("--flagged", help="Only those that a later enrolment has flagged.")
    ] = False,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many searches.")] = 50,
    json: options.JsonFlag = False,
) -> None:
    """List saved searches, newest first, with the candidates that later enrolments brought."""
    with options.open_gallery(location) as gallery:
        for saved in gallery.cases.searches(case, flagged=flagged or None, limit=last):
            leads = gallery.cases.get(saved.id).leads if saved.flagged else ()
            late = [lead.candidate.subject for lead in leads if lead.added and lead.candidate]
            if json:
                emit(asdict(saved) | {"at": saved.at.isoformat(), "new_candidates": late})
                continue
            state = f"FLAGGED: {', '.join(late)}" if saved.flagged else "watched" * saved.watched
            tell(
                f"{saved.id:>6}  {saved.at:%Y-%m-%d %H:%M} UTC  {saved.case or '-'}  "
                f"{saved.examiner}  {saved.kind}  {saved.query}  {state}".rstrip()
            )


def _record(result: SearchResult, points: bool) -> dict[str, object]:
    return {
        "query": result.query,
        "candidates": [_candidate(result, candidate, points) for candidate in result],
        "stands_out": result.stands_out,
        "summary": result.summary,
        "searched": result.searched,
        "total": result.total,
        "filters": [str(condition) for condition in result.filters],
        "strict": result.strict,
        "unknown_fields": result.unknown_fields,
        "model": result.model,
        "saved_as": result.saved_as,
        "query_marks": [
            {
                "image": result.views[mark.view],
                "box": mark.detection.box,
                "origin": mark.detection.origin,
                "guessed": mark.detection.origin is Origin.GUESSED,
                "page": mark.page + 1,
                "time": mark.time,
                "sketch_type": mark.detection.sketch_type,
            }
            for mark in result.marks
        ],
    }


def _candidate(result: SearchResult, candidate: Candidate, points: bool) -> dict[str, object]:
    led = result.marks[candidate.query_mark]
    named = ("rank", "subject", "image", "box", "score", "stranger_rate", "wording", "stands_out")
    return (
        {name: getattr(candidate, name) for name in named}
        | {
            "mark": candidate.mark_id,
            "guessed": candidate.origin is Origin.GUESSED,
            "page": candidate.page + 1,
            "time": candidate.time,
            "mirrored": candidate.mirrored,
            "metadata": candidate.metadata,
            "query_mark": candidate.query_mark,
            "query_box": led.detection.box,
            "query_time": led.time,
        }
        | ({"points": candidate.points} if points else {})
    )


def _show(result: SearchResult) -> None:
    from inkmatch.search.calibration import rate_in_figures

    several = len(result.marks) > 1
    for view, name in enumerate(result.views):
        tell(f"Query: {name}")
        for number, mark in enumerate(result.marks, 1):
            if mark.view == view:
                tell(f"  mark {number}: {', '.join(_about_query_mark(mark))}")
    tell(result.scope)
    if result:
        listing = table("Rank", "Subject", "Score", "A stranger scores this high", "Image", "Notes")
        for candidate in result:
            figures = rate_in_figures(candidate.stranger_rate or 0.0)
            notes = list(_about_candidate(candidate))
            led = result.marks[candidate.query_mark]
            if several or led.time is not None:
                moment = "" if led.time is None else f" ({led.time:.1f} s)"
                notes.insert(0, f"from query mark {candidate.query_mark + 1}{moment}")
            listing.add_row(
                str(candidate.rank),
                text(candidate.subject),
                f"{candidate.score:.1f}",
                f"in {figures} searches" if figures[-1].isdecimal() else figures,
                text(candidate.image),
                ", ".join(notes),
                style="bold" if candidate.stands_out else None,
            )
        out.print(listing)
    tell(result.verdict)
    if result.saved_as:
        tell(f"Saved as search {result.saved_as}.")
    tell("")


def _about_query_mark(mark: QueryMark) -> Iterator[str]:
    yield "box " + ",".join(map(str, mark.detection.box))
    yield from place_in_file(mark.page, mark.time)
    if mark.detection.sketch_type:
        yield mark.detection.sketch_type
    if mark.detection.origin is Origin.GUESSED:
        yield "a guess, since nothing was detected (--box gives the place)"


def _about_candidate(candidate: Candidate) -> Iterator[str]:
    yield from place_in_file(candidate.page, candidate.time)
    if candidate.mirrored:
        yield "mirrored"
    if candidate.origin is Origin.GUESSED:
        yield "box guessed"
