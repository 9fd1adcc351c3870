"""Leave-one-out predictions of least squares without some terms, from the full fit alone."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.models.base import Engine
from trueerror.models.linear.least_squares import LeastSquares
from trueerror.models.linear.problem import Problem
from trueerror.splits.plans import EachRow, Plan

_LEAST_REMAINING = 1e-6  # of 1 − a leverage


class EachOutWithout:
    """Setting some coefficients to zero removes as many orthonormal directions from the fit. Each
    takes its own part from the fitted values and from the leverages."""

    def __init__(self, problem: Problem) -> None:
        self._problem, weights = problem, problem.sample.weights
        self._whitened = problem.hessian.whitened(slice(None))
        self._remaining = 1 - weights * np.vecdot(self._whitened, self._whitened)
        self._residuals = problem.sample.y - problem.eta
        self._sides = (weights * (problem.basis.y - problem.basis.centre)) @ self._whitened

    @classmethod
    def of(cls, engine: Engine, plan: Plan) -> Self | None:
        if not isinstance(engine, LeastSquares) or not isinstance(plan, EachRow):
            return None
        problem = engine.problem
        if problem.objective.penalty or not problem.design.intercept or problem.basis.redundant:
            return None
        found = cls(problem)
        return found if found._remaining.min() > _LEAST_REMAINING else None

    def predictions(self, terms: Sequence[int]) -> Floats:
        problem, whitener = self._problem, self._problem.hessian.whitener
        columns = 1 + np.r_[tuple(problem.design.spans[term] for term in terms)]
        back = whitener if problem.basis.back is None else problem.basis.back @ whitener
        directions = np.linalg.qr(back[columns].T)[0]
        along = self._whitened @ directions
        residuals = self._residuals + along @ (self._sides @ directions)
        remaining = self._remaining + problem.sample.weights * np.vecdot(along, along)
        return problem.sample.y - residuals / remaining
