"""Each step's pictures as arrays. They depend only on the seed and the step's number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from inkmatch.media.picture import Pixels
from inkmatch.train.assignment import Assignment, assign
from inkmatch.train.identities import Identities
from inkmatch.train.recipe import Recipe
from inkmatch.train.scenes import Scenes
from inkmatch.train.views import View
from inkmatch.vision.backbone import Floats
from inkmatch.vision.cells import CELLS_PER_PATCH
from inkmatch.vision.patches import Grid, tile


class Images(NamedTuple):
    patches: Pixels  # (images, patches, values); each image has as many patches as the others
    grids: list[Grid]

    @classmethod
    def of(cls, pictures: Sequence[Pixels]) -> Images:
        tiled = [tile(pixels) for pixels in pictures]
        grids = [Grid(*patches.shape[:2]) for patches in tiled]
        return cls(np.array([np.concatenate(patches) for patches in tiled]), grids)


class Stitched(NamedTuple):
    images: Images
    assignment: Assignment[np.ndarray]


class Crops(NamedTuple):
    """See `View`."""

    images: Images
    drawing: np.ndarray
    ink: Floats
    places: Floats

    @classmethod
    def of(cls, views: Sequence[View]) -> Crops:
        return cls(
            Images.of([view.pixels for view in views]),
            np.array([view.drawing for view in views], np.int64),
            np.array([view.ink for view in views]),
            np.array([view.places for view in views]),
        )


class Paired(NamedTuple):
    """The second half of each array holds the partners of the first."""

    crops: Crops
    labels: np.ndarray
    aligned: np.ndarray


@dataclass(frozen=True)
class Batches(Dataset[tuple[Stitched, Paired]]):
    recipe: Recipe
    scenes: Scenes
    identities: Identities
    anchors: Floats

    def __getitem__(self, step: int) -> tuple[Stitched, Paired]:
        first, second = (np.random.default_rng([self.recipe.seed, 1 + step, n]) for n in (0, 1))
        return self.stitched(first), self._paired(second)

    def stitched(self, rng: Generator) -> Stitched:
        grid, scenes = self.scenes.batch(self.recipe.scenes, rng, self.recipe.stitching)
        finer = Grid(grid.rows * CELLS_PER_PATCH, grid.columns * CELLS_PER_PATCH)
        return Stitched(Images.of([scene.pixels for scene in scenes]), assign(scenes, finer))

    def of_steps(self, steps: range, workers: int) -> Iterator[tuple[Stitched, Paired]]:
        """Made by that many other processes, or with none by this one."""
        return iter(
            DataLoader(
                self,
                batch_size=None,
                sampler=steps,
                num_workers=min(workers, len(steps)),
                collate_fn=tuple,
                worker_init_fn=_use_one_thread,
            )
        )

    def _paired(self, rng: Generator) -> Paired:
        anchors = self.anchors if self.recipe.mining else None
        pairs = self.identities.batch(self.recipe.pairs, rng, anchors)
        return Paired(
            Crops.of([pair.views[side] for side in (0, 1) for pair in pairs]),
            np.array([pair.label for pair in pairs] * 2),
            np.array([pair.aligned for pair in pairs] * 2),
        )


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(1)
