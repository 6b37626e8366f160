"""Starts and reaches Ray so that it talks to the cluster's own machines and to no other."""

import os
import re
import secrets
import site
import socket
import sys
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

import platformdirs

from inkmatch.errors import InkmatchError, UsageError

PORT = 6379

# Ray only stages a picture on its way to a worker, so it needs little of its usual 30% of memory.
_OBJECT_STORE_BYTES_PER_CPU = 256 << 20


class ClusterError(InkmatchError):
    """The cluster cannot be reached, or has nothing to work with."""


def reach(address: str) -> tuple[str, dict[str, str]]:
    """The head's address with its port, and the environment that Ray needs to connect to it."""
    parts = re.fullmatch(r"([\w.-]+)(?::(\d{1,5}))?", address)
    if not parts or int(parts[2] or 0) >= 1 << 16:
        raise UsageError(f"a cluster is named by its head's HOST or HOST:PORT, not {address!r}")
    host, port = parts[1], int(parts[2] or PORT)
    environment = _environment(host)
    try:  # Ray itself would keep trying for minutes.
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise ClusterError(
            f"no cluster answers at {host}:{port} ({error.strerror or error}); "
            "`inkmatch node` starts one"
        ) from None
    return f"{host}:{port}", environment


def start_command(
    head: str | None, host: str, port: int, cpus: int | None
) -> tuple[list[str], dict[str, str]]:
    """The command and environment of a node at `host`, which joins `head` or else is one."""
    address = ip_address(_resolved(host))
    if address.is_unspecified or (head and address.is_loopback):
        raise UsageError("give --host the address at which the other nodes reach this machine")
    cpus = os.process_cpu_count() or 1 if cpus is None else cpus
    environment = os.environ | _environment(host) | _token(create=not head) | _own_home()
    options = [f"--node-ip-address={address}", f"--num-cpus={cpus}", "--block"]
    options.append(f"--object-store-memory={min(max(cpus, 1), 16) * _OBJECT_STORE_BYTES_PER_CPU}")
    if head:
        options.append(f"--address={reach(head)[0]}")
    else:
        options += ["--head", f"--port={port}", "--include-dashboard=false"]
    # Ray's usual range would clash with a --port inside it.
    options += ["--min-worker-port=0", "--max-worker-port=0"]
    return [sys.executable, "-m", "ray.scripts.scripts", "start", *options], environment


def _environment(host: str) -> dict[str, str]:
    if not find_spec("ray"):
        raise UsageError("a cluster needs inkmatch's `ray` extra")
    return {
        "RAY_USAGE_STATS_ENABLED": "0",
        # With statistics off, a head still reports that they are off. This is no address.
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        # On any system: unless this is off, Ray replaces a loopback address with the machine's.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": str(int(not ip_address(_resolved(host)).is_loopback)),
    }


def _resolved(host: str) -> str:
    try:
        return socket.gethostbyname(host)
    except OSError, UnicodeError:
        raise UsageError(f"{host!r} is not the name or IPv4 address of a machine") from None


def _token(create: bool) -> dict[str, str]:
    """Whoever reaches a node with its token can run code there, so a head makes a random one."""
    if {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys():
        return {}
    path = Path.home() / ".ray" / "auth_token"
    if create:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
            path.write_text(secrets.token_hex(32))
    if not path.is_file():
        raise UsageError(f"{path} is missing: copy it from the head, or set RAY_AUTH_TOKEN")
    return {"RAY_AUTH_TOKEN_PATH": str(path)}


def _own_home() -> dict[str, str]:
    """A head that finds no launcher's file in its home asks three clouds which one it runs in."""
    home = platformdirs.user_cache_path("inkmatch") / "ray"
    home.mkdir(0o700, parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    return {"HOME": str(home), "XDG_CACHE_HOME": cache, "PYTHONUSERBASE": site.getuserbase()}
