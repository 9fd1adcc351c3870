"""The design matrix of a formula's terms, with what it learned from its training rows."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.columns import Column, Columns, Factor, require_finite, require_squarable
from trueerror.data.formulas.expression import Expression
from trueerror.data.formulas.formula import Term, term_label
from trueerror.data.formulas.functions import State
from trueerror.data.matrix import Matrix, SparseMatrix

# Past both of these, a factor's columns are kept sparse.
_MANY_LEVELS = 50
_MANY_CELLS = 100_000


@dataclass(eq=False)
class Variable:
    """An expression as the training rows defined it. A factor has `levels`, and their `shares`."""

    expression: Expression
    state: dict[int, State] = field(default_factory=dict)
    width: int = 1
    levels: tuple[Any, ...] = ()
    shares: Floats | None = None
    spans_constant: bool = False

    def learn(self, columns: Columns, weights: Floats) -> Column:
        values = self.expression.evaluate(columns, self.state)
        if isinstance(values, Factor):
            totals = np.bincount(values.codes, weights, len(values.levels))
            seen = np.flatnonzero(totals)
            what = f"The number of levels of {self.expression.label!r}"
            limits.refuse_beyond(limits.LEVELS, len(seen), what)
            self.levels = tuple(values.levels[code] for code in seen)
            self.shares, self.width = totals[seen] / totals.sum(), len(seen)
            self.spans_constant = True
        elif values.ndim == 2:
            self.width = values.shape[1]
            self.spans_constant = self.width > 1 and np.allclose(values.sum(axis=1), 1, 1e-12, 0)
        elif self.expression.is_logical:  # as in R, a column for false and one for true
            self.width, self.spans_constant = 2, True
        return values

    def codes(self, values: Column) -> Ints:
        """Each row's position in `levels`, or -1 for a level that training did not see."""
        factor = values if isinstance(values, Factor) else Factor.of(values)
        known = {level: code for code, level in enumerate(self.levels)}
        return np.array([known.get(level, -1) for level in factor.levels], np.intp)[factor.codes]

    def encode(self, values: Column, reduced: bool, sparse: bool = False) -> Floats:
        if self.shares is None:
            numbers = np.asarray(values)
            if numbers.ndim == 1 and self.width == 2:
                numbers = np.column_stack([1 - numbers, numbers])
            return numbers.reshape(-1, self.width)[:, int(reduced) :]
        # An unseen level is the mixture of those seen, and so gets their average effect.
        codes, first = self.codes(values), int(reduced)
        if sparse:
            from scipy.sparse import csr_array, eye_array, vstack

            own = eye_array(self.width, self.width - first, k=-first, format="csr")
            return vstack([own, csr_array(self.shares[None, first:])], "csr")[codes]
        dummies = np.equal(codes, np.arange(first, self.width)[:, None]).astype(float).T
        dummies[codes < 0] = self.shares[first:]
        return dummies

    def names(self, reduced: bool) -> list[str]:
        label = self.expression.label
        if self.levels:
            shown = (
                f"{level:.15g}" if isinstance(level, float) else level for level in self.levels
            )
            return [f"{label}[{level}]" for level in shown][reduced:]
        if self.expression.is_logical and self.width == 2:
            return [label] if reduced else [f"{label}[False]", f"{label}[True]"]
        numbered = [f"{label}[{number + 1}]" for number in range(self.width)]
        return [label] if self.width == 1 else numbered[reduced:]

    def departures(self, reduced: bool, shares: Floats | None = None) -> Floats:
        """Maps coefficients to each level's departure from the average effect, weighted by its
        share. The sum of their squares does not depend on which level is the reference."""
        shares = self.shares if shares is None else shares
        if shares is None:
            return np.eye(self.width - reduced)
        seen = shares > 0
        centred = np.eye(self.width) - np.outer(reduced | ~seen, shares)
        return np.sqrt(shares + ~seen)[:, None] * centred[:, int(reduced) :]


class Design:
    """Learns from `columns`; `matrix` is theirs. The intercept is a flag, never a column."""

    def __init__(
        self, intercept: bool, terms: Sequence[Term], columns: Columns, weights: Floats, ids: Ints
    ) -> None:
        self.intercept = intercept
        self.terms = tuple(terms)
        self._plain = not columns.factors and columns.names == [
            term[0].label if len(term) == 1 and term[0].tree is None else None for term in terms
        ]
        learning = {} if self._plain else self.variables
        values = {key: variable.learn(columns, weights) for key, variable in learning.items()}
        self.factors = [variable for variable in learning.values() if variable.levels]
        self.learns = any(variable.expression.learns for variable in learning.values())
        self.width = len(terms) if self._plain else sum(s.stop - s.start for s in self.spans)
        limits.refuse_beyond(limits.COLUMNS, self.width, "The number of design columns")
        if len(columns) > limits.GRAM_COLUMNS:  # with fewer rows, ridge can solve by rows instead
            limits.require_solvable(self.width)
        self.matrix = self._built(columns, values, ids)
        self.codes = [part.codes(values[part.expression.key]) for part in self.factors]

    @cached_property
    def variables(self) -> dict[Any, Variable]:
        return {part.key: Variable(part) for term in self.terms for part in term}

    @cached_property
    def codings(self) -> list[list[tuple[Variable, bool]]]:
        return list(self._codings())

    @cached_property
    def spans(self) -> list[slice]:
        widths = (prod(part.width - reduced for part, reduced in term) for term in self.codings)
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]

    def without_rows(self) -> "Design":
        """What `apply` needs."""
        design = copy(self)
        del design.matrix, design.codes
        return design

    def apply(self, columns: Columns, ids: Ints) -> tuple[Matrix, Bools]:
        """The matrix of other rows, and which of them have a level that training did not see."""
        needed = {} if self._plain else self.variables
        values = {
            key: part.expression.evaluate(columns, part.state) for key, part in needed.items()
        }
        unseen = np.zeros(len(columns), dtype=bool)
        for part in self.factors:
            unseen |= part.codes(values[part.expression.key]) < 0
        return self._built(columns, values, ids), unseen

    def _built(self, columns: Columns, values: dict[Any, Column], ids: Ints) -> Matrix:
        if self._plain:
            return columns.numbers
        many = [len(term) == 1 and len(term[0][0].levels) > _MANY_LEVELS for term in self.codings]
        dense = sum(
            span.stop - span.start for span, wide in zip(self.spans, many, strict=True) if not wide
        )
        is_sparse = any(many) and 2 * dense < self.width and len(columns) * self.width > _MANY_CELLS
        size = 8 * len(columns) * (dense if is_sparse else self.width)
        limits.refuse_beyond(limits.DESIGN_BYTES, size, "The design matrix's size in bytes")
        for key, value in values.items():
            expression = self.variables[key].expression
            if expression.tree is not None and not isinstance(value, Factor):
                require_finite(value, expression.label, ids)
                require_squarable(value, expression.label)
        parts = [
            reduce(
                _crossed,
                [
                    part.encode(values[part.expression.key], cut, wide and is_sparse)
                    for part, cut in term
                ],
            )
            for term, wide in zip(self.codings, many, strict=True)
        ]
        return (SparseMatrix if is_sparse else Matrix)(parts, len(columns))

    @cached_property
    def _present(self) -> set[frozenset[Any]]:
        return {frozenset(part.key for part in term) for term in self.terms}

    def _codings(self) -> Iterator[list[tuple[Variable, bool]]]:
        """R's rule: a factor drops its first level if the rest of its term is in the model."""
        constant = self.intercept
        for term in self.terms:
            coding = []
            for part in term:
                variable = self.variables[part.key]
                reduced = variable.spans_constant and self._has_margin(term, part, constant)
                constant |= len(term) == 1 and variable.spans_constant
                coding.append((variable, reduced))
            yield coding

    def _has_margin(self, term: Term, part: Expression, constant: bool) -> bool:
        rest = frozenset(other.key for other in term if other.key != part.key)
        return rest in self._present if rest else constant

    @property
    def is_fixed(self) -> bool:
        """Whether the columns span the same space whichever rows they are learned from."""
        return not self.learns or all(
            part.is_affine and self._has_margin(term, part, self.intercept)
            for term in self.terms
            for part in term
            if part.learns
        )

    @property
    def labels(self) -> list[str]:
        return [term_label(term) for term in self.terms]

    @property
    def names(self) -> list[str]:
        return [
            ":".join(parts)
            for term in self.codings
            for parts in product(*(part.names(reduced) for part, reduced in term))
        ]

    def departures(self) -> Iterator[tuple[slice, Floats]]:
        """For each term, its columns and the size of its effects, as in `Variable.departures`."""
        for span, term in zip(self.spans, self.codings, strict=True):
            yield span, reduce(_kronecker, [part.departures(reduced) for part, reduced in term])

    def ties(self, weights: Floats) -> Floats:
        """Rows C such that Cβ = 0 gives the average effect to levels that have no weight."""
        ties = [np.empty((0, self.width))]
        for factor, codes in zip(self.factors, self.codes, strict=True):
            shares = np.bincount(codes, weights, factor.width) / weights.sum()
            for span, term in zip(self.spans, self.codings, strict=True):
                if shares.all() or factor not in [part for part, _ in term]:
                    continue
                maps = [
                    part.departures(cut, shares)[shares == 0]
                    if part is factor
                    else np.eye(part.width - cut)
                    for part, cut in term
                ]
                tie = reduce(_kronecker, maps)
                ties.append(np.pad(tie, ((0, 0), (span.start, self.width - span.stop))))
        return np.vstack(ties)


def _kronecker(left: Floats, right: Floats) -> Floats:
    return np.kron(left, right)


def _crossed(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
