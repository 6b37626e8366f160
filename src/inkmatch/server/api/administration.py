"""Accounts, API tokens and the audit log."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from inkmatch.gallery import AuditEntry, Verification
from inkmatch.server import sign_in
from inkmatch.server.accounts import Account
from inkmatch.server.api.answers import Before, Id, Limit, MaybeTyped
from inkmatch.server.credentials import Credential
from inkmatch.server.queries import Body, Text
from inkmatch.server.roles import Role
from inkmatch.server.site import link
from inkmatch.server.station import Administrator, Anybody, Caller

router = APIRouter(prefix="/api", tags=["administration"])


class Named(Body):
    name: Text


class NewAccount(Named):
    roles: list[Role]


class AccountChange(Named):
    roles: list[Role] | None = None
    disabled: bool | None = None


class PasswordChange(Body):
    old: Text
    new: Text


class NewToken(Body):
    label: Text


class Check(Body):
    head: Text | None = Field(None, description="An earlier head, which the log must contain.")


@dataclass(frozen=True, slots=True)
class Invitation:
    """At `link`, once, the account's owner chooses a password."""

    link: str


@dataclass(frozen=True, slots=True)
class Token:
    """`token` is shown only this once."""

    id: int
    token: str


@dataclass(frozen=True, slots=True)
class AuditPage:
    """`head` is the end of the whole chain. Kept elsewhere, it shows a log that was cut short."""

    head: str
    entries: list[AuditEntry]


@router.get("/me")
def who_am_i(caller: Anybody) -> Account:
    return caller.account


@router.put("/me/password", status_code=204)
async def change_password(
    caller: Anybody, change: PasswordChange, request: Request, response: Response
) -> None:
    """Needs a browser's session, and ends the account's other sessions."""
    _require_browser(caller)
    station, name = caller.station, caller.account.name
    attempt = sign_in.attempt(station, request, name)
    session = await station.hashing(caller.accounts.change_password, name, change.old, change.new)
    station.throttle.forget(attempt)
    sign_in.hand_over(station, response, session)


@router.get("/tokens")
def list_tokens(caller: Anybody) -> list[Credential]:
    """The caller's tokens. An administrator sees everybody's."""
    return caller.accounts.tokens(_only_own(caller))


@router.post("/tokens", status_code=201)
def add_token(caller: Anybody, new: NewToken) -> Token:
    """Needs a browser's session: a token that made others would outlive its revocation."""
    _require_browser(caller)
    return Token(*caller.accounts.add_token(caller.account.name, new.label))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(caller: Anybody, token_id: Id) -> None:
    caller.accounts.revoke_token(token_id, _only_own(caller))


@router.get("/accounts")
def list_accounts(caller: Administrator) -> list[Account]:
    return caller.accounts.all()


@router.post("/accounts", status_code=201)
def add_account(caller: Administrator, new: NewAccount) -> Invitation:
    return invite(caller, Named(name=caller.accounts.add(new.name, new.roles).name))


@router.patch("/accounts")
def change_account(caller: Administrator, change: AccountChange) -> Account:
    """Disabling an account ends its sessions and tokens."""
    return caller.accounts.change(change.name, change.roles, change.disabled)


@router.post("/invitations", status_code=201)
def invite(caller: Administrator, account: Named) -> Invitation:
    """A new one-time link, as for a forgotten password."""
    return Invitation(link(caller.station.site.origin, caller.accounts.invite(account.name)))


@router.get("/audit")
def read_audit(
    caller: Administrator,
    case: MaybeTyped = None,
    actor: MaybeTyped = None,
    subject: MaybeTyped = None,
    before: Before = None,
    limit: Limit = 100,
) -> AuditPage:
    """Newest first. The next page is `before` the last one's `number`."""
    gallery = caller.gallery()
    entries = gallery.audit(
        case=case or None, actor=actor or None, subject=subject or None, before=before, limit=limit
    )
    return AuditPage(gallery.audit_head(), entries)


@router.post("/verifications")
async def verify(caller: Administrator, check: Check) -> Verification:
    """Check the database, the originals, the index and the audit log. It reads every file."""
    head = (check.head or "").strip() or None
    return await caller.station.enrolling(caller.gallery().verify, head)


def _only_own(caller: Caller) -> str | None:
    return None if caller.account.may(Role.ADMINISTRATOR) else caller.account.name


def _require_browser(caller: Caller) -> None:
    if not caller.in_browser:
        raise HTTPException(403, "this cannot be done with an API token: sign in")
