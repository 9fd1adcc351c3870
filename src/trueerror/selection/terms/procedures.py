"""Procedures that choose a linear model's terms. Each is a model, so each fit chooses anew."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trueerror.data.formulas.formula import term_label
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import require_choice, require_share
from trueerror.errors import InputError
from trueerror.models.adapt import as_model
from trueerror.models.base import Engine, Model
from trueerror.models.cox.fit import CoxFit
from trueerror.models.cox.model import Cox, require_more_events
from trueerror.models.cox.problem import CoxProblem
from trueerror.models.forecast.model import Lagged
from trueerror.models.linear.fit import LinearFit
from trueerror.models.linear.model import Linear, require_more_rows
from trueerror.models.linear.problem import Problem
from trueerror.models.template import Template
from trueerror.selection.terms.cox_submodels import CoxSubmodels
from trueerror.selection.terms.engines import layout_of, selection_engine, submodels_of
from trueerror.selection.terms.refitted_submodels import RefittedSubmodels
from trueerror.selection.terms.searches import (
    CRITERIA,
    FOR_LEAST_SQUARES,
    BestSubset,
    Screen,
    Search,
    Stepwise,
)

MOST_SUBSET_TERMS = 30
MOST_GLM_SUBSET_TERMS = 20


def screen(model: Any, alpha: float = 0.25) -> Model:
    """Keeps the terms that are significant at `alpha` in the full model, then refits."""
    require_share("alpha", alpha)
    return _selecting(model, Screen(alpha))


def stepwise(model: Any, direction: str = "backward", criterion: str = "aic") -> Model:
    """Drops or adds one whole term at a time while the criterion improves.

    "forward" starts from the intercept; "backward" and "both" start from the full model.
    """
    require_choice("direction", direction, ("backward", "forward", "both"))
    require_choice("criterion", criterion, CRITERIA)
    return _selecting(model, Stepwise(direction, criterion))


def best_subset(model: Any, criterion: str = "bic") -> Model:
    """The subset of terms with the best criterion, by an exact search."""
    require_choice("criterion", criterion, CRITERIA)
    return _selecting(model, BestSubset(criterion))


def _selecting(given: Any, search: Search) -> Model:
    model = as_model(given)
    if isinstance(model, Template):
        return model.within(_selecting, search)
    if isinstance(model, Lagged):
        return model.around(_selecting(model.model, search))
    if not isinstance(model, Linear) or model.objective.penalty:
        raise InputError(
            "Terms can be chosen only for a formula or te.linear(...) without ridge, a random "
            "intercept or the multinomial family. To choose among other models, use best_of."
        )
    criterion = getattr(search, "criterion", None)
    is_cox = isinstance(model, Cox)
    if criterion in FOR_LEAST_SQUARES and (is_cox or not model.objective.is_least_squares):
        raise InputError(f"The criterion {criterion!r} is for least squares. Use aic, aicc or bic.")
    if criterion == "cp" and not search.starts_full:
        raise InputError("Cp needs the full model's variance. Use it backward, or use aic.")
    return (CoxSelecting if is_cox else Selecting)(model, search)


@dataclass(frozen=True, repr=False)
class Selecting(Model):
    model: Linear
    search: Search
    selects = True

    def __repr__(self) -> str:
        return f"{self.model!r}, with {self.search}"

    def prepare(self, source: Source) -> Sample:
        sample = self.model.prepare(source)
        if not sample.x.intercept:
            raise InputError("Choosing terms needs a formula with an intercept.")
        is_quick = self.model.objective.is_least_squares and not sample.response.censored
        most = MOST_SUBSET_TERMS if is_quick else MOST_GLM_SUBSET_TERMS
        if isinstance(self.search, BestSubset) and len(sample.x.terms) > most:
            raise InputError(
                f"An exact search of {len(sample.x.terms):,} terms is past the limit of {most}. "
                "Use stepwise."
            )
        return sample

    def fit(self, sample: Sample) -> LinearFit:
        return ChosenFit(self.model, self.chosen(sample))

    def chosen(self, sample: Sample) -> Problem:
        problem = Problem(self.model.objective, sample)
        if self.search.starts_full:
            require_more_rows(problem)
            rows = sample.distinct
            if rows <= problem.centred.width and rows <= problem.basis.width:
                raise InputError(f"Too few rows: {rows:,} distinct ones for the full model.")
        layout = layout_of(problem, self.search)
        models = submodels_of(problem, layout, self.search.starts_full)
        chosen = None if models is None else self.search.run(models)
        if chosen is None or models is None or not models.sound[0]:
            chosen = self.search.run(RefittedSubmodels(layout, problem))
        return problem.keeping(np.flatnonzero(chosen.included[0]))

    def choices(self, sample: Sample) -> list[str]:
        return [term_label(term) for term in sample.x.terms]

    def null_engine(self, sample: Sample) -> Engine | None:
        return self.model.null_engine(sample)

    def varied(self, name: str, value: Any) -> Model:
        if name == "alpha" and isinstance(self.search, Screen):
            return screen(self.model, value)
        return _selecting(self.model.varied(name, value), self.search)

    def engine(self, sample: Sample) -> Engine:
        problem = Problem(self.model.objective, sample)
        if self.search.starts_full:
            require_more_rows(problem)
        return selection_engine(self, self.search, problem)


class ChosenFit(LinearFit):
    def __init__(self, model: Linear, problem: Problem) -> None:
        super().__init__(problem)
        self._model, self.kept = model, self.terms

    def as_engine(self, sample: Sample) -> Engine:
        return self._model.engine(replace(sample, x=replace(sample.x, terms=self._x.terms)))


class CoxSelecting(Selecting):
    model: Cox

    def fit(self, sample: Sample) -> "ChosenCoxFit":
        return ChosenCoxFit(self.model, self.chosen_cox(sample))

    def chosen_cox(self, sample: Sample) -> CoxProblem:
        problem = self.model.problem(sample)
        if self.search.starts_full:
            require_more_events(problem)
        included = self.search.chosen(CoxSubmodels(problem, self.search))
        return problem.keeping(np.flatnonzero(included[0]))

    def engine(self, sample: Sample) -> Engine:
        engine = Engine(self, sample)
        engine.width = self.model.problem(sample).width
        return engine


class ChosenCoxFit(CoxFit):
    def __init__(self, model: Cox, problem: CoxProblem) -> None:
        super().__init__(problem)
        self._model, self.kept = model, self.terms

    def as_engine(self, sample: Sample) -> Engine:
        return self._model.engine(replace(sample, x=replace(sample.x, terms=self._x.terms)))
