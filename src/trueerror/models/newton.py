"""Maximum likelihood for GLMs: one fit from nothing, or many from a nearby start."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, blocks
from trueerror.errors import FitError
from trueerror.metrics.families import Link
from trueerror.models.grams import pair_products, weighted_grams

_STEPS = 100
_NEARBY_STEPS = 30
_SETTLED = 1e-10  # in deviance; Newton's next step would gain about its square
CONVERGED = 1e-13  # the same, for steps that converge more slowly


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Rows of a GLM. Penalties are on the squared coefficients, and are added to the deviance."""

    link: Link
    columns: Floats
    y: Floats
    weights: Floats
    offset: Floats | None

    def predictor(self, coefficients: Floats) -> Floats:
        eta = coefficients @ self.columns.T
        return eta if self.offset is None else eta + self.offset

    @cached_property
    def _products(self) -> Floats | None:
        size = self.columns.size * self.columns.shape[1] // 2
        return pair_products(self.columns) if size <= 2 * BATCH_CELLS else None

    @cached_property
    def _unit(self) -> float:
        """About one row's deviance, so that tiny weights or rates do not pass for convergence."""
        rate = np.average(self.y, weights=self.weights) if self.link.has_units else 1
        return float(self.weights.mean() * (min(rate, 1) or 1))

    def information(self, curvatures: Floats) -> Floats:
        products = self._products if len(curvatures) > 1 else None
        return weighted_grams(self.columns, curvatures, products)

    def solve(self, penalty: Floats) -> tuple[Floats, bool]:
        """The coefficients, and whether they were running off to infinity: separation."""

        def cost(coefficients: Floats) -> float:
            rows = self.weights @ self.link.cost(self.y, self.predictor(coefficients))
            return float(rows + penalty @ coefficients**2 / 2)

        with np.errstate(all="ignore"):
            coefficients = self._start(penalty)
            current = cost(coefficients)
            for _ in range(_STEPS):
                eta = self.predictor(coefficients)
                scores = self.weights * self.link.score(self.y, eta)
                gradient = scores @ self.columns - penalty * coefficients
                step = self._step(
                    self.weights * self.link.curvature(self.y, eta), penalty, gradient
                )
                gain = step @ gradient
                if gain < _SETTLED * self._unit:
                    # Nothing is left to gain, yet some prediction still moves by a whole step.
                    drift = np.abs(self.columns @ step) > 0.05 + 1e-3 * np.abs(eta)
                    return coefficients + step, bool(drift.any())
                while not (lower := cost(coefficients + step)) <= current + 1e-12 * abs(current):
                    step /= 2
                    if not np.isfinite(current + gain):
                        raise FitError("No coefficients give valid means. Try link='log'.")
                coefficients, current = coefficients + step, lower
        raise FitError(f"The fit did not converge in {_STEPS} steps.")

    def _start(self, penalty: Floats) -> Floats:
        """The coefficients nearest to predicting the mean everywhere."""
        mean = np.average(self.y, weights=self.weights)
        eta = self.link.of_mean(np.array([mean if 0 < mean != 1 else 0.5]))
        wanted = eta - (0 if self.offset is None else np.average(self.offset, weights=self.weights))
        return self._step(self.weights, penalty, wanted * (self.weights @ self.columns))

    def _step(self, curvatures: Floats, penalty: Floats, gradient: Floats) -> Floats:
        hessian = self.information(curvatures[None])[0]
        # Under separation some directions lose all their curvature.
        hessian[np.diag_indices_from(hessian)] = hessian.diagonal() * (1 + 1e-14) + penalty + 1e-300
        return np.linalg.solve(hessian, gradient)

    def refine(
        self,
        counts: Floats,
        starts: Floats,
        inverses: Floats,
        penalties: Floats,
        tolerance: float = CONVERGED,
    ) -> tuple[Floats, Bools]:
        """Quasi-Newton steps for many training sets at once, from their `inverses` of the Hessian.

        A coefficient whose row of the inverse is zero stays as it starts. Returns the
        coefficients, and which sets converged with no sign of separation.
        """
        found, converged = starts.copy(), np.zeros(len(starts), dtype=bool)
        active, masses, inverses = np.arange(len(starts)), counts * self.weights, inverses.copy()
        ceiling = 1e3 * inverses.diagonal(axis1=1, axis2=2)
        with np.errstate(all="ignore"):
            gradient = self._gradients(masses, found) - penalties * found
            for _ in range(_NEARBY_STEPS):
                step = np.einsum("bij,bj->bi", inverses, gradient)
                gain = np.vecdot(step, gradient)
                found[active] += step
                steady = (inverses.diagonal(axis1=1, axis2=2) <= ceiling[active]).all(axis=1)
                done = gain < tolerance * self._unit
                converged[active] = done & steady
                going = ~done & steady & np.isfinite(gain)
                if not going.any():
                    break
                if not going.all():
                    active, masses, inverses = active[going], masses[going], inverses[going]
                    step, gradient = step[going], gradient[going]
                latest = self._gradients(masses, found[active]) - penalties[active] * found[active]
                _update(inverses, step, gradient - latest)
                gradient = latest
        return found, converged

    def _gradients(self, masses: Floats, coefficients: Floats) -> Floats:
        if len(masses) > 1 and (coefficients == coefficients[0]).all():  # as at the first step
            scores = self.link.score(self.y, self.predictor(coefficients[0]))
            return masses @ (self.columns * scores[:, None])
        gradients = np.empty_like(coefficients)
        for batch in blocks(len(masses), len(self.y), 60_000, least=4):
            scores = self.link.score(self.y, self.predictor(coefficients[batch]))
            scores *= masses[batch]
            gradients[batch] = scores @ self.columns
        return gradients


def _update(inverses: Floats, step: Floats, change: Floats) -> None:
    """The BFGS update, in place."""
    moved = np.einsum("bij,bj->bi", inverses, change)
    overlap = np.vecdot(step, change)[:, None]
    half = (step * (1 + np.vecdot(change, moved)[:, None] / overlap) / 2 - moved) / overlap
    inverses += np.stack([half, step], axis=2) @ np.stack([step, half], axis=1)
