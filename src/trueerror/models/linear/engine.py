"""What the engines of linear models share: the full fit, and coefficients turned to predictions."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, Rows, blocks
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.errors import Caution, InputError
from trueerror.execution.threads import each_of
from trueerror.linalg.basis import Basis
from trueerror.models.base import Cost, Engine, FitLog, FitSummary, Fitted, Influence, Model
from trueerror.models.equation import Equation
from trueerror.models.linear.cold_starts import LEAST_SPLITS, ColdStarts
from trueerror.models.linear.equation import equation_of
from trueerror.models.linear.fit import LinearFit
from trueerror.models.linear.problem import Problem
from trueerror.models.linear.summary import approximate_loo, cautions_of, summary_of
from trueerror.splits.plans import EachRow, FoldPairs, Plan, Resamples

_NEWTON_PASSES = 10


class LinearEngine(Engine):
    """Refits a linear model. `problem` is its full fit, which may stand for another `model`."""

    def __init__(self, model: Model, sample: Sample, problem: Problem) -> None:
        super().__init__(model, sample)
        self.problem, self.width = problem, problem.centred.width
        self.has_intercept = problem.design.intercept
        self.least_rows = 0 if problem.objective.penalty else 2 * self.width + 2

    @property
    def is_own(self) -> bool:
        return self.sample is self.problem.sample

    @property
    def is_parametric(self) -> bool:
        """Whether the model is exactly `problem`, with nothing chosen and no fault of its own."""
        return not self.model.selects and (self.is_own or self.fast)

    def fit_all(self) -> Fitted:
        return LinearFit(self.problem) if self.is_own else super().fit_all()

    @cached_property
    def training(self) -> Predictions:
        return self.sample.predictions(self.problem.means)

    def cost(self, plan: Plan) -> Cost:
        if not self.is_parametric:
            return super().cost(plan)
        if not self.fast:
            return Cost(refits=plan.size)
        if not self.problem.objective.is_least_squares:
            return Cost(cells=_NEWTON_PASSES * plan.size * plan.length)
        grams = plan.size * self.problem.centred.width**2
        return Cost(cells=self.each_out_cells(grams) if isinstance(plan, EachRow) else grams)

    def each_out_cells(self, grams: int) -> float:
        """Leverages spare leave-one-out its Gram matrices."""
        return 0

    def influence(self) -> Influence | None:
        if not self.is_parametric:
            return None
        hessian, loss = self.problem.hessian, self.problem.objective.loss
        return Influence(hessian.whitened, hessian.weights, loss, self.problem.separated)

    def summary(self) -> FitSummary | None:
        return summary_of(self.problem) if self.is_parametric else None

    def equation(self) -> Equation | None:
        return equation_of(self.problem) if self.is_parametric and self.is_own else None

    def cautions(self) -> list[Caution]:
        return cautions_of(self.problem) if self.is_parametric else []

    def approximate_loo(self) -> tuple[Floats, Ints]:
        return approximate_loo(self.problem)

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        if self.problem.objective.penalty or not self.is_own:
            return super().refitter
        return partial(_determined_fit, self.model, self.problem.basis.width), self.sample

    @cached_property
    def _cold_starts(self) -> ColdStarts | None:
        return ColdStarts.of(self.problem) if self.is_own else None

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        return self.from_nothing(plan, np.arange(plan.size), predictions, log)

    def from_nothing(self, plan: Plan, splits: Ints, predictions: Floats, log: FitLog) -> Ints:
        """For the splits of a GLM that cannot start from the full fit. It returns any left."""
        if len(splits) < LEAST_SPLITS or self._cold_starts is None:
            return splits
        return self._cold_starts.shortcut(plan, splits, predictions, log)

    def lacks_level(self, plan: Plan) -> Bools:
        found = [plan.lacks_level(codes) for codes in self.problem.design.codes]
        return np.any([np.zeros(plan.size, dtype=bool), *found], axis=0)


def _determined_fit(model: Model, full_rank: int, sample: Sample) -> Fitted:
    fitted = model.fit(sample)
    assert isinstance(fitted, LinearFit)
    rows, wanted = sample.distinct, min(full_rank, fitted.width)
    if rows < wanted:
        raise InputError(f"Too few rows: {rows:,} distinct ones for {wanted:,} coefficients.")
    return fitted


class CoefficientEngine(LinearEngine):
    """Finds the coefficients of a batch of splits at once, in one basis."""

    fast = True

    @property
    def basis(self) -> Basis:
        return self.problem.basis

    def coefficients(self, plan: Plan, splits: Ints, log: FitLog) -> tuple[Floats, Bools]:
        """Finite coefficients for each split, and which of them can be trusted."""
        raise NotImplementedError

    def cells(self, plan: Plan) -> int:
        """About how many numbers one split takes."""
        return self.problem.centred.width**2 + (0 if plan.is_structured else plan.length)

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        sound = np.zeros(plan.size, dtype=bool)
        for batch in blocks(plan.size, self.cells(plan), BATCH_CELLS):
            splits = np.arange(batch.start, batch.stop)
            coefficients, sound[batch] = self.coefficients(plan, splits, log)
            if isinstance(plan, Resamples):
                predictions[batch] = self.means(self.basis.predict(coefficients), slice(None))
            else:
                self._fill(plan, batch, coefficients, predictions)
        return np.flatnonzero(~sound)

    @property
    def has_coefficients(self) -> bool:
        return self.is_parametric and self.fast and not self.basis.redundant

    def fits_of(self, plan: Plan, log: FitLog) -> tuple[Callable[[Any], Floats], Floats]:
        if not self.has_coefficients:
            return super().fits_of(plan, log)
        scores = self.held_out(plan, log).scores
        fits = LinearFit(self.problem).with_coefficients(self.problem, self.each_fit(plan, scores))
        model, sample = self.model, self.sample
        return lambda rows: fits.predict(model.inputs(sample, rows)), scores

    def each_fit(self, plan: Plan, held_out: Floats) -> Floats:
        """The coefficients of every split. One that loses rank has the full fit's."""
        batches = (
            np.arange(plan.size)[b] for b in blocks(plan.size, self.cells(plan), BATCH_CELLS)
        )
        found = (self.coefficients(plan, splits, FitLog()) for splits in batches)
        full = self.problem.solution.coefficients
        return np.vstack([np.where(sound[:, None], each, full) for each, sound in found])

    def means(self, eta: Floats, rows: Rows) -> Floats:
        with np.errstate(divide="ignore"):  # in splits that will be refitted
            return self.problem.objective.loss.means(self.problem.with_offset(eta, rows))

    def _fill(self, plan: Plan, batch: slice, coefficients: Floats, predictions: Floats) -> None:
        """Each row that these splits test, predicted by its own split's coefficients."""
        basis, is_whole = self.basis, len(coefficients) == plan.size

        def of_pairs(rows: slice) -> None:
            every = self.means(basis.times(rows, coefficients) + basis.centre, rows)
            own = plan.split.reshape(plan.length, -1)[rows]
            predictions.reshape(plan.length, -1)[rows] = np.take_along_axis(every.T, own, axis=1)

        def of_entries(part: Rows) -> None:
            rows, own = plan.tested(part), plan.split[part] - batch.start
            if len(coefficients) <= 16:  # predicting with all costs less than picking each row's
                eta = basis.times(rows, coefficients).take(own * len(own) + np.arange(len(own)))
            else:
                eta = np.einsum("np,np->n", basis.block(rows)[:, :-1], coefficients[own])
            predictions[part] = self.means(eta + basis.centre, rows)

        if is_whole and isinstance(plan, FoldPairs):
            each_of(of_pairs, blocks(plan.length, max(basis.width, plan.size)))
        elif is_whole:
            each_of(of_entries, blocks(len(plan.rows), basis.width))
        else:
            entries = plan.entries(batch.start, batch.stop)
            each_of(lambda part: of_entries(entries[part]), blocks(len(entries), basis.width))


def solved(matrices: Floats, sides: Floats, sound: Bools) -> Floats:
    """The solution of each sound system, and zeros for the rest."""
    solutions = np.zeros_like(sides)
    solutions[sound] = np.linalg.solve(matrices[sound], sides[sound][..., None])[..., 0]
    return solutions
