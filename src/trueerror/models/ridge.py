"""Ridge regression for any plan, each training set standardising the columns for itself."""

from collections.abc import Callable

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.models.grams import LEAST_SHARE, are_sound
from trueerror.models.least_squares import LeastSquares
from trueerror.models.linear_engine import LinearEngine, solved
from trueerror.models.linear_fit import Problem
from trueerror.models.protocol import Facts
from trueerror.splits.plans import EachRow, Plan, Resamples

_SWEEPS = 40


def training_penalties(problem: Problem, moments: Floats) -> tuple[Floats, Bools]:
    """Each training set's penalties from its sums of weights, of columns and of their squares,
    stacked; and whether every column still varies enough to be standardised from sums."""
    variances = moments[2] / moments[0] - (moments[1] / moments[0]) ** 2
    if not problem.objective.standardise:
        return problem.penalties(np.ones_like(variances)), np.ones(len(variances), dtype=bool)
    constant = problem.centred.is_constant
    varied = (variances > LEAST_SHARE * problem.variances) | constant
    return problem.penalties(np.where(varied & ~constant, variances, 1.0)), varied.all(axis=1)


class UnscaledRidge(LeastSquares):
    """With no standardising, every split has the same penalty, and the plain algebra is exact."""

    least_share = 1e-7  # the penalty keeps the rank, so only digits are at stake


class Ridge(LeastSquares):
    def shortcut(self, plan: Plan, predictions: Floats, facts: Facts) -> Ints:
        left = super().shortcut(plan, predictions, facts)
        return np.union1d(left, np.flatnonzero(self.lacks_level(plan)))

    def coefficients(self, plan: Plan, splits: Ints, facts: Facts) -> tuple[Floats, Bools]:
        grams = self.grams.training(plan, splits)
        squares = grams.diagonal(axis1=1, axis2=2)[:, 1:-1]
        moments = np.array(np.broadcast_arrays(grams[:, :1, 0], grams[:, 0, 1:-1], squares))
        penalties, sound = training_penalties(self.problem, moments)
        matrices = grams[:, :-1, :-1] + penalties[:, None, :] * np.eye(self.basis.width)
        sound &= are_sound(matrices, self.problem.information)
        return solved(matrices, grams[:, :-1, -1], sound), sound

    def leave_each_out(self, plan: EachRow, predictions: Floats, facts: Facts) -> Ints:
        problem, gram = self.problem, self.basis.gram
        scales, means = np.sqrt(problem.variances), gram[0, 1:-1] / gram[0, 0]
        inverse = (problem.whitener @ problem.whitener.T)[1:, 1:] * np.outer(scales, scales)
        shrinker, sound = problem.objective.ridge * inverse, np.empty(plan.length, dtype=bool)
        for rows in self.basis.slices():
            z = (self.basis.block(rows)[:, 1:-1] - means) / scales
            slopes = problem.solution[0][1:] * scales
            predictions[rows], sound[rows] = _without_each(
                problem, rows, z, z @ inverse, slopes, lambda vectors: vectors @ shrinker
            )
        return np.flatnonzero(~sound)


class WideRidge(LinearEngine):
    """With more columns than rows, solves for one weight a row instead."""

    fast = True

    def shortcut(self, plan: Plan, predictions: Floats, facts: Facts) -> Ints:
        left = self.lacks_level(plan)
        if isinstance(plan, EachRow):
            predictions[:], sound = self._leave_each_out()
            return np.flatnonzero(left | ~sound)
        problem, mass = self.problem, self.sample.mass
        columns = np.ascontiguousarray(problem.centred.block(slice(None))[:, 1:-1])
        squares = columns**2
        for split in np.flatnonzero(~left):
            masses = plan.counts(np.array([split])) * mass
            sums = masses.sum(keepdims=True), masses @ columns, masses @ squares
            penalties, varied = training_penalties(problem, np.array(np.broadcast_arrays(*sums)))
            left[split] = not varied[0]
            scaled = columns / np.sqrt(penalties[0, 1:])
            means = problem.with_offset(
                _kernel_fit(scaled @ scaled.T, problem.centred.y, masses[0])
            )
            if isinstance(plan, Resamples):
                predictions[split] = means
            else:
                entries = plan.entries(split)
                predictions[entries] = means[plan.rows[entries]]
        return np.flatnonzero(left)

    def _leave_each_out(self) -> tuple[Floats, Bools]:
        problem, mass = self.problem, self.sample.mass
        z = problem.centred.block(slice(None))[:, 1:-1] / np.sqrt(problem.variances)
        z -= mass @ z / mass.sum()
        kernel = z @ z.T
        # Centring leaves the kernel a null direction, which the constant fills at no cost.
        kernel += kernel.diagonal().mean() / len(z) + np.diag(problem.objective.ridge / mass)
        pulls = np.linalg.solve(kernel, z)
        slopes = (problem.centred.y - np.average(problem.centred.y, weights=mass)) @ pulls
        return _without_each(
            problem, slice(None), z, pulls / mass[:, None], slopes, lambda v: v - (v @ z.T) @ pulls
        )


def _kernel_fit(kernel: Floats, y: Floats, masses: Floats) -> Floats:
    """Predictions for all rows, from those with mass, with a free intercept and a unit penalty."""
    used = np.flatnonzero(masses)
    system = kernel[np.ix_(used, used)] + np.diag(1 / masses[used])
    centre = y[used].mean()
    for_y, for_ones = np.linalg.solve(
        system, np.column_stack([y[used] - centre, np.ones(len(used))])
    ).T
    level = for_y.sum() / for_ones.sum()
    return centre + level + (for_y - level * for_ones) @ kernel[used]


def _without_each(
    problem: Problem,
    rows: slice,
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
    total, mass = sample.mass.sum(), sample.mass[rows]
    stretch = total / (total - mass)
    departures = y[rows] - problem.centred.mean
    remaining = 1 - mass * stretch * np.vecdot(z, gains)
    sound = remaining > 1e-8
    reach = mass * stretch / np.where(sound, remaining, np.inf)
    plain = slopes - gains * (reach * (departures - z @ slopes))[:, None]
    left_out = plain
    drift = stretch[:, None] * (1 - (mass * stretch / total)[:, None] * z**2) - 1
    sound &= (drift > -0.9).all(axis=1) & (stretch < 1.5)
    drift[~sound] = 0
    for _ in range(_SWEEPS):
        pushed = shrink(drift * left_out)
        latest = plain - pushed - gains * (reach * np.vecdot(z, pushed))[:, None]
        change, left_out = latest - left_out, latest
        settled = np.vecdot(change, change) <= 1e-22 * np.vecdot(latest, latest)
        if settled.all():
            break
    sound &= settled
    return sample.y[rows] - stretch * (departures - np.vecdot(z, left_out)), sound
