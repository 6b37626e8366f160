"""How this package's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit, types
from numba.extending import intrinsic


def compiled[Function: Callable[..., Any]](function: Function, signature: Any = None) -> Function:
    """Machine code that runs without the GIL, and is cached on disk where that can be done."""
    try:
        return cast(Function, njit(signature, nogil=True, cache=True)(function))
    except RuntimeError, OSError:
        # Numba could write neither beside the package nor to the user's cache folder.
        return cast(Function, njit(signature, nogil=True)(function))


def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, values: builder.ctpop(values[0])


# For compiled code only. Callers leave out the first argument, which Numba's annotations keep.
popcount = cast(Callable[[Any], int], intrinsic(_count_bits))
