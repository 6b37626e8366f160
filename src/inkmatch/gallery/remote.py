"""What a gallery asks of other machines. `inkmatch.cluster` implements it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inkmatch.gallery.index import Mask
    from inkmatch.gallery.spaces import Space
    from inkmatch.gallery.store import Store
    from inkmatch.search.hamming import Nearest


class Remote(Executor, ABC):
    """An executor that also scans codes. `workers` is how many jobs it runs at once."""

    workers: int

    @abstractmethod
    def nearest(
        self, store: Store, space: Space, probes: Sequence[bytes], k: int, mask: Mask | None
    ) -> list[Nearest]:
        """Exactly what `store.index.codes(space).nearest` gives."""
