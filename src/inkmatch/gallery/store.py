"""An open gallery's storage. The database is the truth; the files beside it follow it."""

import hmac
import os
import secrets
import struct
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from sqlalchemy import Connection, delete, select, union

from inkmatch.errors import UsageError
from inkmatch.gallery import counters, schema
from inkmatch.gallery.database import FILE, PATIENCE, Database, insert_all, portions
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.index import Index
from inkmatch.gallery.originals import Originals, digest, originals_at, private
from inkmatch.gallery.remote import Remote
from inkmatch.gallery.selection import Columns
from inkmatch.media.content import Content

KEY_BYTES = 16
UNSETTLED = "unsettled"
UNVACUUMED = "unvacuumed"
_LONGEST_COPY = 24 * 3600  # seconds

# A second copy of the table of erased images, for a restore after the database itself is lost.
LEDGER = "erased"
LEDGER_ENTRY = struct.Struct(f">q{KEY_BYTES}s")


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.read, self.write = database.read, database.write
        with self.read() as db:
            settings = {row.name: row.value for row in db.execute(select(schema.settings))}
            unsettled = counters.read(db, UNSETTLED) and not counters.read(db, UNVACUUMED)
        self.id: str = settings["id"]
        self.home: str = settings["home"]  # Unlike `id`, it is not shared with backups.
        self._key = bytes.fromhex(settings["key"])
        self.originals_location = _originals_location(database, settings)
        self.originals: Originals = originals_at(self.originals_location)
        home = database.folder or platformdirs.user_cache_path("inkmatch") / self.home
        self.index = Index(database, home / "index")
        self.columns = Columns()
        self.remote: Remote | None = None
        self.beacon = None if database.folder else _beacon(settings)[0]
        if self.beacon and not self.originals.has(self.beacon):
            raise GalleryError(
                f"{database.name} keeps its originals at {self.originals_location}, and they are "
                "not there. Every machine that uses this gallery must reach that same place."
            )
        if unsettled:
            with suppress(GalleryError):  # A full or read-only disk must not stop a reader.
                self.settle(patience=0)

    @classmethod
    def create(cls, database: Database, originals: str | None) -> Store:
        require_database(database)
        require_room(database)
        with database.creating() as db:
            if db is not None:
                identity = {"id": secrets.token_hex(16), "key": secrets.token_hex(32)}
                found(database, db, identity, originals)
        return cls(database)

    def key(self, purpose: str, value: str) -> bytes:
        """A digest by which `value` is found again, and which tells nothing outside the gallery."""
        message = f"{purpose}:{value}".encode(errors="surrogatepass")
        return hmac.digest(self._key, message, "sha256")[:KEY_BYTES]

    @contextmanager
    def keeping(self, files: Mapping[str, Content]) -> Iterator[tuple[Connection, dict[str, str]]]:
        """Keeps files by their SHA-256, then gives the transaction that is to record them.

        With it come the causes of the files that could not be kept. The slow copying holds no lock.
        The files are first noted as loose, so that those of a killed writer are found and removed.
        """
        failed: dict[str, str] = {}

        def keep() -> None:
            failed.update(self.originals.keep({n: c for n, c in files.items() if n not in failed}))

        with self.write() as db:
            loosen(db, list(files), arriving=True)
        # Another process may sweep loose files at any time but under the lock.
        with self.database.translating(), suppress(FileNotFoundError):
            keep()
        with self.write() as db:
            keep()
            yield db, failed
            self._sweep(db, list(files))

    def mend(self, sha256: str, content: Content) -> None:
        """Replaces a missing or damaged original."""
        with self.write() as db:
            loosen(db, [sha256], arriving=True)
        with self.database.translating():
            self.originals.put(sha256, content)
        with self.write() as db:
            self._sweep(db, [sha256])

    def settle(self, patience: float = PATIENCE) -> bool:
        """Makes the files follow what the database has erased. False if a reader is in the way."""
        with self.write() as db:
            owed = counters.read(db, UNSETTLED)
            vacuums = counters.read(db, UNVACUUMED)
            loose = db.execute(select(schema.loose)).all()
            held = {row.sha256 for row in loose if (row.held_until or 0) > time.time()}
            self._sweep(db, [row.sha256 for row in loose], held)
            self.copy_erasures(db)
        with self.database.translating():
            self.index.settle()
        if not owed:
            return True
        if vacuums:
            self.database.vacuum()
        if not self.database.empty_log(patience):
            return False
        with self.write() as db:
            if counters.read(db, UNSETTLED) == owed:
                counters.add(db, UNSETTLED, -owed)
                counters.add(db, UNVACUUMED, -counters.read(db, UNVACUUMED))
        return True

    def _sweep(self, db: Connection, names: Sequence[str], held: Container[str] = ()) -> None:
        """A `held` name stays noted: its writer may yet copy the file, and then be killed."""
        for some in portions(names):
            used = in_use(db, some)
            for sha256 in some:
                if sha256 not in used:
                    self.originals.delete(sha256)
            done = [sha256 for sha256 in some if sha256 in used or sha256 not in held]
            db.execute(delete(schema.loose).where(schema.loose.c.sha256.in_(done)))

    def copy_erasures(self, db: Connection, *, afresh: bool = False) -> None:
        """Brings the ledger up to date."""
        if not (self.database.folder and (afresh or counters.last(db, "erasure"))):
            return
        with open(self.database.folder / LEDGER, "r+b", opener=private) as ledger:
            held = 0 if afresh else ledger.seek(0, os.SEEK_END) // LEDGER_ENTRY.size
            ledger.seek(held * LEDGER_ENTRY.size)
            ledger.writelines(LEDGER_ENTRY.pack(*entry) for entry in erasures(db, held))
            ledger.truncate()
            ledger.flush()
            os.fsync(ledger.fileno())

    def ledger_agrees(self, db: Connection) -> bool:
        self.copy_erasures(db)
        return not self.database.folder or read_ledger(self.database.folder) == erasures(db)


def erasures(db: Connection, after: int = 0) -> list[tuple[int, bytes]]:
    """The number and keyed digest of each erased image, in order."""
    table = schema.erased
    newer = select(table).where(table.c.number > after).order_by(table.c.number)
    return [(row.image_id, row.key) for row in db.execute(newer)]


def read_ledger(folder: Path) -> list[tuple[int, bytes]]:
    entries = (folder / LEDGER).read_bytes() if (folder / LEDGER).is_file() else b""
    whole = len(entries) - len(entries) % LEDGER_ENTRY.size
    return list(LEDGER_ENTRY.iter_unpack(entries[:whole]))


def loosen(db: Connection, names: Iterable[str], *, arriving: bool = False) -> None:
    """Notes files to be deleted at the next sweep, unless a record uses them by then."""
    until = time.time() + _LONGEST_COPY if arriving else None
    for some in portions(set(names)):
        db.execute(delete(schema.loose).where(schema.loose.c.sha256.in_(some)))
        insert_all(db, schema.loose, [{"sha256": name, "held_until": until} for name in some])


def in_use(db: Connection, names: Sequence[str]) -> set[str]:
    columns = schema.images.c.sha256, schema.query_files.c.sha256
    return set(db.scalars(union(*(select(c).where(c.in_(names)) for c in columns))))


def held_a_gallery(database: Database) -> bool:
    return bool(database.folder and os.path.isdir(database.folder / "originals" / "incoming"))  # noqa: PTH112


def require_database(database: Database) -> None:
    """A gallery whose database is lost or private must not pass for none, nor start afresh."""
    if (folder := database.folder) and os.path.isdir(folder) and not os.access(folder, os.X_OK):  # noqa: PTH112
        raise GalleryError(f"{folder}: permission denied. A gallery is private to its owner.")
    if held_a_gallery(database) and not database.exists():
        raise GalleryError(
            f"{database.name} holds a gallery's originals, but its {FILE} is missing or empty. "
            "Restore a backup into this folder; if it is an unfinished backup, make it again."
        )


def require_room(database: Database) -> None:
    """Refuses to make a gallery among other files, as when two arguments are swapped."""
    folder = database.folder
    with database.translating():
        if folder is None or not folder.exists():
            return
        if not folder.is_dir():
            raise UsageError(f"{folder} is a file; a gallery is a folder")
        held = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if held - {"lost+found"} and FILE not in held:
        raise UsageError(f"{folder} holds other files; a new gallery needs a new or empty folder")


def found(
    database: Database, db: Connection, identity: Mapping[str, str], originals: str | None
) -> Originals:
    """Writes a new database's settings, and prepares the place of its originals."""
    settings = {"id": identity["id"], "key": identity["key"], "home": secrets.token_hex(8)}
    if not database.folder:
        place = originals or str(platformdirs.user_data_path("inkmatch"))
        place = place if "://" in place else str(Path(place).expanduser().resolve())
        # A folder of its own: two galleries that shared files would erase each other's.
        settings["originals"] = f"{place.rstrip('/')}/{settings['home']}"
    insert_all(db, schema.settings, [{"name": n, "value": v} for n, v in settings.items()])
    kept = originals_at(_originals_location(database, settings))
    if not database.folder:
        kept.put(*_beacon(settings))
    return kept


def _originals_location(database: Database, settings: Mapping[str, str]) -> str:
    return str(database.folder / "originals") if database.folder else settings["originals"]


def _beacon(settings: Mapping[str, str]) -> tuple[str, Content]:
    """A small file among the originals, by which a machine knows that it sees the right ones."""
    content = Content(f"inkmatch gallery {settings['home']}\n".encode())
    return digest(content), content
