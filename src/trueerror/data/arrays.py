"""Array types, and the sizes in which long arrays are worked through."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Rows = Ints | slice

CACHE_CELLS = 500_000  # a block of rows that stays in the processor's cache
BATCH_CELLS = 2_000_000  # the most that one batch of splits holds in an array


def blocks(length: int, width: int, cells: int = CACHE_CELLS, least: int = 1) -> Iterator[slice]:
    """Slices that cover `length` items of `width` numbers each, about `cells` numbers a slice."""
    step = max(least, cells // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def dot(left: Floats, right: Floats) -> Floats:
    """Along the last axis. BLAS would wake its threads for this, and they would go on spinning
    beside ours."""
    return np.einsum("...n,...n->...", left, right)


def totals(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """The sum of the values of each code."""
    return np.bincount(codes, values, size).astype(float, copy=False)


def present(codes: Ints) -> Ints:
    """The distinct ones among non-negative codes, in order. `np.unique` hashes them, which takes a
    hundred times as long for millions."""
    return np.flatnonzero(np.bincount(codes))


def renumber(codes: Ints) -> Ints:
    """Non-negative codes as 0, 1, 2…, in the same order and with no number skipped."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def ranges(firsts: Ints, stops: Ints) -> Ints:
    """The whole numbers from each first up to its stop, end to end."""
    sizes = stops - firsts
    numbers = np.repeat(stops - np.cumsum(sizes), sizes)
    numbers += np.arange(len(numbers))
    return numbers


def stable_order(codes: Ints) -> Ints:
    """A stable argsort of non-negative codes. NumPy radix-sorts the narrow types."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
