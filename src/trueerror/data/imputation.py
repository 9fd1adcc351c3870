"""Fills gaps in predictors with what was learned from the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.columns import Column, Columns, Factor, missing
from trueerror.errors import InputError, listing

MISSING_LEVEL = "(missing)"


def indicator_name(name: str) -> str:
    return f"missing({name})"


def weighted_median(values: Floats, weights: Floats) -> float:
    """Of the values that are not missing; 0 if there are none. Whole weights give the median of
    the values written out that often."""
    known = ~np.isnan(values)
    if not known.any():
        return 0.0
    order = np.argsort(values[known])
    totals = np.cumsum(weights[known][order])
    # Where half the weight ends between two values, rounding must not pick one of them.
    middle = np.searchsorted(totals, totals[-1] / 2 * np.array([1 - 1e-10, 1 + 1e-10]))
    return float(values[known][order[middle]].mean())


@dataclass(frozen=True)
class Imputation:
    """A missing number becomes the median, and each `marked` column gains a 0/1 indicator of its
    gaps. A missing level becomes a level of its own."""

    medians: dict[str, float]
    marked: tuple[str, ...]

    @classmethod
    def learn(
        cls, columns: Columns, weights: Floats | None = None, marked: Sequence[str] | None = None
    ) -> Self:
        """Unless told which, it marks the numeric columns that have a gap in these rows."""
        weights = np.ones(len(columns)) if weights is None else weights
        numbers = dict(zip(columns.names, columns.numbers.columns, strict=True))
        if marked is None:
            marked = [name for name, values in numbers.items() if np.isnan(values).any()]
        if taken := set(map(indicator_name, marked)).intersection(columns.all_names):
            raise InputError(f"Imputing adds a column called {listing(taken)}. Rename your own.")
        medians = {name: weighted_median(values, weights) for name, values in numbers.items()}
        return cls(medians, tuple(marked))

    def apply(self, columns: Columns) -> Columns:
        """All or some of the columns that it learned from, and then their indicators."""
        filled = {name: self._filled(name, columns[name]) for name in columns.all_names}
        for name in self.marked:
            if name in filled:
                filled[indicator_name(name)] = missing(columns[name]).astype(float)
        return Columns.of(filled, len(columns))

    def _filled(self, name: str, column: Column) -> Column:
        if not isinstance(column, Factor):
            return np.where(np.isnan(column), self.medians[name], column)
        levels = tuple(dict.fromkeys([*column.levels, MISSING_LEVEL]))
        codes = np.where(column.codes < 0, levels.index(MISSING_LEVEL), column.codes)
        return replace(column, codes=codes, levels=levels)
