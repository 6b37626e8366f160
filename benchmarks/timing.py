"""Timing in which the contenders take turns, so that all meet the same conditions."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

CORES = os.process_cpu_count() or 1
MACHINE = (
    f"{CORES} core{'s' * (CORES > 1)}, {platform.machine()}, Python {platform.python_version()},"
    f" load {os.getloadavg()[0]:.1f} at the start"
)


@dataclass(frozen=True)
class Timing:
    """Seconds a call: by the clock, and of this process's CPU time over all its threads."""

    wall: float
    cpu: float


def in_turns(
    contenders: Mapping[str, Callable[[], object]], rounds: int, seconds: float = 0
) -> dict[str, Timing]:
    """Median times. In each round, each contender is called over and over for `seconds`."""
    walls: dict[str, list[float]] = {name: [] for name in contenders}
    cpus: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            # The last contender's threads spin for a while before they sleep.
            time.sleep(0.05)
            calls, cpu, end = 0, time.process_time(), time.perf_counter() + seconds
            while not calls or time.perf_counter() < end:
                start = time.perf_counter()
                call()
                walls[name].append(time.perf_counter() - start)
                calls += 1
            cpus[name].append((time.process_time() - cpu) / calls)
    return {
        name: Timing(statistics.median(walls[name]), statistics.median(cpus[name]))
        for name in contenders
    }
