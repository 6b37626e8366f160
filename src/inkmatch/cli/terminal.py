"""Results go to standard output and messages to standard error. Users' text stays text."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Column, Table

# Control characters, and those that break a line or reorder what follows.
_UNSEEN = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 10


class _Plain(Console):
    def __init__(self, *, stderr: bool) -> None:
        # A pipe or a file has no width to fold a path to.
        width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


out = _Plain(stderr=False)
err = _Plain(stderr=True)


def text(value: object) -> str:
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def say(message: object) -> None:
    print(text(message), file=sys.stderr, flush=True)


def tell(result: object) -> None:
    print(text(result))


def emit(record: Mapping[str, object]) -> None:
    print(json.dumps(record), flush=True)


def table(*headers: str) -> Table:
    columns = (Column(header, overflow="fold") for header in headers)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


@contextmanager
def progress(doing: str, total: Callable[[], int | None]) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each step: a bar on a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        done, last = 0, time.monotonic()

        def step(count: int) -> None:
            nonlocal done, last
            done += count
            if time.monotonic() - last >= _QUIET_SECONDS:
                last = time.monotonic()
                say(f"{doing}: {done:,}" + (f" of {known:,}" if (known := total()) else ""))

        yield step
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=total())
        yield lambda count: bar.update(task, advance=count, total=total())


def place_in_file(page: int, moment: float | None) -> list[str]:
    """Nothing for a plain photo. People count pages from 1."""
    if moment is not None:
        return [f"at {moment:.1f} s"]
    return [f"page {page + 1}"] if page else []
