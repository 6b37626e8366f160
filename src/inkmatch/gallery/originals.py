"""The gallery's own copy of each file, named by its SHA-256."""

import hashlib
import os
import secrets
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from inkmatch.errors import InputError, UsageError
from inkmatch.gallery.errors import GalleryError
from inkmatch.media.content import Content, describe

_CHUNK = 1 << 20
_IN_MEMORY = 16 << 20
# Keeping a file is mostly waiting, for a disk to flush or a bucket to answer.
_AT_ONCE = 8


def digest(content: Content) -> str:
    return _copy(content, None)


def originals_at(location: str) -> Originals:
    return RemoteOriginals(location) if "://" in location else FolderOriginals(Path(location))


def side_by_side(work: Callable[[str], str | None], names: Iterable[str]) -> dict[str, str]:
    """Does `work` for each file, and gives the faults that it returned."""
    with ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="originals") as threads:
        done = threads.map(lambda name: (name, work(name)), names, buffersize=4 * _AT_ONCE)
        return {name: fault for name, fault in done if fault}


class Originals(ABC):
    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def content(self, name: str) -> Content: ...

    @abstractmethod
    def put(self, name: str, content: Content) -> None:
        """Keeps `content` whole or not at all. InputError if `name` is not its SHA-256."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Removes the file and any unfinished copy of it."""

    @abstractmethod
    def __iter__(self) -> Iterator[str]: ...

    def keep(self, files: Mapping[str, Content]) -> dict[str, str]:
        """Puts those of `files` that are not there. Gives the cause for each that was refused."""

        def one(name: str) -> str | None:
            try:
                if not self.has(name):
                    self.put(name, files[name])
            except InputError as error:
                return error.cause
            return None

        return side_by_side(one, files)

    def checked(self, name: str, shown: str) -> Content:
        """The kept file under the name `shown`. GalleryError unless it is as it was enrolled."""
        if fault := self.fault(name):
            raise GalleryError(f"the gallery's copy of {shown} is {fault}: run `inkmatch verify`")
        return Content(self.content(name).data, shown)

    def fault(self, name: str) -> str | None:
        """What is wrong with the kept file, if anything."""
        if not self.has(name):
            return "missing"
        try:
            return None if digest(self.content(name)) == name else "damaged"
        except InputError:
            return "unreadable"


class FolderOriginals(Originals):
    def __init__(self, root: Path) -> None:
        self._root = root
        self._incoming = root / "incoming"

    def has(self, name: str) -> bool:
        return self._path(name).is_file()

    def content(self, name: str) -> Content:
        return Content(self._path(name))

    def put(self, name: str, content: Content) -> None:
        path = self._path(name)
        for folder in (self._incoming, path.parent):
            if not folder.is_dir():
                self._root.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700, exist_ok=True)
                _sync(self._root)
        partial = self._incoming / f"{name}.{secrets.token_hex(4)}"
        try:
            with open(partial, "xb", opener=private) as file:
                _copy_checked(content, file, name)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        _sync(path.parent)

    def delete(self, name: str) -> None:
        for partial in self._incoming.glob(f"{name}.*"):
            partial.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            self._path(name).unlink()
            _sync(self._path(name).parent)

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self._root.glob("??/*"))

    def _path(self, name: str) -> Path:
        return self._root / name[:2] / name


class RemoteOriginals(Originals):
    """Originals in any store that fsspec reaches, such as `s3://bucket/gallery`."""

    def __init__(self, url: str) -> None:
        try:
            import fsspec

            self._store, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UsageError(f"the originals at {url} cannot be reached: {error}") from None

    def has(self, name: str) -> bool:
        # `exists` would take a store that cannot be reached for one without the file.
        with self._reaching(), suppress(FileNotFoundError):
            return bool(self._store.info(self._path(name)))
        return False

    def content(self, name: str) -> Content:
        with self._reaching():
            return Content(self._store.cat_file(self._path(name)), self._path(name))

    def put(self, name: str, content: Content) -> None:
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as checked:
            _copy_checked(content, checked, name)
            small = checked.tell() <= _IN_MEMORY
            checked.seek(0)
            with self._reaching(passing=()):
                # Object stores have no folders, and would make a bucket of a mistyped name.
                if not self._store.async_impl:
                    self._store.makedirs(f"{self._root}/{name[:2]}", exist_ok=True)
                elif small:
                    self._store.pipe_file(self._path(name), checked.read())
                    return
                with self._store.open(self._path(name), "wb", autocommit=False) as file:
                    shutil.copyfileobj(checked, file, _CHUNK)
                file.commit()

    def delete(self, name: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._store.rm_file(self._path(name))

    def __iter__(self) -> Iterator[str]:
        with self._reaching(passing=()):  # Folder by folder: all at once would not fit in memory.
            for folder in self._store.ls(self._root, detail=False):
                yield from (path.rpartition("/")[2] for path in self._store.ls(folder, False))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name[:2]}/{name}"

    @contextmanager
    def _reaching(
        self, passing: tuple[type[Exception], ...] = (FileNotFoundError,)
    ) -> Iterator[None]:
        try:
            yield
        except passing:
            raise
        except Exception as error:  # Each store's client has errors of its own.
            raise GalleryError(f"the originals at {self._root}: {error}") from error


def private(path: str, flags: int) -> int:
    """An opener that creates files for their owner alone."""
    return os.open(path, flags | os.O_CREAT, 0o600)


def _copy(content: Content, target: IO[bytes] | None) -> str:
    sha256 = hashlib.sha256()
    with content.open() as source:
        while True:
            try:
                chunk = source.read(_CHUNK)
            except OSError as error:
                raise content.refusal(describe(error)) from None
            if not chunk:
                return sha256.hexdigest()
            sha256.update(chunk)
            if target:
                target.write(chunk)


def _copy_checked(content: Content, target: IO[bytes], name: str) -> None:
    if _copy(content, target) != name:
        raise content.refusal("the file has changed since it was first read")


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
