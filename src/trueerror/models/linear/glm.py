"""GLMs for any plan: a batch of training sets steps from the full fit to convergence together."""

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.linalg.grams import are_sound
from trueerror.models.base import FitLog
from trueerror.models.linear.engine import CoefficientEngine
from trueerror.models.linear.ridge import training_penalties
from trueerror.splits.plans import EachRow, Plan


class Glm(CoefficientEngine):
    approximates_loo = True

    def cells(self, plan: Plan) -> int:
        return 4 * (plan.length + self.basis.width**2)

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        left = super().shortcut(plan, predictions, log)
        if self.problem.objective.penalty:
            left = np.union1d(left, np.flatnonzero(self.lacks_level(plan)))
        return self.from_nothing(plan, left, predictions, log)

    def coefficients(self, plan: Plan, splits: Ints, log: FitLog) -> tuple[Floats, Bools]:
        problem, likelihood = self.problem, self.problem.likelihood
        counts = problem.normalised(plan.counts(splits))
        penalties, sound = self._penalties(counts)
        if isinstance(plan, EachRow):
            rows = self.basis.columns(splits) * np.sqrt(problem.hessian.weights[splits, None])
            unpenalised = problem.hessian.matrix - np.diag(problem.penalty)
            hessians: Floats = unpenalised - rows[:, :, None] * rows[:, None, :]
        else:
            hessians = likelihood.information(counts * problem.hessian.weights)
        hessians += penalties[:, None, :] * np.eye(self.basis.width)
        sound &= are_sound(hessians, problem.hessian.matrix)
        coefficients = np.tile(problem.solution.coefficients, (len(splits), 1))
        usable = slice(None) if sound.all() else sound.copy()
        found, converged = likelihood.refine(
            counts[usable], coefficients[usable], np.linalg.inv(hessians[usable]), penalties[usable]
        )
        sound[usable] = converged
        coefficients[sound] = found[converged]
        return coefficients, sound

    def _penalties(self, counts: Floats) -> tuple[Floats, Bools]:
        problem = self.problem
        if not problem.objective.penalty.rescales:
            return np.tile(problem.penalty, (len(counts), 1)), np.ones(len(counts), dtype=bool)
        variances = self.basis.variances_under(counts * self.sample.weights)
        penalties, varied = training_penalties(problem, variances)
        return penalties, np.asarray(varied.all(axis=1))
