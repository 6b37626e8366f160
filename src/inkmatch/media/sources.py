"""SOURCE and QUERY arguments (files, folders and manifests) as one lazy stream of items."""

import filecmp
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from inkmatch.errors import InputError, UsageError
from inkmatch.media.content import Content, printable
from inkmatch.media.folders import is_stray, walk
from inkmatch.media.formats import (
    HEAD_BYTES,
    PACKED_EXTENSIONS,
    TABLE_EXTENSIONS,
    Medium,
    recognise,
)
from inkmatch.media.item import Item, default_subject, subject_text
from inkmatch.media.manifest import Manifest
from inkmatch.media.nist.subject import field_key, read_subject
from inkmatch.media.paths import absolute

__all__ = ["Item", "Sources", "SubjectFrom"]

# Enrolment hashes a file before it decodes it, which would delay the refusal of a large one.
_SLOW_TO_HASH = 128 << 20
_LARGE_STRAY = 4 << 20


class SubjectFrom(StrEnum):
    """What names the subject of a file that no manifest gives one."""

    PATH = "path"
    FOLDER = "folder"


class Sources:
    """Iterates over items in input order, with an `InputError` in place of each that fails.

    `strays` counts the files of folders that were passed over, and `notes` holds what the
    operator should know but is no failure. Both grow during iteration.
    """

    def __init__(
        self,
        paths: Iterable[str | os.PathLike[str]],
        *,
        enrolling: bool = True,
        subject_from: SubjectFrom = SubjectFrom.PATH,
        subject_field: str | None = None,
        exclude: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        typed = list(paths)
        for path in typed:
            if not isinstance(path, str | os.PathLike):
                raise UsageError(
                    f"an input is a path or an Upload, not a value of type {type(path).__name__}"
                )
        if "" in typed:
            # It would mean the working folder, and is usually a variable that was never set.
            raise UsageError("an empty path was given as an input")
        self._paths = [absolute(path) for path in typed]
        self._enrolling = enrolling
        self._by_folder = SubjectFrom(subject_from) is SubjectFrom.FOLDER
        self._field = field_key(subject_field) if subject_field else None
        self._exclude = [Path(path) for path in exclude]
        self.strays = 0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Item | InputError]:
        self.strays, self.notes = 0, []
        owners: dict[str, str] = {}
        for path in self._paths:
            try:
                for item in self._expand(path):
                    if isinstance(item, Item):
                        item = self._checked(item, owners)
                    yield item
            except InputError as error:
                yield error

    def _expand(self, path: Path) -> Iterator[Item | InputError]:
        if path.is_dir():
            return self._folder(path)
        if path.suffix.lower() in TABLE_EXTENSIONS:
            content = Content(path)
            content.check()
            if not recognise(content.read(HEAD_BYTES)):
                return self._manifest(path)
        return iter([self._file(path, path.parent)])

    def _folder(self, root: Path) -> Iterator[Item | InputError]:
        empty = True
        unread: dict[str, tuple[Path, int]] = {}
        # Beside people's folders, a loose file is nobody's: `root` itself names no person.
        nested = self._by_folder and _has_folders(root)
        for path in walk(root, self._exclude):
            if isinstance(path, Path) and is_stray(path, root):
                self.strays += 1
                if (advice := _advice(path)) and path not in self._paths:
                    first, count = unread.get(advice, (path, 0))
                    unread[advice] = first, count + 1
                continue
            empty = False
            if isinstance(path, InputError):
                yield path
            elif nested and path.parent == root:
                yield InputError(printable(path), "it lies in no person's folder: move it into one")
            else:
                yield self._file(path, root)
        for advice, (first, count) in unread.items():
            more = f" and {count - 1:,} more like it" if count > 1 else ""
            self.notes.append(f"passed over {printable(first)}{more}: {advice}")
        if empty:
            raise InputError(printable(root), "the folder holds no image, video or transaction")

    def _file(self, path: Path, root: Path) -> Item:
        if not self._by_folder:
            return Item(path, default_subject(path, root))
        below = path.relative_to(root).parts
        return Item(path, subject_text(below[0] if len(below) > 1 else root.name), True)

    def _manifest(self, path: Path) -> Iterator[Item | InputError]:
        rows: dict[int, tuple[int | None, int]] = {}
        empty = True
        for item in Manifest(path, self.notes.append if self._enrolling else lambda _: None):
            empty = False
            if isinstance(item, Item) and self._by_folder and not item.subject_given:
                item = replace(
                    item, subject=subject_text(item.path.parent.name), subject_given=True
                )
            if isinstance(item, Item) and self._enrolling:
                mark = hash((str(item.path), item.subject, item.hint, item.kind))
                details = hash(tuple(item.metadata.items()))
                if mark not in rows:
                    rows[mark] = item.row, details
                elif rows[mark][1] == details:
                    self.notes.append(str(item.failure(f"repeats row {rows[mark][0]}")))
                    continue
                else:
                    item = item.failure(f"repeats row {rows[mark][0]}, but with other details")
            yield item
        if empty:
            raise InputError(printable(path), "the manifest has no rows below its header")

    def _checked(self, item: Item, owners: dict[str, str]) -> Item | InputError:
        content = Content(item.path)
        try:
            if content.check() > _SLOW_TO_HASH:
                from inkmatch.media.images import screen

                screen(content)
            named = item.manifest and item.subject_given
            if (
                self._field is not None
                and not named
                and recognise(content.read(HEAD_BYTES)) is Medium.NIST
            ):
                subject = subject_text(read_subject(content, self._field))
                return replace(item, subject=subject, subject_given=True)
        except InputError as error:
            return item.failure(error.cause)
        if self._enrolling and not item.subject_given:
            owner = owners.setdefault(item.subject, str(item.path))
            if not _same_file(owner, str(item.path)):
                return item.failure(
                    f"it would share the subject {item.subject!r} with {printable(owner)}: "
                    "rename one of them, or give their subjects in a manifest"
                )
        return item


def _advice(stray: Path) -> str | None:
    """What to do about a stray that the operator may have expected to be read."""
    if stray.name.startswith((".", "~$")):
        return None
    if stray.suffix.lower() in PACKED_EXTENSIONS:
        return "pictures inside an archive or a document must be taken out first"
    if stray.suffix.lower() in TABLE_EXTENSIONS - {".txt"}:
        return "a manifest is read only when it is named in place of its folder"
    if stray.suffix.lower() != ".db" and stray.is_file() and stray.stat().st_size > _LARGE_STRAY:
        return "its format is unknown. If it is a recording, export it as MP4 with its own player"
    return None


def _has_folders(root: Path) -> bool:
    return any(path.is_dir() for path in root.glob("[!.@]*"))


def _same_file(first: str, second: str) -> bool:
    try:
        return first == second or filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False
