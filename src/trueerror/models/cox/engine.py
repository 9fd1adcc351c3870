"""Fits Cox's model to a batch of splits at once, as counts of the full fit's rows."""

from functools import cached_property

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Floats, Ints, blocks
from trueerror.errors import Caution, listing
from trueerror.models.base import Cost, Engine, FitLog, FitSummary, Fitted, Model
from trueerror.models.cox.equation import equation_of
from trueerror.models.cox.fit import CoxFit
from trueerror.models.cox.problem import CoxProblem, log_baselines, scores_of
from trueerror.models.equation import Equation
from trueerror.splits.plans import Plan, Resamples

_PASSES = 10


class CoxEngine(Engine):
    def __init__(self, model: Model, problem: CoxProblem) -> None:
        super().__init__(model, problem.sample)
        self.problem, self.width = problem, problem.width
        maximum, rows = problem.maximum, len(self.sample)
        self.least_rows = min((2 * self.width + 4) * rows // problem.events, rows // 2)
        # A penalty depends on the columns themselves, not only on their span.
        is_fixed = not problem.design.learns if problem.ridge else problem.design.is_fixed
        is_regular = maximum.free.all() and not maximum.monotone and not problem.is_wide
        self.fast = bool(is_fixed and is_regular and not self.sample.x.imputed)

    @property
    def is_parametric(self) -> bool:
        return True

    def fit_all(self) -> Fitted:
        return CoxFit(self.problem)

    def cost(self, plan: Plan) -> Cost:
        return Cost(_PASSES * plan.size * plan.length) if self.fast else Cost(refits=plan.size)

    def summary(self) -> FitSummary:
        problem = self.problem
        return FitSummary(
            df=problem.degrees_of_freedom,
            parameters=problem.degrees_of_freedom,
            rank=None if problem.ridge else int(problem.maximum.free.sum()),
            log_likelihood=problem.maximum.log_likelihood,
            why_no_likelihood="",
            likelihood_kind=("partial", frozenset(problem.strata)),
            is_least_squares=False,
            f_pvalue=None,
            observations=problem.events,
        )

    def equation(self) -> Equation:
        return equation_of(self.problem)

    def cautions(self) -> list[Caution]:
        maximum, names, cautions = self.problem.maximum, self.problem.design.names, []
        idle = np.flatnonzero(~maximum.free & (not self.problem.ridge))
        if columns := tuple(names[k] for k in idle):
            message = f"These columns add nothing to those before them: {listing(columns)}."
            cautions.append(Caution("redundant_columns", message, "Leave them out.", columns))
        if maximum.monotone:
            message = (
                "Some predictors order the events perfectly in the fit to all rows (a monotone "
                "likelihood), so some hazard ratios are zero or infinite."
            )
            cautions.append(Caution("separated", message, "Use ridge, or fewer terms."))
        return cautions

    @cached_property
    def _places(self) -> Ints:
        """Each row's position in the risk sets' order."""
        return np.argsort(self.problem.sets.order)

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        if not self.fast:
            return np.arange(plan.size)
        problem, sets, likelihood = self.problem, self.problem.sets, self.problem.likelihood
        factors = (*problem.design.codes, *[problem.levels.codes] * bool(problem.strata))
        sound = ~np.any([np.zeros(plan.size, dtype=bool), *map(plan.lacks_level, factors)], axis=0)
        x, times = likelihood.x[self._places], np.array(problem.y.horizons)
        offset = np.zeros(len(x)) if self.sample.offset is None else self.sample.offset
        strata = problem.levels.codes if problem.strata else np.zeros(1, dtype=np.intp)
        for batch in blocks(plan.size, plan.length + problem.width**2, BATCH_CELLS // 16):
            counts = plan.counts(np.arange(batch.start, batch.stop)).take(sets.order, axis=1)
            masses = counts * sets.weights
            totals = np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
            means = masses @ likelihood.x / totals
            penalties = np.zeros_like(means)
            if problem.ridge:  # as each fit would scale its own columns and weights
                variances = masses @ likelihood.x**2 / totals - means**2
                mean_weights = totals / np.maximum(counts.sum(axis=1, keepdims=True), 1)
                penalties = problem.ridge * variances * mean_weights
            beta, settled = likelihood.near(problem.maximum, counts, penalties)
            sound[batch] &= settled
            centres = np.vecdot(means, beta)
            baselines = log_baselines(sets, likelihood.sums(beta, counts, False), times)
            baselines += centres[:, None, None]
            if isinstance(plan, Resamples):
                eta = beta @ x.T + offset - centres[:, None]
                scores[batch] = scores_of(eta, baselines[:, strata])
            else:
                entries = plan.entries(batch.start, batch.stop)
                rows, own = plan.rows[entries], plan.split[entries] - batch.start
                eta = np.vecdot(x[rows], beta[own]) + offset[rows] - centres[own]
                scores[entries] = scores_of(eta, baselines[own, problem.levels.codes[rows]])
        return np.flatnonzero(~sound)
