"""The subjects of traditional tattoos, each about two units tall and different every time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from inkmatch.demo.shapes import (
    BARE,
    BLACK,
    UP,
    Colour,
    Design,
    Shape,
    around,
    band,
    circle,
    curve,
    line,
    mirrored,
    placed,
    polygon,
    symmetric,
    turn,
)

RED: Colour = (0.92, 0.16, 0.17)
GOLD: Colour = (1, 0.83, 0.26)
GREEN: Colour = (0.26, 0.64, 0.4)
BLUE: Colour = (0.22, 0.6, 0.92)
VIOLET: Colour = (0.6, 0.32, 0.82)
GREY: Colour = (0.6, 0.64, 0.68)


def bright(rng: Generator) -> Colour:
    return (GOLD, BLUE, VIOLET, GREY, RED, RED)[rng.integers(6)]


def petal(width: float, fill: Colour, tip: float = 0.3) -> Shape:
    """From the origin one unit up: round when `tip` is 0, drawn out to a point at 1."""
    shoulder = complex(width * (0.75 - 0.5 * tip), -0.88 + 0.1 * tip)
    half = curve([0, 0.6 * width - 0.18j, complex(width, -0.58 + 0.12 * tip), shoulder, UP])
    return Shape(symmetric(half), fill, shade=0)


def leaf(fill: Colour = GREEN) -> Design:
    veins = [line([UP * at, UP * at + 0.18 - 0.14j], 0.5) for at in (0.2, 0.35, 0.5)]
    return [petal(0.28, fill, 0.7), line([0, 0.85 * UP]), *mirrored(veins)]


def rose(rng: Generator) -> Design:
    fill, design = bright(rng), []
    for radius, count in (1, 6), (0.76, 5), (0.54, 4), (0.34, 3), (0.18, 3):
        start = rng.random()
        for index in range(count):
            angles = 2 * np.pi * (start + (index + np.linspace(-0.62, 0.62, 7)) / count)
            reach = np.array([0.6, 0.9, 0.97, 1.04, 0.97, 0.9, 0.6]) + rng.normal(0, 0.035, 7)
            edge = curve(radius * reach * np.exp(1j * angles))
            lip = np.concatenate([edge, (edge * (1 - 0.1 * np.hanning(len(edge))))[::-1]])
            design += [
                polygon([0, *edge], fill, 0.3 * complex(edge.mean())),
                Shape(lip, weight=0.5),
            ]
    return design


def bloom(rng: Generator) -> Design:
    count, fill, tip = int(rng.integers(5, 13)), bright(rng), rng.random()
    one = [petal(0.08 + 1.6 / count, fill, tip), line([0.2 * UP, 0.7 * UP], 0.5)]
    seeds = around([Shape(circle(0.04, 0.15), BLACK, weight=0)], 7)
    heart = Shape(circle(0.26), GOLD)
    return [*around(one, count), *around(placed(one, 0.72), count, 0.5), heart, *seeds]


def mandala(rng: Generator) -> Design:
    count, accent, design = int(rng.choice([6, 7, 8, 10])), bright(rng), []
    for ring, radius in enumerate(np.array([1, 0.82, 0.6, 0.4]) + rng.normal(0, 0.03, 4)):
        petals = count * (2 if ring == 2 else 1)
        outer = petal(2.5 / petals, (BARE, BARE, accent)[rng.integers(3)], rng.uniform(0.3, 1))
        inner = replace(outer, fill=(BLACK, accent, GREY)[rng.integers(3)], weight=0.5)
        dot = Shape(circle(0.025, 1.08 * UP), BLACK, weight=0)
        one = [outer, *placed([inner], 0.36, 0.5 * UP), dot]
        design += around(placed(one, radius), petals, ring / 2)
    return [*design, Shape(circle(0.15), accent), Shape(circle(0.06), BLACK)]


def star(rng: Generator, points: int = 0) -> Design:
    points = points or int(rng.choice([5, 5, 6, 8]))
    waist = UP * turn(0.5 / points) * rng.uniform(0.28, 0.45)
    halves = [polygon([0, UP, waist], BLACK), polygon([0, UP, -waist.conjugate()], bright(rng))]
    return around(halves, points)


def compass(rng: Generator) -> Design:
    ticks = around([line([0.6, 0.7], 0.5)], 8 * int(rng.integers(3, 7)))
    dial = [Shape(circle(0.82), bright(rng), 0.8j), Shape(circle(0.7)), *ticks]
    face = Shape(circle(0.54), shade=0)
    small = placed(star(rng, 4), 0.72 * turn(1 / 8))
    return [*dial, face, *small, *placed(star(rng, 4), 1.1), Shape(circle(0.09), GOLD)]


def anchor(rng: Generator) -> Design:
    metal, reach = (GREY, BLUE, GOLD)[rng.integers(3)], rng.uniform(0.58, 0.72)
    arm = curve([0.86j, 0.55 * reach + 0.72j, reach + 0.3j])
    fluke = arm[-1] + np.array([0.1 - 0.26j, 0.15 + 0.16j, 0.04j, -0.22 + 0.03j])
    side = [Shape(band(arm, [0.13, 0.06]), metal, 0.9j), polygon(fluke, metal, arm[-1])]
    shank = symmetric(np.array([0.06 - 0.75j, 0.1 + 0.8j, 0.14 + 0.95j, 1.1j]))
    stock = symmetric(np.array([-0.62j, 0.46 - 0.6j, 0.46 - 0.47j, -0.45j]))
    depth = np.linspace(-0.7, 0.7, 400)
    rope = (
        rng.uniform(0.2, 0.34) * np.sin(depth * rng.uniform(6, 9) + rng.random() * 6) + depth * 1j
    )
    twists = [Shape(circle(0.048, point), GOLD, weight=0.5) for point in rope[::8]]
    ring = [Shape(circle(0.18, -0.88j), metal), Shape(circle(0.09, -0.88j))]
    return [*ring, *mirrored(side), Shape(shank, metal, 0.2j), Shape(stock, RED, -0.5j), *twists]


def butterfly(rng: Generator) -> Design:
    wings: Design = []
    for outline in (
        [0.04, 0.7 + 0.12j, 0.76 + 0.5j, 0.46 + 0.86j, 0.14 + 0.5j],
        [0.04, 0.26 - 0.5j, 0.92 - 0.86j, 1 - 0.42j, 0.72 + 0.08j],
    ):
        edge = curve(np.array(outline) * (1 + rng.normal(0, 0.05, 5)), closed=True)
        step = int(rng.integers(3, 6))
        wings += [Shape(edge, BLACK), Shape(edge * 0.78 + 0.02, bright(rng), 0.04, 0.5)]
        wings += [line([0.04, point * 0.8]) for point in edge[12:42:step]]
        wings += [Shape(circle(0.034, point * 0.9), weight=0) for point in edge[14:41:2]]
    feeler = line(curve([-0.3j, 0.08 - 0.62j, 0.22 - 0.84j, 0.28 - 0.76j]), 0.8)
    body = Shape(band(curve([-0.38j, 0.55j]), [0.03, 0.08, 0.07, 0.06, 0.01]), GOLD, 0.5j)
    return [*mirrored([*wings, feeler]), body]


def heart(rng: Generator) -> Design:
    half = curve([-0.22j, 0.2 - 0.46j, 0.52 - 0.42j, 0.62 - 0.08j, 0.36 + 0.32j, 0.66j])
    blade = [
        polygon([-0.7j, x - 0.7j, x + 0.85j, 1.2j], f) for x, f in ((0.11, GREY), (-0.11, BARE))
    ]
    guard = band(curve([-0.4 - 0.62j, -0.2 - 0.74j, 0.2 - 0.7j, 0.4 - 0.82j]), [0.02, 0.07, 0.02])
    grip = [Shape(circle(0.085, UP * at), bright(rng)) for at in (0.82, 0.93, 1.04, 1.17)]
    dagger = placed([*blade, *grip, Shape(guard, GOLD)], turn(rng.uniform(-0.07, 0.07)))
    shine = Shape(band(curve([0.22 - 0.33j, 0.44 - 0.32j, 0.5 - 0.1j]), [0, 0.035, 0]), weight=0)
    return [*dagger, Shape(symmetric(half), RED, -0.4 + 0.3j), shine]


def tribal(rng: Generator) -> Design:
    design = []
    along = np.linspace(0, 1, 30)
    for depth in np.linspace(-0.7, 0.8, rng.integers(6, 9)):
        heading = rng.uniform(-1.2, 0.9) + rng.choice([-1, 1]) * rng.uniform(2, 4) * along**1.7
        spine = depth * 1j + np.exp(1j * heading).cumsum(dtype=np.complex128) * rng.uniform(
            0.02, 0.042
        )
        design.append(Shape(band(spine, [0.01, 0.075, 0.08, 0.04, 0]), BLACK, weight=0.4))
    return [*mirrored(design), Shape(band(curve([1.1 * UP, 1.2j]), [0, 0.04, 0.09, 0]), BLACK)]


def sun(rng: Generator) -> Design:
    count, sway = int(rng.integers(7, 13)), rng.uniform(0.05, 0.1)
    flame = band(curve([0.4 * UP, sway - 0.62j, -sway - 0.82j, sway / 2 + UP]), [0.13, 0.06, 0])
    spike = polygon([0.07 - 0.45j, 0.86 * UP, -0.07 - 0.45j], BLACK)
    rays = around([spike], count, 0.5) + around([Shape(flame, bright(rng), 0.3 * UP)], count)
    turns = np.linspace(0, rng.uniform(2, 3.5), 90)
    spiral = 0.38 * turns / turns[-1] * np.exp(2j * np.pi * turns)
    return [*rays, Shape(circle(0.48), GOLD), Shape(band(spiral, [0.01, 0.04, 0]), BLACK)]


def lotus(rng: Generator) -> Design:
    fill, tip, design = bright(rng), rng.uniform(0.5, 0.9), []
    one = [petal(0.26, fill, tip), *placed([petal(0.14, BARE, tip)], 0.55, 0.15 * UP)]
    for turns, size in (0.27, 0.95), (0.05, 1.3), (0.19, 1.05), (0.11, 1.15):
        design += placed(one, size * turn(turns + rng.normal(0, 0.01)))
    beads = [Shape(circle(0.07 - 0.07 * at, at * 1j), BLACK) for at in (0.16, 0.33, 0.48, 0.6)]
    return placed([*mirrored(design), *placed(one, 1.15), *beads], 1, 0.35j)


def mountains(rng: Generator) -> Design:
    sky = polygon([1.2 * UP, 0.85, 1.2j, -0.85], bright(rng), 1.2 * UP)
    design = [Shape(sky.path * 1.12, weight=0.7), sky, Shape(circle(0.17, 0.15 - 0.55j))]
    for across in rng.permutation([-0.38, 0.0, 0.38]):
        peak = complex(across, rng.uniform(-0.55, -0.15))
        ridge = np.linspace(peak, across + 0.3j, 6) + np.r_[0, rng.normal(0, 0.05, 5)]
        design += [polygon([*ridge, across - 0.42 + 0.3j], BARE)]
        design += [polygon([*ridge, across + 0.42 + 0.3j], GREY, peak)]
    bough = np.array([0.3 * UP, 0.05 - 0.14j, 0.02 - 0.15j, 0.08, 0.03 - 0.02j, 0.1 + 0.15j])
    for across in np.linspace(-0.5, 0.5, rng.integers(5, 9)):
        design += placed([Shape(symmetric(bough), BLACK)], rng.uniform(0.6, 1), across + 0.36j)
    ripples = [
        line([-half + (1.05 - half) * 1j, half + (1.05 - half) * 1j]) for half in (0.4, 0.28)
    ]
    return design + ripples


MOTIFS: tuple[Callable[[Generator], Design], ...] = (
    rose,
    anchor,
    butterfly,
    mandala,
    heart,
    compass,
    tribal,
    lotus,
    star,
    sun,
    bloom,
    mountains,
)
