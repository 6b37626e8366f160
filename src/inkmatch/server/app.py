"""The application: its routes, and what stands in front of them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.staticfiles import StaticFiles

import inkmatch
from inkmatch.errors import InkmatchError
from inkmatch.gallery import Gallery, GalleryError
from inkmatch.server import failures, metrics, pages, sign_in
from inkmatch.server.api import administration, casework, records, searching
from inkmatch.server.api.answers import Refusal, answering
from inkmatch.server.guard import Guard
from inkmatch.server.site import Site
from inkmatch.server.station import Shared, Station

_REFUSAL = {"application/json": {"schema": Refusal.model_json_schema()}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused, with the cause.", "content": _REFUSAL},
    "503": {"description": "The gallery or the model cannot be used.", "content": _REFUSAL},
}

_health = APIRouter(tags=["monitoring"])
_metrics = APIRouter(tags=["monitoring"])


@_health.get("/health")
def health(station: Shared) -> dict[str, str]:
    """Whether the gallery can be read. It says nothing of what the gallery holds, or where."""
    try:
        station.gallery.counts()
    except InkmatchError:
        raise GalleryError("the gallery cannot be read") from None
    return {"status": "ok"}


@_metrics.get("/metrics", **answering("text/plain"))
def prometheus_metrics(request: Request) -> Response:
    text = generate_latest(request.app.state.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def create_app(gallery: Gallery, site: Site) -> FastAPI:
    station, registry = Station(gallery, site), metrics.registry_for(gallery)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        station.close()

    app = FastAPI(
        title="inkmatch",
        summary="Candidates are leads for a person to review, never identifications.",
        version=str(inkmatch.__version__),
        # Both load scripts from other sites.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
        responses=_REFUSALS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(failures.HANDLED, failures.answer),
        middleware=[
            Middleware(metrics.Stopwatch, registry),
            Middleware(TrustedHostMiddleware, site.names, www_redirect=False),
            Middleware(Guard, station),
        ],
    )
    app.state.station, app.state.registry = station, registry
    # The guard checks the token. This only declares it in the OpenAPI document.
    token = Depends(HTTPBearer(scheme_name="token", auto_error=False))
    for router in searching.router, casework.router, records.router, administration.router:
        app.include_router(router, dependencies=[token])
    app.include_router(_metrics, dependencies=[token])
    for router in _health, sign_in.router, pages.router:
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("inkmatch.server", "static")]))
    return app
