"""Gram matrices under many weightings at once, and whether they can be solved."""

from functools import lru_cache

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, blocks

# A training set that keeps less than this share of the full information in some direction has
# lost rank, or too many digits.
LEAST_SHARE = 1e-4


@lru_cache(maxsize=8)
def _pair_numbers(size: int) -> Ints:
    numbers = np.zeros((size, size), dtype=np.intp)
    left, right = np.triu_indices(size)
    numbers[left, right] = numbers[right, left] = np.arange(len(left))
    return numbers


def pair_products(columns: Floats) -> Floats:
    """The product of each pair of columns, as rows."""
    rows = np.ascontiguousarray(columns.T)
    products, start = np.empty((len(rows) * (len(rows) + 1) // 2, len(columns))), 0
    for position, row in enumerate(rows):
        np.multiply(rows[position:], row, out=products[start : start + len(rows) - position])
        start += len(rows) - position
    return products


def weighted_grams(columns: Floats, weights: Floats, products: Floats | None = None) -> Floats:
    """XᵀWX for each row of non-negative `weights`. `products` are X's pair products, if kept."""
    size = columns.shape[1]
    if products is not None:
        return (weights @ products.T)[:, _pair_numbers(size)]
    if len(weights) >= 16 and size <= 64:
        # One product of large matrices beats many of small ones.
        parts = blocks(len(columns), size * size // 2, least=64)
        sums = sum(weights[:, part] @ pair_products(columns[part]).T for part in parts)
        return np.asarray(sums)[:, _pair_numbers(size)]
    grams = np.empty((len(weights), size, size))
    for gram, row in zip(grams, weights, strict=True):
        used = np.flatnonzero(row)
        scaled = columns[used] * np.sqrt(row[used])[:, None]
        np.matmul(scaled.T, scaled, out=gram)
    return grams


def inverses_of(matrices: Floats) -> Floats:
    """NaN for each that is singular."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        inverses, regular = np.full(matrices.shape, np.nan), np.linalg.slogdet(matrices).sign != 0
        inverses[regular] = np.linalg.inv(matrices[regular])
        return inverses


def are_sound(matrices: Floats, full: Floats, share: float = LEAST_SHARE) -> Bools:
    """Which of the training sets' `matrices` keep enough of `full` to be solved as they are."""
    if not len(full):
        return np.ones(len(matrices), dtype=bool)
    # The nudge lets a singular matrix be factored, and shows as a tiny pivot.
    nudged = matrices + np.diag(1e-11 * full.diagonal())
    try:
        pivots = np.linalg.cholesky(nudged).diagonal(axis1=1, axis2=2)
        least = np.sqrt(share) * np.linalg.cholesky(full).diagonal()
    except np.linalg.LinAlgError:  # rounding outweighs the nudge
        return np.zeros(len(matrices), dtype=bool)
    return (pivots > least).all(axis=1)
