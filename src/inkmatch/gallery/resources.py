"""What every view of one `Gallery` shares: its storage, opened when needed, and its threads."""

import getpass
import os
import threading
from concurrent.futures import Executor

from inkmatch.errors import UsageError
from inkmatch.gallery.database import Database
from inkmatch.gallery.pipeline import Workers
from inkmatch.gallery.remote import Remote
from inkmatch.gallery.store import Store


class Resources:
    """`workers` serve enrolment; searches have `threads` of their own, so they never queue."""

    def __init__(
        self,
        database: Database,
        executor: Executor | None,
        count: int | None,
        originals: str | None,
    ) -> None:
        if count is not None and count < 1:
            raise UsageError(f"workers must be 1 or more, not {count}")
        self.database = database
        self.originals = originals
        self.threads = Workers.threads(None if executor else count)
        self._remote = executor if isinstance(executor, Remote) else None
        own = Workers.threads(count or (self._remote.workers if self._remote else None))
        self.workers = Workers(executor, own.count) if executor else own
        self._own = [self.threads.executor, own.executor]
        self._store: Store | None = None
        self._opening = threading.Lock()
        self._closed = False

    def open(self, *, create: bool = False) -> Store | None:
        with self._opening:
            if self._closed:
                raise UsageError(f"the gallery {self.database.name} is closed")
            if self._store is None:
                if self.database.exists():
                    self._store = Store(self.database)
                elif create:
                    self._store = Store.create(self.database, self.originals)
                if self._store:
                    self._store.remote = self._remote
            return self._store

    def close(self) -> None:
        for executor in self._own:
            executor.shutdown(cancel_futures=True)
        self._closed, self._store = True, None
        self.database.close()


def system_user() -> str:
    try:
        return getpass.getuser()
    except OSError:  # A container's user often has no name.
        return f"user {os.getuid()}"
