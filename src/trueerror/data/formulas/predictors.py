"""A formula's right-hand side with the rows that it reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.columns import Columns, Factor, require_finite
from trueerror.data.formulas.expression import Expression
from trueerror.data.formulas.formula import Term
from trueerror.errors import Caution, InputError, listing


@dataclass(frozen=True, eq=False)
class Predictors:
    """Where each fit is to fill the gaps, `imputed` names the numeric columns that have some."""

    columns: Columns
    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    imputed: tuple[str, ...] | None = None

    def take(self, rows: Ints) -> "Predictors":
        return replace(self, columns=self.columns.take(rows))

    def keeping(self, positions: Sequence[int] | Ints) -> "Predictors":
        return replace(self, terms=tuple(self.terms[position] for position in positions))


def columns_of(terms: Sequence[Term], offsets: Sequence[Expression] = ()) -> list[str]:
    parts = (part for term in (*terms, offsets) for part in term)
    return list(dict.fromkeys(name for part in parts for name in part.columns))


def idle_columns(
    columns: Columns, gaps: Mapping[str, Bools], named: Collection[str]
) -> list[Caution]:
    """What `.` leaves out, unless the formula names it: a column that would cost every row, or
    that would spend a coefficient on each."""
    empty = [name for name, rows in gaps.items() if rows.all()]
    labels = [name for name, factor in columns.factors.items() if factor.names_rows]
    cautions = []
    for code, found, reason in (
        ("empty_columns", empty, "no value in any row"),
        ("naming_columns", labels, "text that is different in most rows"),
    ):
        if names := tuple(name for name in found if name not in named):
            message = f"Left out {listing(names)}, with {reason}."
            cautions.append(Caution(code, message, columns=names, quiet=True))
    return cautions


def total_offset(offsets: Sequence[Expression], columns: Columns, ids: Ints) -> Floats | None:
    total = None
    for offset in offsets:
        values = offset.evaluate(columns, {})
        if isinstance(values, Factor) or values.ndim != 1 or offset.learns:
            raise InputError(f"The offset {offset.label} must be one number a row, from that row.")
        require_finite(values, f"The offset {offset.label}", ids)
        total = np.add(values, 0 if total is None else total)
    return total
