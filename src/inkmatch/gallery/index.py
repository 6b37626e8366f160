"""Each space's codes as mapped files for the Hamming scan, kept up to date from the change log.

`N.codes` holds the codes by slot. `N.owners` holds a header, then the mark that each slot belongs
to, or 0. The files only grow, and all processes on a machine share them: whichever finds them
behind the database applies the missing changes. Applying a change twice does no harm, so the header
is written last and a kill at any point is made good by the next reader.
"""

import mmap
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from sqlalchemy import Connection, and_, select

from inkmatch.gallery import spaces
from inkmatch.gallery.database import Database
from inkmatch.gallery.originals import private
from inkmatch.gallery.schema import blobs, changes, encodings
from inkmatch.gallery.spaces import Space
from inkmatch.marks import CODE_BYTES
from inkmatch.search import hamming

_HEADER = struct.Struct("=3q")
_OWNER_BYTES = 8
_RUN_SLOTS = 1 << 16
# Mapping a file again costs a page fault for every page, so the files grow in steps.
_GROWTH_SLOTS = 1 << 12

type Slots = NDArray[np.int64]
type Mask = NDArray[np.bool_]


class Codes(NamedTuple):
    words: hamming.Words
    owners: NDArray[np.int64]

    def nearest(
        self, probes: Sequence[bytes], k: int, mask: Mask | None, first_slot: int = 0
    ) -> list[hamming.Nearest]:
        """Each probe's `k` nearest marks, each by its nearest slot, from `first_slot` on."""
        block, lane = divmod(first_slot, hamming.BLOCK_SLOTS)
        start = first_slot - lane
        owners, mask = self.owners[start:], None if mask is None else mask[start:]
        if lane:
            mask = np.ones(len(owners), np.bool_) if mask is None else mask.copy()
            mask[:lane] = False
        found = hamming.nearest(
            self.words[block:], len(owners), probes, k, mask=mask, owners=owners
        )
        return [hamming.Nearest(slots + start, distances) for slots, distances in found]


class _Progress(NamedTuple):
    changes: int = 0
    token: int = 0
    slots: int = 0


@dataclass(slots=True)
class _Run:
    """Neighbouring slots, as they should be."""

    slot: int
    owners: list[int] = field(default_factory=list)
    codes: bytearray = field(default_factory=bytearray)

    @property
    def end(self) -> int:
        return self.slot + len(self.owners)


class Index:
    def __init__(self, database: Database, folder: Path) -> None:
        self.folder = folder
        self._database = database
        self._mapped: dict[int, tuple[object, Codes]] = {}

    def codes(self, space: Space) -> Codes:
        """The first `space.slots` slots, at least as new as `space`."""
        with self._database.translating():
            current = self._progress(space.id) == (space.changes, space.token, space.slots)
            stamp, codes = self._mapped.get(space.id, (None, None))
            if not (current and codes and stamp == self._stamp(space.id)):
                # Outside the lock, files that another process is writing anew could be mapped.
                with self._lock():
                    self._catch_up(space.id)
                    codes = self._map(space.id)
        return Codes(codes.words, codes.owners[: space.slots])

    def changed_since(self, space: Space, number: int, token: int, below: int) -> Slots | None:
        """As `changed_slots`, or None if change `number`, even a later one, had another token."""
        with self._database.read() as db:
            ours = _token(db, space.id, number) == token
            return changed_slots(db, space, number, below) if ours else None

    def catch_up(self, space_id: int, *, afresh: bool = False) -> bool:
        """True if the files were of no use, and were written anew."""
        with self._lock():
            return self._catch_up(space_id, afresh)

    def _catch_up(self, space_id: int, afresh: bool = False) -> bool:
        # The transaction starts inside the lock, so it is never older than the files.
        with self._database.read() as db:
            space = spaces.by_id(db, space_id)
            done = self._progress(space_id)
            if afresh or _token(db, space_id, done.changes) != done.token:
                done = _Progress()
                for path in reversed(self._paths(space_id)):
                    path.unlink(missing_ok=True)  # Shortening it would crash those that map it.
            if space and done.changes < space.changes:
                self._apply(db, space, done.changes)
            return bool(space and space.changes and not done.changes)

    def settle(self) -> None:
        """Brings every space's files up to date, and deletes those of spaces that are gone."""
        with self._database.read() as db:
            current = {space.id: space for space in spaces.every(db)}
        kept = {int(path.stem) for path in self.folder.glob("*.codes") if path.stem.isdecimal()}
        for space_id in kept | current.keys():
            space = current.get(space_id)
            if not space or self._progress(space_id).token != space.token:
                self.catch_up(space_id)

    def wrong_slots(self, space_id: int) -> int:
        """How many slots differ from the database, as of the files' last change."""
        with self._lock():
            done = self._progress(space_id)
            if not done.slots:
                return 0
            words, owners = self._map(space_id)
        room = _sizes(done.slots)[0] // CODE_BYTES
        # A slot that no change has filled holds zeros.
        wrong = words[: hamming.blocks_for(room)].any(axis=1).ravel() | (owners[:room] != 0)
        with self._database.read() as db:
            for run in _runs(db, space_id, 0):
                if count := max(0, min(run.end, room) - run.slot):
                    slots = np.arange(run.slot, run.slot + count)
                    held = np.frombuffer(hamming.read(words, slots), np.uint8)
                    differs = held != np.frombuffer(run.codes, np.uint8)[: len(held)]
                    wrong[slots] = differs.reshape(count, -1).any(axis=1)
                    wrong[slots] |= owners[slots] != run.owners[:count]
        # Searches would wait if the lock were held throughout, so the files may have moved on.
        with self._database.read() as db:
            for run in _runs(db, space_id, done.changes):
                wrong[run.slot : run.end] = False
        return int(np.count_nonzero(wrong))

    def _lock(self) -> FileLock:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        return FileLock(self.folder / "lock", mode=0o600, poll_interval=0.005)

    def _paths(self, space_id: int) -> tuple[Path, Path]:
        return self.folder / f"{space_id}.codes", self.folder / f"{space_id}.owners"

    def _progress(self, space_id: int) -> _Progress:
        codes, owners = self._paths(space_id)
        try:
            with owners.open("rb", buffering=0) as file:
                done = _Progress(*_HEADER.unpack(file.read(_HEADER.size)))
            sizes = codes.stat().st_size, owners.stat().st_size
        except FileNotFoundError, struct.error:
            return _Progress()
        whole = all(size >= least for size, least in zip(sizes, _sizes(done.slots), strict=True))
        return done if whole and min(done) >= 0 else _Progress()

    def _stamp(self, space_id: int) -> object:
        try:
            return [(each.st_ino, each.st_size) for each in map(Path.stat, self._paths(space_id))]
        except FileNotFoundError:
            return None

    def _map(self, space_id: int) -> Codes:
        """Under the lock. A mapping would keep a deleted file on the disk, so those are dropped."""
        mapped = {id: held for id, held in self._mapped.items() if held[0] == self._stamp(id)}
        if space_id not in mapped:
            codes, owners = map(_mapped_file, self._paths(space_id))
            words = hamming.as_words(codes[: len(codes) - len(codes) % hamming.BLOCK_BYTES])
            count = (len(owners) - _HEADER.size) // _OWNER_BYTES
            column = np.frombuffer(owners, np.int64, count, _HEADER.size)
            mapped[space_id] = self._stamp(space_id), Codes(words, column)
        self._mapped = mapped
        return mapped[space_id][1]

    def _apply(self, db: Connection, space: Space, after: int) -> None:
        # Plain writes, since a full disk would kill a process that wrote through a mapping.
        codes_path, owners_path = self._paths(space.id)
        with (
            open(codes_path, "r+b", opener=private) as codes,
            open(owners_path, "r+b", opener=private) as owners,
        ):
            for file, size in zip((codes, owners), _sizes(space.slots), strict=True):
                if file.seek(0, os.SEEK_END) < size:
                    file.truncate(size)
            for run in _runs(db, space.id, after):
                _write_codes(codes, run)
                owners.seek(_HEADER.size + run.slot * _OWNER_BYTES)
                owners.write(np.array(run.owners, np.int64).tobytes())
            for file in (codes, owners):
                file.flush()
                os.fsync(file.fileno())
            owners.seek(0)
            owners.write(_HEADER.pack(space.changes, space.token, space.slots))


def changed_slots(db: Connection, space: Space, after: int, below: int) -> Slots:
    """The slots below `below` that changed after change number `after`, up to `space`."""
    log = select(changes.c.slot, changes.c.slots).where(
        changes.c.space_id == space.id,
        changes.c.number.between(after + 1, space.changes),
        changes.c.slot < below,
    )
    touched = (slot + i for slot, slots in db.execute(log) for i in range(slots))
    return np.fromiter((slot for slot in touched if slot < below), np.int64)


def _token(db: Connection, space_id: int, number: int) -> int | None:
    token: int | None = db.scalar(
        select(changes.c.token).filter_by(space_id=space_id, number=number)
    )
    return token


def _sizes(slots: int) -> tuple[int, int]:
    room = -(-slots // _GROWTH_SLOTS) * _GROWTH_SLOTS
    return room * CODE_BYTES, _HEADER.size + room * _OWNER_BYTES


def _mapped_file(path: Path) -> memoryview:
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _write_codes(file: BinaryIO, run: _Run) -> None:
    first, lane = divmod(run.slot, hamming.BLOCK_SLOTS)
    file.seek(first * hamming.BLOCK_BYTES)
    blocks = bytearray(file.read((hamming.blocks_for(run.end) - first) * hamming.BLOCK_BYTES))
    hamming.write(hamming.as_words(blocks), lane, run.codes)
    file.seek(first * hamming.BLOCK_BYTES)
    file.write(blocks)


def _runs(db: Connection, space_id: int, after: int) -> Iterator[_Run]:
    """What the slots that changed after change number `after` hold now."""
    still_there = and_(*(encodings.c[c] == changes.c[c] for c in ("mark_id", "space_id", "slot")))
    log = (
        select(changes.c.slot, changes.c.slots, changes.c.mark_id, blobs.c.value)
        .outerjoin(encodings, still_there)
        .outerjoin(blobs, blobs.c.id == encodings.c.codes_id)
        .where(changes.c.space_id == space_id, changes.c.number > after)
        .order_by(changes.c.number)
        .execution_options(yield_per=10_000)
    )
    run = None
    with db.execute(log) as rows:
        for slot, slots, mark_id, codes in rows:
            if run is None or slot != run.end or len(run.owners) >= _RUN_SLOTS:
                if run:
                    yield run
                run = _Run(slot)
            live = codes is not None and len(codes) == slots * CODE_BYTES
            run.owners += [mark_id if live else 0] * slots
            run.codes += codes if live else bytes(slots * CODE_BYTES)
    if run:
        yield run
