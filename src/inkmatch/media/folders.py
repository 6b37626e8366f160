"""The files below a folder, in a fixed order, and which of them are strays."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from inkmatch.errors import InputError
from inkmatch.media.content import Content, describe, printable
from inkmatch.media.formats import HEAD_BYTES, MEDIA_EXTENSIONS, recognise

_SYSTEM_FOLDERS = {
    "$recycle.bin",
    ".appledouble",
    ".git",
    ".thumbnails",
    ".trash",
    ".trashes",
    "@eadir",
    "__macosx",
}


def walk(root: Path, exclude: Collection[Path] = ()) -> Iterator[Path | InputError]:
    """All that is not a folder, by name, with each folder's own files before its subfolders'.

    A link to a folder is followed only if it leads somewhere new.
    """
    real_root = root.resolve()
    visited = {path.resolve() for path in exclude} - {real_root}
    pending = [root]
    while pending:
        folder = pending.pop()
        if (real := folder.resolve()) in visited:
            continue
        linked = folder != root and folder.is_symlink()
        if linked and (real.is_relative_to(real_root) or real_root.is_relative_to(real)):
            continue
        visited.add(real)
        try:
            with os.scandir(folder) as scan:
                entries = sorted((entry.name, _is_folder(entry)) for entry in scan)
        except OSError as error:
            yield InputError(printable(folder), describe(error))
            continue
        yield from (folder / name for name, is_folder in entries if not is_folder)
        pending += (folder / name for name, is_folder in reversed(entries) if is_folder)


def is_stray(path: Path, root: Path) -> bool:
    """Whether the file is neither named as evidence nor holds any, or is the system's own."""
    below = path.parts[len(root.parts) : -1]
    if path.name.startswith("._") or not _SYSTEM_FOLDERS.isdisjoint(map(str.lower, below)):
        return True
    if path.suffix.lower() in MEDIA_EXTENSIONS:
        return False
    content = Content(path)
    try:
        if not path.is_file() or not path.stat().st_size:
            return True
        if recognise(content.read(HEAD_BYTES)):
            return False
    except InputError, OSError:
        # Nobody can tell what it holds, so it must not pass in silence.
        return False
    from inkmatch.media.raster import is_image

    return not is_image(content)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False
