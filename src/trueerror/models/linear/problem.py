"""What a linear fit minimises, on one sample's design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trueerror.data.arrays import Floats, Ints, Rows
from trueerror.data.formulas.design import Design
from trueerror.data.formulas.predictors import columns_of
from trueerror.data.imputation import Imputation, indicator_name
from trueerror.data.matrix import SparseMatrix
from trueerror.data.sample import Sample
from trueerror.linalg.basis import Basis
from trueerror.linalg.conditioning import (
    PENALISED_CONDITION,
    WELL_CONDITIONED,
    condition,
    conditioned,
    rotated,
)
from trueerror.linalg.equations import ByRows, Equations
from trueerror.linalg.levels import ByLevels, LevelBasis
from trueerror.linalg.newton import Likelihood, Solution
from trueerror.models.families import Loss


@dataclass(frozen=True)
class L2Penalty:
    """`strength` times the squared slopes. It is false if there is none."""

    strength: float = 0.0
    standardise: bool = True

    def __bool__(self) -> bool:
        return self.strength > 0

    @property
    def rescales(self) -> bool:
        """Whether the penalty on each column depends on the training rows."""
        return bool(self) and self.standardise


@dataclass(frozen=True)
class Objective:
    """The summed deviance of a loss, plus a penalty.

    A class is one outcome whatever its weight, so under `relative_weights` each fit to classes
    scales its weights to a mean of 1.
    """

    loss: Loss
    penalty: L2Penalty
    relative_weights: bool = False

    @property
    def is_least_squares(self) -> bool:
        return self.loss.is_least_squares


class Problem:
    """An objective on one sample's design. Each step of the algebra waits until it is needed."""

    def __init__(self, objective: Objective, sample: Sample) -> None:
        weighs_classes = sample.prior_weights is not None and bool(sample.response.classes)
        self._normalises = objective.relative_weights and weighs_classes
        if self._normalises:
            sample = replace(sample, prior_weights=sample.weights / sample.weights.mean())
        self.objective, self.sample = objective, sample
        x = sample.x
        columns, self.imputation = x.columns, None
        if x.imputed is not None:
            self.imputation = Imputation.learn(columns, sample.weights, x.imputed)
            columns = self.imputation.apply(columns)
        self.design = Design(x.intercept, x.terms, columns, sample.weights, sample.ids)
        # A GLM's basis holds no target: zeros take its place.
        y: Floats = np.zeros(len(sample))
        if objective.is_least_squares:
            y = sample.y if sample.offset is None else sample.y - sample.offset
        matrix, others = self.design.matrix, (x.intercept, y, sample.prior_weights)
        self.centred = (
            LevelBasis(matrix, *others)
            if isinstance(matrix, SparseMatrix)
            else Basis(matrix, *others)
        )

    def normalised(self, counts: Floats) -> Floats:
        """For each training set's counts of the rows, what multiplies their weights in its fit."""
        if not self._normalises:
            return counts
        totals = counts @ self.sample.weights
        return counts * (counts.sum(axis=1) / np.where(totals > 0, totals, 1))[:, None]

    def keeping(self, positions: Sequence[int] | Ints) -> "Problem":
        """With only these terms."""
        return Problem(self.objective, replace(self.sample, x=self.sample.x.keeping(positions)))

    @property
    def has_fixed_span(self) -> bool:
        """Whether the columns span the same space whichever rows they are learned from. Beside a
        column's indicator, it matters not what fills its gaps, unless other columns multiply it."""
        design, imputed = self.design, set(self.sample.x.imputed or ())
        if not imputed:
            return design.is_fixed
        read = [columns_of([term]) for term in design.terms]
        tied = [names for names in read if len(names) > 1]
        tied += [list(factor.expression.columns) for factor in design.factors]
        tied += [[name] for name in imputed if [indicator_name(name)] not in read]
        return design.is_fixed and all(map(imputed.isdisjoint, tied))

    @cached_property
    def variances(self) -> Floats:
        standardise = self.objective.penalty.standardise
        return self.centred.variances if standardise else np.ones(self.design.width)

    def penalties(self, variances: Floats) -> Floats:
        """For columns of these variances, the penalty on each coefficient, the intercept's too."""
        free = np.zeros((*variances.shape[:-1], int(self.design.intercept)))
        return np.concatenate([free, self.objective.penalty.strength * variances], axis=-1)

    @cached_property
    def stiffness(self) -> float:
        """How many times the penalty the columns' sums of squares are, all together."""
        spread = (self.centred.variances / self.variances).sum()
        return float(spread * self.sample.weights.sum() / self.objective.penalty.strength)

    @property
    def is_wide(self) -> bool:
        return bool(self.objective.penalty) and self.centred.width > len(self.sample)

    @cached_property
    def equations(self) -> Equations:
        """In the cheapest form that is safe."""
        centred, ridge = self.centred, self.objective.penalty
        penalty = self.penalties(self.variances) if ridge else np.zeros(centred.width)
        if isinstance(centred, LevelBasis) and not self.is_wide:
            by_levels = ByLevels(centred, penalty)
            if by_levels.condition() < (PENALISED_CONDITION if ridge else WELL_CONDITIONED):
                return by_levels
        if not ridge:
            basis = conditioned(centred)
            return Equations(basis, np.zeros(basis.width))
        if self.is_wide:
            if centred.intercept and self.stiffness < PENALISED_CONDITION:
                return ByRows.of(centred, penalty)
        elif condition((plain := Equations(centred, penalty)).matrix) < PENALISED_CONDITION:
            return plain
        basis = rotated(centred, np.sqrt(self.variances))
        return Equations(basis, self.penalties(np.ones(basis.width - centred.intercept)))

    @property
    def basis(self) -> Basis:
        """The columns in which to solve."""
        return self.equations.basis

    @property
    def penalty(self) -> Floats:
        return self.equations.penalty

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._likelihood_in(self.basis)

    @cached_property
    def centred_likelihood(self) -> Likelihood:
        return self._likelihood_in(self.centred)

    def _likelihood_in(self, basis: Basis) -> Likelihood:
        sample = self.sample
        return Likelihood(self.objective.loss, basis, sample.y, sample.weights, sample.offset)

    @cached_property
    def solution(self) -> Solution:
        """Its coefficients are in `basis`."""
        if self.objective.is_least_squares:
            return Solution(self.equations.least_squares())
        return self.likelihood.solve(self.equations)

    @property
    def separated(self) -> bool:
        return not self.objective.is_least_squares and self.solution.separated

    @property
    def coefficients(self) -> Floats:
        """Of the `centred` columns."""
        back, solved = self.basis.back, self.solution.coefficients
        return solved if back is None else back @ solved

    def with_offset(self, eta: Floats, rows: Rows = slice(None)) -> Floats:
        return eta if self.sample.offset is None else eta + self.sample.offset[rows]

    @cached_property
    def eta(self) -> Floats:
        return self.with_offset(self.basis.predict(self.solution.coefficients[None])[0])

    @cached_property
    def means(self) -> Floats:
        return self.objective.loss.means(self.eta)

    @cached_property
    def deviance(self) -> float:
        return self.objective.loss.family.deviance(self.sample.y, self.means, self.sample.weights)

    @cached_property
    def hessian(self) -> Equations:
        """Of half the objective, at the solution. Its `weights` are the rows' curvatures."""
        if self.objective.is_least_squares:
            return self.equations
        curvatures = self.objective.loss.curvature(self.sample.y, self.eta)
        return self.equations.at(self.sample.weights * curvatures)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The rank or, under a penalty, the trace of the hat matrix."""
        return self.hessian.degrees_of_freedom() if self.objective.penalty else self.basis.width
