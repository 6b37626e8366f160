"""A file's bytes, on disk or in memory, and the name that messages give them."""

import io
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from inkmatch.errors import InputError
from inkmatch.media import limits

type Readable = bytes | str | os.PathLike[str]

CUT_SHORT = "the file is cut short"

_ZEROS = bytes(1 << 16)


def printable(path: str | os.PathLike[str]) -> str:
    r"""`path` as text that can be stored and shown: a byte that is not UTF-8 reads `\xe9`."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


def printed_path(text: str) -> Path:
    """The file that `printable` gave `text` for."""
    if os.path.lexists(text):
        return Path(text)
    spelt = re.sub(rb"\\x([89a-f][0-9a-f])", lambda byte: bytes.fromhex(byte[1]), text.encode())
    return Path(os.fsdecode(spelt))


def describe(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file"
    return f"cannot be read: {(error.strerror or str(error)).lower()}"


@dataclass(frozen=True, slots=True, init=False)
class Content:
    data: bytes | Path
    name: str

    def __init__(self, data: Readable, name: str | None = None) -> None:
        held = data if isinstance(data, bytes) else Path(data)
        default = "the file" if isinstance(held, bytes) else printable(held)
        object.__setattr__(self, "data", held)
        object.__setattr__(self, "name", name or default)

    def refusal(self, cause: str) -> InputError:
        return InputError(self.name, cause)

    def check(self, limit: int = limits.VIDEO_BYTES) -> int:
        """The size in bytes. Refuses what is empty, past `limit`, or would block when opened."""
        if isinstance(self.data, bytes):
            size = len(self.data)
        else:
            try:
                status = self.data.stat()
            except OSError as error:
                raise self.refusal(describe(error)) from None
            except ValueError:
                raise self.refusal("no such file") from None
            if stat.S_ISDIR(status.st_mode):
                raise self.refusal("a folder, where a file is expected")
            if not stat.S_ISREG(status.st_mode):
                raise self.refusal("a pipe or a device, not a file")
            size = status.st_size
        if size == 0:
            raise self.refusal("the file is empty")
        if size > limit:
            raise self.refusal(
                f"the file holds {size / 2**30:.1f} GiB, past the limit of {limit / 2**30:g} GiB"
            )
        return size

    def check_pixels(self, width: int, height: int, limit: int = limits.PIXELS) -> None:
        if width * height > limit or max(width, height) > limits.EDGE:
            raise self.refusal(
                f"{width:,} x {height:,} pixels is past the limit of {limit // 10**6} million, "
                f"and {limits.EDGE:,} a side"
            )

    def check_pages(self, count: int) -> None:
        if count > limits.PAGES:
            raise self.refusal(f"it has more than the limit of {limits.PAGES:,} pages: split it")

    def stops_before(self, end: int) -> bool:
        """Whether only zeros lead up to byte `end`, as when a copy took its room and then broke."""
        with self.open() as stream:
            stream.seek(max(0, end - len(_ZEROS)))
            return end >= len(_ZEROS) and stream.read(len(_ZEROS)) == _ZEROS

    def open(self) -> BinaryIO:
        if isinstance(self.data, bytes):
            return io.BytesIO(self.data)
        try:
            return self.data.open("rb")
        except OSError as error:
            raise self.refusal(describe(error)) from None

    def read(self, count: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(count)
