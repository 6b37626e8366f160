"""How this package's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[Function: Callable[..., Any]](function: Function, signature: Any = None) -> Function:
    """Machine code that runs without the GIL, and is cached on disk where that can be done."""
    try:
        return cast(Function, njit(signature, nogil=True, cache=True)(function))
    except RuntimeError, OSError:
        # Numba could write neither beside the package nor to the user's cache folder.
        return cast(Function, njit(signature, nogil=True)(function))
