"""A real Ray cluster on the loopback address: a head and two working nodes."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from inkmatch.cluster import Cluster
from inkmatch.cluster.nodes import _environment

# `ray start` joins only from a network address, so these nodes start as Ray's own local ones do.
LOCAL_NODE = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
Node(RayParams(
    gcs_address=sys.argv[1], node_ip_address="127.0.0.1", num_cpus=1, num_gpus=0,
    object_store_memory=100 << 20, min_worker_port=0, max_worker_port=0, node_manager_port=0,
    dashboard_agent_listen_port=0, include_log_monitor=False,
), head=False)
signal.pause()
"""


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@dataclass
class Nodes:
    port: int
    running: list[subprocess.Popen] = field(default_factory=list)

    @property
    def head(self):
        return f"127.0.0.1:{self.port}"

    def start(self, *arguments):
        command = [sys.executable, *arguments]
        self.running.append(
            subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL)
        )

    def add(self):
        self.start("-c", LOCAL_NODE, self.head)

    def kill(self, node):
        """As a power cut would. Its workers end when they miss it."""
        self.running.remove(node)
        with suppress(ProcessLookupError):
            os.killpg(node.pid, signal.SIGKILL)
        node.wait()

    def answers(self):
        assert self.running[0].poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def await_cpus(self, count):
        import ray

        def ready():
            assert all(node.poll() is None for node in self.running)
            return ray.cluster_resources().get("CPU", 0) == count

        until(ready)


@pytest.fixture(scope="package")
def nodes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        nodes = Nodes(free.getsockname()[1])
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        settings = {
            "RAY_TMPDIR": folder,  # Its sockets need a shorter path than pytest's.
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_raylet_start_wait_time_s": "120",
            "RAY_health_check_period_ms": "500",
            "RAY_enable_worker_prestart": "0",
        }
        for name, value in (settings | _environment("127.0.0.1")).items():
            patch.setenv(name, value)
        try:
            nodes.start("-m", "inkmatch", "node", "--port", str(nodes.port), "--cpus", "0")
            until(nodes.answers)
            with Cluster(nodes.head):
                # One by one: on a busy machine, a node gives up if its agents start too slowly.
                for count in (1, 2):
                    nodes.add()
                    nodes.await_cpus(count)
                yield nodes
        finally:
            for node in nodes.running[::-1]:
                nodes.kill(node)


@pytest.fixture
def cluster(nodes):
    with Cluster(nodes.head) as cluster:
        yield cluster
