"""Runs a search over terms on all the training sets of a plan at once."""

from functools import cached_property

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.linalg.basis import Basis
from trueerror.linalg.conditioning import LEAST_SPREAD
from trueerror.models.base import Engine, FitLog, Model
from trueerror.models.linear.engine import CoefficientEngine
from trueerror.models.linear.grams import Grams
from trueerror.models.linear.problem import Problem
from trueerror.selection.terms.glm_submodels import GlmSubmodels
from trueerror.selection.terms.searches import Search
from trueerror.selection.terms.submodels import Layout, Submodels
from trueerror.selection.terms.sweeps import Swept
from trueerror.splits.plans import Plan, Resamples

# The share of its sum of squares that a column must keep when the others are swept out: enough
# to rank submodels, or else enough to predict from the swept coefficients too.
TO_CHOOSE = 1e-8
_TO_PREDICT = 1e-5


def floors_of(basis: Basis, share: float) -> Floats:
    return share * np.maximum(basis.gram.diagonal()[:-1], (LEAST_SPREAD * basis.magnitudes) ** 2)


def _swept(layout: Layout, grams: Floats, floors: Floats, rows: Floats, distinct: Floats) -> Swept:
    return Swept(
        layout, grams[:, :-1, :-1], grams[:, :-1, -1], grams[:, -1, -1], floors, rows, distinct
    )


def layout_of(problem: Problem, search: Search) -> Layout:
    return Layout(problem.design, problem.basis.redundant if search.starts_full else ())


def _anchor(problem: Problem, layout: Layout, full: bool) -> Floats | None:
    """The coefficients of the model that a search starts from, if they are its one optimum."""
    start = problem if full else problem.keeping([])
    width = layout.columns(layout.useful[None]).sum() if full else 1
    if not problem.objective.loss.is_convex or start.separated or start.basis.width < width:
        return None
    coefficients = start.coefficients
    return np.pad(coefficients, (0, problem.centred.width - len(coefficients)))


def submodels_of(problem: Problem, layout: Layout, full: bool) -> Submodels | None:
    """The submodels of one sample by algebra, if there is hope of it."""
    sample, centred = problem.sample, problem.centred
    rows, distinct = np.array([[len(sample)], [sample.distinct]], dtype=float)
    if problem.objective.is_least_squares:
        return _swept(layout, centred.gram[None], floors_of(centred, TO_CHOOSE), rows, distinct)
    if (anchor := _anchor(problem, layout, full)) is None:
        return None
    counts = np.ones((1, len(sample)))
    models = GlmSubmodels(layout, problem, counts, anchor, TO_CHOOSE)
    models.distinct = distinct
    return models


def selection_engine(model: Model, search: Search, problem: Problem) -> Engine:
    # Without its indicator, a column's effect depends on the median that fills it.
    if problem.design.is_fixed and not problem.sample.x.imputed:
        engine = SelectionEngine(model, problem.sample, problem, search)
        if problem.objective.is_least_squares or engine.anchor is not None:
            return engine
    refits = Engine(model, problem.sample)
    refits.width, refits.has_intercept = problem.centred.width, True
    return refits


class SelectionEngine(CoefficientEngine):
    is_own = False

    def __init__(self, model: Model, sample: Sample, problem: Problem, search: Search) -> None:
        super().__init__(model, sample, problem)
        self.search, self.layout = search, layout_of(problem, search)
        self._grams = Grams(problem.centred)
        self._summary: tuple[Plan, Bools, Floats] | None = None

    @property
    def basis(self) -> Basis:
        return self.problem.centred

    @cached_property
    def training(self) -> Predictions:
        return self.fitted.predict_sample(self.sample, FitLog())

    @cached_property
    def anchor(self) -> Floats | None:
        return _anchor(self.problem, self.layout, self.search.starts_full)

    def cells(self, plan: Plan) -> int:
        candidates = 1 if self.problem.objective.is_least_squares else len(self.layout.widths) + 1
        return (super().cells(plan) + plan.length * (candidates > 1)) * max(candidates // 2, 1)

    def coefficients(self, plan: Plan, splits: Ints, log: FitLog) -> tuple[Floats, Bools]:
        models = self._submodels(plan, splits)
        models.sound &= ~self._of_whole(plan)[0][splits]
        if self.search.starts_full:
            models.sound &= models.distinct > self.basis.width
        chosen = self.search.run(models)
        kept = chosen.included[models.sound].sum(axis=0).tolist()
        log.kept.update(
            {label: count for label, count in zip(self.layout.labels, kept, strict=True) if count}
        )
        return np.where(models.sound[:, None], chosen.coefficients, 0), models.sound

    def _of_whole(self, plan: Plan) -> tuple[Bools, Floats]:
        """Which splits lack a level, and their sizes. Every batch of a plan needs them."""
        if self._summary is None or self._summary[0] is not plan:
            self._summary = plan, self.lacks_level(plan), plan.training_sums(np.ones(plan.length))
        return self._summary[1:]

    def _submodels(self, plan: Plan, splits: Ints) -> Submodels:
        if not self.problem.objective.is_least_squares:
            assert self.anchor is not None
            counts = plan.counts(splits)
            return GlmSubmodels(self.layout, self.problem, counts, self.anchor, _TO_PREDICT)
        grams = self._grams.training(plan, splits)
        if isinstance(plan, Resamples):
            counts = plan.counts(splits)
            rows, distinct = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
        else:
            rows = distinct = self._of_whole(plan)[1][splits]
        return _swept(self.layout, grams, floors_of(self.basis, _TO_PREDICT), rows, distinct)
