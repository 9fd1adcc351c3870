"""What the noise audit measures of a regression, one shuffle at a time or many at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from trueerror.data.arrays import Ints, blocks
from trueerror.data.sample import Sample
from trueerror.execution.threads import each_of
from trueerror.models.base import Engine
from trueerror.models.cox.model import Cox
from trueerror.models.cox.problem import CoxProblem
from trueerror.models.linear.engine import LinearEngine
from trueerror.models.linear.problem import Objective, Problem
from trueerror.selection.terms.cox_submodels import of_cox
from trueerror.selection.terms.engines import TO_CHOOSE, SelectionEngine, floors_of
from trueerror.selection.terms.procedures import CoxSelecting, Selecting
from trueerror.selection.terms.regression_tests import Statistics, of_problem, of_sweeps
from trueerror.selection.terms.searches import Search
from trueerror.selection.terms.submodels import Layout
from trueerror.selection.terms.sweeps import Swept


def regression_measure(engine: Engine) -> tuple[Sample, Callable[[Sample], Statistics]] | None:
    """If the model has an overall test: the rows to shuffle, and what measures one shuffle."""
    if isinstance(model := engine.model, CoxSelecting):
        return engine.sample, partial(_of_cox, model.chosen_cox)
    if isinstance(model, Cox) and not model.objective.penalty:
        return engine.sample, partial(_of_cox, model.problem)
    if isinstance(engine.model, Selecting):
        return engine.sample, partial(_of_selection, engine.model)
    if (problem := _testable(engine)) is None:
        return None
    return problem.sample, partial(_of_regression, problem.objective)


def _testable(engine: Engine) -> Problem | None:
    """The overall test is against the mean alone, and assumes no penalty."""
    if not isinstance(engine, LinearEngine) or not engine.is_parametric:
        return None
    problem = engine.problem
    return problem if problem.design.intercept and not problem.objective.penalty else None


def _of_cox(fit: Callable[[Sample], CoxProblem], sample: Sample) -> Statistics:
    return of_cox(fit(sample))


def _of_selection(model: Selecting, sample: Sample) -> Statistics:
    return of_problem(model.chosen(sample))


def _of_regression(objective: Objective, sample: Sample) -> Statistics:
    return of_problem(Problem(objective, sample))


@dataclass(frozen=True)
class BatchedShuffles:
    """Unweighted least squares, where one Gram matrix serves every shuffle."""

    problem: Problem
    layout: Layout
    search: Search | None

    @property
    def cells(self) -> int:
        """About how many numbers one shuffle takes."""
        return self.problem.centred.width**2 + len(self.problem.sample)

    def statistics(self, orders: Ints) -> tuple[Statistics, Ints]:
        """With the target in each of these orders; and which orders need a plain fit instead."""
        basis, targets = self.problem.centred, np.empty(orders.shape)
        y = basis.y - basis.centre
        each_of(lambda k: y.take(orders[k], out=targets[k], mode="clip"), blocks(*orders.shape))
        rows, totals = np.full(len(targets), float(basis.length)), np.vecdot(targets, targets)
        grams, floors = basis.gram[None, :-1, :-1], floors_of(basis, TO_CHOOSE)
        models = Swept(self.layout, grams, basis.sums(targets), totals, floors, rows, rows)
        included = models.full.included if self.search is None else self.search.chosen(models)
        return of_sweeps(models, included), np.flatnonzero(~models.sound)


def batched_shuffles(engine: Engine) -> BatchedShuffles | None:
    problem, search, layout = _testable(engine), None, None
    if isinstance(engine, SelectionEngine):
        problem, search, layout = engine.problem, engine.search, engine.layout
    if problem is None or not problem.objective.is_least_squares:
        return None
    if problem.sample.prior_weights is not None:  # which move with the target
        return None
    return BatchedShuffles(problem, layout or Layout(problem.design), search)
