"""`Cluster`: what a `Gallery` is given to work on many machines."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from inkmatch.cluster.nodes import ClusterError, reach
from inkmatch.gallery.remote import Remote

if TYPE_CHECKING:
    from inkmatch.gallery.index import Mask
    from inkmatch.gallery.spaces import Space
    from inkmatch.gallery.store import Store
    from inkmatch.search.hamming import Nearest

_MOST_JOBS = 512


class Cluster(Remote):
    """A connection to the Ray cluster whose head is at `address`, from one of its machines.

    The nodes need inkmatch and nothing else: files, trained weights and codes are sent to them, and
    only this process reads or writes the gallery. A shard that has not answered a search within
    `patience` seconds is scanned here. If this process already uses Ray, that connection serves.
    """

    def __init__(self, address: str, patience: float = 10) -> None:
        address, environment = reach(address)
        os.environ.update(environment)  # Ray reads it when it is imported.
        import ray

        from inkmatch.cluster.jobs import Dispatcher
        from inkmatch.cluster.sharding import Sharding

        self._disconnect = None if ray.is_initialized() else ray.shutdown
        if self._disconnect:
            # Ray has no setting for its notices, and would print them among a command's results.
            ray._private.worker.print_to_stdstream = _log_notice
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ray.exceptions.RayError) as error:
                raise ClusterError(
                    f"the cluster at {address} cannot be used: {error} This machine must run one "
                    "of its nodes, if only `inkmatch node --join HEAD --cpus 0`."
                ) from error
        self._dispatcher, self._sharding = Dispatcher(), Sharding(patience)
        # Two for each CPU, so that the next file is on its way while one is analysed.
        self.workers = min(max(2 * int(ray.cluster_resources().get("CPU", 0)), 2), _MOST_JOBS)
        self._threads = ThreadPoolExecutor(self.workers, thread_name_prefix="cluster")

    def submit[**P, R](self, fn: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        return self._threads.submit(self._dispatcher.run, partial(fn, *args, **kwargs))

    def nearest(
        self, store: Store, space: Space, probes: Sequence[bytes], k: int, mask: Mask | None
    ) -> list[Nearest]:
        return self._sharding.nearest(store, space, probes, k, mask)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Leaves the cluster running, and its shards ready for the next connection."""
        self._threads.shutdown(wait, cancel_futures=cancel_futures)
        if self._disconnect:
            self._disconnect()


def _log_notice(data: Any, ignore_prefix: bool) -> None:
    for notice in data["lines"]:
        logging.getLogger("inkmatch").warning("Ray: %s", notice.partition("\n")[0])
