"""For wide designs and factors of many levels: each split is one more solve of the same columns,
with its counts as weights."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, Rows
from trueerror.data.sample import Sample
from trueerror.errors import FitError
from trueerror.linalg.conditioning import PENALISED_CONDITION, WELL_CONDITIONED
from trueerror.linalg.equations import ByRows, Equations
from trueerror.linalg.grams import LEAST_SHARE
from trueerror.linalg.levels import ByLevels, LevelBasis
from trueerror.models.base import FitLog, Model
from trueerror.models.linear.engine import LinearEngine
from trueerror.models.linear.least_squares import without_own_row
from trueerror.models.linear.problem import Problem
from trueerror.models.linear.ridge import each_out_by_columns, each_out_by_rows, training_penalties
from trueerror.splits.plans import EachRow, Plan, Resamples

_RESCALINGS_A_SOLVE = 2_000
_SHORT = 10_000  # up to these rows, a batch from nothing beats single fits from nearby
_NEARBY_STEPS = 12  # more hint at separation, which a refit then reports


class Reweighted(LinearEngine):
    fast = True

    def __init__(self, model: Model, sample: Sample, problem: Problem) -> None:
        super().__init__(model, sample, problem)
        objective = problem.objective
        self.uses_leverages = objective.is_least_squares and not objective.penalty.rescales
        self.approximates_loo = self.fast and not objective.is_least_squares

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        left = self.cannot_solve(plan)
        solved = np.zeros(plan.size, dtype=bool)
        if isinstance(plan, EachRow) and self.problem.objective.is_least_squares:
            predictions[:], solved = self.each_out(log)
        elif plan.length <= _SHORT:
            solved[:] = True
            solved[self.from_nothing(plan, np.arange(plan.size), predictions, log)] = False
            left &= ~solved
        basis, loss = self.problem.centred, self.problem.objective.loss
        for split in np.flatnonzero(~left & ~solved):
            entries: Any = split if isinstance(plan, Resamples) else plan.entries(split)
            rows = slice(None) if isinstance(plan, Resamples) else plan.rows[entries]
            weights = (
                self.problem.normalised(plan.counts(np.array([split])))[0] * self.sample.weights
            )
            coefficients = self.coefficients(weights, rows, log)
            left[split] = coefficients is None
            if coefficients is not None:
                eta = basis.predict(coefficients[None])[0]
                predictions[entries] = loss.means(self.problem.with_offset(eta)[rows])
        rest = np.flatnonzero(left)
        return rest if plan.length <= _SHORT else self.from_nothing(plan, rest, predictions, log)

    def cannot_solve(self, plan: Plan) -> Bools:
        """The splits whose own design would have other columns."""
        return self.lacks_level(plan)

    def each_out(self, log: FitLog) -> tuple[Floats, Bools]:
        """Least-squares predictions with each row left out, and which of them hold."""
        problem = self.problem
        remaining = 1 - self.sample.weights * problem.hessian.quadratic_forms()
        least = 1 / PENALISED_CONDITION if problem.objective.penalty else LEAST_SHARE
        return without_own_row(self.sample.y, problem.eta, remaining, least)

    def coefficients(self, weights: Floats, tested: Rows, log: FitLog) -> Floats | None:
        """None unless they can be trusted."""
        raise NotImplementedError

    def fitted_by(self, equations: Equations) -> Floats | None:
        problem = self.problem
        if problem.objective.is_least_squares:
            return equations.least_squares()
        likelihood = replace(problem.likelihood, weights=equations.weights)
        try:
            found, separated = likelihood.solve(
                equations, problem.solution.coefficients, _NEARBY_STEPS
            )
        except FitError:
            return None
        return None if separated else found


class DualRidgeEngine(Reweighted):
    def __init__(self, model: Model, sample: Sample, problem: Problem) -> None:
        self.fast = problem.objective.is_least_squares
        super().__init__(model, sample, problem)

    def each_out(self, log: FitLog) -> tuple[Floats, Bools]:
        rescales = self.problem.objective.penalty.rescales
        return each_out_by_rows(self.problem) if rescales else super().each_out(log)

    @cached_property
    def _unscaled(self) -> Equations:
        problem = self.problem
        if isinstance(problem.equations, ByRows):
            return problem.equations
        return ByRows.of(problem.centred, problem.penalties(problem.variances))

    def coefficients(self, weights: Floats, tested: Rows, log: FitLog) -> Floats | None:
        problem = self.problem
        if not problem.objective.penalty.rescales:
            return self.fitted_by(self._unscaled.at(weights))
        penalty, varied = training_penalties(problem, problem.centred.variances_under(weights))
        if not varied.all():
            return None
        return self.fitted_by(ByRows.of(problem.centred, penalty).at(weights))


class AbsorbedFactorEngine(Reweighted):
    @property
    def basis(self) -> LevelBasis:
        assert isinstance(self.problem.centred, LevelBasis)
        return self.problem.centred

    def each_out_cells(self, grams: int) -> float:
        # Rescaling a ridge's columns for each row costs as if a factor's many zeros were numbers.
        return grams / _RESCALINGS_A_SOLVE if self.problem.objective.penalty.rescales else 0

    @cached_property
    def _codes(self) -> Ints:
        """Each row's level. The reference, if there is one, is the last."""
        levels = self.basis.levels
        codes = np.full(self.basis.length, levels.shape[1])
        codes[np.diff(levels.indptr) > 0] = levels.indices
        return codes

    def cannot_solve(self, plan: Plan) -> Bools:
        design = self.problem.design
        own = self.basis.span.start - self.basis.intercept
        lacking = np.zeros(plan.size, dtype=bool)
        for factor, codes in zip(design.factors, design.codes, strict=True):
            terms = [
                s for s, c in zip(design.spans, design.codings, strict=True) if factor in dict(c)
            ]
            if [span.start for span in terms] != [own]:
                lacking |= plan.lacks_level(codes)
        return lacking

    def each_out(self, log: FitLog) -> tuple[Floats, Bools]:
        problem, weights, codes = self.problem, self.sample.weights, self._codes
        alone = np.bincount(codes)[codes] == 1
        if problem.objective.penalty:
            predictions, sound = each_out_by_columns(problem)
            return predictions, sound & ~alone
        predictions, sound = super().each_out(log)
        # The only row of its level moves nothing but that level, which then gets the average.
        effects = np.append(problem.solution.coefficients[self.basis.span], 0)[codes]
        averages = (weights @ effects - weights * effects) / (weights.sum() - weights)
        predictions[alone] = (problem.eta - effects + averages)[alone]
        log.unseen.update(self.sample.ids[alone].tolist())
        return predictions, sound | alone

    def coefficients(self, weights: Floats, tested: Rows, log: FitLog) -> Floats | None:
        problem, basis = self.problem, self.basis
        penalty, most = problem.penalty, 10 * WELL_CONDITIONED
        totals = np.bincount(self._codes, weights)
        count = basis.levels.shape[1]
        if not totals[count:].all():  # another level would become the reference
            return None
        unseen = np.flatnonzero(totals == 0) + basis.span.start
        if problem.objective.penalty:
            penalty, varied = training_penalties(problem, basis.variances_under(weights))
            varied[unseen - 1], most = True, PENALISED_CONDITION
            if not varied.all():
                return None
        equations = ByLevels(basis, penalty, weights)
        found = self.fitted_by(equations) if equations.condition() < most else None
        if found is not None and len(unseen):
            found[unseen] = totals[:count] @ found[basis.span] / totals.sum()
            log.unseen.update(self.sample.ids[tested][totals[self._codes[tested]] == 0].tolist())
        return found
