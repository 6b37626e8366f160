"""Where the server listens and what it is called. Beyond loopback it insists on TLS."""

import socket
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from inkmatch.errors import UsageError

PORT = 8000
UPLOAD_MEGABYTES = 512

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_EVERY_ADDRESS = ("0.0.0.0", "::", "")


@dataclass(frozen=True, slots=True)
class Site:
    """`url` is what browsers ask for. `proxies` are the addresses that end TLS for this server."""

    host: str = "127.0.0.1"
    port: int = PORT
    url: str | None = None
    certificate: Path | None = None
    key: Path | None = None
    proxies: tuple[str, ...] = ()
    upload_bytes: int = UPLOAD_MEGABYTES << 20

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise UsageError("--tls-key needs --tls-cert")
        if not self.secure and not _is_loopback(self.host):
            raise UsageError(
                f"{self.host or 'every address'} can be reached from other machines, which needs "
                "TLS: give --tls-cert and --tls-key, or declare a proxy with --proxy and --url"
            )
        for proxy in self.proxies:
            try:
                everybody = ip_network(proxy).prefixlen == 0
            except ValueError:
                raise UsageError(f"--proxy takes an IP address or network, not {proxy!r}") from None
            if everybody:
                raise UsageError(f"--proxy {proxy} would trust every machine: name the proxy's")
        if self.proxies and not self.url:
            raise UsageError("--proxy needs --url, the https:// address that browsers ask for")
        if self.url and not self.secure:
            raise UsageError("--url needs TLS: give --tls-cert and --tls-key, or --proxy")
        if self.url and not self.origin.startswith("https://"):
            raise UsageError(f"--url must begin with https://, unlike {self.url!r}")

    @property
    def secure(self) -> bool:
        return bool(self.certificate or self.proxies)

    @property
    def origin(self) -> str:
        if self.url:
            return origin_of(self.url)
        name = socket.gethostname() if self.host in _EVERY_ADDRESS else self.host
        return origin_of(f"{'https' if self.secure else 'http'}://{_bracketed(name)}:{self.port}")

    @property
    def names(self) -> list[str]:
        """What a request's Host header may say."""
        return [*_LOOPBACK_NAMES, _bracketed(urlsplit(self.origin).hostname or "")]


def origin_of(url: str) -> str:
    """`url` as a browser spells it in an Origin header."""
    try:
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}[parts.scheme]
        port = "" if parts.port in (None, usual) else f":{parts.port}"
        if not parts.hostname or parts.path.strip("/") or parts.query or "*" in parts.hostname:
            raise ValueError
    except ValueError, KeyError:
        raise UsageError(
            f"{url!r} is not a server's address, such as https://inkmatch.example.org"
        ) from None
    return f"{parts.scheme}://{_bracketed(parts.hostname)}{port}"


def link(origin: str, code: str) -> str:
    """The address at which a one-time code is used."""
    return f"{origin}/auth/link?{urlencode({'code': code})}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
