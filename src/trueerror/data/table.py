"""One view of whatever table or array a user passes."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.dates import Dates, dates_in, holds_dates
from trueerror.errors import InputError, unknown

UNNAMED_INDEX = "__index_level_"  # how pandas stores row labels in Arrow and Parquet
_FEW_ROWS = 3_000


class Table:
    """Named columns, converted only when asked for. An array's columns are x0, x1…

    Columns set `aside` are hidden from models, but not from the checks for dependent rows.
    """

    def __init__(self, data: Any, aside: "Table | None" = None) -> None:
        self.data, self.aside = _recognised(data), aside
        self.length: int = self.data.shape[0]
        self.is_frame = hasattr(self.data, "columns")
        self.is_sparse = hasattr(self.data, "tocsr")
        self.source: str | None = getattr(data, "attrs", {}).get("source")
        if isinstance(self.data, pd.DataFrame):
            self._labels = self.data.columns.tolist()
        elif self.is_frame:
            self._labels = self.data.columns
        else:
            self._labels = [f"x{position}" for position in range(self.data.shape[1])]
        self.names = [str(label) for label in self._labels]
        self._written_dates: dict[str, Dates | None] = {}
        if not self.length:
            raise InputError("The data have no rows.")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _repeated(self) -> set[str]:
        counts = Counter(self.names) if len(self._positions) < len(self.names) else {}
        return {name for name, count in counts.items() if count > 1}

    @cached_property
    def _is_short(self) -> bool:
        """Whether handling each column of a frame costs more than copying them all."""
        return self.is_frame and self.length <= _FEW_ROWS

    @cached_property
    def numbers(self) -> Any:
        """A short frame of plain numbers as one array. Otherwise None."""
        if not self._is_short:
            return None
        if isinstance(self.data, pd.DataFrame):
            kinds = set(self.data.dtypes.tolist())
            plain = all(
                isinstance(kind, np.dtype) and (kind.kind in "iub" or kind == np.float64)
                for kind in kinds
            )
            return self.data.to_numpy(dtype=float) if plain else None
        plain = set(map(repr, self.data.schema.values())) <= {"Float64", "Int64", "Int32"}
        return np.asarray(self.data.to_numpy(), dtype=float) if plain else None

    @cached_property
    def dates(self) -> set[str]:
        """The names of the columns that hold dates, by their type or as text."""
        if not self.is_frame or self.numbers is not None:
            return set()
        names = (name for name in self.names if name not in self._repeated)
        return {name for name in names if holds_dates(self.column(name)) or self.date_text(name)}

    def date_text(self, name: str) -> Dates | None:
        """The dates that a column spells, if it is text that does."""
        if name not in self._written_dates:
            self._written_dates[name] = dates_in(self.column(name))
        return self._written_dates[name]

    def typed(self, name: str) -> Any:
        """The column, with dates for text that spells them."""
        return dates.values if (dates := self.date_text(name)) else self.column(name)

    def described(self) -> Any:
        """For the key of a cache."""
        return [(name, self.column(name)) for name in self.names] if self.is_frame else self.data

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def position(self, name: str) -> int:
        if name not in self:
            raise unknown("column", name, self.names)
        if name in self._repeated:
            raise InputError(f"More than one column is named {name!r}. Rename all but one.")
        return self._positions[name]

    def column(self, name: str) -> Any:
        """A pandas Series or a NumPy array."""
        position = self.position(name)
        if not self.is_frame:
            values = self.data[:, [position]] if self.is_sparse else self.data[:, position]
            return values.toarray().ravel() if self.is_sparse else values
        series = self.data[self._labels[position]]
        return series if isinstance(self.data, pd.DataFrame) else _from_narwhals(series)

    def positions(self, names: Sequence[str]) -> list[int] | slice:
        """Of these columns. A leading run of them is a slice, which copies nothing."""
        if list(names) == self.names[: len(names)] and not self._repeated:
            return slice(len(names))
        return [self.position(name) for name in names]

    def select(self, names: Sequence[str]) -> Any:
        """These columns as a pandas frame, an array or a sparse matrix, following the input."""
        positions = self.positions(names)
        if positions == slice(len(self.names)) and not self.is_frame:
            return self.data
        if not self.is_frame:
            return self.data[:, positions]
        if isinstance(self.data, pd.DataFrame):
            frame = self._in_blocks
        elif self.numbers is not None:
            frame = self.data.to_pandas()
        else:
            return pd.DataFrame({name: self.column(name) for name in names}, copy=False)
        return frame if positions == slice(len(self.names)) else frame.iloc[:, positions]

    def rows(self, part: slice) -> Any:
        """These rows, as the kind of table that it was given."""
        if isinstance(self.data, pd.DataFrame):
            return self.data.iloc[part]
        return self.data[part].to_native() if self.is_frame else self.data[part]

    @cached_property
    def _in_blocks(self) -> pd.DataFrame:
        """A copy joins the columns of each type, and pandas works on one such block at a time."""
        return self.data.copy() if self._is_short else self.data

    def vector(self, source: Any, role: str) -> Any:
        """The values that a column's name, or an array with one value a row, stands for."""
        if is_name(source):
            return self.column(str(source))
        if isinstance(source, pd.Series | pd.DataFrame):
            self._require_same_order(source.index, role)
        values = source if isinstance(source, pd.Series) else as_vector(source, role)
        if len(values) != self.length:
            names = len(values) < 10 and all(isinstance(v, str) and v in self for v in values)
            hint = " Name one column, not a list: combine several into one first." if names else ""
            raise InputError(
                f"The {role} has {len(values):,} values for {self.length:,} rows.{hint}"
            )
        return values

    def names_in(self, role: Any) -> list[str]:
        """The columns that a role names, alone or in a list. None do if it is an array."""
        if is_name(role):
            return [str(role)]
        listed = isinstance(role, list | tuple) and all(isinstance(name, str) for name in role)
        return (
            list(role) if listed and role and (role[0] in self or len(role) != self.length) else []
        )

    def vectors(self, source: Any, role: str) -> list[Any]:
        """For a role that may be in several columns: their names, or a frame of them."""
        if isinstance(source, pd.DataFrame):
            return [self.vector(values, role) for _, values in source.items()]
        return [self.vector(each, role) for each in self.names_in(source) or [source]]

    def _require_same_order(self, index: pd.Index, role: str) -> None:
        if not isinstance(self.data, pd.DataFrame) or index.equals(self.data.index):
            return
        if len(index) == self.length and index.isin(self.data.index).all():
            raise InputError(
                f"The {role} has the data's row labels in another order. Reindex it to match "
                "by label, or pass .to_numpy() to match by position."
            )


def is_name(source: Any) -> bool:
    return isinstance(source, str | int | np.integer)


def as_vector(source: Any, role: str) -> Any:
    try:
        values = np.asarray(source)
    except ValueError as error:
        raise InputError(f"The {role} must hold one value a row, not lists of them.") from error
    if isinstance(source, list | tuple) and values.ndim == 1:
        values = pd.Series(source).to_numpy()  # NumPy turns a gap in a list of text into "nan"
    if np.ma.is_masked(source):
        values = np.array(source.tolist(), dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"The {role} must hold one value a row, not the shape {values.shape}.")
    return values


def _from_narwhals(series: Any) -> Any:
    if series.dtype.is_float():
        return series.to_numpy()
    values = series.to_pandas()
    if series.dtype.is_integer() and series.null_count() and values.abs().max() >= 2**53:
        return pd.Series(
            series.to_list(), dtype=object, name=values.name
        )  # floats would merge some
    if isinstance(values.dtype, pd.CategoricalDtype) and not values.dtype.ordered:
        # polars and Arrow list such categories as they meet them.
        return values.cat.reorder_categories(values.cat.categories.sort_values())
    return values


def _recognised(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    if hasattr(data, "tocsr"):
        return (data.reshape(-1, 1) if data.ndim == 1 else data).tocsr()
    if isinstance(data, str | os.PathLike):
        raise InputError(f"The data must be a table, not a path. Use te.read({str(data)!r}).")
    if isinstance(data, np.ma.MaskedArray):
        return _recognised(np.ma.filled(data.astype(float), np.nan))
    if isinstance(data, Mapping | list | tuple | np.ndarray):
        return _from_plain(data)
    import narwhals

    frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise InputError(
            "The data must be a pandas, polars or Arrow table, a NumPy array or a sparse "
            f"matrix, not a {type(data).__name__}."
        )
    if frame.implementation.is_pyarrow():
        # By its notes from pandas, a conversion would turn columns into an index and move the rest.
        frame = narwhals.from_native(frame.to_native().replace_schema_metadata())
        return frame.drop([name for name in frame.columns if name.startswith(UNNAMED_INDEX)])
    return frame


def _from_plain(data: Any) -> Any:
    try:
        if not isinstance(data, np.ndarray) or data.dtype.names:
            frame = pd.DataFrame(data)
            unnamed = isinstance(frame.columns, pd.RangeIndex)
            return frame.to_numpy() if unnamed else frame
    except ValueError as error:
        raise InputError(f"The data do not form a table: {error}.") from error
    if data.ndim not in (1, 2):
        raise InputError(f"The data must be rows by columns, not the shape {data.shape}.")
    return np.asarray(data[:, None] if data.ndim == 1 else data)
