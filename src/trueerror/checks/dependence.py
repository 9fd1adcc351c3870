"""Finds rows that are not independent: groups that repeat, or errors that run in time."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from trueerror.checks import identifiers
from trueerror.checks.ties import tied_rows
from trueerror.data.arrays import Floats, Ints, stable_order, totals
from trueerror.data.columns import Column, Factor, as_column, codes_of, missing
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.errors import Caution, InputError, listing

_FALSE_ALARMS = 0.005
_ROWS_GLANCED_AT = 200
_ROWS_IN_ORDER = 50_000  # enough to show any correlation that matters
_LEAST_CORRELATION = 0.1
_LEAST_UNDATED = 0.2  # with no word of time in the table, a weaker one is how it was gathered
_MANY_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Suspicion:
    """The rows may need a `role`, for which `codes` would serve, or the `column` of that name. One
    that is not `binding` is too weak to change a split unasked."""

    role: Literal["group", "time"]
    codes: Ints
    caution: Caution
    binding: bool
    column: str | None = None


@dataclass(frozen=True, eq=False)
class Dependence:
    """`errors` are held out, one a row. A model that `memorises` can hide dependence from them, so
    the target itself is examined too. A formula names the columns in `named`."""

    sample: Sample
    errors: Floats
    memorises: bool
    target_columns: tuple[str, ...]
    named: Collection[str]

    def _standardised(self, rows: Ints | slice = slice(None)) -> list[Floats]:
        """As ranks, so that a few wild rows decide nothing."""
        both = [self.errors, self.sample.y] if self.memorises else [self.errors]
        ranks = [_midranks(codes_of(values[rows])) for values in both]
        return [(each - each.mean()) / each.std() for each in ranks if each.std()]

    @cached_property
    def _series(self) -> list[Floats]:
        return self._standardised()

    @cached_property
    def _predictors(self) -> dict[str, Column]:
        return dict(predictor_columns(self.sample))

    @cached_property
    def _measured(self) -> dict[str, Floats]:
        numbers = ((n, c) for n, c in self._predictors.items() if not isinstance(c, Factor))
        return {name: column for name, column in numbers if name not in self._times}

    @cached_property
    def _columns(self) -> dict[str, Column]:
        """Every column that might say which rows belong together, whether the model reads it or
        not."""
        source, aside = self.sample.source, self.sample.source.table.aside
        names = [] if source.table.is_sparse else source.predictors(*self.target_columns)
        found = {}
        for name in [*names, *(aside.names if aside else ())]:
            table = self._table_of(name)
            with suppress(InputError):
                if name in self._predictors and name not in table.dates:
                    found[name] = self._predictors[name]
                else:
                    found[name] = as_column(table.typed(name))[self.sample.ids]
        return found

    @cached_property
    def _times(self) -> dict[str, Column]:
        return {
            name: column
            for name, column in self._columns.items()
            if name in self._table_of(name).dates
            or (identifiers.is_named_as_time(name) and not isinstance(column, Factor))
        }

    def _table_of(self, name: str) -> Table:
        table = self.sample.source.table
        return table.aside if table.aside and name in table.aside else table

    def groups(self) -> Suspicion | None:
        """The likeliest identifier that repeats; failing one, rows tied in their predictors."""
        found = max(self._identifiers(), key=lambda each: each[:2], default=None)
        if found is None:
            return self._ties()
        binding, _, name, codes = found
        message = (
            f"{name!r} looks like an identifier: its {codes.max() + 1:,} values repeat over "
            f"{len(codes):,} rows. Splits that part its rows flatter the model on new ones."
        )
        remedy = f"Pass group={name!r} (--group), or group=False (--no-group) to split rows singly."
        caution = Caution("repeated_identifier", message, remedy, (name,))
        return Suspicion("group", codes, caution, binding, name)

    def _identifiers(self) -> Iterator[tuple[bool, float, str, Ints]]:
        candidates = [
            (name, named, codes)
            for name, column in self._columns.items()
            if name not in self._times
            if (named := identifiers.is_named_as_identifier(name))
            or identifiers.may_be_a_label(name, column)
            if (codes := identifiers.repeating(column)) is not None
            if named or (codes.max() + 1 <= len(codes) / 1.5 and self._acts_as_a_label(name, codes))
        ]
        for name, named, codes in candidates:
            alike = self._alike(codes, len(candidates))
            modelled = name in self.named and name in self._predictors
            if named or (alike > _LEAST_CORRELATION / 2 and not modelled):
                telling = named or codes.max() + 1 >= _MANY_LEVELS
                yield bool(telling and not modelled), named + alike, name, codes

    def _alike(self, codes: Ints, tests: int = 1) -> float:
        found = (_clustering(codes, series) for series in self._series)
        return max((share for share, p in found if p < _FALSE_ALARMS / tests), default=0.0)

    def _acts_as_a_label(self, name: str, codes: Ints) -> bool:
        """A column that the model reads may be just a category with an effect. It is more if it
        fixes some measurement, which does not in turn rise or fall with it."""
        if name not in self._predictors:
            return True
        first = np.unique(codes, return_index=True)[1]
        others = (c for other, c in self._measured.items() if other != name)
        fixed = (c[first] for c in others if (c == c[first][codes]).all())
        return any(len(np.unique(values)) > 2 and not _is_monotone(values) for values in fixed)

    def _ties(self) -> Suspicion | None:
        found = tied_rows(self._measured, self.sample.settings.random("ties"))
        if found is None or self._alike(found[1]) <= _LEAST_CORRELATION / 2:
            return None
        names, codes = found
        first = np.unique(codes, return_index=True)[1][codes]
        if any((own == own[first]).all() for own in self._modelled):
            return None
        message = (
            f"The {len(codes):,} rows fall into {codes.max() + 1:,} groups that are equal in "
            f"{listing(names)}, far beyond chance. Splits that part them flatter the model on new "
            "ones."
        )
        remedy = (
            "Pass group= (--group) a column that names them, or group=False (--no-group) to split "
            "rows singly."
        )
        return Suspicion("group", codes, Caution("tied_rows", message, remedy, tuple(names)), True)

    @property
    def _modelled(self) -> Iterator[Ints]:
        """The groups of factors that a formula names, and so means to have seen."""
        columns = (column for name, column in self._predictors.items() if name in self.named)
        many = (c for c in columns if isinstance(c, Factor) and len(c.levels) >= _MANY_LEVELS)
        return (column.codes for column in many)

    def time(self) -> Suspicion | None:
        """Serial correlation in the order of a column that holds times, or else of the rows."""
        rows = len(self.sample)
        for name, is_date in sorted(self._dated(), key=lambda each: not each[1]):
            times = identifiers.ranks(self._times[name])
            if times.max() + 1 < (identifiers.LEAST_GROUPS if is_date else rows / 2):
                continue
            # Rows of one time may be sorted by anything, so they are shuffled.
            shuffled = self.sample.settings.random("ties in time").permutation(rows)
            if correlation := self._serial(shuffled[stable_order(times[shuffled])]):
                return Suspicion("time", times, _time_caution(name, correlation), is_date, name)
        correlation = self._serial(np.arange(rows))
        dated = any(map(identifiers.is_named_as_time, self._columns)) or bool(self._times)
        if not dated and (correlation < _LEAST_UNDATED or self._is_sorted_by_kind()):
            return None
        if correlation and not self._is_sorted_otherwise():
            return Suspicion("time", np.arange(rows), _time_caution("", correlation), False)
        return None

    def _dated(self) -> Iterator[tuple[str, bool]]:
        for name, column in self._times.items():
            if not missing(column).any() and not identifiers.is_birth_date(name):
                yield name, name in self._table_of(name).dates

    def _serial(self, order: Ints) -> float:
        return max(map(_serial_correlation, self._standardised(order[:_ROWS_IN_ORDER])), default=0)

    def _is_sorted_by_kind(self) -> bool:
        """Whether some column's equal values lie together, as when rows are listed by region, by
        treatment or by the cells of a table."""
        columns = (*self._columns.values(), self.sample.y)
        return any(_lies_in_runs(identifiers.ranks(c) + 1) for c in columns)

    def _is_sorted_otherwise(self) -> bool:
        """Rows sorted by the target or by a measurement are alike for that reason alone."""
        if classes := self.sample.response.classes:
            if np.count_nonzero(np.diff(self.sample.y)) < len(classes):
                return True
        elif _is_sorted_in_blocks(self.sample.y):
            return True
        return any(
            _is_monotone(c)
            and np.ptp(np.diff(c)) > 1e-9 * np.ptp(c)
            and np.count_nonzero(np.diff(c)) > 1
            for c in self._measured.values()
        )


def _time_caution(name: str, correlation: float) -> Caution:
    """With no `name`, the order is the rows' own."""
    where = f"the order of {name!r}" if name else "the rows' order"
    message = (
        f"In {where}, each row is like the one before (correlation {correlation:.2f}). If that "
        "order is time, shuffled splits let the model see the future."
    )
    keyword = f"time={name!r} (--time)" if name else "time= (--time) a column that orders the rows"
    remedy = f"Pass {keyword}, or time=False (--no-time) if the order does not matter."
    return Caution("time_order", message, remedy, (name,) if name else ())


def _lies_in_runs(codes: Ints) -> bool:
    shares = np.bincount(codes) / len(codes)
    changes, by_chance = np.count_nonzero(np.diff(codes)), len(codes) * (1 - shares @ shares)
    return bool(shares.max() <= 0.9 and changes < 0.4 * by_chance)


def _is_sorted_in_blocks(values: Floats) -> bool:
    steps = np.sign(np.diff(values))
    return bool(abs(steps.sum()) >= 0.9 * np.count_nonzero(steps))


def _is_monotone(values: Floats) -> bool:
    steps = (part[1:] - part[:-1] for part in (values[:_ROWS_GLANCED_AT], values))
    return all(each.min() >= 0 or each.max() <= 0 for each in steps)


def _midranks(codes: Ints) -> Floats:
    counts = np.bincount(codes)
    return (np.cumsum(counts) - counts / 2)[codes]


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
