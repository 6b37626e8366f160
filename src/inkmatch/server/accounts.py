"""Who may use the workstation. Each change is in the audit log, or has not happened."""

import secrets
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, Row, bindparam, select, update

from inkmatch.errors import UsageError
from inkmatch.gallery import NotFoundError, audit, schema
from inkmatch.gallery.database import Database
from inkmatch.gallery.schema import accounts
from inkmatch.server import credentials
from inkmatch.server.credentials import Credential, Purpose
from inkmatch.server.roles import Role

SHORTEST_PASSWORD = 12
LONGEST_TEXT = 200

_HASHER = PasswordHasher()
_BY_KEY = select(accounts).where(accounts.c.key == bindparam("key"))


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    roles: tuple[Role, ...]
    has_password: bool
    disabled: bool

    def may(self, role: str) -> bool:
        return role in self.roles or Role.ADMINISTRATOR in self.roles


@dataclass(frozen=True, slots=True)
class Accounts:
    """A gallery's accounts, as changed by `who`. None is deleted: the audit log names them."""

    database: Database
    who: audit.Who

    def all(self) -> list[Account]:
        with self.database.read() as db:
            return _all(db)

    def add(self, name: str, roles: Iterable[Role], password: str | None = None) -> Account:
        hashed = None if password is None else _hashed(password)
        with self.database.write() as db:
            added = _insert(db, name, roles, hashed)
            self._record(db, "add-account", account=added.name, roles=added.roles)
        return added

    def change(
        self, name: str, roles: Iterable[Role] | None = None, disabled: bool | None = None
    ) -> Account:
        """Disabling an account also ends its sessions, tokens and links."""
        with self.database.write() as db:
            before = _account(_row(db, name))
            values = {
                "roles": before.roles if roles is None else _roles(roles),
                "disabled": before.disabled if disabled is None else disabled,
            }
            administered = _administered(db)
            db.execute(update(accounts).filter_by(name=before.name).values(values))
            if administered and not _administered(db):
                raise UsageError(f"{before.name} is the only administrator: appoint another first")
            if disabled:
                credentials.revoke(db, account=before.name)
            self._record(db, "change-account", account=before.name, **values)
            return _account(_row(db, name))

    def invite(self, name: str) -> str:
        """A one-time code by which the account's owner chooses a password."""
        with self.database.write() as db:
            name = _enabled(db, name)
            credentials.revoke(db, account=name, purpose=Purpose.LINK.value)
            self._record(db, "invite", account=name)
            return credentials.issue(db, Purpose.LINK, name)[1]

    def first_link(self) -> str | None:
        """While no administrator can sign in, a one-time code that makes one."""
        with self.database.write() as db:
            credentials.revoke(db, account=None)
            return None if _administered(db) else credentials.issue(db, Purpose.LINK, None)[1]

    def invited(self, code: str) -> Credential:
        with self.database.read() as db:
            return _link(db, code)

    def accept(self, code: str, name: str, password: str) -> str:
        """Uses up a one-time code, and returns a session. Only the first link takes `name`."""
        self.invited(code)
        hashed = _hashed(password)
        with self.database.write() as db:
            link = _link(db, code)
            credentials.revoke(db, id=link.id)
            name = link.account or _insert(db, name, [Role.ADMINISTRATOR], hashed).name
            self._as(name)._set_password(db, name, hashed)
            return self._as(name)._session(db, name)

    def sign_in(self, name: str, password: str) -> str | None:
        """A new session, if the name and password are right."""
        with self.database.read() as db:
            row = _find(db, name)
        right = _verified(row and row.password, password)
        with self.database.write() as db:
            if row and right and not row.disabled and _find(db, name) == row:
                return self._as(row.name)._session(db, row.name)
            # What was typed for an unknown name may well be a password.
            self._record(db, "sign-in-failed", account=row and row.name)
        return None

    def sign_out(self, session: str) -> None:
        with self.database.write() as db:
            if (found := credentials.find(db, Purpose.SESSION, session)) and found.account:
                credentials.revoke(db, id=found.id)
                self._as(found.account)._record(db, "sign-out")

    def change_password(self, name: str, old: str, new: str) -> str:
        """Ends the account's sessions, and returns a new one."""
        with self.database.read() as db:
            row = _row(db, name)
        if not _verified(row.password, old):
            raise UsageError("the present password is wrong")
        hashed = _hashed(new)
        with self.database.write() as db:
            self._set_password(db, _enabled(db, name), hashed)
            return credentials.issue(db, Purpose.SESSION, row.name)[1]

    def holder(self, purpose: Purpose, secret: str) -> Account | None:
        with self.database.read() as db:
            found = credentials.find(db, purpose, secret)
            return _account(_row(db, found.account)) if found and found.account else None

    def add_token(self, name: str, label: str) -> tuple[int, str]:
        """The token's number, and its secret, which cannot be shown again."""
        with self.database.write() as db:
            name = _enabled(db, name)
            id, secret = credentials.issue(db, Purpose.TOKEN, name, _line(label, "a token's label"))
            self._record(db, "add-token", account=name, token=id)
        return id, secret

    def tokens(self, name: str | None = None) -> list[Credential]:
        with self.database.read() as db:
            return credentials.tokens(db, name and _row(db, name).name)

    def revoke_token(self, id: int, owner: str | None = None) -> None:
        """With `owner`, only if it is theirs."""
        theirs = {} if owner is None else {"account": owner}
        with self.database.write() as db:
            if not credentials.revoke(db, id=id, purpose=Purpose.TOKEN.value, **theirs):
                raise NotFoundError(f"there is no token {id}")
            self._record(db, "revoke-token", token=id)

    def _as(self, name: str) -> Accounts:
        return Accounts(self.database, audit.Who(name, self.who.interface))

    def _session(self, db: Connection, name: str) -> str:
        self._record(db, "sign-in")
        return credentials.issue(db, Purpose.SESSION, name)[1]

    def _set_password(self, db: Connection, name: str, hashed: str) -> None:
        db.execute(update(accounts).filter_by(name=name).values(password=hashed))
        credentials.revoke(db, schema.credentials.c.purpose != Purpose.TOKEN.value, account=name)
        self._record(db, "set-password")

    def _record(self, db: Connection, action: str, **detail: object) -> None:
        audit.record(db, self.who, audit.Event(action, detail))


def key_of(name: str) -> str:
    """Names that look the same are the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _line(text: str, what: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(text) <= LONGEST_TEXT or not text.isprintable():
        raise UsageError(f"{what} is from 1 to {LONGEST_TEXT} printable characters")
    return text


def _roles(roles: Iterable[Role]) -> tuple[Role, ...]:
    given = set(roles)
    if not given:
        raise UsageError("an account needs at least one role")
    return tuple(role for role in Role if role in given)


def _insert(db: Connection, name: str, roles: Iterable[Role], hashed: str | None) -> Account:
    name = _line(name, "an account's name")
    if taken := _find(db, name):
        raise UsageError(f"there already is an account named {taken.name}")
    row = {"name": name, "key": key_of(name), "roles": _roles(roles), "password": hashed}
    db.execute(accounts.insert(), row | {"disabled": False})
    return _account(_row(db, name))


def _find(db: Connection, name: str) -> Row[Any] | None:
    key = key_of(name)
    return db.execute(_BY_KEY, {"key": key}).first() if key.isprintable() else None


def _row(db: Connection, name: str) -> Row[Any]:
    if (row := _find(db, name)) is None:
        raise NotFoundError(f"there is no account named {name!r}")
    return row


def _enabled(db: Connection, name: str) -> str:
    if (row := _row(db, name)).disabled:
        raise UsageError(f"the account {row.name} is disabled")
    return str(row.name)


def _account(row: Row[Any]) -> Account:
    return Account(row.name, tuple(map(Role, row.roles)), row.password is not None, row.disabled)


def _all(db: Connection) -> list[Account]:
    return [_account(row) for row in db.execute(select(accounts).order_by("key"))]


def _administered(db: Connection) -> bool:
    return any(a.may(Role.ADMINISTRATOR) and a.has_password and not a.disabled for a in _all(db))


def _link(db: Connection, code: str) -> Credential:
    link = credentials.find(db, Purpose.LINK, code)
    if link is None or (link.account is None and _administered(db)):
        raise NotFoundError("this link has been used or has expired: ask for a new one")
    return link


def _typed(password: str) -> bytes:
    """The same bytes from any keyboard's way of composing accents."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_TEXT:
        raise UsageError(f"a password has from {SHORTEST_PASSWORD} to {LONGEST_TEXT} characters")
    return _HASHER.hash(_typed(password))


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _verified(hashed: str | None, password: str) -> bool:
    """Takes as long without an account as with one."""
    try:
        return _HASHER.verify(hashed or _decoy(), _typed(password))
    except VerificationError:
        return False
