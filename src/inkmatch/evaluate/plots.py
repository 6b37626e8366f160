"""A report's curves as pictures."""

import warnings
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, PercentFormatter

from inkmatch.evaluate.report import Curve, Report

_MOST_GROUPS = 10


class _Axes(NamedTuple):
    x: str
    y: str
    logarithmic: bool = True
    steps: bool = True


_AXES = {
    "cmc": _Axes("Rank", "Probes whose mate is at that rank or better"),
    "precision-recall": _Axes("Recall", "Precision", logarithmic=False, steps=False),
    "open-set": _Axes("False-alarm rate", "Miss rate", logarithmic=False),
    "reliability": _Axes("Stated stranger rate", "Searches in which a stranger reached it"),
    "detection": _Axes("False positives per image", "Recall"),
}


def save_plots(report: Report, folder: Path) -> list[Path]:
    """One PNG for each kind of curve, with a line for all, and for each of the first ten groups."""
    lines = [("all", report.results), *report.results.parts()[:_MOST_GROUPS]]
    if report.own_group:
        lines.append(("own group alone", report.own_group))
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    # Groups are named by the user, and a dollar sign would start a formula. The warning about a
    # character that the font lacks would send that character to the terminal as it is.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph ")
        for name in report.results.curves:
            curves = [(label, each.curves[name]) for label, each in lines if name in each.curves]
            paths.append(folder / f"{name}.png")
            _plot(name, Path(report.protocol).name, curves).savefig(paths[-1], dpi=130)
    return paths


def _plot(name: str, title: str, curves: list[tuple[str, Curve]]) -> Figure:
    style = _AXES[name]
    figure = Figure((6.4, 4.6), layout="constrained")
    axes = figure.subplots()
    drawstyle = "steps-post" if style.steps else "default"
    labels = [label for label, _ in curves]
    lines = axes.plot(*curves[0][1], "k", linewidth=2.2, drawstyle=drawstyle, zorder=3)
    for _, curve in curves[1:]:
        lines += axes.plot(*curve, linewidth=1.2, drawstyle=drawstyle)
    axes.set(title=title, xlabel=style.x, ylabel=style.y, ylim=(-0.01, 1.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if style.logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    if name == "reliability":
        stated = curves[0][1].x
        lines += axes.plot(stated, stated, ":", color="grey")
        labels.append("as stated; below is cautious")
        axes.set(ylim=(stated[0], 1.1), yscale="log")
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.grid(alpha=0.3)
    axes.legend(lines, labels)
    return figure
