"""A seal's rows, in the forms that models and files need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from trueerror.data.arrays import Bools, Ints
from trueerror.data.columns import codes_of
from trueerror.data.sample import Source
from trueerror.data.settings import Options, Settings
from trueerror.data.table import Table
from trueerror.data.times import ranks_in_time
from trueerror.errors import Caution, InputError, unknown
from trueerror.sealing.hashing import row_hashes
from trueerror.sealing.sides import SEALED, TRAINING, UNUSED, Sides
from trueerror.sealing.tables import column_names, to_native
from trueerror.sealing.terms import Terms

_MANY_COPIES = 0.05


@dataclass(frozen=True, eq=False)
class SealedSource(Source):
    """`idle` columns, such as the key, predict only where a formula names them."""

    idle: tuple[str, ...] = ()

    def predictors(self, *besides: str) -> list[str]:
        return super().predictors(*besides, *self.idle)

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

    def native(self, keep: Bools) -> Any:
        return to_native(self.rows, keep, self.terms.library)

    def require_column(self, name: Any) -> str:
        if not isinstance(name, str | int):
            raise InputError("Name a column of the seal: an array could not reach its sealed rows.")
        if str(name) not in self.names:
            raise unknown("column", name, self.names)
        return str(name)

    def target(self, given: Any) -> str | None:
        fixed = self.terms.target
        if given is not None and fixed not in (None, self.require_column(given)):
            raise InputError(f"This seal's target is {fixed!r}, not {given!r}.")
        return fixed if given is None else str(given)

    def required_target(self, given: Any) -> str:
        if (target := self.target(given)) is None:
            raise InputError("Name the target (--target), since the seal was made without one.")
        return target

    def source(self, keep: Bools, target: Any, options: Options, drop: Sequence[str]) -> Source:
        settled = self.terms.options
        if clash := [name for name in options if name in settled]:
            raise InputError(f"The {clash[0]} is set when the seal is made, and cannot change.")
        if self.cautions:  # the copies were drawn together, so they count as one
            settled["group"] = row_hashes(self.rows, self.names)[keep]
        settings = Settings.of({"seed": self.terms.seed, **options, **settled})  # type: ignore[typeddict-item]
        idle = (self.key, *map(self.require_column, drop))
        return SealedSource(Table(self.native(keep)), target, settings, idle=idle)

    @property
    def cautions(self) -> tuple[Caution, ...]:
        if self.terms.copies < _MANY_COPIES * len(self.sides):
            return ()
        message = (
            f"{self.terms.copies:,} of {len(self.sides):,} rows equal an earlier one, and share "
            "its side. If they are separate cases, the sealed rows overstate the error."
        )
        return (Caution("identical_rows", message, "Seal with a key that tells them apart."),)
