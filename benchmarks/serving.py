"""`inkmatch serve` in a process of its own, and clients that are signed in to it."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx2
from command import PROGRAM

from inkmatch import Gallery
from inkmatch.server.accounts import Accounts
from inkmatch.server.roles import Role


@contextmanager
def serving(gallery: Gallery) -> Iterator[Callable[[str], httpx2.Client]]:
    """Gives a function that makes a client for a new account. A refusal raises an error."""
    accounts = Accounts(gallery.database, gallery.who)
    command = [PROGRAM, "serve", gallery.name, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

        def client(name: str) -> httpx2.Client:
            accounts.add(name, [Role.ADMINISTRATOR])
            return httpx2.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {accounts.add_token(name, 'benchmark')[1]}"},
                event_hooks={"response": [httpx2.Response.raise_for_status]},
                timeout=300,
                trust_env=False,
            )

        try:
            url = server.stdout.readline().split()[-1]
            yield client
        finally:
            server.terminate()
