"""One input of an enrolment or a search, before its file is read."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from inkmatch.errors import InputError
from inkmatch.marks import Hint, Kind
from inkmatch.media.content import printable


@dataclass(frozen=True, slots=True)
class Item:
    """`path` is absolute. `subject_given` is false if the subject is only the file's name."""

    path: Path
    subject: str
    subject_given: bool = False
    hint: Hint = field(default_factory=Hint)
    metadata: Mapping[str, str] = field(default_factory=dict)
    kind: Kind | None = None
    manifest: Path | None = None
    row: int | None = None
    sheet: str | None = None

    @property
    def name(self) -> str:
        return printable(self.path) + self._place

    def failure(self, cause: str) -> InputError:
        """The error for this item, with its row if it has one."""
        return InputError(printable(self.path), cause + self._place)

    @property
    def _place(self) -> str:
        if self.manifest is None:
            return ""
        sheet = f" in sheet {self.sheet!r}" if self.sheet else ""
        return f" (row {self.row}{sheet} of {printable(self.manifest)})"


def subject_text(typed: str) -> str:
    """A subject as it is stored. macOS writes `ü` as two characters, and others as one."""
    return unicodedata.normalize("NFC", printable(typed))


def default_subject(path: Path, folder: Path) -> str:
    """The path below `folder`, or else the file's name, without the extension."""
    below = path.relative_to(folder) if path.is_relative_to(folder) else Path(path.name)
    return subject_text((below.parent / below.stem).as_posix())
