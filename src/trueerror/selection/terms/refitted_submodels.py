"""Submodels of one training set by a plain fit each, for redundant columns or separation."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.columns import Columns
from trueerror.data.formulas.expression import column
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.matrix import Matrix
from trueerror.linalg.conditioning import REDUNDANT, triangle_of
from trueerror.models.linear.problem import Problem
from trueerror.selection.terms.submodels import Fits, Layout, Submodels, flipped


class RefittedSubmodels(Submodels):
    def __init__(self, layout: Layout, problem: Problem) -> None:
        sample = problem.sample
        sizes = np.array([[len(sample)], [sample.distinct], [sample.weights.sum()]])
        super().__init__(layout, problem.objective.loss.family, *sizes)
        self._problem = problem
        self._exact = 1e-24 * float(sample.weights @ sample.y**2)

    @cached_property
    def _matrix(self) -> Floats:
        return self._problem.design.matrix[:]

    @cached_property
    def _triangle(self) -> Floats:
        """Least squares on its few rows is the same as on all."""
        basis = self._problem.centred
        return triangle_of(basis) / np.append(basis.magnitudes, 1)

    def _fits(self, included: Bools) -> Fits:
        found = np.array([self._fit(columns) for columns in self.layout.columns(included)]).reshape(
            -1, 2
        )
        nothing = np.empty((len(found), 0))
        return Fits(
            np.zeros(len(found), np.intp),
            included,
            found[:, 0],
            found[:, 1].astype(np.intp),
            nothing,
            nothing,
        )

    def _fit(self, kept: Bools) -> tuple[float, int]:
        sample, objective = self._problem.sample, self._problem.objective
        if objective.is_least_squares:
            x, y = self._triangle[:, :-1][:, kept], self._triangle[:, -1]
            coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=REDUNDANT)
            return max(float(np.square(y - x @ coefficients).sum()), self._exact), int(rank)
        names = [str(position) for position in np.flatnonzero(kept[1:])]
        columns = Columns(names, Matrix([self._matrix[:, kept[1:]]], len(sample)), {})
        terms = tuple((column(name),) for name in names)
        problem = Problem(objective, replace(sample, x=Predictors(columns, True, terms, ())))
        return max(problem.deviance, self._exact), problem.basis.width

    def start(self, terms: Bools) -> Fits:
        return self._fits(terms)

    def toggled(self, fits: Fits, which: Ints, terms: Ints) -> Fits:
        return self._fits(flipped(fits, which, terms))

    def keeping(self, included: Bools) -> Fits:
        return self._fits(included)

    def bounds(self, fits: Fits) -> tuple[Floats, Floats]:
        return np.where(fits.included, fits.deviance[:, None], self._exact), np.full(
            fits.included.shape, np.inf
        )

    def toggled_rank(self, fits: Fits) -> tuple[Ints, Ints]:
        changed = super().toggled_rank(fits)[0]
        return np.minimum(changed, fits.rank[:, None]), np.maximum(changed, fits.rank[:, None])

    def tests(self) -> tuple[Floats, Floats]:
        """By deviance, because Wald's tests fail under separation."""
        full, terms = self.full, np.arange(len(self.layout.widths))
        without = self.toggled(full, np.zeros_like(terms), terms)
        columns = np.maximum(full.rank - without.rank, 0) * full.included[0]
        dispersion = (
            full.deviance / np.maximum(self.rows - full.rank, 1)
            if self.family.has_dispersion
            else 1
        )
        return ((without.deviance - full.deviance) / np.maximum(columns, 1) / dispersion)[
            None
        ], columns[None]
