"""The photos that a benchmark runs on."""

import random
from pathlib import Path

from inkmatch.demo.pictures import Pictures
from inkmatch.media.sources import Item, Sources
from inkmatch.media.tables import write_table


def photos(source: Path | None, count: int, scratch: Path) -> list[Path]:
    """Up to `count` files of a folder or manifest, the same ones each time; or drawn tattoos."""
    if source is None:
        return [Pictures(scratch / "drawn").tattoo(seed) for seed in range(count)]
    items = Sources([source], enrolling=False)
    paths = sorted({item.path for item in items if isinstance(item, Item)})
    if not paths:
        raise SystemExit(f"{source}: there are no photos")
    return random.Random(0).sample(paths, min(count, len(paths)))


def listed(paths: list[Path], manifest: Path) -> Path:
    """A manifest that gives each file a subject of its own."""
    write_table(manifest, ["path", "subject"], [(str(path), str(path)) for path in paths])
    return manifest
