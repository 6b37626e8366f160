"""Every face protocol through `inkmatch evaluate`, with one enrolment for them all.

python benchmarks/face_protocols.py DATA EXTRA
python benchmarks/face_figures.py DATA EXTRA GALLERIES [PROTOCOL ...]
"""

import argparse
from pathlib import Path

from inkmatch.evaluate.run import evaluate
from inkmatch.search.engine import Engine

PROTOCOLS = (
    "face-composite-small",
    "face-link",
    "link-reversed",
    "face-cufs",
    "face-drawn",
    "face-composite",
    "age-same",
    "age-younger",
    "age-older",
    "hard-sketches",
    "hard-photos",
)
FIGURES = (
    "rank-1",
    "rank-10",
    "rank-50",
    "shortlist recall",
    "first and stands out",
    "stranger stands out",
)


def show(title, among, results):
    figures = (results.figures[name] for name in FIGURES)
    cells = [f"{100 * e.value:.1f} ({100 * e.low:.0f}-{100 * e.high:.0f})" for e in figures]
    print(f"| {title} | {results.counts['mated probes']} | {among} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "data", "extra", "galleries":
        parser.add_argument(name, type=Path)
    parser.add_argument("protocols", nargs="*", choices=PROTOCOLS, metavar="protocol")
    options = parser.parse_args()
    engine = Engine()
    print(f"| protocol | probes | among | {' | '.join(FIGURES)} |")
    print("|---" * (len(FIGURES) + 3) + "|")
    for name in options.protocols or PROTOCOLS:
        folder = (options.data / "protocols" if name.startswith("face-") else options.extra) / name
        report = evaluate(
            folder,
            kind="face-sketch",
            among="sketches" if "link" in name else "photos",
            gallery=options.galleries,
            engine=engine,
        )
        views = {f"{report.settings['gallery rows']:,}": report.results}
        views |= {"own data set": report.own_group} if report.own_group else {}
        for among, results in views.items():
            show(name, among, results)
            for group, part in results.parts():
                show(f"{name}, {group}", among, part)
        for failure in report.failures:
            print(f"Failed: {failure.image}: {failure.error}")


if __name__ == "__main__":
    main()
