"""Ridge regression for any plan, each training set standardising the columns for itself."""

from collections.abc import Callable

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, blocks
from trueerror.execution.threads import each_of
from trueerror.linalg.basis import variances_from
from trueerror.linalg.grams import LEAST_SHARE, are_sound
from trueerror.models.base import FitLog
from trueerror.models.linear.engine import solved
from trueerror.models.linear.least_squares import LeastSquares
from trueerror.models.linear.problem import Problem
from trueerror.splits.plans import EachRow, Plan

_SWEEPS = 40
_CELLS = 60_000  # a sweep holds half a dozen such arrays


def training_penalties(problem: Problem, variances: Floats) -> tuple[Floats, Bools]:
    """The penalties for a training set's variances, and which columns still vary enough to be
    standardised from sums."""
    constant = problem.centred.is_constant
    varied = (variances > LEAST_SHARE * problem.variances) | constant
    return problem.penalties(np.where(varied & ~constant, variances, 1.0)), varied


class RidgeEngine(LeastSquares):
    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        left = super().shortcut(plan, predictions, log)
        return np.union1d(left, np.flatnonzero(self.lacks_level(plan)))

    def coefficients(self, plan: Plan, splits: Ints, log: FitLog) -> tuple[Floats, Bools]:
        grams = self.grams.training(plan, splits)
        variances = variances_from(grams[:, 0, :-1], grams.diagonal(axis1=1, axis2=2)[:, :-1])
        penalties, varied = training_penalties(self.problem, variances)
        matrices = grams[:, :-1, :-1] + penalties[:, None, :] * np.eye(self.basis.width)
        sound = varied.all(axis=1) & are_sound(matrices, self.problem.hessian.matrix)
        return solved(matrices, grams[:, :-1, -1], sound), sound

    def leave_each_out(self, plan: EachRow, predictions: Floats, log: FitLog) -> Ints:
        predictions[:], sound = each_out_by_columns(self.problem)
        return np.flatnonzero(~sound)


def each_out_by_columns(problem: Problem) -> tuple[Floats, Bools]:
    basis, ridge = problem.basis, problem.objective.penalty.strength
    scales, means = np.sqrt(problem.variances), basis.gram[0, 1:-1] / basis.gram[0, 0]
    solve, shrink = (problem.hessian.scaled_inverse(s) for s in (scales, scales * ridge**0.5))
    slopes, total = problem.solution.coefficients[1:] * scales, float(basis.weights.sum())

    def of(rows: slice) -> tuple[Floats, Bools]:
        z = (basis.block(rows)[:, 1:-1] - means) / scales
        return _without_each(problem, rows, total, z, solve(z), slopes, shrink)

    parts = each_of(of, blocks(basis.length, basis.width, _CELLS, least=128))
    return np.concatenate([found for found, _ in parts]), np.concatenate([ok for _, ok in parts])


def each_out_by_rows(problem: Problem) -> tuple[Floats, Bools]:
    basis, weights = problem.centred, problem.sample.weights
    z, total = basis.columns()[:, 1:] / np.sqrt(problem.variances), float(weights.sum())
    z -= weights @ z / total
    kernel = z @ z.T
    # Centring leaves the kernel a null direction, which the constant fills at no cost.
    kernel += kernel.diagonal().mean() / len(z) + np.diag(
        problem.objective.penalty.strength / weights
    )
    pulls = np.linalg.solve(kernel, z)
    slopes, gains = (basis.y - basis.mean) @ pulls, pulls / weights[:, None]
    return _without_each(
        problem, slice(None), total, z, gains, slopes, lambda v: v - v @ z.T @ pulls
    )


def _without_each(
    problem: Problem,
    rows: slice,
    total: float,
    z: Floats,
    gains: Floats,
    slopes: Floats,
    shrink: Callable[[Floats], Floats],
) -> tuple[Floats, Bools]:
    """Exact leave-one-out predictions for standardised rows `z`, and which of them converged.

    With A = ZᵀWZ + λI, `gains` is ZA⁻¹ and `shrink` multiplies by λA⁻¹. Sherman–Morrison removes
    a row from A. Its removal also changes each column's variance, and so the penalty, by a small
    share `drift`; a fixed-point iteration takes that in, gaining about a factor `drift` a sweep.
    """
    sample, y = problem.sample, problem.centred.y
    weights = sample.weights[rows]
    stretch = total / (total - weights)
    departures = y[rows] - problem.centred.mean
    remaining = 1 - weights * stretch * np.vecdot(z, gains)
    sound = remaining > 1e-8
    inflation = weights * stretch / np.where(sound, remaining, np.inf)
    plain = slopes - gains * (inflation * (departures - z @ slopes))[:, None]
    left_out = plain
    drift = stretch[:, None] * (1 - (weights * stretch / total)[:, None] * z**2) - 1
    sound &= (drift > -0.9).all(axis=1) & (stretch < 1.5)
    drift[~sound] = 0
    for _ in range(_SWEEPS):
        pushed = shrink(drift * left_out)
        latest = plain - pushed - gains * (inflation * np.vecdot(z, pushed))[:, None]
        change, left_out = latest - left_out, latest
        settled = np.vecdot(change, change) <= 1e-22 * np.vecdot(latest, latest)
        if settled.all():
            break
    sound &= settled
    return sample.y[rows] - stretch * (departures - np.vecdot(z, left_out)), sound
