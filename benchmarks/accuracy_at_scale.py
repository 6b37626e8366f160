"""Rank-1 and the shortlist's recall of tattoo protocols, alone and behind distractors.

All lie in one real gallery, and are searched as any query is. Each step is kept in the folder, so
an interrupted run goes on where it stopped. 300,000 distractors take 5 GB there.
"""

import random
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from distractors import Sampled, encoded
from simulated import simulate

from inkmatch import Gallery, Kind, Query
from inkmatch.evaluate.intervals import mean
from inkmatch.evaluate.protocol import read_protocol
from inkmatch.gallery import audit
from inkmatch.gallery.searching import Search
from inkmatch.gallery.store import Store
from inkmatch.marks import CODE_BYTES
from inkmatch.search.engine import Engine

EVERY = 10**6
CLOSEST_SHARE = 0.002


def enrolled(gallery, protocol):
    """The protocol's marks. Protocols with one gallery share them."""
    shuffled = random.Random(0).sample(protocol.gallery, len(protocol.gallery))
    numbers = []
    report = gallery.enroll(
        (replace(item, metadata={}) for item in shuffled),
        kind=Kind.TATTOO,
        progress=lambda outcome: numbers.append(outcome.image_id),
    )
    assert not report.failures, report.failures
    return [mark.id for number in set(numbers) for mark in gallery.image(number).marks]


def closest(probes, codes):
    """The mean number of bits within which a probe finds its closest strangers."""
    words = np.array([np.frombuffer(code, np.uint64, CODE_BYTES // 8) for code in codes])
    own = (np.frombuffer(probe.codes, np.uint64, CODE_BYTES // 8) for probe in probes)
    return np.mean([np.quantile(np.bitwise_count(words ^ w).sum(1), CLOSEST_SHARE) for w in own])


def measure(gallery, protocol, kind, crowds, most):
    """Prints a row for each crowd of marks, and gives the probes."""
    store, who = Store(gallery.database), audit.Who("benchmark", "python", None)
    mated = [trial for trial in protocol.trials if trial.mates]
    trials = random.Random(0).sample(mated, min(most, len(mated)))
    search = Search.of(store, gallery.engine, who, {"kind": kind, "top": EVERY})
    queries = [
        replace(
            Query.of(trial.item.path, hint=trial.item.hint),
            exclude=tuple(protocol.gallery[row].path for row in trial.excluded),
        )
        for trial in trials
    ]
    probed, subjects = list(map(search.probe, queries)), [each.item.subject for each in trials]
    for name, marks in crowds.items():
        size = search.matcher.shortlist_size(len(marks))
        among = replace(search, options=replace(search.options, within=marks, shortlist=size))
        first, listed = [], []
        for subject, query, probes in zip(subjects, queries, probed, strict=True):
            with store.read() as db:
                found = [each.subject for each in among.ranking(db, probes, query).result()]
            first.append(found[0] == subject)
            listed.append(subject in found)
        rank_1 = mean(first, subjects)
        print(
            f"| `{protocol.folder.name}` | {len(trials)} | {name} |",
            f"{max(size, search.matcher.screened_size(len(marks)))} | {size} |",
            f"{np.mean(listed):.1%} | {rank_1.value:.1%} ({rank_1.low:.0%} to {rank_1.high:.0%}) |",
            flush=True,
        )
    return [each.probes[0] for each in probed]


def main(
    boxes: Annotated[Path, typer.Argument(help="A manifest of other tattoos, with their boxes.")],
    folder: Annotated[Path, typer.Argument(help="Where the work is kept.")],
    photo: Annotated[list[Path] | None, typer.Option(help="A protocol with photo probes.")] = None,
    sketch: Annotated[list[Path] | None, typer.Option(help="One with sketch probes.")] = None,
    art: Annotated[Path | None, typer.Option(help="Line art and fonts, as for training.")] = None,
    real: Annotated[int, typer.Option(help="How many go through the encoder.")] = 3000,
    distractors: int = 300_000,
    probes: Annotated[int, typer.Option(help="The most of one protocol, at random.")] = 200,
) -> None:
    """Print a table, with 95% intervals."""
    engine = Engine()
    (folder := folder / engine.version(Kind.TATTOO)).mkdir(parents=True, exist_ok=True)
    pool = encoded(engine, boxes, art, real, folder / "real.pickle")
    sampled = Sampled(pool, distractors - real)
    with Gallery(folder / f"{real}-{distractors}", create=True, engine=engine) as gallery:
        if not gallery.counts().images:
            codes = [*(each.codes for each in pool), *sampled.codes()]
            features = chain((each.features for each in pool), sampled.features())
            simulate(gallery, Kind.TATTOO, codes, features)
        print("| protocol | probes | distractors | screened | shortlist | its recall | rank-1 |")
        print("|---" * 7 + "|")
        hardness = []
        for kind, folders in (("tattoo", photo), ("tattoo-sketch", sketch)):
            for protocol in map(read_protocol, folders or ()):
                own = enrolled(gallery, protocol)
                sizes = {"none": 0, f"{real:,} real": real, f"{distractors:,}": distractors}
                crowds = {name: np.r_[own, 1 : size + 1] for name, size in sizes.items()}
                used = measure(gallery, protocol, kind, crowds, probes)
                simulated = np.packbits(sampled.latents[: 4 * real] > 0, axis=1)
                hardness.append(
                    f"{protocol.folder.name}: the closest {CLOSEST_SHARE:.1%} of the real"
                    f" distractors lie within {closest(used, (e.codes for e in pool)):.1f} bits,"
                    f" and of the sampled ones within {closest(used, simulated):.1f}."
                )
    print("", *hardness, sep="\n")


if __name__ == "__main__":
    typer.run(main)
