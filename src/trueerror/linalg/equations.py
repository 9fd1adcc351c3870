"""The normal equations of a weighted, penalised fit, solved by columns or else by rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from trueerror.data.arrays import Floats, Rows
from trueerror.execution.threads import each_of
from trueerror.linalg.basis import Basis

_NUDGE = 1e-14


@dataclass(frozen=True, eq=False)
class Equations:
    """A = XᵀWX + diag(penalty). Unless `reweighted`, W is the basis's own. Each subclass gives the
    same answers without forming A."""

    basis: Basis
    penalty: Floats
    reweighted: Floats | None = None

    def at(self, weights: Floats) -> Self:
        return replace(self, reweighted=weights)

    @property
    def weights(self) -> Floats:
        return self.basis.weights if self.reweighted is None else self.reweighted

    @cached_property
    def matrix(self) -> Floats:
        own = self.reweighted is None
        products = self.basis.gram[:-1, :-1] if own else self.basis.products(self.weights)
        return products + np.diag(self.penalty)

    def step(self, scores: Floats, coefficients: Floats) -> Floats:
        """Newton's: A⁻¹(Xᵀ scores − penalty × coefficients)."""
        return nudged_solve(self.matrix, self.basis.sums(scores) - self.penalty * coefficients)

    def least_squares(self) -> Floats:
        """The coefficients for the basis's y."""
        if type(self) is Equations and self.reweighted is None:
            return np.linalg.solve(self.matrix, self.basis.gram[:-1, -1])
        return self.step(
            self.weights * (self.basis.y - self.basis.centre), np.zeros(self.basis.width)
        )

    @cached_property
    def whitener(self) -> Floats:
        """V such that VVᵀ = A⁻¹."""
        return whitener_of(self.matrix)

    def scaled_inverse(self, scales: Floats) -> Callable[[Floats], Floats]:
        """Multiplies rows by A⁻¹ for the slopes alone, their columns being divided by `scales`."""
        whitener = self.whitener[1:] * scales[:, None]
        inverse = whitener @ whitener.T
        return lambda rows: rows @ inverse

    def whitened(self, rows: Rows) -> Floats:
        """Rows u such that uᵢ·uⱼ = xᵢᵀA⁻¹xⱼ: how far a unit of row j's score moves row i's η."""
        return self.basis.times(rows, self.whitener.T).T

    def quadratic_forms(self) -> Floats:
        """xᵀA⁻¹x for each row. Times its weight, that is the row's leverage."""
        return self._squared_lengths(self.whitener, self.basis.slices())

    def _squared_lengths(self, transform: Floats, parts: Iterable[slice]) -> Floats:
        def of(rows: slice) -> Floats:
            moved = self.basis.times(rows, transform.T)
            return np.einsum("pn,pn->n", moved, moved)

        return np.concatenate(each_of(of, parts))

    def degrees_of_freedom(self) -> float:
        """The trace of the hat matrix."""
        return float(self.basis.width - self.penalty @ np.vecdot(self.whitener, self.whitener))


def whitener_of(matrix: Floats) -> Floats:
    """Under separation some directions lose all their curvature, and get that of rounding."""
    try:
        return np.linalg.inv(np.linalg.cholesky(matrix)).T
    except np.linalg.LinAlgError:
        norms = np.sqrt(np.maximum(matrix.diagonal(), 1e-200))
        sizes, axes = np.linalg.eigh(matrix / norms / norms[:, None])
        return axes / np.sqrt(np.maximum(sizes, _NUDGE)) / norms[:, None]


def nudged_solve(matrix: Floats, side: Floats) -> Floats:
    """For a matrix that may be singular, as above."""
    try:
        return np.linalg.solve(matrix + np.diag(_NUDGE * matrix.diagonal() + 1e-300), side)
    except np.linalg.LinAlgError:
        whitener = whitener_of(matrix)
        return whitener @ (side @ whitener)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByRows(Equations):
    """For a ridge on more columns than rows, with a free intercept: one unknown a row.

    `kernel` is K = X diag(1 / penalty) Xᵀ, and the system is B = I + W½KW½.
    """

    kernel: Floats

    @classmethod
    def of(cls, basis: Basis, penalty: Floats) -> Self:
        scaled = basis.columns()[:, 1:] / np.sqrt(penalty[1:])
        return cls(basis, penalty, kernel=scaled @ scaled.T)

    def _system(self, rows: Rows) -> tuple[Floats, Floats]:
        roots = np.sqrt(self.weights[rows])
        system = self.kernel[rows][:, rows] * roots
        system *= roots[:, None]
        system.flat[:: len(roots) + 1] += 1
        return system, roots

    def step(self, scores: Floats, coefficients: Floats) -> Floats:
        """From the fit to the working response, since Woodbury's formula would cancel digits."""
        columns, rows = self.basis.columns(), np.flatnonzero(self.weights)
        system, roots = self._system(rows)
        response = roots * (columns @ coefficients)[rows] + scores[rows] / roots
        for_response, for_ones = np.linalg.solve(system, np.column_stack([response, roots])).T
        level, duals = roots @ for_response / (roots @ for_ones), np.zeros(len(columns))
        duals[rows] = roots * (for_response - level * for_ones)
        return np.append(level, (duals @ columns)[1:] / self.penalty[1:]) - coefficients

    @cached_property
    def _hat(self) -> Floats:
        """W½XA⁻¹XᵀW½."""
        system, roots = self._system(slice(None))
        inverse = np.linalg.inv(system)
        for_ones = inverse @ roots
        return np.eye(len(roots)) - inverse + np.outer(for_ones, for_ones / (roots @ for_ones))

    def whitened(self, rows: Rows) -> Floats:
        # Copies of a row make the hat matrix singular.
        factor = np.linalg.cholesky(self._hat + 1e-7 * np.diag(self._hat.diagonal() + 1))
        return factor[rows] / np.sqrt(self.weights[rows, None])

    def quadratic_forms(self) -> Floats:
        return self._hat.diagonal() / self.weights

    def degrees_of_freedom(self) -> float:
        return float(self._hat.trace())
