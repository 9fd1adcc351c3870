"""A factor of many levels. Its dummies never share a row, so their block of the normal equations
is diagonal, and eliminating it leaves a system the size of the other columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats, Ints, blocks
from trueerror.data.matrix import SparseMatrix
from trueerror.execution.threads import sum_of
from trueerror.linalg.basis import Basis, variances_from
from trueerror.linalg.conditioning import LEAST_SPREAD
from trueerror.linalg.equations import Equations, nudged_solve, whitener_of


class LevelBasis(Basis):
    """`levels` are the dummies of the widest factor, at `span`. The `rest` are at `others`, and
    are sparse too if they hold another such factor."""

    matrix: SparseMatrix

    def __init__(self, matrix: SparseMatrix, intercept: bool, y: Floats, weights: Floats | None):
        super().__init__(matrix, intercept, y, weights)
        for span, _ in matrix.dummies:
            self.shift[span] = 0  # so that they stay sparse
        (span, self.levels), *more = sorted(matrix.dummies, key=lambda each: -each[1].shape[1])
        self.span = slice(span.start + intercept, span.stop + intercept)
        places = np.r_[matrix.places, *(span for span, _ in more)] + intercept
        self.others = np.r_[:intercept, places].astype(np.intp)
        self.rest: Any = np.ones((self.length, intercept + matrix.numbers.width))
        np.subtract(matrix.numbers[:], self.shift[matrix.places], out=self.rest[:, intercept:])
        if more:
            from scipy import sparse

            self.rest = sparse.hstack([sparse.csr_array(self.rest), *(p for _, p in more)], "csr")
        parts = blocks(self.length, matrix.stored, least=self.width * len(self.others))
        self._pieces = [(rows, self.levels[rows].T, self.rest[rows]) for rows in parts]

    @cached_property
    def reference_rows(self) -> Ints:
        return np.flatnonzero(np.diff(self.levels.indptr) == 0)

    def bordered(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """XᵀWX in three parts: the levels' diagonal, the levels by the rest, and the rest."""

        def of(piece: tuple[slice, Any, Any]) -> Floats:
            rows, levels, rest = piece
            weighted = rest * weights[rows, None]
            border = np.column_stack([levels @ weights[rows], _dense(levels @ weighted)])
            corner = np.column_stack([np.zeros(rest.shape[1]), _dense(rest.T @ weighted)])
            return np.vstack([border, corner])

        found, count = sum_of(of, self._pieces), self.levels.shape[1]
        return found[:count, 0], found[:count, 1:], found[count:, 1:]

    def placed(self, of_levels: Floats, of_rest: Floats) -> Floats:
        """One array, with a row for each column of the basis."""
        whole = np.empty((self.width, *of_rest.shape[1:]))
        whole[self.span], whole[self.others] = of_levels, of_rest
        return whole

    def products(self, weights: Floats) -> Floats:
        limits.require_solvable(self.matrix.width)
        diagonal, border, corner = self.bordered(weights)
        products = np.diag(self.placed(diagonal, corner.diagonal()))
        products[:, self.others] = self.placed(border, corner)
        products[self.others] = products[:, self.others].T
        return products

    def sums(self, values: Floats) -> Floats:
        def of(piece: tuple[slice, Any, Any]) -> Floats:
            rows, levels, rest = piece
            return self.placed(levels @ values.T[rows], rest.T @ values.T[rows])

        return sum_of(of, self._pieces).T

    def gram_under(self, weights: Floats) -> Floats:
        y = self.y - self.centre
        gram = np.pad(self.products(weights), (0, 1))
        gram[-1] = gram[:, -1] = np.append(self.sums(weights * y), weights @ y**2)
        return gram

    @cached_property
    def gram(self) -> Floats:
        return self.gram_under(self.weights)

    @cached_property
    def _squares(self) -> Any:
        return self.rest * self.rest

    def variances_under(self, weights: Floats) -> Floats:
        sums = self.sums(weights)
        return variances_from(sums, self.placed(sums[self.span], weights @ self._squares))


def _dense(product: Any) -> Floats:
    return product if isinstance(product, np.ndarray) else product.toarray()


@dataclass(frozen=True)
class _Eliminated:
    """Each level's weight, the inverse of its pivot, and its shrunken means of the rest; then the
    rest's sums of squares, and what is left of their equations."""

    weights: Floats
    inverses: Floats
    means: Floats
    squares: Floats
    reduced: Floats


class ByLevels(Equations):
    """A level that has no weight keeps the coefficient that it had."""

    basis: LevelBasis

    @cached_property
    def parts(self) -> _Eliminated:
        basis, penalty = self.basis, self.penalty[self.basis.span]
        weights, border, corner = basis.bordered(self.weights)
        inverses = np.where(weights > 0, 1 / (weights + penalty + 1e-300), 0)
        means = border * inverses[:, None]
        reduced = corner - border.T @ means
        if basis.intercept:
            # Only the reference level and the penalty tell the intercept from the dummies. Taking
            # the others' sums from the total would lose a reference of little weight.
            rows = basis.reference_rows
            reduced[0] = reduced[:, 0] = self.weights[rows] @ basis.rest[rows] + penalty @ means
        reduced += np.diag(self.penalty[basis.others])
        return _Eliminated(weights, inverses, means, corner.diagonal(), reduced)

    def condition(self) -> float:
        """How many times the rest's sums of squares exceed what the levels leave of them."""
        basis, parts = self.basis, self.parts
        squares = parts.squares + self.penalty[basis.others]
        shifts = np.pad(basis.shift, (int(basis.intercept), 0))[basis.others]
        if (squares <= (LEAST_SPREAD * shifts) ** 2 * self.weights.sum()).any():
            return np.inf
        if basis.intercept:
            squares[0] = parts.reduced[0, 0] or 1
        norms = np.sqrt(squares)
        least = np.linalg.eigvalsh(parts.reduced / norms / norms[:, None]).min(initial=1)
        return float(1 / least) if least > 0 else np.inf

    def step(self, scores: Floats, coefficients: Floats) -> Floats:
        basis, parts = self.basis, self.parts
        gradient = basis.sums(scores) - self.penalty * coefficients
        of_levels = gradient[basis.span]
        side = gradient[basis.others] - of_levels @ parts.means
        if basis.intercept:
            penalty = self.penalty[basis.span]
            shrunk = penalty * (coefficients[basis.span] + parts.inverses * of_levels)
            side[0] = scores[basis.reference_rows].sum() + shrunk[parts.weights > 0].sum()
        slopes = nudged_solve(parts.reduced, side)
        return basis.placed(parts.inverses * of_levels - parts.means @ slopes, slopes)

    @cached_property
    def _of_rest(self) -> Floats:
        """The whitener's columns for the rest."""
        whitener = whitener_of(self.parts.reduced)
        return self.basis.placed(-self.parts.means @ whitener, whitener)

    @cached_property
    def whitener(self) -> Floats:
        basis = self.basis
        whitener = np.diag(basis.placed(np.sqrt(self.parts.inverses), np.zeros(len(basis.others))))
        whitener[:, basis.others] = self._of_rest
        return whitener

    def scaled_inverse(self, scales: Floats) -> Callable[[Floats], Floats]:
        basis, factor = self.basis, self._of_rest[1:] * scales[:, None]
        diagonal = basis.placed(self.parts.inverses, np.zeros(len(basis.others)))[1:] * scales**2
        return lambda rows: rows * diagonal + rows @ factor @ factor.T

    def quadratic_forms(self) -> Floats:
        basis = self.basis
        of_rest = self._squared_lengths(self._of_rest, blocks(basis.length, len(basis.others)))
        return of_rest + basis.levels @ self.parts.inverses

    def degrees_of_freedom(self) -> float:
        return float(self.weights @ self.quadratic_forms())
