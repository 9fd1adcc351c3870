"""Maximum likelihood for GLMs: one fit from nothing, or many from a nearby start."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Rows, blocks
from trueerror.data.matrix import Matrix
from trueerror.errors import FitError
from trueerror.execution.threads import each_of, sum_of
from trueerror.linalg.basis import Basis
from trueerror.linalg.conditioning import PENALISED_CONDITION, condition
from trueerror.linalg.equations import Equations
from trueerror.linalg.grams import inverses_of, pair_products, weighted_grams

STEPS = 100
_NEARBY_STEPS = 30
SETTLED = 1e-10  # in deviance; Newton's next step would gain about its square
_CONVERGED = 1e-13  # the same, for steps that converge more slowly
_FLAT = 1e-14
_CELLS = 60_000  # few enough that a link's temporary arrays stay in the cache
_THINNING = 16  # with many rows, a fit to one in so many gives the start
_ROWS_A_COLUMN = 100  # of those


class Loss(Protocol):
    """A row's cost as a function of η, minus its slope, and a positive curvature: the second
    derivative, if the cost `is_convex`."""

    is_convex: ClassVar[bool]

    def cost(self, y: Floats, eta: Floats) -> Floats: ...
    def score(self, y: Floats, eta: Floats) -> Floats: ...
    def curvature(self, y: Floats, eta: Floats) -> Floats: ...
    def start(self, mean: float) -> Floats: ...
    def scale(self, y: Floats, weights: Floats) -> float: ...


class Solution(NamedTuple):
    """`separated` if the coefficients were running off to infinity."""

    coefficients: Floats
    separated: bool = False


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Rows of a GLM. Penalties are on the squared coefficients, and are added to the deviance."""

    loss: Loss
    basis: Basis
    y: Floats
    weights: Floats
    offset: Floats | None

    @cached_property
    def columns(self) -> Floats:
        return self.basis.columns()

    def predictor(self, coefficients: Floats) -> Floats:
        return self._with_offset(self.basis.predict(coefficients))

    def _with_offset(self, eta: Floats, rows: Rows = slice(None)) -> Floats:
        return eta if self.offset is None else eta + self.offset[rows]

    @cached_property
    def _products(self) -> Floats | None:
        size = self.basis.length * self.basis.width**2 // 2
        return pair_products(self.columns) if size <= 2 * BATCH_CELLS else None

    @cached_property
    def _unit(self) -> float:
        return self.loss.scale(self.y, self.weights)

    def _mean(self, values: Floats) -> float:
        return float(self.weights @ values / self.weights.sum())

    def information(self, curvatures: Floats) -> Floats:
        """XᵀWX for each row of curvatures."""
        basis = self.basis
        if len(curvatures) > 1 and self._products is not None:
            return weighted_grams(self.columns, curvatures, self._products)
        return sum_of(lambda r: weighted_grams(basis.columns(r), curvatures[:, r]), basis.slices())

    def solve(
        self, equations: Equations, start: Floats | None = None, steps: int = STEPS
    ) -> Solution:
        """By Newton's method, halving each step until it gains."""
        settled = (SETTLED if self.loss.is_convex else _CONVERGED) * self._unit
        penalty, absent = equations.penalty, np.flatnonzero(self.weights == 0)

        def cost(eta: Floats, coefficients: Floats) -> float:
            def of(rows: slice) -> float:
                return float(self.weights[rows] @ self.loss.cost(self.y[rows], eta[rows]))

            return sum_of(of, blocks(len(eta), 1, _CELLS)) + float(penalty @ coefficients**2 / 2)

        with np.errstate(all="ignore"):
            coefficients = self._start(equations) if start is None else start
            eta = self.predictor(coefficients[None])[0]
            eta[absent] = 1  # which every link allows
            current = cost(eta, coefficients)
            least_gain, nearest = np.inf, coefficients
            for _ in range(steps):
                scores, curvatures = self._derivatives(eta)
                step = equations.at(curvatures).step(scores, coefficients)
                move = self.basis.predict(step[None])[0]
                move[absent] = 0
                gain = move @ scores - step @ (penalty * coefficients)
                enough = current + 1e-12 * abs(current)
                if gain < settled:
                    separated = bool(drifts(eta, move))
                    # Rounding can spoil a step along which there is next to no curvature.
                    if not separated or cost(eta + move, coefficients + step) <= enough:
                        coefficients = coefficients + step
                    return Solution(coefficients, separated)
                if gain < least_gain:
                    least_gain, nearest = gain, coefficients
                while not (lower := cost(moved := eta + move, coefficients + step)) <= enough:
                    step, move = step / 2, move / 2
                    if not np.isfinite(current + gain):
                        raise FitError("No coefficients give valid means. Try link='log'.")
                coefficients, eta, current = coefficients + step, moved, lower
        # Rows that have run off to where they have no curvature leave the steps to rounding.
        flat = curvatures[self.weights > 0].min() < _FLAT * curvatures.max()
        if flat and self.loss.is_convex and not penalty.any():
            return Solution(nearest, separated=True)
        raise FitError(f"The fit did not converge in {steps} steps.")

    def _derivatives(self, eta: Floats) -> Floats:
        """Each row's weighted score and curvature."""
        found = np.empty((2, len(eta)))

        def fill(rows: slice) -> None:
            for out, derivative in zip(found, (self.loss.score, self.loss.curvature), strict=True):
                np.multiply(self.weights[rows], derivative(self.y[rows], eta[rows]), out=out[rows])

        each_of(fill, blocks(len(eta), 1, _CELLS))
        return found

    def _start(self, equations: Equations) -> Floats:
        """Next to the answer if the rows are many, or else the mean predicted everywhere."""
        basis = self.basis
        is_tall = basis.length >= _THINNING * _ROWS_A_COLUMN * max(basis.width, 10)
        if is_tall and self.loss.is_convex and type(equations) is Equations:
            with suppress(FitError):
                if (found := self._from_thinned(equations.penalty)) is not None:
                    return found
        eta = self.loss.start(self._mean(self.y))
        wanted = eta - (0 if self.offset is None else self._mean(self.offset))
        if basis.intercept:
            return wanted * np.eye(1, basis.width)[0]
        return equations.step(wanted * self.weights, np.zeros(basis.width))

    def _from_thinned(self, penalty: Floats) -> Floats | None:
        """Some of the rows give a start and a Hessian, and then each step needs only a gradient."""
        rows = slice(None, None, _THINNING)
        columns, weights = np.ascontiguousarray(self.basis.columns(rows)), self.weights[rows]
        basis = Basis(Matrix([columns], len(columns)), False, np.zeros(len(columns)), weights)
        equations = Equations(basis, penalty / _THINNING)
        matrix = equations.matrix
        if not matrix.diagonal().all() or condition(matrix) > PENALISED_CONDITION:
            return None
        offset = None if self.offset is None else self.offset[rows]
        thinned = Likelihood(self.loss, basis, self.y[rows], weights, offset)
        found, separated = thinned.solve(equations, steps=_NEARBY_STEPS)
        if separated:
            return None
        curvatures = thinned._derivatives(thinned.predictor(found[None])[0])[1]
        inverse = inverses_of(equations.at(curvatures).matrix[None] * _THINNING)
        refined, converged = self.refine(
            np.ones((1, len(self.y))), found[None], inverse, penalty[None]
        )
        return refined[0] if converged[0] else None

    def refine(
        self,
        counts: Floats,
        starts: Floats,
        inverses: Floats,
        penalties: Floats,
    ) -> tuple[Floats, Bools]:
        """Quasi-Newton steps for many training sets at once, from their `inverses` of the Hessian.

        A coefficient whose row of the inverse is zero stays as it starts. Returns the
        coefficients, and which sets converged with no sign of separation.
        """
        found, converged = starts.copy(), np.zeros(len(starts), dtype=bool)
        active, weights, inverses = np.arange(len(starts)), counts * self.weights, inverses.copy()
        ceiling = 1e3 * inverses.diagonal(axis1=1, axis2=2)
        with np.errstate(all="ignore"):
            gradient = self._gradients(weights, found) - penalties * found
            for _ in range(_NEARBY_STEPS):
                step = np.einsum("bij,bj->bi", inverses, gradient)
                gain = np.vecdot(step, gradient)
                found[active] += step
                steady = (inverses.diagonal(axis1=1, axis2=2) <= ceiling[active]).all(axis=1)
                done = gain < _CONVERGED * self._unit
                converged[active] = done & steady
                going = ~done & steady & np.isfinite(gain)
                if not going.any():
                    break
                if not going.all():
                    active, weights, inverses = active[going], weights[going], inverses[going]
                    step, gradient = step[going], gradient[going]
                latest = self._gradients(weights, found[active]) - penalties[active] * found[active]
                _update(inverses, step, gradient - latest)
                gradient = latest
        return found, converged

    def _gradients(self, weights: Floats, coefficients: Floats) -> Floats:
        alike = len(weights) > 1 and (coefficients == coefficients[0]).all()  # as at the first step

        def of(rows: slice) -> Floats:
            columns = self.basis.columns(rows)
            eta = self._with_offset(coefficients[: 1 if alike else None] @ columns.T, rows)
            scores = self.loss.score(self.y[rows], eta)
            if alike:
                return weights[:, rows] @ (columns * scores.T)
            scores *= weights[:, rows]
            return scores @ columns

        return sum_of(
            of, blocks(len(self.y), max(len(weights), self.basis.width // 4), _CELLS, least=64)
        )


def drifts(eta: Floats, move: Floats) -> Bools:
    """Whether some prediction still moves by a whole step, though nothing is left to gain."""
    return np.asarray((np.abs(move) > 0.05 + 1e-3 * np.abs(eta)).any(axis=-1))


def _update(inverses: Floats, step: Floats, change: Floats) -> None:
    """The BFGS update, in place."""
    moved = np.einsum("bij,bj->bi", inverses, change)
    overlap = np.vecdot(step, change)[:, None]
    half = (step * (1 + np.vecdot(change, moved)[:, None] / overlap) / 2 - moved) / overlap
    inverses += np.stack([half, step], axis=2) @ np.stack([step, half], axis=1)
