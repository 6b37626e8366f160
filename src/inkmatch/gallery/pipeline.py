"""Runs jobs side by side, and hands them back in order, with a bounded look-ahead."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from inkmatch.errors import InkmatchError, InputError

# Enough for the workers to stay busy while the caller commits a batch.
_AHEAD_PER_WORKER = 8


def result_for[R](name: str, future: Future[R]) -> R:
    """A library's crash on one odd file is that file's failure, and stops no other."""
    try:
        return future.result()
    except InkmatchError, BrokenExecutor, CancelledError:
        raise
    except Exception as error:
        raise InputError(name, f"an unexpected {type(error).__name__}: {error}") from error


@dataclass(frozen=True, slots=True)
class Workers:
    executor: Executor
    count: int

    @classmethod
    def threads(cls, count: int | None = None) -> Workers:
        """By default one for each core. None starts before it has work."""
        count = count or os.process_cpu_count() or 1
        return cls(ThreadPoolExecutor(count, thread_name_prefix="inkmatch"), count)

    def ordered[T, R](
        self, jobs: Iterable[tuple[T, Callable[[], R] | None]]
    ) -> Generator[tuple[T, Future[R] | None]]:
        """Each job's label with the future of its work. A job without work keeps its place."""
        started = ((label, work and self.executor.submit(work)) for label, work in jobs)
        running: deque[tuple[T, Future[R] | None]] = deque()
        try:
            while True:
                running.extend(islice(started, self.count * _AHEAD_PER_WORKER - len(running)))
                if not running:
                    return
                yield running.popleft()
        finally:
            for _, future in running:
                if future:
                    future.cancel()
