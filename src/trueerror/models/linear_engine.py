"""What the engines of linear models share: the full fit, and coefficients turned to predictions."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, Rows, blocks
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.models.basis import Basis
from trueerror.models.linear_fit import LinearFit, Problem, means_of
from trueerror.models.protocol import Engine, Facts, Fitted, Model
from trueerror.splits.plans import Plan, Resamples


class LinearEngine(Engine):
    """Refits a linear model. `problem` is its full fit, which may stand for another `model`."""

    def __init__(self, model: Model, sample: Sample, problem: Problem) -> None:
        super().__init__(model, sample)
        self.problem = problem

    @property
    def is_own(self) -> bool:
        return self.sample is self.problem.sample

    @property
    def is_linear(self) -> bool:
        """Whether the model is exactly `problem`, with nothing chosen and no fault of its own."""
        return not self.model.selects and (self.is_own or self.fast)

    def fit_all(self) -> Fitted:
        return LinearFit(self.problem) if self.is_own else super().fit_all()

    @cached_property
    def training(self) -> Floats:
        return means_of(self.problem.objective.link, self.problem.eta)

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        if self.problem.objective.ridge or not self.is_own:
            return super().refitter
        return partial(_determined_fit, self.model, self.problem.basis.width), self.sample

    def lacks_level(self, plan: Plan) -> Bools:
        found = [plan.lacks_level(codes) for codes in self.problem.design.codes]
        return np.any([np.zeros(plan.size, dtype=bool), *found], axis=0)


def _determined_fit(model: Model, full_rank: int, sample: Sample) -> Fitted:
    fitted = model.fit(sample)
    assert isinstance(fitted, LinearFit)
    rows, wanted = len(np.unique(sample.ids)), min(full_rank, fitted.problem.centred.width)
    if rows < wanted:
        raise InputError(f"Too few rows: {rows:,} distinct ones for {wanted:,} coefficients.")
    return fitted


class CoefficientEngine(LinearEngine):
    """Finds the coefficients of a batch of splits at once, in one basis."""

    fast = True

    @property
    def basis(self) -> Basis:
        return self.problem.basis

    def coefficients(self, plan: Plan, splits: Ints, facts: Facts) -> tuple[Floats, Bools]:
        """Finite coefficients for each split, and which of them can be trusted."""
        raise NotImplementedError

    def cells(self, plan: Plan) -> int:
        """About how many numbers one split takes."""
        return self.problem.centred.width**2 + (0 if plan.is_structured else plan.length)

    def shortcut(self, plan: Plan, predictions: Floats, facts: Facts) -> Ints:
        sound = np.zeros(plan.size, dtype=bool)
        for batch in blocks(plan.size, self.cells(plan), BATCH_CELLS):
            splits = np.arange(batch.start, batch.stop)
            coefficients, sound[batch] = self.coefficients(plan, splits, facts)
            if isinstance(plan, Resamples):
                predictions[batch] = self.means(self.basis.predict(coefficients), slice(None))
            elif len(splits) == plan.size:
                for part in blocks(len(plan.rows), self.basis.width):
                    predictions[part] = self._tested(plan, part, coefficients, 0)
            else:
                entries = plan.entries(batch.start, batch.stop)
                for part in blocks(len(entries), self.basis.width):
                    predictions[entries[part]] = self._tested(
                        plan, entries[part], coefficients, batch.start
                    )
        return np.flatnonzero(~sound)

    def means(self, eta: Floats, rows: Rows) -> Floats:
        with np.errstate(divide="ignore"):  # in splits that will be refitted
            return means_of(self.problem.objective.link, self.problem.with_offset(eta, rows))

    def _tested(self, plan: Plan, entries: Rows, coefficients: Floats, first: int) -> Floats:
        rows, own = plan.tested(entries), plan.split[entries] - first
        if len(coefficients) <= 16:  # predicting with all costs less than picking each row's
            every = self.basis.times(rows, coefficients)
            return self.means(every[own, np.arange(len(own))], rows)
        eta = np.einsum("np,np->n", self.basis.block(rows)[:, :-1], coefficients[own])
        return self.means(eta + self.basis.centre, rows)


def solved(matrices: Floats, sides: Floats, sound: Bools) -> Floats:
    """The solution of each sound system, and zeros for the rest."""
    solutions = np.zeros_like(sides)
    solutions[sound] = np.linalg.solve(matrices[sound], sides[sound][..., None])[..., 0]
    return solutions


def problem_of(engine: Engine) -> Problem | None:
    """The linear model that an engine's model is, if it is one."""
    return engine.problem if isinstance(engine, LinearEngine) and engine.is_linear else None


def final_problem(engine: Engine) -> Problem | None:
    """The linear model that an engine's model is, or that it chose on all rows."""
    return problem_of(engine) or getattr(engine.fitted, "problem", None)
