"""A seal's rows, in the forms that models and files need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from trueerror.data.arrays import Bools, Ints
from trueerror.data.columns import codes_of
from trueerror.data.formulas.surv import parse_surv, target_columns
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import Options, Settings
from trueerror.data.table import Table
from trueerror.data.times import ranks_in_time
from trueerror.errors import Caution, InputError, unknown
from trueerror.sealing.hashing import row_hashes
from trueerror.sealing.sides import SEALED, TRAINING, UNUSED, Sides
from trueerror.sealing.tables import column_names, to_native
from trueerror.sealing.terms import NO_COUNTS, Terms

_MANY_COPIES = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class SealedSource(Source):
    """Only `offered` columns predict, unless a formula names others, such as the key."""

    offered: Sequence[str]
    sealed: Bools

    def predictors(self, *besides: str) -> list[str]:
        taken = {*self.target_columns, *besides}
        return [name for name in self.offered if name in self.table and name not in taken]

    def learnable(self, sample: Sample) -> Sample:
        return sample.take(np.flatnonzero(~self.sealed[sample.ids]))

    @cached_property
    def times(self) -> Ints:
        """The sides were drawn by the order of these numbers, whatever they look like."""
        values = self.table.vector(self.settings.time, "time")
        return codes_of(values) if values.dtype.kind in "fiu" else ranks_in_time(values)


@dataclass(frozen=True, eq=False)
class Contents:
    """`rows` is an Arrow table of both sides, in the order in which they came."""

    terms: Terms
    rows: Any
    sides: Sides

    @cached_property
    def names(self) -> list[str]:
        return column_names(self.rows)

    @property
    def training(self) -> Bools:
        return self.sides == TRAINING

    @property
    def sealed(self) -> Bools:
        return self.sides == SEALED

    @property
    def used(self) -> Bools:
        return self.sides != UNUSED

    @cached_property
    def key(self) -> str:
        """The key's name. Without one, a free name for the row's number."""
        name = self.terms.key or "row"
        while self.terms.key is None and name in self.rows.column_names:
            name = f"_{name}"
        return name

    @property
    def sealed_keys(self) -> Any:
        if self.terms.key is None:
            return pa.array(np.flatnonzero(self.sealed) + 1)
        return self.rows[self.key].filter(self.sealed)

    @property
    def sealed_predictors(self) -> Any:
        rows = self.rows.select([n for n in self.names if n not in (*self.hidden, self.key)])
        rows = rows.filter(self.sealed).add_column(0, self.key, self.sealed_keys)
        return rows.replace_schema_metadata(None)

    def native(self, keep: Bools) -> Any:
        return to_native(self.rows, keep, self.terms.library)

    def require_column(self, name: Any) -> str:
        if not isinstance(name, str | int):
            raise InputError("Name a column of the seal: an array could not reach its sealed rows.")
        if str(name) not in self.names:
            raise unknown("column", name, self.names)
        return str(name)

    def aimed_at(self, target: Any) -> "Contents":
        """With this target, which must be the seal's if it has one."""
        if target is None:
            return self
        if isinstance(target, str) and (written := parse_surv(target)):
            for column in written.columns:
                self.require_column(column)
            name = self.target if written == parse_surv(self.terms.target or "") else target
        else:
            name = self.require_column(target)
        if self.terms.target not in (None, name):
            raise InputError(f"This seal's target is {self.terms.target!r}, not {target!r}.")
        return replace(self, terms=replace(self.terms, target=name))

    @property
    def target(self) -> str:
        if self.terms.target is None:
            raise InputError("Name the target (--target), since the seal was made without one.")
        return self.terms.target

    @property
    def hidden(self) -> tuple[str, ...]:
        return target_columns(self.target)

    def source(self, keep: Bools, options: Options, offered: Sequence[str]) -> SealedSource:
        terms = self.terms
        if options.get("counts") is not None:
            raise InputError(NO_COUNTS)
        settled = terms.options
        for role, denied in (("group", terms.ungrouped), ("time", terms.unordered)):
            if settled[role] is None and (denied or options.get(role) is False):
                settled[role] = False
        for role, value in options.items():
            if role in settled and value is not None and value is not settled[role]:
                raise InputError(f"A seal is given its {role} when it is made, and never after.")
        if self.cautions:  # the copies were drawn together, so they count as one
            settled["group"] = row_hashes(self.rows, self.names)[keep]
        settings = Settings.of({"seed": terms.seed, **options, **settled})  # type: ignore[typeddict-item]
        table = Table(self.native(keep))
        return SealedSource(
            table, terms.target, settings, offered=offered, sealed=self.sealed[keep]
        )

    @property
    def cautions(self) -> tuple[Caution, ...]:
        if self.terms.copies < _MANY_COPIES * len(self.sides):
            return ()
        message = (
            f"{self.terms.copies:,} of {len(self.sides):,} rows equal an earlier one, and share "
            "its side. If they are separate cases, the score may overstate the error."
        )
        return (
            Caution("identical_rows", message, "Seal with group=False (--no-group), or a key."),
        )
