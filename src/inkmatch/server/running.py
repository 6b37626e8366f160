"""Puts the application on a socket."""

import socket
from dataclasses import replace

import uvicorn

from inkmatch.errors import UsageError
from inkmatch.gallery import Gallery
from inkmatch.server.app import create_app
from inkmatch.server.site import Site

_SECONDS_TO_FINISH = 30


def listen(site: Site) -> tuple[socket.socket, Site]:
    """The socket, and the site with the port that it got."""
    family = socket.AF_INET6 if ":" in site.host else socket.AF_INET
    try:
        listener = socket.create_server((site.host, site.port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise UsageError(
            f"cannot listen on port {site.port} of {site.host}: {cause}. "
            "Choose another with --port or --host"
        ) from None
    # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, replace(site, port=listener.getsockname()[1])


def server_for(gallery: Gallery, site: Site) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(gallery, site),
        ssl_certfile=site.certificate,
        ssl_keyfile=site.key,
        proxy_headers=bool(site.proxies),
        forwarded_allow_ips=list(site.proxies),
        # Addresses name subjects, and erasure cannot reach a log. The audit log says who did what.
        access_log=False,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    try:
        config.load()
    except OSError as error:
        files = " and ".join(str(file) for file in (site.certificate, site.key) if file)
        raise UsageError(
            f"{files} cannot be used as a PEM certificate and its key: {error.strerror}"
        ) from None
    return uvicorn.Server(config)
