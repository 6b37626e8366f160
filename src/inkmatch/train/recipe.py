"""The settings of one training run."""

from dataclasses import dataclass, replace

from inkmatch.marks import CODE_BITS


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int = 1000
    seed: int = 0
    scenes: int = 4
    replays: int = 2  # earlier batches of scenes, on which the head alone takes a cheap step
    pairs: int = 12
    bits: int = CODE_BITS
    adapter_rate: float = 1.5e-4
    head_rate: float = 4e-4
    buffer: bool = True
    # The paper weighs both at 1. On unit-length features that would drown the identity loss.
    polarization: float = 0.03
    dispersity: float = 1.0
    anchor: float = 3.0
    correspondence: float = 1.0
    stitching: bool = True
    mining: bool = True

    def for_gpu(self) -> Recipe:
        """New pictures cost a GPU so little that nothing is worth replaying."""
        return replace(self, scenes=32, replays=0, pairs=64)
