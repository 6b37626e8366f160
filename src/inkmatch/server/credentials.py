"""Secrets that stand for an account: browser sessions, API tokens and one-time links.

Only digests are stored. A secret holds in the database that issued it and in no copy, so restoring
a backup cannot bring back a token that was revoked since.
"""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, bindparam, delete, or_, select

from inkmatch.gallery import counters
from inkmatch.gallery.schema import credentials, now, settings

_HOME = select(settings.c.value).filter_by(name="home").scalar_subquery()
_LIVE = and_(
    credentials.c.home == _HOME,
    or_(credentials.c.expires.is_(None), credentials.c.expires > bindparam("now", callable_=now)),
)
_FIND = select(credentials).where(
    credentials.c.digest == bindparam("digest"),
    credentials.c.purpose == bindparam("purpose"),
    _LIVE,
)


class Purpose(StrEnum):
    SESSION = "session"
    TOKEN = "token"
    LINK = "link"


LIFETIMES = {Purpose.SESSION: timedelta(hours=12), Purpose.LINK: timedelta(days=3)}


@dataclass(frozen=True, slots=True)
class Credential:
    """`account` is None for the link that makes the first administrator."""

    id: int
    account: str | None
    label: str
    created: datetime


def issue(
    db: Connection, purpose: Purpose, account: str | None, label: str = ""
) -> tuple[int, str]:
    """A new credential's number and secret."""
    db.execute(delete(credentials).where(~_LIVE))
    secret = f"ink_{secrets.token_urlsafe(32)}"
    end = datetime.now(UTC) + LIFETIMES[purpose] if purpose in LIFETIMES else None
    (id,) = counters.take(db, "credential")
    db.execute(
        credentials.insert().values(
            id=id,
            digest=_digest(secret),
            home=_HOME,
            purpose=purpose.value,
            account=account,
            label=label,
            created=now(),
            expires=end and end.isoformat(timespec="milliseconds"),
        )
    )
    return id, secret


def find(db: Connection, purpose: Purpose, secret: str) -> Credential | None:
    row = db.execute(_FIND, {"digest": _digest(secret), "purpose": purpose.value}).first()
    return None if row is None else _credential(row)


def tokens(db: Connection, account: str | None) -> list[Credential]:
    """An account's API tokens, or everybody's."""
    query = select(credentials).filter_by(purpose=Purpose.TOKEN.value).where(_LIVE).order_by("id")
    rows = db.execute(query if account is None else query.filter_by(account=account))
    return [_credential(row) for row in rows]


def revoke(db: Connection, *conditions: ColumnElement[bool], **columns: object) -> int:
    """Returns how many it ended."""
    return db.execute(delete(credentials).filter_by(**columns).where(*conditions)).rowcount


def home(db: Connection) -> str:
    """A name that no other gallery, nor any copy of this one, has."""
    return str(db.scalar(select(_HOME)))


def _credential(row: Row[Any]) -> Credential:
    return Credential(row.id, row.account, row.label, datetime.fromisoformat(row.created))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
