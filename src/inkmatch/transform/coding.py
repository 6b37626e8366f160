"""Applying learned transforms: one product and one hard threshold a layer (equations 7, 27)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Matrix = NDArray[np.floating[Any]]


def hard_threshold(values: Matrix, keep: int) -> Matrix:
    """The nearest rows with at most `keep` entries that are not zero. Ties keep the earliest."""
    drop = values.shape[1] - keep
    if drop <= 0:
        return values
    size = np.abs(values)
    least = np.partition(size, drop, axis=1)[:, drop, None]
    kept = size >= least
    crowded = np.flatnonzero(np.count_nonzero(kept, axis=1) > keep)
    if crowded.size:
        tied = size[crowded] == least[crowded]
        room = keep - (size[crowded] > least[crowded]).sum(axis=1, keepdims=True)
        kept[crowded] &= ~tied | (tied.cumsum(axis=1) <= room)
    return np.multiply(values, kept, out=size)


def sparse_codes(rows: Matrix, transforms: Iterable[Matrix], keep: int) -> Matrix:
    """The last layer's codes of `rows`."""
    for transform in transforms:
        rows = hard_threshold(rows @ transform.T, keep)
    return rows


def unit_rows(rows: Matrix) -> Matrix:
    """Each vector along the last axis at length one. Zero stays zero."""
    length = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    unit: Matrix = rows / np.maximum(length, np.finfo(rows.dtype).tiny)
    return unit
