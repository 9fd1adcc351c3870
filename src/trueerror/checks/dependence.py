"""Finds rows that are not independent: an identifier that repeats, or errors that run in time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueerror.data.arrays import Floats, Ints, renumber, stable_order, totals
from trueerror.data.columns import Column, Factor, as_column, codes_of
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.errors import Caution, InputError

_FALSE_ALARMS = 0.005
_ROWS_GLANCED_AT = 200
_LEAST_GROUPS = 8
_LEAST_CORRELATION = 0.1
_IDENTIFIERS = {
    "id", "uid", "uuid", "patient", "subject", "participant", "person", "customer", "user",
    "cluster",
}  # fmt: skip
_TIMES = {
    "time", "t", "date", "datetime", "timestamp", "year", "quarter", "month", "week", "day",
    "period",
}  # fmt: skip


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


@dataclass(frozen=True, eq=False)
class Dependence:
    """`errors` are held out, one a row. A model that `memorises` can hide dependence from them, so
    the target itself is examined too."""

    sample: Sample
    errors: Floats
    memorises: bool
    target_columns: tuple[str, ...]

    @cached_property
    def _series(self) -> list[Floats]:
        """As ranks, so that a few wild rows decide nothing."""
        both = [self.errors, self.sample.y] if self.memorises else [self.errors]
        ranks = [_midranks(codes_of(values)) for values in both]
        return [(each - each.mean()) / each.std() for each in ranks if each.std()]

    @cached_property
    def _predictors(self) -> dict[str, Column]:
        return dict(predictor_columns(self.sample))

    def _columns(self) -> Iterator[tuple[str, Column]]:
        """Every column that might say which rows belong together, whether the model reads it or
        not."""
        source, aside = self.sample.source, self.sample.source.table.aside
        names = [] if source.table.is_sparse else source.predictors(*self.target_columns)
        for name in [*names, *(aside.names if aside else ())]:
            with suppress(InputError):
                yield name, self._column(name)

    def _column(self, name: str) -> Column:
        if name in self._predictors:
            return self._predictors[name]
        return as_column(self._table_of(name).column(name))[self.sample.ids]

    def _table_of(self, name: str) -> Table:
        table = self.sample.source.table
        return table.aside if table.aside and name in table.aside else table

    def identifier(self) -> tuple[Caution, Ints] | None:
        """The likeliest identifier that repeats, and its groups."""
        candidates = [
            (name, codes)
            for name, column in self._columns()
            if (codes := _groups(name, column)) is not None
        ]
        found = []
        for name, codes in candidates:
            named = bool(_IDENTIFIERS.intersection(_words(name)[-1:]))
            tests = [_clustering(codes, series) for series in self._series]
            alike = max(
                (share for share, p in tests if p < _FALSE_ALARMS / len(candidates)), default=0.0
            )
            if named or (alike > _LEAST_CORRELATION / 2 and self._acts_as_a_label(name, codes)):
                found.append((named, alike, name, codes))
        if not found:
            return None
        _, _, name, codes = max(found, key=lambda each: each[:2])
        message = (
            f"{name!r} looks like an identifier: its {codes.max() + 1:,} values repeat over "
            f"{len(codes):,} rows. Splits that part its rows flatter the model on new ones."
        )
        return Caution(
            "repeated_identifier", message, f"Pass group={name!r} (--group).", (name,)
        ), codes

    def _acts_as_a_label(self, name: str, codes: Ints) -> bool:
        """A column that the model reads may be just a category with an effect. It is more if its
        rows lie together, or if it fixes some other predictor."""
        if name not in self._predictors or np.count_nonzero(np.diff(codes)) == codes.max():
            return True
        first = np.unique(codes, return_index=True)[1][codes]
        others = (
            c.codes if isinstance(c, Factor) else c
            for other, c in self._predictors.items()
            if other != name
        )
        return any(np.ptp(values) > 0 and (values == values[first]).all() for values in others)

    def time(self) -> tuple[Caution, Ints] | None:
        """Serial correlation in the order of a column that holds times, or else of the rows."""
        dated = {
            name: column for name, column in self._columns() if self._holds_times(name, column)
        }
        orders = [(name, _ranks(column)) for name, column in dated.items()]
        orders = [(name, times) for name, times in orders if times.max() + 1 >= len(times) / 2]
        if not self._is_sorted_by_something_else(dated):
            orders.append(("", np.arange(len(self.sample))))
        for name, times in orders:
            order = stable_order(times)
            correlation = max((_serial_correlation(s[order]) for s in self._series), default=0)
            if correlation > 0:
                return _time_caution(name, correlation), times
        return None

    def _holds_times(self, name: str, column: Column) -> bool:
        if isinstance(column, Factor):
            return (
                all(re.match(r"\d{4}-\d\d", str(level)) for level in column.levels[:20])
                and column.codes.min() >= 0
            )
        dated = name in self._table_of(name).dates or _TIMES.intersection(_words(name))
        return bool(dated and np.isfinite(column).all())

    def _is_sorted_by_something_else(self, dated: dict[str, Column]) -> bool:
        """Rows sorted by the target or by a measurement are alike for that reason alone."""
        if self.sample.response.classes:
            if np.count_nonzero(np.diff(self.sample.y)) < len(self.sample.response.classes):
                return True
        elif _is_sorted_in_blocks(self.sample.y):
            return True
        measured = (
            c
            for name, c in self._predictors.items()
            if name not in dated and not isinstance(c, Factor)
        )
        return any(
            _is_monotone(c)
            and np.ptp(np.diff(c)) > 1e-9 * np.ptp(c)
            and np.count_nonzero(np.diff(c)) > 1
            for c in measured
        )


def _time_caution(name: str, correlation: float) -> Caution:
    """With no `name`, the order is the rows' own."""
    where = f"the order of {name!r}" if name else "the rows' order"
    message = (
        f"In {where}, each row is like the one before (correlation {correlation:.2f}). If that "
        "order is time, shuffled splits let the model see the future."
    )
    if name:
        return Caution("time_order", message, f"Pass time={name!r} (--time).", (name,))
    return Caution("time_order", message, "Pass time= (--time) a column that orders the rows.")


def _is_sorted_in_blocks(values: Floats) -> bool:
    steps = np.sign(np.diff(values))
    return bool(abs(steps.sum()) >= 0.9 * np.count_nonzero(steps))


def _is_monotone(values: Floats) -> bool:
    steps = (part[1:] - part[:-1] for part in (values[:_ROWS_GLANCED_AT], values))
    return all(each.min() >= 0 or each.max() <= 0 for each in steps)


def _ranks(column: Column) -> Ints:
    return renumber(column.codes) if isinstance(column, Factor) else codes_of(column)


def _midranks(codes: Ints) -> Floats:
    counts = np.bincount(codes)
    return (np.cumsum(counts) - counts / 2)[codes]


def _groups(name: str, column: Column) -> Ints | None:
    """The column's codes, if it is text or whole numbers that repeat, and is not about time."""
    if _TIMES.intersection(_words(name)):
        return None
    if isinstance(column, Factor):
        if column.codes.min() < 0:
            return None
    elif any((part != part.round()).any() for part in (column[:_ROWS_GLANCED_AT], column)):
        return None
    codes = _ranks(column)
    return codes if _LEAST_GROUPS <= codes.max() + 1 <= len(codes) / 1.5 else None


def _clustering(codes: Ints, values: Floats) -> tuple[float, float]:
    """The share of variance between groups, and its p-value. The smooth effect of a measurement
    such as age must not count, so a cubic is taken out, and neighbouring groups must differ too."""
    from scipy.special import fdtrc

    sizes = np.bincount(codes)
    means, df_resid = totals(codes, values) / sizes, len(codes) - len(sizes)
    within = max(float(np.square(values - means[codes]).sum()) / df_resid, 1e-12)
    gaps = np.square(np.diff(means, n=2)) / (1 / sizes[2:] + 4 / sizes[1:-1] + 1 / sizes[:-2])
    # Overlapping second differences leave 18/35 of their number as degrees of freedom.
    if fdtrc(18 / 35 * len(gaps), df_resid, gaps.mean() / within) > 0.05:
        return 0.0, 1.0
    places = np.linspace(-1, 1, len(sizes))
    trend = np.polyval(np.polyfit(places, means, 3, w=np.sqrt(sizes)), places)
    ratio = float(sizes @ (means - trend) ** 2) / (len(sizes) - 4) / within
    return (ratio - 1) / (ratio - 1 + sizes.mean()), float(fdtrc(len(sizes) - 4, df_resid, ratio))


def _serial_correlation(values: Floats) -> float:
    """Of standardised values at lag one; zero unless it is both sizeable and beyond chance."""
    from scipy.special import ndtri

    correlation = float(values[1:] @ values[:-1]) / len(values)
    return correlation * (
        correlation > max(_LEAST_CORRELATION, ndtri(1 - _FALSE_ALARMS) / len(values) ** 0.5)
    )
