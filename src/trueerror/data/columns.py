"""Columns as numbers and factors, the two things that a formula can use."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trueerror.data import limits
from trueerror.data.arrays import Bools, Floats, Ints, blocks, renumber
from trueerror.data.dates import dates_in, holds_dates
from trueerror.data.matrix import Matrix
from trueerror.data.table import Table
from trueerror.errors import InputError
from trueerror.execution.threads import sum_of

_NUMERIC_CONTENTS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_ROWS_A_SUM = 30_000
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")  # nanoseconds would not reach the year 9999
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into `levels`; -1 is missing. `declared` if the user said that it is categorical."""

    codes: Ints
    levels: tuple[Any, ...]
    declared: bool = False

    @classmethod
    def of(cls, values: Any) -> Self:
        try:
            codes, levels = pd.factorize(values, sort=True)
        except TypeError as error:
            raise InputError(f"A column holds values that cannot be levels: {error}.") from error
        return cls(codes, tuple(levels.tolist()), isinstance(values.dtype, pd.CategoricalDtype))

    def __getitem__(self, rows: Ints) -> "Factor":
        return Factor(self.codes[rows], self.levels, self.declared)

    @property
    def names_rows(self) -> bool:
        """Whether most rows that have a level have one of their own, as with surnames."""
        rows = np.count_nonzero(self.codes >= 0)
        return len(self.levels) > min(max(_NEARLY_ALL * rows, 2), max(2 * rows / 3, 20))

    def labels(self) -> Any:
        return np.array([*self.levels, None], dtype=object)[self.codes]


Column = Floats | Factor


def as_column(values: Any) -> Column:
    """Numbers, booleans and dates (in days) as floats with NaN for missing; all else a factor."""
    kind = values.dtype.kind
    if kind in "fiub" and isinstance(values.dtype, np.dtype):
        return np.asarray(values, dtype=float)
    series = pd.Series(values)
    contents = pd.api.types.infer_dtype(series)
    if kind == "c":
        raise InputError("A column holds complex numbers, which no model here can use.")
    if contents == "period":
        return as_column(series.dt.to_timestamp())
    if holds_dates(series):
        return as_column(pd.to_datetime(series, utc=True) - _EPOCH)
    if kind == "m":
        return as_column(series / pd.Timedelta(days=1))
    if kind in "fiub" or contents in _NUMERIC_CONTENTS:
        return series.to_numpy(dtype=float, na_value=np.nan)
    return Factor.of(series)


def codes_of(values: Any) -> Ints:
    """The codes of `Factor.of`, without the cost of listing levels where there is one a row."""
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind not in "fiuMm":
        return Factor.of(values).codes
    array = np.asarray(values)
    if (array[1:] >= array[:-1]).all():  # which a gap is not
        return np.concatenate([[0], np.cumsum(array[1:] > array[:-1])])
    if array.dtype in (np.float64, np.int64):
        is_narrow = float(array.max()) - float(array.min()) < len(array)
        if is_narrow and (array == array.round()).all():  # counting beats sorting
            return renumber((array - array.min()).astype(np.intp))
    return np.where(pd.isna(array), -1, np.unique(array, return_inverse=True)[1])


def missing(column: Column) -> Bools:
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def require_finite(values: Floats, what: str, ids: Ints | None = None) -> None:
    bad = np.flatnonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1))
    if len(bad):
        first = bad[0] if ids is None else ids[bad[0]]
        cause = "undefined" if np.isnan(values[bad[0]]).any() else "infinite"
        others = f" and {len(bad) - 1:,} more" if len(bad) > 1 else ""
        raise InputError(f"{what} is {cause} in data row {first + 1:,}{others}.")


def require_squarable(values: Floats, what: str) -> None:
    """Squares that overflow give NaN, and those that underflow pass for a column of zeros."""
    size = np.abs(values).max(initial=0)
    if size and not 1e-140 < size < 1e140:
        kind = "large" if size > 1 else "small"
        raise InputError(f"{what} holds numbers too {kind} to square. Rescale it.")


def refuse_mistyped(name: str, factor: Factor) -> None:
    """Stop text that is nearly all numbers from passing as a factor with a level a number."""
    if factor.declared or len(factor.levels) < 5:
        return
    numeric = pd.to_numeric(pd.Series(factor.levels, dtype=object), errors="coerce").notna()
    if numeric.all() and len(factor.levels) > len(factor.codes) / 2:
        problem = "numbers stored as text"
    elif 0.8 <= numeric.mean() < 1:
        code = int(numeric.argmin())
        row = np.argmax(factor.codes == code) + 1
        problem = f"numbers, but also {factor.levels[code]!r} in data row {row:,}"
    else:
        return
    raise InputError(
        f"Column {name!r} holds {problem}. Mend it, or write C({name}) if these are categories."
    )


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns that one formula reads. `names` label the columns of `numbers`.

    `date_orders` say how each column of date text was read, since a few new rows may not show it.
    """

    names: list[str]
    numbers: Matrix
    factors: dict[str, Factor]
    date_orders: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Table, names: Sequence[str]) -> Self:
        if table.is_sparse:
            limits.refuse_beyond(
                limits.DESIGN_BYTES, 8 * table.length * len(names), "The dense data's size in bytes"
            )
        if not table.is_frame and table.data.dtype.kind in "fiub":
            array = table.select(names)
            array = np.asarray(array.toarray() if table.is_sparse else array, dtype=float)
            return cls(list(names), Matrix([array], table.length), {})
        if table.numbers is not None:
            array = table.numbers[:, table.positions(names)]
            return cls(list(names), Matrix([array], table.length), {})
        columns = cls.of({name: as_column(table.typed(name)) for name in names}, table.length)
        orders = {name: dates.orders for name in names if (dates := table.date_text(name))}
        return replace(columns, date_orders=orders)

    @classmethod
    def of(cls, columns: dict[str, Column], length: int) -> Self:
        factors = {name: col for name, col in columns.items() if isinstance(col, Factor)}
        numbers = {
            name: col[:, None] for name, col in columns.items() if not isinstance(col, Factor)
        }
        return cls(list(numbers), Matrix(list(numbers.values()), length), factors)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {**dict(zip(self.names, self.numbers.columns, strict=True)), **self.factors}

    @property
    def all_names(self) -> list[str]:
        return [*self.names, *self.factors]

    def __len__(self) -> int:
        return self.numbers.length

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    def take(self, rows: Ints) -> "Columns":
        factors = {name: factor[rows] for name, factor in self.factors.items()}
        return replace(self, numbers=Matrix([self.numbers[rows]], len(rows)), factors=factors)

    def typed_like(self, other: "Columns") -> "Columns":
        """Numbers may be categories in one table and plain in the other. Text must be text."""
        changed = [
            name for name in self.all_names if (name in self.factors) != (name in other.factors)
        ]
        if not changed:
            return self
        columns = dict(self._by_name)
        for name in changed:
            factor = self.factors.get(name) or other.factors[name]
            is_factor = name in self.factors
            is_text = any(isinstance(level, str) for level in factor.levels)
            if not is_text or missing(self[name]).all():
                columns[name] = as_column(factor.labels()) if is_factor else Factor.of(self[name])
            elif name in other.date_orders and (
                dates := dates_in(factor.labels(), other.date_orders[name])
            ):
                columns[name] = as_column(dates.values)
            else:
                kind = "dates" if name in self.date_orders | other.date_orders else "numbers"
                raise InputError(
                    f"Column {name!r} holds {kind} in one table and text in the other."
                )
        return self.of(columns, len(self))

    def holding(self, values: Floats) -> list[str]:
        """The columns that equal these values."""
        alike = np.flatnonzero((self.numbers[:16] == values[:16, None]).all(axis=0))
        names = (self.names[position] for position in alike)
        return [name for name in names if np.array_equal(np.asarray(self[name]), values)]

    def _sums(self, rows: slice) -> Floats:
        ones = np.ones(rows.stop - rows.start)
        return np.concatenate([ones[:0], *(ones @ part[rows] for part in self.numbers.parts)])

    def gaps(self) -> dict[str, Bools]:
        """The missing rows of each column that has any. Refuses infinities."""
        with np.errstate(all="ignore"):
            # A sum is finite only if all its terms are, and BLAS adds fastest.
            sums = sum_of(self._sums, blocks(len(self), 1, _ROWS_A_SUM))
        usual = (np.abs(sums) > 1e-130) & (np.abs(sums) < 1e140)
        suspects = [self.names[position] for position in np.flatnonzero(~usual)]
        for name in suspects:
            values = np.asarray(self[name])
            values = np.where(np.isnan(values), 0.0, values)
            require_finite(values, f"Column {name!r}")
            require_squarable(values, f"Column {name!r}")
        found = {name: missing(self[name]) for name in [*suspects, *self.factors]}
        return {name: rows for name, rows in found.items() if rows.any()}
