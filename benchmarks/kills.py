"""Kills two writers at random moments while a reader searches, and checks the gallery each time.

    python benchmarks/kills.py [--kills 200] [--gallery FOLDER_OR_URL]

The writers enrol, correct and erase. They replay one real analysis in place of running the network,
so that every kill lands in the storage code. After each round `verify` must pass, all that was
acknowledged must hold, and no byte of an erased subject's name may remain in a gallery's folder.
"""

import argparse
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Executor, Future
from contextlib import suppress
from itertools import count
from pathlib import Path

from inkmatch import Gallery, Hint, Kind, Upload
from inkmatch.demo.pictures import Pictures
from inkmatch.gallery.analysis import analyse
from inkmatch.media.content import Content
from inkmatch.search.engine import Engine

WRITERS = 2


class Replay(Executor):
    def __init__(self, marks):
        self.marks = marks

    def submit(self, *_):
        future = Future()
        future.set_result(self.marks)
        return future


def write(location, marks, photo, prefix, pipe):
    """Works until it is killed, and tells of each step as soon as it is acknowledged."""
    draw, held = random.Random(prefix), []
    names = (f"{prefix}-{number}-name" for number in count())
    gallery = Gallery(location, executor=Replay(marks))
    gallery.engine.version(Kind.TATTOO)
    pipe.send(("ready", ""))
    while True:
        batch = [next(names) for _ in range(draw.randint(1, 4))]
        uploads = [Upload(name, photo + name.encode(), name) for name in batch]
        gallery.enroll(
            uploads, progress=lambda outcome: pipe.send((outcome.status, outcome.subject))
        )
        held += batch
        gallery.correct_details({"note": held[-1]}, subject=held[-1])
        for _ in range(draw.randint(0, len(batch))):
            name = held.pop(draw.randrange(len(held)))
            pipe.send(("erasing", name))
            gallery.remove(name)
            pipe.send(("erased", name))


def faults(gallery, states):
    found = gallery.verify()
    yield from (*found.problems, *(note for note in found.notes if "no record" in note))
    listed = {image.subject for image in gallery.images()}
    yield from (f"{n} was lost" for n, s in states.items() if s == "enrolled" and n not in listed)
    yield from (f"{n} was {s}" for n, s in states.items() if s in ("failed", "unchanged"))
    gone = [name for name, s in states.items() if s != "enrolled" and name not in listed]
    yield from (f"{n} came back" for n, s in states.items() if s == "erased" and n in listed)
    if gone and (folder := gallery.database.folder):
        # Closing a file drops this process's locks on it, SQLite's too, so grep reads them.
        grep = ["grep", "-rlFf", "-", folder]
        held = subprocess.run(grep, input="\n".join(gone), capture_output=True, text=True)
        yield from (f"{path} holds an erased name" for path in held.stdout.split())


def run(location, kills, scratch):
    path, engine, draw = Pictures(scratch).tattoo(0), Engine(), random.Random(0)
    marks = analyse(engine, Content(path), Kind.TATTOO, Hint())[:1]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__"])
    states, searches = {}, 0
    with Gallery(location, engine=engine, create=True) as reader:
        reader.enroll(path, subject="mate", kind="tattoo")
        for turn in range(kills // WRITERS):
            writers = []
            for number in range(WRITERS):
                ours, theirs = context.Pipe(duplex=False)
                arguments = location, marks, path.read_bytes(), f"w{turn}x{number}", theirs
                writers.append((context.Process(target=write, args=arguments, daemon=True), ours))
                writers[-1][0].start()
                theirs.close()
            for _, pipe in writers:
                pipe.recv()
            if turn % 4 == 0:
                searches += 1
                if not reader.search(path, box=marks[0].detection.box, top=3, shortlist=3):
                    sys.exit("the reader found no candidate")
            for process, pipe in writers:
                time.sleep(draw.uniform(0, 0.25))
                if not process.is_alive():
                    sys.exit("a writer failed by itself")
                process.kill()
                process.join()
                with suppress(EOFError):
                    while True:
                        state, name = pipe.recv()
                        states[name] = state
            if problems := list(faults(reader, states)):
                sys.exit(f"after {WRITERS * (turn + 1)} kills:\n" + "\n".join(problems))
    tally = list(states.values()).count
    print(
        f"{kills} kills, {len(states)} enrolments and {tally('erased')} erasures acknowledged, "
        f"{tally('erasing')} erasures cut off, {searches} searches meanwhile: nothing lost"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--gallery", help="a new folder or an empty PostgreSQL database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(options.gallery or f"{folder}/gallery", options.kills, Path(folder))
