"""What all requests share, and what each route asks for: a caller with the right role."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from inkmatch.gallery import Gallery
from inkmatch.gallery.audit import Who
from inkmatch.server import credentials
from inkmatch.server.accounts import Account, Accounts
from inkmatch.server.roles import Role
from inkmatch.server.site import Site
from inkmatch.server.throttle import Throttle

_NOBODY = "(not signed in)"


class Lane(ThreadPoolExecutor):
    """A few threads for one kind of slow work, which bound its memory and hold up no other."""

    async def __call__[R, **P](self, work: Callable[P, R], *args: P.args, **named: P.kwargs) -> R:
        return await asyncio.wrap_future(self.submit(partial(work, *args, **named)))


class Station:
    def __init__(self, gallery: Gallery, site: Site) -> None:
        self.gallery, self.site = gallery, site
        self.throttle = Throttle()
        with gallery.database.read() as db:
            # Browsers share a host's cookies among its ports, where another gallery may be served.
            self.cookie = f"{'__Host-' * site.secure}inkmatch-{credentials.home(db)}"
        threads = max(4, os.process_cpu_count() or 1)
        self.searching, self.drawing = Lane(threads), Lane(threads)
        self.enrolling, self.hashing = Lane(2), Lane(2)

    def accounts(self, actor: str = _NOBODY) -> Accounts:
        return Accounts(self.gallery.database, Who(actor, "http"))

    def close(self) -> None:
        for lane in (self.searching, self.drawing, self.enrolling, self.hashing):
            lane.shutdown(cancel_futures=True)


@dataclass(frozen=True, slots=True)
class Caller:
    """Somebody who is signed in: with a browser's session, or else with an API token."""

    station: Station
    account: Account
    in_browser: bool

    def gallery(self, case: str | None = None) -> Gallery:
        return self.station.gallery.acting(self.account.name, case and case.strip())

    @property
    def accounts(self) -> Accounts:
        return self.station.accounts(self.account.name)


def _having(role: Role | None) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        found: Caller = request.state.caller
        if role and not found.account.may(role):
            raise HTTPException(403, f"this needs the role of {role}")
        return found

    return caller


async def _station(request: Request) -> Station:
    station: Station = request.app.state.station
    return station


Shared = Annotated[Station, Depends(_station)]
Anybody = Annotated[Caller, Depends(_having(None))]
Examiner = Annotated[Caller, Depends(_having(Role.EXAMINER))]
Enroller = Annotated[Caller, Depends(_having(Role.ENROLLER))]
Administrator = Annotated[Caller, Depends(_having(Role.ADMINISTRATOR))]
