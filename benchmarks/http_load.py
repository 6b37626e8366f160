"""Many examiners at once, while another client enrols without a pause. Exits with 1 on any error.

Each examiner searches, opens the candidates, compares the first, fetches both pictures and decides.
Memory is the server's resident set, as its own metrics give it on Linux.
"""

import random
import statistics
import threading
import time
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx2
import typer
from photos import listed, photos
from prometheus_client.parser import text_string_to_metric_families
from serving import serving
from timing import MACHINE

from inkmatch import Gallery

ENROLLED, BATCH, PARTS = 60, 8, 10


class Load:
    def __init__(self, paths: list[Path], think: float) -> None:
        self.think = think
        self.files = [path.read_bytes() for path in paths]
        self.turns = count()
        self.stop = threading.Event()
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []

    def repeat(self, work, client: httpx2.Client) -> None:
        with client:
            while not self.stop.is_set():
                try:
                    work(client)
                except Exception as error:
                    self.errors.append(repr(error))

    def ask(self, client: httpx2.Client, what: str, *request, **options) -> httpx2.Response:
        answer = client.request(*request, **options)
        self.seconds[what].append(answer.elapsed.total_seconds())
        return answer

    def file(self) -> tuple[str, tuple[str, bytes]]:
        """The next photo, with some bytes after its end that make it a file never seen before."""
        turn = next(self.turns)
        return "files", (f"{turn}.jpg", self.files[turn % len(self.files)] + b"%d" % turn)

    def pause(self) -> None:
        self.stop.wait(random.uniform(0, 2 * self.think))

    def examine(self, client: httpx2.Client) -> None:
        self.pause()
        saved = self.ask(client, "search", "POST", "/api/searches", files=[self.file()]).json()
        page, first = f"/searches/{saved['id']}", saved["leads"][0]["candidate"]
        self.ask(client, "page", "GET", page)
        self.pause()
        self.ask(client, "page", "GET", f"{page}/1")
        self.ask(client, "picture", "GET", f"/api{page}/marks/{first['query_mark']}/picture")
        self.ask(client, "picture", "GET", f"/api/marks/{first['mark_id']}/picture")
        self.pause()
        route = f"/api{page}/candidates/1/decision"
        self.ask(client, "decision", "PUT", route, json={"verdict": "excluded"})

    def enrol(self, client: httpx2.Client) -> None:
        files = [self.file() for _ in range(BATCH)]
        answer = self.ask(client, f"enrolment of {BATCH}", "POST", "/api/enrolments", files=files)
        if (report := answer.json()["report"])["enrolled"] != BATCH:
            raise RuntimeError(report)


def resident_megabytes(client: httpx2.Client) -> float:
    families = text_string_to_metric_families(client.get("/metrics").text)
    return (
        next(f for f in families if f.name == "process_resident_memory_bytes").samples[0][2] / 1e6
    )


def main(
    source: Annotated[Path | None, typer.Argument(help="A folder or manifest of tattoos.")] = None,
    clients: int = 20,
    minutes: float = 10,
    think: Annotated[float, typer.Option(help="Mean seconds before each of 3 steps.")] = 10,
) -> None:
    """Print the requests' times, the errors, and the memory in each tenth of the run."""
    with TemporaryDirectory() as name, Gallery(Path(name) / "gallery") as gallery:
        paths = photos(source, 2 * ENROLLED, Path(name))
        gallery.enroll(listed(paths[:ENROLLED], Path(name) / "list.csv"), kind="tattoo")
        load, memory = Load(paths, think), []
        with serving(gallery) as connect, connect("monitor") as monitor:
            threads = [
                threading.Thread(target=load.repeat, args=[work, connect(f"client {number}")])
                for number, work in enumerate([load.enrol] + [load.examine] * clients)
            ]
            idle, start = resident_megabytes(monitor), time.monotonic()
            try:
                for thread in threads:
                    thread.start()
                for part in range(1, PARTS + 1):
                    samples = [resident_megabytes(monitor)]
                    while time.monotonic() < start + 60 * minutes * part / PARTS:
                        time.sleep(2)
                        samples.append(resident_megabytes(monitor))
                    memory.append(statistics.median(samples))
            finally:
                load.stop.set()
                for thread in threads:
                    thread.join()
        problems = gallery.verify().problems
        enrolled = gallery.counts().images - ENROLLED

    print(f"{MACHINE}\n{clients} clients for {minutes:g} minutes; {enrolled:,} photos enrolled\n")
    print("| request | count | median s | longest s |\n|---|---|---|---|")
    for what, seconds in load.seconds.items():
        print(
            f"| {what} | {len(seconds):,} | {statistics.median(seconds):.2f} | {max(seconds):.2f} |"
        )
    print(f"\nMB when idle: {idle:.0f}. In each tenth:", *(f"{each:.0f}" for each in memory))
    print(f"Errors: {len(load.errors)}. Problems that verify found: {len(problems)}.")
    for fault, times in Counter([*load.errors, *problems]).most_common(10):
        print(f"{times} x {fault}")
    raise typer.Exit(bool(load.errors or problems))


if __name__ == "__main__":
    typer.run(main)
