"""A gallery's database: SQLite in its folder, or PostgreSQL. Many readers, one writer at a time."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, Table, create_engine, exc, inspect, make_url

from inkmatch.errors import UsageError
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.schema import REVISION

FILE = "gallery.db"
PATIENCE = 120.0

type Location = str | os.PathLike[str]

_WRITERS_LOCK = int.from_bytes(b"inkmatch")


def portions[T](values: Iterable[T]) -> Iterator[tuple[T, ...]]:
    """`values` in runs that are short enough to be the parameters of one statement."""
    return batched(values, 4000, strict=False)


def insert_all(db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:  # Given no rows, SQLAlchemy would insert one of defaults.
        db.execute(table.insert(), rows)


class Database:
    """Connects only when used, and creates nothing outside `creating`."""

    def __init__(self, location: Location) -> None:
        text = os.fspath(location)
        self.folder: Path | None = None
        if text.startswith(("postgresql://", "postgres://")):
            self.name, self._engine = _postgresql(text)
        elif "://" in text or not text:
            raise UsageError("a gallery is a folder or a postgresql:// URL")
        else:
            self.folder = Path(text).expanduser().resolve()
            self.name = str(self.folder)
            self._engine = _sqlite(self.folder / FILE)
        self._writer = threading.Lock()
        self._logging_ahead = False

    @property
    def writable(self) -> bool:
        return self.folder is None or os.access(self.folder, os.W_OK)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the gallery, whatever is written meanwhile."""
        with self._connect() as db:
            if self.folder:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """The only writing transaction, in any process. It is on disk when the block ends."""
        with self._writer, self._connect() as db:
            if self.folder and not self._logging_ahead:
                self._log_ahead(db)
            self._lock(db)
            yield db
            db.commit()

    def exists(self) -> bool:
        """Whether there is a gallery. Upgrades one from an older release, refuses a newer one."""
        if self.folder and not os.path.isfile(self.folder / FILE):  # noqa: PTH113
            return False
        with self.read() as db:
            revision = _revision(db)
        if revision is None:
            return False
        if revision != REVISION:
            from inkmatch.gallery import migrations

            if not migrations.knows(revision):
                raise GalleryError(
                    f"{self.name} was written by a newer release of inkmatch, and was left "
                    "untouched. Upgrade inkmatch to open it."
                )
            with self.write() as db:
                migrations.upgrade(db)
        return True

    @contextmanager
    def creating(self) -> Iterator[Connection | None]:
        """The transaction that makes the tables, or None if another process has just made them."""
        from inkmatch.gallery import migrations

        with self.translating():
            if self.folder:
                self.folder.mkdir(parents=True, exist_ok=True)
                self.folder.chmod(0o700)
                with suppress(FileExistsError):
                    (self.folder / FILE).touch(0o600, exist_ok=False)
        with self._writer, self._connect() as db:
            self._lock(db)
            if _revision(db):
                yield None
                return
            if inspect(db).get_table_names():
                raise UsageError(f"{self.name} holds other tables; a gallery needs an empty one")
            migrations.upgrade(db)
            yield db
            db.commit()

    def empty_log(self, patience: float) -> bool:
        """Drops SQLite's log of earlier states. False if a reader needs one for too long."""
        if not self.folder:
            return True
        deadline = time.monotonic() + patience
        while True:
            # Writers wait while a checkpoint does, so it waits in short turns.
            with self._writer, self._connect() as db:
                db.exec_driver_sql("PRAGMA busy_timeout = 100")
                try:
                    busy = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                finally:
                    db.exec_driver_sql(f"PRAGMA busy_timeout = {PATIENCE * 1000:.0f}")
            if not busy or time.monotonic() >= deadline:
                return not busy
            time.sleep(0.1)

    def vacuum(self) -> None:
        if self.folder:
            with self._writer, self._connect() as db:
                db.exec_driver_sql("VACUUM")

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the database's and the disk's errors into ones that say what to do."""
        try:
            yield
        except (exc.DataError, OverflowError, UnicodeEncodeError) as error:
            raise UsageError("a number is too large, or a text cannot be stored") from error
        except (exc.OperationalError, exc.InterfaceError, exc.DatabaseError) as error:
            if isinstance(error, exc.IntegrityError):
                raise
            raise GalleryError(f"{self.name}: {_explain(str(error.orig))}") from error
        except OSError as error:
            raise GalleryError(f"{self.name}: {_explain(error.strerror or str(error))}") from error

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        with self.translating(), self._engine.connect() as db:
            yield db

    def _lock(self, db: Connection) -> None:
        db.exec_driver_sql(
            "BEGIN IMMEDIATE" if self.folder else f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
        )

    def _log_ahead(self, db: Connection) -> None:
        # Left until the first write, so that a backup can be read from a read-only disk. SQLite
        # does not wait for the lock that this change takes.
        deadline = time.monotonic() + PATIENCE
        while not self._logging_ahead:
            try:
                db.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                self._logging_ahead = True
            except exc.OperationalError as error:
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _sqlite(file: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        # On a read-only disk SQLite cannot make its log, and needs none if none is there.
        frozen = not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists()
        connection = sqlite3.connect(
            f"{file.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}",
            uri=True,
            timeout=PATIENCE,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            for setting in ("secure_delete = ON", "synchronous = FULL", "foreign_keys = ON"):
                connection.execute(f"PRAGMA {setting}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    return create_engine(
        "sqlite://", creator=connect, poolclass=QueuePool, max_overflow=-1, hide_parameters=True
    )


def _postgresql(text: str) -> tuple[str, Engine]:
    try:
        url = make_url(text).set(drivername="postgresql")
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={} if "connect_timeout" in url.query else {"connect_timeout": 15},
            pool_pre_ping=True,
            max_overflow=-1,
            hide_parameters=True,
        )
    except ImportError:
        raise UsageError("a postgresql:// gallery needs inkmatch's `postgres` extra") from None
    except exc.ArgumentError, ValueError:
        raise UsageError("the gallery's postgresql:// URL cannot be read") from None
    return url.difference_update_query(["password"]).render_as_string(hide_password=True), engine


def _explain(cause: str) -> str:
    cause = " ".join(cause.split())
    lowered = cause.lower()
    if any(sign in lowered for sign in ("is full", "no space", "quota", "too large")):
        return "the disk is full. Nothing acknowledged is lost: make room and run this again."
    if "i/o error" in lowered:
        return "the disk is full or failing. Nothing acknowledged is lost: see to it and try again."
    if "malformed" in lowered or "not a database" in lowered:
        return f"the database is damaged. Move {FILE}* out of the folder, then restore a backup."
    if "readonly" in lowered or "unable to open database" in lowered:
        return "it cannot be written. Check its permissions, or copy it to a disk that can be."
    if "is locked" in lowered:
        return "another process keeps the database locked. Try again when it has finished."
    return cause
