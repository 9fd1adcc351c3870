"""GLMs for any plan: a batch of training sets steps from the full fit to convergence together."""

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.models.grams import are_sound
from trueerror.models.linear_engine import CoefficientEngine
from trueerror.models.protocol import Facts
from trueerror.models.ridge import training_penalties
from trueerror.splits.plans import EachRow, Plan

_FAR_STEP = 0.1  # in η; the error of a single Newton step goes with its square


class Glm(CoefficientEngine):
    def cells(self, plan: Plan) -> int:
        return 4 * (plan.length + self.basis.width**2)

    def shortcut(self, plan: Plan, predictions: Floats, facts: Facts) -> Ints:
        left = super().shortcut(plan, predictions, facts)
        if self.problem.objective.ridge:
            left = np.union1d(left, np.flatnonzero(self.lacks_level(plan)))
        return left

    def coefficients(self, plan: Plan, splits: Ints, facts: Facts) -> tuple[Floats, Bools]:
        problem, likelihood = self.problem, self.problem.likelihood
        counts = plan.counts(splits)
        penalties, sound = self._penalties(counts)
        if isinstance(plan, EachRow):
            rows = likelihood.columns[splits] * np.sqrt(problem.curvatures[splits, None])
            unpenalised = problem.information - np.diag(problem.penalty)
            hessians: Floats = unpenalised - rows[:, :, None] * rows[:, None, :]
        else:
            hessians = likelihood.information(counts * problem.curvatures)
        hessians += penalties[:, None, :] * np.eye(self.basis.width)
        sound &= are_sound(hessians, problem.information)
        coefficients = np.tile(problem.solution[0], (len(splits), 1))
        usable = slice(None) if sound.all() else sound.copy()
        found, converged = likelihood.refine(
            counts[usable], coefficients[usable], np.linalg.inv(hessians[usable]), penalties[usable]
        )
        sound[usable] = converged
        coefficients[sound] = found[converged]
        return coefficients, sound

    def _penalties(self, counts: Floats) -> tuple[Floats, Bools]:
        if not self.problem.objective.ridge:
            return np.zeros((len(counts), self.basis.width)), np.ones(len(counts), dtype=bool)
        masses, columns = counts * self.sample.mass, self.problem.likelihood.columns[:, 1:]
        sums = masses.sum(axis=1, keepdims=True), masses @ columns, masses @ columns**2
        return training_penalties(self.problem, np.array(np.broadcast_arrays(*sums)))

    def nearly_each_out(self) -> tuple[Floats, Ints]:
        """Each row's prediction one Newton step away from the full fit (Rad and Maleki), and the
        rows for which one step is not enough."""
        problem, sample = self.problem, self.sample
        reach = np.concatenate(
            [np.square(problem.whitened(rows)).sum(axis=1) for rows in self.basis.slices()]
        )
        leverages = reach * problem.curvatures
        scores = sample.mass * problem.objective.link.score(sample.y, problem.eta)
        steps = reach * scores / np.maximum(1 - leverages, 1e-9)
        lengths = np.abs(steps) * np.sqrt(problem.curvatures / sample.mass)
        far = (lengths > _FAR_STEP) | (leverages > 0.5)
        eta = problem.eta - np.where(far, 0, steps)
        return problem.objective.link.mean(eta), np.flatnonzero(far)
