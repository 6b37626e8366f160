"""Limits guesses at passwords. It is used from the event loop alone, so it needs no lock."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from starlette.exceptions import HTTPException

WINDOW_SECONDS = 300
PER_NAME = 5
PER_ADDRESS = 30


class Attempt(NamedTuple):
    at: float
    name: str
    address: str


class Throttle:
    """An attempt counts from its start, so that many at once gain nothing."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._recent: deque[Attempt] = deque()
        self._names, self._addresses = Counter[str](), Counter[str]()

    def attempt(self, name: str, address: str) -> Attempt:
        """Counts one, or refuses it with the time to wait."""
        now = self._clock()
        while self._recent and self._recent[0].at <= now - WINDOW_SECONDS:
            self.forget(self._recent[0])
        by_name = self._names[name] >= PER_NAME
        if by_name or self._addresses[address] >= PER_ADDRESS:
            oldest = next(
                a for a in self._recent if (a.name == name if by_name else a.address == address)
            )
            wait = math.ceil(oldest.at + WINDOW_SECONDS - now)
            raise HTTPException(
                429,
                f"too many failed attempts: try again in {math.ceil(wait / 60)} min",
                {"Retry-After": str(wait)},
            )
        self._recent.append(attempt := Attempt(now, name, address))
        self._names[name] += 1
        self._addresses[address] += 1
        return attempt

    def forget(self, attempt: Attempt) -> None:
        """For an attempt that succeeded, or is old."""
        if attempt not in self._recent:
            return
        self._recent.remove(attempt)
        for counts, key in (self._names, attempt.name), (self._addresses, attempt.address):
            counts[key] -= 1
            if not counts[key]:
                del counts[key]
