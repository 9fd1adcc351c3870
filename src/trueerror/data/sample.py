"""Validated rows: what every model, method and metric works on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data import limits
from trueerror.data.arrays import Bools, Floats, Ints, present, renumber, stable_order
from trueerror.data.censored import Censored, Horizon
from trueerror.data.columns import Factor, as_column, codes_of, require_finite
from trueerror.data.follow_up import FollowUp, refuse_time, timed
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.data.settings import Settings
from trueerror.data.table import Table, is_name
from trueerror.data.timeline import Timeline
from trueerror.data.times import ranks_in_columns
from trueerror.errors import Caution, InputError, listing

_ROWS_NAMED = 100
_FEW_DROPPED = 0.05


@dataclass(frozen=True, eq=False)
class Source:
    """A verb's input as it came. `needs_labels` if a metric reads a classifier's own labels."""

    table: Table
    target: Any
    settings: Settings
    needs_labels: bool = True
    horizons: tuple[Horizon, ...] = ()  # the risks that metrics read, if the target is censored
    hidden: tuple[str, ...] = ()  # lags, which only a formula that names them reads
    lacks_lag: Bools | None = None
    unlagged: "Source | None" = None

    @cached_property
    def follow_up(self) -> FollowUp | None:
        """The target, if it is censored."""
        is_column = isinstance(self.target, str) and self.target in self.table
        return None if is_column else FollowUp.of(self.target)

    @property
    def names_time(self) -> bool:
        """Whether the user chose the time by which risks are scored."""
        return self.settings.at is not None or any(horizon.at for horizon in self.horizons)

    @property
    def target_columns(self) -> tuple[Any, ...]:
        return (self.target,) if self.follow_up is None else self.follow_up.columns

    def predictors(self, *besides: str) -> list[str]:
        """All columns that have no other part to play."""
        roles = (*self.target_columns, *self.settings.roles)
        taken = {*besides, *self.hidden}.union(*map(self.table.names_in, roles))
        return [name for name in self.table.names if name not in taken]

    @cached_property
    def groupings(self) -> list[Any]:
        """The group's values, in each of its columns."""
        group = self.settings.group
        return [] if group is None else self.table.vectors(group, "group")

    @cached_property
    def predictor_set(self) -> set[str]:
        return set(self.predictors())

    def target_values(self) -> tuple[str, Any]:
        if self.target is None:
            raise InputError("Name the target: pass a column's name or an array after the data.")
        if self.follow_up is not None:
            raise InputError(
                "This model takes no censored target. Write it in a formula, as in "
                f"'{self.follow_up.name} ~ .', or use an estimator from scikit-survival."
            )
        name = self.target if is_name(self.target) else getattr(self.target, "name", None)
        return "y" if name in (None, "") else str(name), self.table.vector(self.target, "target")

    def usable(self, gaps: Mapping[str, Bools]) -> tuple[Ints, list[Caution]]:
        """The rows with no gap and some weight, in time order if there is a time, and cautions
        that count the others. A frequency table's rows are written out."""
        keep = np.ones(self.table.length, dtype=bool)
        cautions = []
        gaps = {name: rows for name, rows in gaps.items() if rows.any()}
        for rows in gaps.values():
            keep &= ~rows
        if gaps:
            cautions.append(dropped("missing_rows", ~keep, f"no value of {listing(gaps)}", gaps))
        if self._weights is not None and (absent := keep & (self._weights == 0)).any():
            cautions.append(dropped("zero_weights", absent, "a weight of zero"))
            keep &= ~absent
        if empty := [name for name, rows in gaps.items() if rows.all()]:
            raise InputError(
                f"Too few rows: 0 can be used, as none has a value of {listing(empty)}."
            )
        ids = np.flatnonzero(keep if self.lacks_lag is None else keep & ~self.lacks_lag)
        if self._counts is not None:
            ids = np.repeat(ids, self._counts[ids])
        if len(ids) < 2:
            reasons = " ".join(caution.message for caution in cautions)
            raise InputError(f"Too few rows: {len(ids)} can be used. {reasons}".strip())
        times = self._time_codes(ids)
        if times is not None and (times[1:] < times[:-1]).any():
            ids = ids[stable_order(times)]
        return ids, cautions

    def learnable(self, sample: "Sample") -> "Sample":
        """The rows on which a model may try a fit while it prepares them. A seal hides some."""
        return sample

    def is_whole(self, ids: Ints) -> bool:
        """Whether these usable rows are the table as it stands."""
        in_order = self.settings.time is None or bool((ids[1:] > ids[:-1]).all())
        return len(ids) == self.table.length and in_order and self._counts is None

    def sample(
        self, x: Any, target: Response, output: Output, ids: Ints, cautions: Sequence[Caution]
    ) -> "Sample":
        """The rows `ids`, whose predictors are `x`, for a model that gives this `output`."""
        if x is not None:
            refuse_time(self.table, self.settings.time, target, ids)
        y = target.keys
        require_finite(y, f"The target {target.name!r}", ids)
        if y.min() == y.max():
            value = target.classes[int(y[0])] if target.classes else f"{y[0]:g}"
            among = " in the rows that can be used" if cautions else ""
            causes = "".join(f" {caution.message}" for caution in cautions)
            raise InputError(
                f"The target {target.name!r} is constant ({value}){among}, so there is nothing "
                f"to predict.{causes}"
            )
        if not 1e-70 < np.ptp(y) < 1e70:
            raise InputError(f"The target {target.name!r} is too large or small. Rescale it.")
        weights = None if self._weights is None else self._weights[ids]
        if weights is not None:
            require_finite(weights, "The weight", ids)
            if not 1e-70 < weights.max() < 1e70:
                raise InputError("The weights are too large or small. Rescale them.")
        groups, crossed = _crossing(
            [_coded("group", codes_of(each), ids) for each in self.groupings]
        )
        times = self._time_codes(ids)
        if crossed is not None and times is not None:
            raise InputError("Crossed groups cannot be split in time as well. Pass one group.")
        if self.settings.series is not None:
            self.timeline.require_series(ids)
        cases = ids
        if self._counts is not None:
            starts = np.where(np.diff(ids, prepend=-1), np.arange(len(ids)), 0)
            copy = np.arange(len(ids)) - np.maximum.accumulate(starts)
            cases = (np.cumsum(self._counts) - self._counts)[ids] + copy
        roles = weights, groups, times
        found = Sample(
            x, target, output, ids, cases, self, *roles, tuple(cautions), crossed=crossed
        )
        return self._timed(found)

    def _timed(self, sample: "Sample") -> "Sample":
        if not isinstance(y := sample.response, Censored):
            return sample
        known = self.learnable(sample).response
        assert isinstance(known, Censored)
        y = replace(timed(y, known, self.settings.at, self.horizons), prior=sample.prior_weights)
        return replace(sample, response=y if sample.output == "risk" else replace(y, horizons=()))

    @property
    def length(self) -> int:
        """How many rows the input stands for."""
        return self.table.length if self._counts is None else int(self._counts.sum())

    @cached_property
    def _counts(self) -> Ints | None:
        if self.settings.counts is None:
            return None
        counts = self._amounts("counts")
        if (unfit := ~np.isfinite(counts) | (counts != counts.round())).any():
            raise InputError(
                f"Counts must be whole numbers: data row {unfit.argmax() + 1:,} has "
                f"{counts[unfit][0]:g}. For other weights, use weights."
            )
        limits.refuse_beyond(limits.COUNTED_ROWS, counts.sum(), "The sum of the counts")
        return counts.astype(np.intp)

    @cached_property
    def _weights(self) -> Floats | None:
        return None if self.settings.weights is None else self._amounts("weights")

    def _amounts(self, role: str) -> Floats:
        amounts = as_column(self.table.vector(getattr(self.settings, role), role))
        if isinstance(amounts, Factor):
            raise InputError(f"The {role} must be numbers, not {listing(amounts.levels[:3])}.")
        if (amounts < 0).any():
            row = np.argmax(amounts < 0)
            raise InputError(
                f"{role.title()} cannot be negative: data row {row + 1:,} has {amounts[row]:g}."
            )
        return amounts

    @cached_property
    def times(self) -> Ints:
        """Read once, though needed both to order the rows and to split them."""
        return ranks_in_columns(self.table.vectors(self.settings.time, "time"))

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.table, self.times, self.settings.series)

    def _time_codes(self, ids: Ints) -> Ints | None:
        return None if self.settings.time is None else _coded("time", self.times, ids)


def _coded(role: str, codes: Ints, ids: Ints) -> Ints:
    if (codes := codes[ids]).min() < 0:
        row = ids[codes.argmin()] + 1
        raise InputError(f"The {role} is missing in data row {row:,}. Fill it or drop the row.")
    codes = renumber(codes)
    if not codes.any():
        raise InputError(f"All rows have the same {role}, so they cannot be split by it.")
    return codes


def _crossing(groupings: list[Ints]) -> tuple[Ints | None, Ints | None]:
    """The coarsest grouping; and if others cross it, all of them as columns. One that is nested in
    another, as pupils are in schools, is kept whole by that one."""
    kept: list[Ints] = []
    for codes in sorted(groupings, key=np.max) if groupings[1:] else groupings:
        if not any(_is_nested(codes, outer) for outer in kept):
            kept.append(codes)
    return kept[0] if kept else None, np.column_stack(kept) if kept[1:] else None


def _is_nested(inner: Ints, outer: Ints) -> bool:
    some = np.empty(inner.max() + 1, dtype=outer.dtype)
    some[inner] = outer
    return bool((some[inner] == outer).all())


def dropped(code: str, rows: Bools, reason: str, columns: Iterable[str] = ()) -> Caution:
    message = f"Left out {rows.sum():,} of {len(rows):,} rows with {reason}."
    quiet = bool(rows.mean() <= _FEW_DROPPED)
    return Caution(code, message, "", tuple(columns), some_rows(np.flatnonzero(rows)), quiet)


def some_rows(ids: Ints) -> tuple[int, ...]:
    """As many rows as a caution names."""
    return tuple(ids[:_ROWS_NAMED].tolist())


@dataclass(frozen=True, eq=False)
class Sample:
    """`x` is whatever its model reads, and `output` what it predicts. `ids` are positions in the
    input. `cases` tell apart the rows that one line of a frequency table stands for, so they repeat
    only in a resample.

    `groups` and `times` are codes from 0, the times in order. The rows of one group never part.
    A model that reads lags has a `history`, and knows the target up to the `origin`.
    Where several groupings are `crossed`, each is a column of that, and `groups` is the first.
    """

    x: Any
    response: Response
    output: Output
    ids: Ints
    cases: Ints
    source: Source = field(repr=False)
    prior_weights: Floats | None = None
    groups: Ints | None = None
    times: Ints | None = None
    cautions: tuple[Caution, ...] = ()
    offset: Floats | None = None
    history: Any = field(default=None, repr=False)
    origin: int | None = None
    crossed: Ints | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def y(self) -> Floats:
        return self.response.values

    @property
    def settings(self) -> Settings:
        return self.source.settings

    @cached_property
    def weights(self) -> Floats:
        """The prior weights, or ones."""
        return np.ones(len(self)) if self.prior_weights is None else self.prior_weights

    @cached_property
    def steps(self) -> Ints:
        """The rows' places among all the times of the input, which lags and horizons count."""
        return self.source.times[self.ids]

    def as_of(self, origin: int | None) -> "Sample":
        x = Parts(part.as_of(origin) for part in self.x) if isinstance(self.x, Parts) else self.x
        return replace(self, x=x, origin=origin)

    @property
    def units(self) -> int:
        """How many independent rows or groups there are."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    @property
    def unit_codes(self) -> Ints:
        return np.arange(len(self)) if self.groups is None else self.groups

    @property
    def distinct(self) -> int:
        """How many rows there are, not counting a resample's copies."""
        return len(present(self.cases))

    @cached_property
    def varies_in_groups(self) -> bool:
        """Whether some group holds more than one value of the target."""
        if self.groups is None:
            return False
        some = np.empty(self.units)
        some[self.groups] = self.response.keys
        return bool((some[self.groups] != self.response.keys).any())

    @property
    def labels(self) -> Any:
        """The target as the user wrote it."""
        return self.response.named(self.y)

    def predictions(self, scores: Floats, labels: Floats | None = None) -> Predictions:
        return self.response.predictions(self.output, scores, labels)

    def take(self, rows: Ints) -> "Sample":
        """These rows. Copies of a row become a group, so that inner splits keep them together."""
        groups = None if self.groups is None else self.groups[rows]
        if groups is None and np.bincount(rows).max() > 1:
            groups = rows
        crossed = None if self.crossed is None else self.crossed[rows]
        return replace(
            self,
            x=take_rows(self.x, rows),
            response=self.response.take(rows),
            ids=self.ids[rows],
            cases=self.cases[rows],
            prior_weights=None if self.prior_weights is None else self.prior_weights[rows],
            offset=None if self.offset is None else self.offset[rows],
            groups=None if groups is None else renumber(groups),
            crossed=None if crossed is None else np.column_stack([*map(renumber, crossed.T)]),
            times=None if self.times is None else renumber(self.times[rows]),
        )


class Parts(tuple[Sample, ...]):
    """The `x` of a model that wraps others: each one's own sample of the same rows."""

    def take(self, rows: Ints) -> "Parts":
        return Parts(part.take(rows) for part in self)


def take_rows(x: Any, rows: Ints) -> Any:
    return x.take(rows) if isinstance(x, Parts | Predictors | pd.DataFrame) else x[rows]
