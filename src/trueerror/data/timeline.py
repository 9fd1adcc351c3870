"""Where each row of the input lies: at which time, and in which series."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from trueerror.data.arrays import Bools, Ints
from trueerror.data.columns import codes_of
from trueerror.data.table import Table
from trueerror.data.times import joined_codes
from trueerror.errors import InputError

_FEW_CELLS = 20_000_000
_CELLS_A_ROW = 20


@dataclass(frozen=True, eq=False)
class Timeline:
    """`steps` count the distinct times and `series` are codes from 0 with none skipped;
    -1 is missing. The cells of its grid are numbered time by time, so a row's lag of k lies
    k × `width` cells before its own."""

    steps: Ints
    series: Ints

    @classmethod
    def of(cls, table: Table, steps: Ints, series: Any) -> Self:
        if series is None:
            return cls(steps, np.zeros_like(steps))
        parts = [codes_of(values) for values in table.vectors(series, "series")]
        return cls(steps, parts[0] if len(parts) == 1 else joined_codes(parts))

    @cached_property
    def width(self) -> int:
        return max(int(self.series.max()) + 1, 1)

    @cached_property
    def length(self) -> int:
        return int(self.steps.max()) + 1

    @cached_property
    def placed(self) -> Bools:
        return (self.steps >= 0) & (self.series >= 0)

    @cached_property
    def cells(self) -> Ints:
        cells = self.steps * self.width
        cells += self.series
        cells[~self.placed] = -1
        return cells

    @property
    def is_compact(self) -> bool:
        """Whether the series share enough of their times for a grid to hold them."""
        return self.length * self.width <= max(_FEW_CELLS, _CELLS_A_ROW * len(self.steps))

    @cached_property
    def repeat(self) -> Ints | None:
        """Some rows that share a cell, if any do."""
        if self.is_end_to_end:
            return None
        cells = self.cells[self.placed]
        if self.is_compact:
            shared = np.flatnonzero(np.bincount(cells) > 1)
        else:
            ordered = np.sort(cells)
            shared = ordered[1:][np.diff(ordered) == 0]
        return np.flatnonzero(self.cells == shared[0]) if len(shared) else None

    @property
    def has_grid(self) -> bool:
        return self.is_compact and self.repeat is None

    def grid(self, values: Any, empty: Any, rows: Ints | None = None) -> Any:
        """A value for each of these rows, or for all, laid out by cell. It ends with one more
        `empty`, for the cell -1."""
        laid_out = np.full(self.length * self.width + 1, empty, dtype=values.dtype)
        laid_out[self.cells if rows is None else self.cells[rows]] = values
        laid_out[-1] = empty
        return laid_out

    @cached_property
    def is_end_to_end(self) -> bool:
        """Whether the input holds one series after another, each in order and with no gap."""
        follows = np.diff(self.cells) == self.width
        return bool(self.placed.all()) and len(self.cells) - int(follows.sum()) == self.width

    def require_series(self, ids: Ints) -> None:
        if self.series[ids].min() < 0:
            row = ids[self.series[ids].argmin()] + 1
            raise InputError(f"The series is missing in data row {row:,}. Fill it or drop the row.")
        self._refuse_repeat("the same series and time", "Keep one, or add them up.")

    def require_grid(self, what: str) -> None:
        if self.width == 1:
            remedy = f"{what} needs one row a time: name the series with series (--series)."
            self._refuse_repeat("the same time", remedy)
        self._refuse_repeat("the same series and time", "Keep one, or add them up.")
        if not self.is_compact:
            raise InputError(
                f"{what} counts distinct times, but the {self.width:,} series share few of their "
                f"{self.length:,}. Round the times to a common step."
            )

    def _refuse_repeat(self, shared: str, remedy: str) -> None:
        if self.repeat is not None:
            first, second = self.repeat[:2] + 1
            raise InputError(f"Data rows {first:,} and {second:,} have {shared}. {remedy}")
