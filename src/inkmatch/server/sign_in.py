"""The routes below `/auth/`, which answer without sign-in and need no script."""

import re
from importlib.resources import files
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse

from inkmatch.errors import UsageError
from inkmatch.server import failures
from inkmatch.server.accounts import key_of
from inkmatch.server.rendering import page
from inkmatch.server.station import Shared, Station
from inkmatch.server.throttle import Attempt

Field = Annotated[str, Form(max_length=2000)]

_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
_STATIC = files("inkmatch.server") / "static"

router = APIRouter(prefix="/auth", tags=["sign-in"], default_response_class=HTMLResponse)


def attempt(station: Station, request: Request, name: str) -> Attempt:
    return station.throttle.attempt(key_of(name), request.client.host if request.client else "")


def hand_over(station: Station, response: Response, session: str) -> Response:
    # Lax lets a colleague's link to a page open. The guard refuses all else from another site.
    response.set_cookie(
        station.cookie, session, httponly=True, samesite="lax", secure=station.site.secure
    )
    return response


@router.get("/sign-in", include_in_schema=False)
def sign_in_page(request: Request, next: str = "/") -> Response:
    return page(request, "sign-in", next=next, name="", message=None)


@router.post("/sign-in", status_code=303)
async def sign_in(
    station: Shared, request: Request, name: Field, password: Field, next: Field = "/"
) -> Response:
    """Set a session's cookie. Programs send an API token instead."""
    try:
        counted = attempt(station, request, name)
        if not (session := await station.hashing(station.accounts().sign_in, name, password)):
            raise HTTPException(401, "the name or the password is wrong")
    except HTTPException as error:
        return _again(request, error, "sign-in", next=next, name=name)
    station.throttle.forget(counted)
    onward = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)
    return hand_over(station, onward, session)


@router.post("/sign-out", status_code=303)
def sign_out(station: Shared, request: Request) -> Response:
    if session := request.cookies.get(station.cookie):
        station.accounts().sign_out(session)
    response = RedirectResponse("/auth/sign-in", 303)
    response.delete_cookie(station.cookie, secure=station.site.secure, httponly=True)
    return response


@router.get("/link", include_in_schema=False)
def link_page(station: Shared, request: Request, code: str = "") -> Response:
    """Opening a link does not use it up, since a mail program's preview opens it too."""
    invited = station.accounts().invited(code).account
    return page(request, "link", code=code, invited=invited, name="", message=None)


@router.post("/link", status_code=303)
async def use_link(
    station: Shared, request: Request, code: Field, password: Field, name: Field = ""
) -> Response:
    """Choose a password with a one-time link's code. The first administrator gives a name too."""
    accounts = station.accounts()
    invited = (await station.hashing(accounts.invited, code)).account
    try:
        session = await station.hashing(accounts.accept, code, name, password)
    except UsageError as error:
        return _again(request, error, "link", code=code, invited=invited, name=name)
    return hand_over(station, RedirectResponse("/", 303), session)


@router.get("/base.css", include_in_schema=False)
def stylesheet() -> Response:
    return _asset("base.css", "text/css")


@router.get("/icon.svg", include_in_schema=False)
def icon() -> Response:
    return _asset("icon.svg", "image/svg+xml")


def _asset(name: str, media_type: str) -> Response:
    kept = {"Cache-Control": "max-age=600"}
    return Response((_STATIC / name).read_bytes(), media_type=media_type, headers=kept)


def _again(request: Request, error: Exception, form: str, /, **values: object) -> Response:
    """The form once more, with what was wrong."""
    if not failures.wants_page(request):
        raise error
    status, message = failures.explain(error)
    return page(request, form, status, message=message, **values)
