"""Validated rows: what every model, method and metric works on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Bools, Floats, Ints, present, renumber, stable_order
from trueerror.data.columns import Factor, as_column, codes_of, require_finite
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.response import Target
from trueerror.data.settings import Settings
from trueerror.data.table import Table, is_name
from trueerror.data.times import ranks_in_time
from trueerror.errors import Caution, InputError, listing

_ROWS_NAMED = 100


@dataclass(frozen=True, eq=False)
class Source:
    """A verb's input as it came. `needs_labels` if a metric reads a classifier's own labels."""

    table: Table
    target: Any
    settings: Settings
    needs_labels: bool = True

    def predictors(self, *besides: str) -> list[str]:
        """All columns that have no other part to play."""
        roles = (self.target, self.settings.group, self.settings.time, self.settings.weights)
        taken = {str(role) for role in roles if is_name(role)}.union(besides)
        return [name for name in self.table.names if name not in taken]

    @cached_property
    def predictor_set(self) -> set[str]:
        return set(self.predictors())

    def target_values(self) -> tuple[str, Any]:
        if self.target is None:
            raise InputError("Name the target: pass a column's name or an array after the data.")
        name = self.target if is_name(self.target) else getattr(self.target, "name", None)
        return "y" if name in (None, "") else str(name), self.table.vector(self.target, "target")

    def usable(self, gaps: Mapping[str, Bools]) -> tuple[Ints, list[Caution]]:
        """The rows with no gap and some weight, in time order if there is a time, and cautions
        that count the others."""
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
        if keep.sum() < 2:
            reasons = " ".join(caution.message for caution in cautions)
            raise InputError(f"Too few rows: {keep.sum()} can be used. {reasons}".strip())
        ids = np.flatnonzero(keep)
        times = self._codes("time", ids)
        if times is not None and (times[1:] < times[:-1]).any():
            ids = ids[stable_order(times)]
        return ids, cautions

    def is_whole(self, ids: Ints) -> bool:
        """Whether these usable rows are the table as it stands."""
        in_order = self.settings.time is None or bool((ids[1:] > ids[:-1]).all())
        return len(ids) == self.table.length and in_order

    def sample(
        self, x: Any, y: Floats, target: Target, ids: Ints, cautions: Sequence[Caution]
    ) -> "Sample":
        """The rows `ids`, whose predictors and targets are `x` and `y`."""
        require_finite(y, f"The target {target.name!r}", ids)
        if y.min() == y.max():
            value = target.classes[int(y[0])] if target.classes else f"{y[0]:g}"
            raise InputError(
                f"The target {target.name!r} is constant ({value}), so there is nothing to predict."
            )
        if not 1e-70 < np.ptp(y) < 1e70:
            raise InputError(f"The target {target.name!r} is too large or small. Rescale it.")
        weights = None if self._weights is None else self._weights[ids]
        if weights is not None:
            require_finite(weights, "The weight", ids)
            if not 1e-70 < weights.max() < 1e70:
                raise InputError("The weights are too large or small. Rescale them.")
        groups, times = self._codes("group", ids), self._codes("time", ids)
        return Sample(x, y, target, ids, self, weights, groups, times, tuple(cautions))

    @cached_property
    def _weights(self) -> Floats | None:
        if self.settings.weights is None:
            return None
        weights = as_column(self.table.vector(self.settings.weights, "weights"))
        if isinstance(weights, Factor):
            raise InputError(f"The weights must be numbers, not {listing(weights.levels[:3])}.")
        if (weights < 0).any():
            row = np.argmax(weights < 0)
            raise InputError(
                f"Weights cannot be negative: data row {row + 1:,} has {weights[row]:g}."
            )
        return weights

    @cached_property
    def times(self) -> Ints:
        """Read once, though needed both to order the rows and to split them."""
        return ranks_in_time(self.table.vector(self.settings.time, "time"))

    def _codes(self, role: str, ids: Ints) -> Ints | None:
        given = getattr(self.settings, role)
        if given is None:
            return None
        codes = (self.times if role == "time" else codes_of(self.table.vector(given, role)))[ids]
        if codes.min() < 0:
            row = ids[codes.argmin()] + 1
            raise InputError(f"The {role} is missing in data row {row:,}. Fill it or drop the row.")
        codes = renumber(codes)
        if not codes.any():
            raise InputError(f"All rows have the same {role}, so they cannot be split by it.")
        return codes


def dropped(code: str, rows: Bools, reason: str, columns: Iterable[str] = ()) -> Caution:
    message = f"Left out {rows.sum():,} of {len(rows):,} rows with {reason}."
    return Caution(code, message, columns=tuple(columns), rows=some_rows(np.flatnonzero(rows)))


def some_rows(ids: Ints) -> tuple[int, ...]:
    """As many rows as a caution names."""
    return tuple(ids[:_ROWS_NAMED].tolist())


@dataclass(frozen=True, eq=False)
class Sample:
    """`x` is whatever its model reads. `ids` are positions in the input, and repeat in a resample.

    `groups` and `times` are codes from 0, the times in order. The rows of one group never part.
    """

    x: Any
    y: Floats
    target: Target
    ids: Ints
    source: Source = field(repr=False)
    prior_weights: Floats | None = None
    groups: Ints | None = None
    times: Ints | None = None
    cautions: tuple[Caution, ...] = ()
    offset: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def settings(self) -> Settings:
        return self.source.settings

    @cached_property
    def weights(self) -> Floats:
        """The prior weights, or ones."""
        return np.ones(len(self)) if self.prior_weights is None else self.prior_weights

    @property
    def units(self) -> int:
        """How many independent rows or groups there are."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    @property
    def distinct(self) -> int:
        """How many rows there are, not counting a resample's copies."""
        return len(present(self.ids))

    @cached_property
    def varies_in_groups(self) -> bool:
        """Whether some group holds more than one value of the target."""
        if self.groups is None:
            return False
        some = np.empty(self.units)
        some[self.groups] = self.y
        return bool((some[self.groups] != self.y).any())

    @property
    def labels(self) -> Any:
        """The target as the user wrote it."""
        classes = self.target.classes
        return np.asarray(classes)[self.y.astype(int)] if classes else self.y

    def take(self, rows: Ints) -> "Sample":
        """These rows. Copies of a row become a group, so that inner splits keep them together."""
        groups = None if self.groups is None else self.groups[rows]
        if groups is None and np.bincount(rows).max() > 1:
            groups = rows
        return replace(
            self,
            x=take_rows(self.x, rows),
            y=self.y[rows],
            ids=self.ids[rows],
            prior_weights=None if self.prior_weights is None else self.prior_weights[rows],
            offset=None if self.offset is None else self.offset[rows],
            groups=None if groups is None else renumber(groups),
            times=None if self.times is None else renumber(self.times[rows]),
        )


def take_rows(x: Any, rows: Ints) -> Any:
    if isinstance(x, tuple):
        return tuple(part.take(rows) for part in x)
    return x.take(rows) if isinstance(x, Predictors | pd.DataFrame) else x[rows]
