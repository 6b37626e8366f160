import socket
from pathlib import Path

import pytest

from inkmatch import UsageError
from inkmatch.cluster import Cluster
from inkmatch.cluster.nodes import ClusterError, start_command


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CACHE_HOME", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"):
        monkeypatch.delenv(name, raising=False)


def test_a_head_has_a_private_token_and_nobody_to_report_to(tmp_path):
    _, environment = start_command(None, "127.0.0.1", 6379, 1)
    token = Path(environment["RAY_AUTH_TOKEN_PATH"])
    assert (len(secret := token.read_text()), token.stat().st_mode & 0o777) == (64, 0o600)
    assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
    assert "://" not in environment["RAY_USAGE_STATS_REPORT_URL"]
    assert (Path(environment["HOME"]) / "ray_bootstrap_config.yaml").is_file()
    assert environment["XDG_CACHE_HOME"] == str(tmp_path / ".cache")
    start_command(None, "127.0.0.1", 6379, 1)
    assert token.read_text() == secret


@pytest.mark.parametrize(("head", "host"), [(None, "0.0.0.0"), ("127.0.0.1", "127.0.0.1")])
def test_a_node_needs_an_address_that_others_can_reach(head, host):
    with pytest.raises(UsageError, match="--host"):
        start_command(head, host, 6379, 1)


@pytest.mark.parametrize(
    "address", ["", "ray://127.0.0.1:10001", "127.0.0.1:port", "127.0.0.1:99999"]
)
def test_a_senseless_address_is_refused(address):
    with pytest.raises(UsageError, match="HOST:PORT"):
        Cluster(address)


def test_a_head_that_is_down_is_named_at_once():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="no cluster answers at"):
            Cluster(f"127.0.0.1:{deaf.getsockname()[1]}")
