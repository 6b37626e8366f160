"""What every request passes before its body is read: TLS, origin, sign-in and size."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inkmatch.errors import InkmatchError
from inkmatch.server import failures
from inkmatch.server.credentials import Purpose
from inkmatch.server.station import Caller, Station

UPLOADS_AT_ONCE = 32
"""By one account."""

BODY_BYTES = 256 << 10
"""Of a request that holds no file."""

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    # Nothing of a subject may outlive its erasure in a browser's cache.
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_UPLOADS = {"/api/detections", "/api/search", "/api/searches", "/api/enrolments"}


def is_open(path: str) -> bool:
    return path in ("/health", "/openapi.json") or path.startswith("/auth/")


class Guard:
    """A route is closed unless `is_open` says otherwise, so a new one cannot be forgotten."""

    def __init__(self, app: ASGIApp, station: Station) -> None:
        self._app, self._station, self._site = app, station, station.site
        self._uploading = Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, path = Request(scope), scope["path"]

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if path.startswith("/static/"):
                    headers["Cache-Control"] = "private, no-cache"
                if self._site.secure:
                    headers["Strict-Transport-Security"] = "max-age=31536000"
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            if self._site.secure and scope["scheme"] != "https" and path != "/health":
                raise HTTPException(403, f"this server answers only at {self._site.origin}")
            self._check_origin(request)
            if is_open(path):
                await self._app(scope, _limited(request, receive, BODY_BYTES), send_with_headers)
            elif caller := await self._caller(request):
                request.state.caller = caller
                with self._room(request, caller) as limit:
                    await self._app(scope, _limited(request, receive, limit), send_with_headers)
            elif failures.wants_page(request) and request.method == "GET":
                asked = f"{quote(path)}?{scope['query_string'].decode('latin-1')}".rstrip("?")
                sign_in = RedirectResponse(f"/auth/sign-in?{urlencode({'next': asked})}", 303)
                await sign_in(scope, receive, send_with_headers)
            else:
                challenge = {"WWW-Authenticate": "Bearer"}
                raise HTTPException(401, "sign in, or send a valid API token", challenge)
        except (HTTPException, InkmatchError) as error:
            await (await failures.answer(request, error))(scope, receive, send_with_headers)

    def _check_origin(self, request: Request) -> None:
        """Only this server's own pages may act with its cookie. Other ports are other sites."""
        headers, path = request.headers, request.scope["path"]
        reading = request.method in ("GET", "HEAD")
        if reading and not path.startswith("/api/"):
            return
        origin = headers.get("origin")
        ours = (self._site.origin, f"{request.scope['scheme']}://{headers.get('host')}")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        by_cookie = self._station.cookie in request.cookies and not _token(request)
        if foreign or (origin not in ours if origin else by_cookie and not reading):
            raise HTTPException(403, "the request did not come from this workstation's pages")

    async def _caller(self, request: Request) -> Caller | None:
        if token := _token(request):
            purpose, secret = Purpose.TOKEN, token
        else:
            purpose, secret = Purpose.SESSION, request.cookies.get(self._station.cookie, "")
        if not secret:
            return None
        account = await run_in_threadpool(self._station.accounts().holder, purpose, secret)
        if account is None:
            return None
        return Caller(self._station, account, in_browser=purpose is Purpose.SESSION)

    @contextmanager
    def _room(self, request: Request, caller: Caller) -> Iterator[int]:
        """How many bytes the request may hold. An upload is counted until it is answered."""
        name = caller.account.name
        if request.method != "POST" or request.scope["path"] not in _UPLOADS:
            yield BODY_BYTES
            return
        if self._uploading[name] >= UPLOADS_AT_ONCE:
            busy = f"{name} already has {UPLOADS_AT_ONCE} uploads under way: wait for one to end"
            raise HTTPException(429, busy, {"Retry-After": "5"})
        self._uploading[name] += 1
        try:
            yield self._site.upload_bytes
        finally:
            self._uploading[name] -= 1


def _token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _limited(request: Request, receive: Receive, limit: int) -> Receive:
    """Refuses a longer body: at once if it declares its length, else when it gets there."""
    size = f"{limit >> 20:,} MB" if limit >> 20 else f"{limit >> 10} KB"
    refusal = HTTPException(413, f"the request is larger than the limit of {size}")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise refusal
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise refusal
        return message

    return counting
