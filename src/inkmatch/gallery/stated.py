"""What follows when a file states what a picture shows, as an ANSI/NIST record does."""

from collections.abc import Iterable, Iterator

from inkmatch.marks import Detection, Hint, Kind, Origin
from inkmatch.media.picture import Picture
from inkmatch.search.engine import Engine


def locate(engine: Engine, picture: Picture, kind: Kind | None, hint: Hint) -> list[Detection]:
    """The marks to enrol. A mugshot may show tattoos too, but a face in a tattoo is nobody's."""
    marks = engine.locate(picture, kind or picture.kind, hint)
    if kind is None and picture.kind is Kind.FACE and not hint.box:
        marks += engine.locate(picture, Kind.TATTOO, Hint())
    return marks


def apt[T](found: Iterable[tuple[Picture, Detection, T]]) -> Iterator[T]:
    """Drops a guess in a picture that is stated to show another kind, unless nothing is left."""
    spare, kept = [], False
    for picture, mark, value in found:
        other = picture.kind and (picture.kind is Kind.TATTOO) != (mark.kind is Kind.TATTOO)
        if other and mark.origin is Origin.GUESSED:
            spare.append(value)
        else:
            kept = True
            yield value
    if not kept:
        yield from spare
