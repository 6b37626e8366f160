"""`inkmatch serve` and `inkmatch report`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from inkmatch.cli import accounts, options
from inkmatch.cli.terminal import say, tell
from inkmatch.errors import InkmatchError, UsageError
from inkmatch.server.site import PORT, UPLOAD_MEGABYTES, Site, link

app = typer.Typer()
app.add_typer(accounts.users, name="users")
app.add_typer(accounts.tokens, name="tokens")


@app.command()
def serve(
    location: options.GalleryArg,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = PORT,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it needs TLS.")
    ] = "127.0.0.1",
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The server's certificate, as PEM.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate's key.")
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="A proxy that ends TLS. May be repeated."),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", help="The https:// address that browsers ask for.")
    ] = None,
    max_upload: Annotated[
        int, typer.Option(min=1, metavar="MB", help="The most that one request may hold.")
    ] = UPLOAD_MEGABYTES,
    create: Annotated[
        bool, typer.Option("--create", help="Make the gallery if there is none.")
    ] = False,
    cluster: options.ClusterOption = None,
) -> None:
    """Start the examiner's workstation and the REST API."""
    site = Site(host, port, url, tls_cert, tls_key, tuple(proxy or ()), max_upload << 20)
    from inkmatch.server import running

    listener, site = running.listen(site)
    with listener, options.open_gallery(location, cluster=cluster, create=create) as gallery:
        if not gallery.exists:
            raise UsageError(f"there is no gallery at {gallery.name}; --create makes an empty one")
        server = running.server_for(gallery, site)
        say("Loading the model...")
        gallery.warm()
        tell(f"Serving {gallery.name} at {site.origin}")
        if code := accounts.accounts_of(gallery).first_link():
            tell(f"To make the first account, open this one-time link: {link(site.origin, code)}")
        sys.stdout.flush()
        say("Ctrl+C stops the server.")
        with suppress(KeyboardInterrupt):
            server.run([listener])


@app.command()
def report(
    location: options.GalleryArg,
    output: Annotated[Path, typer.Argument(metavar="FILE", help="A new .html file.")],
    search: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="A search, as `cases` numbers it.")
    ] = None,
    case: Annotated[str | None, typer.Option(help="All searches of this case.")] = None,
) -> None:
    """Write a self-contained report, with every examiner's decisions. It prints well to PDF."""
    from inkmatch.gallery.originals import private
    from inkmatch.server.report import write

    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output}: a report is an .html file, which a browser prints to PDF")
    if output.exists():
        raise UsageError(f"{output} exists; name a new file")
    with options.open_gallery(location) as gallery:
        here = gallery.database.folder
        if here and output.resolve().is_relative_to(here):
            raise UsageError("a report cannot lie inside the gallery, where erasure misses it")
        html = write(gallery, search, case, reveal=True)
    try:
        with open(output, "x", encoding="utf-8", newline="", opener=private) as file:
            file.write(html)
    except OSError as error:
        raise InkmatchError(f"{output}: cannot be written: {error.strerror}") from error
    tell(f"Wrote {output}.")
