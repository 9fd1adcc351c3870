"""Finds rows that are equal in several measured predictors, as the visits to one site are."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from trueerror.checks.identifiers import LEAST_GROUPS
from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import codes_of

_COLUMNS = 12  # those with the most values are examined
_BEYOND_CHANCE = 8
_LEAST_AGREEMENT = 0.15
_LARGEST_GROUP = 0.2  # of the rows; a larger one is a shared zero or default
_SMOOTH = 0.05  # the unexplained share below which one column is a function of another


def tied_rows(
    measured: Mapping[str, Floats], random: np.random.Generator
) -> tuple[list[str], Ints] | None:
    """The columns, and the groups of rows that are equal in all of them."""
    if len(measured) < 2:
        return None
    rows = len(next(iter(measured.values())))
    # This many keep hundreds of the tied pairs, however small the groups.
    some = random.choice(rows, min(rows, int(40 * rows**0.5)), replace=False, shuffle=False)
    values = np.array([column[some] for column in measured.values()])
    ordered = np.sort(values)
    distinct = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    usable = (distinct >= LEAST_GROUPS) & (distinct < len(some) - LEAST_GROUPS)
    usable &= np.isfinite(ordered[:, -1])
    names = list(measured)
    codes = {
        names[k]: codes_of(values[k]) for k in np.argsort(-distinct) if usable[k]
    }  # fmt: skip
    pairs = combinations(list(codes)[:_COLUMNS], 2)
    tied = [(a, b) for a, b in pairs if _tie_together(codes[a], codes[b])]
    if not tied:
        return None
    found = [name for name in names if any(name in pair and tied[0][0] in pair for pair in tied)]
    groups = np.zeros(rows, dtype=np.intp)
    for name in found:
        groups = codes_of(groups * (rows + 1) + codes_of(measured[name]))
    sizes = np.bincount(groups)
    is_design = len(sizes) <= rows / 1.5 and sizes.max() <= _LARGEST_GROUP * rows
    return (found, groups) if is_design else None


def _tie_together(first: Ints, second: Ints) -> bool:
    """Whether rows equal in the first column are far more often equal in the second than rows
    that are neighbours in it. Correlation alone would make the two rates alike."""
    width = second.max() + 1
    cells, counts = np.unique(first * width + second, return_counts=True)
    sizes, others = np.bincount(first), np.bincount(second)
    agreeing = counts @ (counts - 1) / (sizes @ (sizes - 1))
    if agreeing < _LEAST_AGREEMENT or (counts > 1).sum() < LEAST_GROUPS:
        return False
    _, here, there = np.intersect1d(cells + width, cells, assume_unique=True, return_indices=True)
    nearby = (counts[here] @ counts[there] + 0.5) / (sizes[:-1] @ sizes[1:])
    anywhere = (others @ others - counts @ counts) / (len(first) ** 2 - sizes @ sizes)
    if agreeing < _BEYOND_CHANCE * max(nearby, anywhere):
        return False
    return not any(_is_smooth(a, b) for a, b in ((first, second), (second, first)))


def _is_smooth(first: Ints, second: Ints) -> bool:
    """Whether the second is a function of the first that mostly keeps its direction, as a square
    or a logarithm is."""
    steps = np.diff(np.bincount(first, second) / np.bincount(first))
    turns = np.count_nonzero(steps[1:] * steps[:-1] < 0)
    return bool(turns <= 0.2 * len(steps) or np.mean(steps**2) / 2 < _SMOOTH * second.var())
