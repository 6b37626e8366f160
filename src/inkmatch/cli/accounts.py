"""`inkmatch users` and `inkmatch tokens`. They take effect at once in a running server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from inkmatch.cli import options
from inkmatch.cli.terminal import emit, say, tell
from inkmatch.errors import UsageError
from inkmatch.server.roles import Role
from inkmatch.server.site import Site, link, origin_of

if TYPE_CHECKING:
    from inkmatch.gallery import Gallery
    from inkmatch.server.accounts import Account, Accounts

users = typer.Typer(help="Manage who may use the workstation.", no_args_is_help=True)
tokens = typer.Typer(help="Manage the tokens by which programs use the API.", no_args_is_help=True)

_USUAL_URL = Site().origin

NameArg = Annotated[str, typer.Argument(metavar="NAME", help="The account's name.")]
RolesOption = Annotated[list[Role] | None, typer.Option("--role", help="May be repeated.")]
UrlOption = Annotated[str, typer.Option("--url", help="The server's address, for the link.")]


def accounts_of(gallery: Gallery) -> Accounts:
    from inkmatch.server.accounts import Accounts

    return Accounts(gallery.database, gallery.who)


@contextmanager
def _open(location: str) -> Iterator[Accounts]:
    with options.open_gallery(location) as gallery:
        yield accounts_of(gallery)


@users.command("add")
def add_user(
    location: options.GalleryArg,
    name: NameArg,
    roles: RolesOption = None,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read a password, and print no link.")
    ] = False,
    url: UrlOption = _USUAL_URL,
) -> None:
    """Add an examiner, or a --role, and print the one-time link that sets the password."""
    origin = origin_of(url)
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    with _open(location) as accounts:
        say(f"Added {_described(accounts.add(name, roles or [Role.EXAMINER], password))}.")
        if password is None:
            tell(link(origin, accounts.invite(name)))


@users.command("list")
def list_users(location: options.GalleryArg, json: options.JsonFlag = False) -> None:
    """List the accounts."""
    with _open(location) as accounts:
        for account in accounts.all():
            if json:
                emit(asdict(account))
            else:
                tell(_described(account))


@users.command("change")
def change_user(
    location: options.GalleryArg,
    name: NameArg,
    roles: RolesOption = None,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="Disabling ends its tokens too.")
    ] = None,
) -> None:
    """Give an account other roles, or disable it."""
    if not roles and disabled is None:
        raise UsageError("nothing to change: give --role, --disable or --enable")
    with _open(location) as accounts:
        tell(_described(accounts.change(name, roles or None, disabled)))


@users.command("link")
def invite_user(location: options.GalleryArg, name: NameArg, url: UrlOption = _USUAL_URL) -> None:
    """Print a one-time link that sets a new password."""
    with _open(location) as accounts:
        tell(link(origin_of(url), accounts.invite(name)))


@tokens.command("add")
def add_token(
    location: options.GalleryArg,
    name: NameArg,
    label: Annotated[str, typer.Option(help="What it is for.")] = "command line",
) -> None:
    """Print a new token, which acts with the account's name and roles."""
    with _open(location) as accounts:
        number, secret = accounts.add_token(name, label)
    say(f"This is token {number}. It cannot be shown again.")
    tell(secret)


@tokens.command("list")
def list_tokens(location: options.GalleryArg, json: options.JsonFlag = False) -> None:
    """List the tokens, without their secrets."""
    with _open(location) as accounts:
        for token in accounts.tokens():
            if json:
                emit(asdict(token) | {"created": token.created.isoformat()})
            else:
                tell(f"{token.id:>6}  {token.created:%Y-%m-%d}  {token.account}  {token.label}")


@tokens.command("revoke")
def revoke_token(
    location: options.GalleryArg,
    number: Annotated[int, typer.Argument(metavar="N", help="As `tokens list` numbers it.")],
) -> None:
    """End a token."""
    with _open(location) as accounts:
        accounts.revoke_token(number)
    tell(f"Revoked token {number}.")


def _described(account: Account) -> str:
    state = (
        "; disabled" if account.disabled else "" if account.has_password else "; no password yet"
    )
    return f"{account.name} ({', '.join(account.roles)}{state})"
