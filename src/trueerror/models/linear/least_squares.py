"""Least squares for any plan with no refit: Gram matrices, and leverages for leave-one-out."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, blocks
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.matrix import Matrix
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.execution.threads import each_of
from trueerror.linalg.grams import LEAST_SHARE, are_sound
from trueerror.models.base import FitLog
from trueerror.models.linear.engine import CoefficientEngine, solved
from trueerror.models.linear.grams import Grams
from trueerror.models.linear.problem import Problem
from trueerror.splits.origins import Prefixes
from trueerror.splits.plans import EachRow, Partition, Plan, Resamples

_LONG_RUN = 100  # rows of one split, from which a product beats giving each row its slopes


class LeastSquares(CoefficientEngine):
    uses_leverages = True

    @cached_property
    def least_share(self) -> float:
        """A penalty that every split shares keeps the rank, so only digits are at stake."""
        return 1e-7 if self.problem.objective.penalty else LEAST_SHARE

    @cached_property
    def _centred_grams(self) -> Grams:
        return Grams(self.problem.centred)

    @cached_property
    def grams(self) -> Grams:
        return self._centred_grams if self.basis is self.problem.centred else Grams(self.basis)

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        if isinstance(plan, EachRow):
            return self.leave_each_out(plan, predictions, log)
        self.anticipate(plan)
        return super().shortcut(plan, predictions, log)

    def fitted_at_once(
        self, plan: Plan, log: FitLog
    ) -> tuple[Callable[[Sample, Ints], Predictions], Ints] | None:
        if self.problem.imputation is not None:
            return None
        self.anticipate(plan)
        batches = blocks(plan.size, self.cells(plan), BATCH_CELLS)
        found = [self.coefficients(plan, np.arange(plan.size)[each], FitLog()) for each in batches]
        coefficients, sound = (np.concatenate(each) for each in zip(*found, strict=True))
        if self.basis.back is not None:
            coefficients = coefficients @ self.basis.back.T
        left = np.flatnonzero(~sound | self.lacks_level(plan))
        return partial(_by_own_split, self.problem, coefficients), left

    def anticipate(self, plan: Plan) -> None:
        """The folds' Gram matrices add up to the one that decides the basis, sparing a pass."""
        undecided = "gram" not in vars(self.problem.centred)
        if not undecided or not isinstance(plan, Partition | Prefixes):
            return
        if self._centred_grams.has_few_folds(plan):
            self._centred_grams.of_folds(plan)

    def coefficients(self, plan: Plan, splits: Ints, log: FitLog) -> tuple[Floats, Bools]:
        grams, full = self.grams.training(plan, splits), self.problem.hessian.matrix
        if self.problem.objective.penalty:
            grams[:, :-1, :-1] += np.diag(self.problem.penalty)
        sound = are_sound(grams[:, :-1, :-1], full, self.least_share)
        if self.problem.design.factors and not self.basis.redundant and not sound.all():
            for position in np.flatnonzero(~sound):
                self._tie_unseen_levels(grams[position], plan, splits[position], log)
            sound[~sound] = are_sound(grams[~sound, :-1, :-1], full, self.least_share)
        return solved(grams[:, :-1, :-1], grams[:, :-1, -1], sound), sound

    def _tie_unseen_levels(self, gram: Floats, plan: Plan, split: int, log: FitLog) -> None:
        """The rows leave such a level's effect free, so a penalty sets it and nothing else."""
        design = self.problem.design
        weights = plan.counts(np.array([split]))[0] * self.sample.weights
        ties = np.pad(design.ties(weights), ((0, 0), (int(design.intercept), 0)))
        if self.basis.back is not None:
            ties = ties @ self.basis.back
        ties = ties / np.linalg.norm(ties @ self.problem.hessian.whitener, axis=1, keepdims=True)
        gram[:-1, :-1] += ties.T @ ties
        every = isinstance(plan, Resamples)
        rows = np.arange(plan.length) if every else plan.rows[plan.entries(split)]
        for codes in design.codes:
            unseen = np.bincount(codes, weights)[codes[rows]] == 0
            log.unseen.update(self.sample.ids[rows[unseen]].tolist())

    def each_fit(self, plan: Plan, held_out: Floats) -> Floats:
        problem = self.problem
        if not isinstance(plan, EachRow) or problem.objective.penalty or problem.design.factors:
            return super().each_fit(plan, held_out)
        pulls = self.sample.weights * (self.sample.y - held_out)  # by Sherman and Morrison
        moves = problem.hessian.whitened(slice(None)) @ problem.hessian.whitener.T
        return problem.solution.coefficients - moves * pulls[:, None]

    def leave_each_out(self, plan: EachRow, predictions: Floats, log: FitLog) -> Ints:
        problem, basis, y = self.problem, self.basis, self.sample.y
        # One product gives the whitened rows and, last, the fitted values.
        transform = np.vstack([problem.hessian.whitener.T, problem.solution.coefficients])
        sound = np.empty(plan.length, dtype=bool)

        def fill(rows: slice) -> None:
            block = basis.times(rows, transform)
            leverages = np.einsum("pn,pn->n", block[:-1], block[:-1])
            if basis.prior_weights is not None:
                leverages *= basis.prior_weights[rows]
            fitted = problem.with_offset(block[-1] + basis.centre, rows)
            predictions[rows], sound[rows] = without_own_row(y[rows], fitted, 1 - leverages, least)

        least = self.least_share
        each_of(fill, basis.slices())
        for row in np.flatnonzero(~sound)[:, None]:
            coefficients, sound[row] = self.coefficients(plan, row, log)
            predictions[row] = self.means(basis.times(row, coefficients)[0] + basis.centre, row)
        return np.flatnonzero(~sound)


def without_own_row(
    y: Floats, fitted: Floats, remaining: Floats, least: float
) -> tuple[Floats, Bools]:
    """A row's residual without it is its residual with it, divided by what `remaining` is: 1 − its
    leverage. Also gives the rows where at least `least` remains."""
    return y - (y - fitted) / np.maximum(remaining, least), remaining >= least


def _by_own_split(problem: Problem, coefficients: Floats, rows: Sample, split: Ints) -> Predictions:
    """`coefficients` are of the centred columns, a row for each split."""
    if isinstance(rows.x, Predictors):
        matrix = problem.design.apply(rows.x.columns, rows.ids)[0]
    else:  # an estimator's plain numbers
        matrix = Matrix([np.asarray(rows.x, dtype=float)], len(rows))
    centred, means = problem.centred, np.empty(len(rows))
    slopes = coefficients[:, int(centred.intercept) :]
    for part in blocks(len(rows), matrix.width):
        block = matrix[part] - centred.shift if centred.is_far else matrix[part]
        own, out = split[part], means[part]
        edges = [0, *(np.flatnonzero(own[1:] != own[:-1]) + 1).tolist(), len(own)]
        if len(own) < _LONG_RUN * len(edges):
            np.vecdot(block, slopes[own], out=out)
            continue
        for first, stop in pairwise(edges):
            np.matmul(block[first:stop], slopes[own[first]], out=out[first:stop])
    if centred.intercept:
        levels = coefficients[:, 0] + centred.centre
        means += (levels if centred.is_far else levels - slopes @ centred.shift)[split]
    return rows.predictions(means if rows.offset is None else means + rows.offset)
