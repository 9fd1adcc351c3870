"""The lasso on Cox's partial likelihood, with Efron's ties."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.linalg.lasso_path import NewtonPath
from trueerror.linalg.risk_sets import RiskSets
from trueerror.models.cox.problem import CoxProblem
from trueerror.models.lasso.paths import Path, ScreenedPaths


class CoxPaths(ScreenedPaths):
    """The baseline hazard takes the intercept's place, so the columns are shifted all the same."""

    def __init__(self, problem: CoxProblem) -> None:
        super().__init__(problem.design.matrix, True, problem.sample)
        self.intercept, self.columns, self._squares = False, self.columns[1:], self._squares[1:]
        self._problem = problem

    def _cost(self, rows: Ints) -> tuple["_CoxCost", Ints]:
        """And the rows in its order."""
        y, sample = self._problem.y, self.sample
        strata = self._problem.levels.codes[rows]
        sets = RiskSets(y.times[rows], y.values[rows], strata, self._problem.weights[rows])
        rows = rows[sets.order]
        return _CoxCost(sets, 0.0 if sample.offset is None else sample.offset[rows]), rows

    def on(self, rows: Ints) -> Path:
        (cost, rows), scales = self._cost(rows), self.scales(rows)
        events = float(np.average(cost.sets.events, weights=cost.sets.weights))
        return NewtonPath(cost, self.columns, rows, scales, np.zeros(len(scales)), events or 1.0)

    def deviances(self, train: Ints, test: Ints, coefficients: Floats) -> Floats:
        """What the test rows add to the training rows' own (Verweij and van Houwelingen), since a
        fold alone may hold too few to rank."""
        whole, own = (
            cost.log_likelihoods(self.eta(rows, coefficients))
            for cost, rows in map(self._cost, (np.append(train, test), train))
        )
        return -2 * (whole - own) * self.sample.weights.mean()


@dataclass(frozen=True)
class _CoxCost:
    """Minus the log-likelihood, for each unit of weight."""

    sets: RiskSets
    offset: Floats | float
    is_quadratic = False

    def log_likelihoods(self, eta: Floats) -> Floats:
        return self.sets.sums(eta + self.offset, np.ones(eta.shape[-1])).log_likelihood

    def value(self, eta: Floats) -> float:
        return -float(self.log_likelihoods(eta)[0] / self.sets.weights.sum())

    def scores(self, eta: Floats) -> Floats:
        sums = self.sets.sums(eta + self.offset, np.ones(eta.shape[-1]), False)
        return sums.scores / self.sets.weights.sum()

    def hessian(self, columns: Any, eta: Floats) -> Floats:
        x = columns.T if isinstance(columns, np.ndarray) else columns.T.toarray()
        information = self.sets.information(x, eta + self.offset, np.ones(len(eta)))
        return information / self.sets.weights.sum()
