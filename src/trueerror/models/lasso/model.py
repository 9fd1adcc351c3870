"""The lasso and the elastic net, as a procedure that chooses within each fit."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.formulas.design import Design
from trueerror.data.formulas.formula import term_label
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.errors import Error, InputError
from trueerror.execution.threads import each_of
from trueerror.models.base import Engine, FitLog, Fitted
from trueerror.models.cox.equation import equation_of as cox_equation_of
from trueerror.models.cox.fit import CoxFit
from trueerror.models.cox.likelihood import Maximum
from trueerror.models.cox.problem import CoxProblem
from trueerror.models.equation import Equation
from trueerror.models.lasso.cox import CoxPaths
from trueerror.models.lasso.paths import GramPaths, Paths, paths_of
from trueerror.models.lasso.section import lasso_section
from trueerror.models.lasso.tuning import Chosen, Tuning
from trueerror.models.linear.equation import equation_of
from trueerror.models.linear.fit import LinearFit
from trueerror.models.linear.problem import Problem
from trueerror.models.wrapper import Wrapper
from trueerror.results.section import Section
from trueerror.splits.plans import Plan, Resamples

_FAST_COLUMNS = 100
_NO_ERRORS = "A penalty of {:.4g} biases the coefficients, so they have no standard errors."


@dataclass(frozen=True, repr=False)
class Lasso(Wrapper):
    tuning: Tuning
    selects = True

    def __post_init__(self) -> None:
        penalty, mix = self.tuning.penalty, self.tuning.mix
        if penalty is not None and not (isinstance(penalty, Real) and 0 <= penalty < np.inf):
            raise InputError(f"penalty must be a number of zero or more, not {penalty!r}.")
        if not (isinstance(mix, Real) and 0 <= mix <= 1):
            raise InputError(f"mix must be a number from 0 (ridge) to 1 (lasso), not {mix!r}.")

    def __repr__(self) -> str:
        tuning = self.tuning
        name = "the lasso" if tuning.mix == 1 else f"the elastic net (mix {tuning.mix:g})"
        if tuning.penalty is not None:
            return f"{self.model!r}, with {name} at a penalty of {tuning.penalty:g}"
        return f"{self.model!r}, with {name}{' by the one-SE rule' * (tuning.rule == 'one_se')}"

    def varied(self, name: str, value: Any) -> "Lasso":
        if name not in ("penalty", "mix"):
            raise InputError(f"The lasso has no setting {name!r}. Vary 'penalty' or 'mix'.")
        return replace(self, tuning=replace(self.tuning, **{name: value}))

    def choices(self, sample: Sample) -> list[str]:
        return [term_label(term) for term in sample.x.terms]

    def fit(self, sample: Sample) -> Fitted:
        return self.engine(sample).fit_all()

    def engine(self, sample: Sample) -> "LassoEngine":
        return (CoxLassoEngine if sample.response.censored else GlmLassoEngine)(self, sample)


class LassoEngine(Engine):
    """Refits each split."""

    model: Lasso

    def __init__(self, model: Lasso, sample: Sample, design: Design, paths: Paths) -> None:
        super().__init__(model, sample)
        self.design, self.paths, self.has_intercept = design, paths, paths.intercept
        self.width = design.width + paths.intercept

    def linear_fit(self) -> Fitted:
        """The fit to all rows, as a model of all the terms."""
        raise NotImplementedError

    @cached_property
    def chosen(self) -> Chosen:
        return self.model.tuning.chosen(self.paths, np.arange(len(self.sample)), self.sample)

    def fit_all(self) -> Fitted:
        return LassoFit(self)

    @cached_property
    def _term_of_column(self) -> Ints:
        widths = [span.stop - span.start for span in self.design.spans]
        return np.repeat(np.arange(len(widths)), widths)

    def kept(self, coefficients: Floats) -> list[str]:
        """The terms of which some column has a coefficient."""
        terms = self._term_of_column[coefficients[int(self.paths.intercept) :] != 0]
        return [term_label(self.design.terms[term]) for term in dict.fromkeys(terms.tolist())]

    def section(self) -> Section:
        tuning, chosen = self.model.tuning, self.chosen
        path = self.paths.on(np.arange(len(self.sample)))
        penalties = tuning.penalties(path, self.design.width > len(self.sample))
        sizes = [len(self.kept(each)) for each in path.minima(penalties, tuning.mix, 1e-10)]
        kept = len(self.kept(chosen.coefficients)), len(self.design.terms)
        return lasso_section(tuning, chosen, penalties, sizes, kept, self.sample)


class GlmLassoEngine(LassoEngine):
    """Where the splits share a design, each is a choice of its rows."""

    def __init__(self, model: Lasso, sample: Sample) -> None:
        self.problem = Problem(model.model.objective, sample)
        design, self._loss = self.problem.design, self.problem.objective.loss
        paths = paths_of(design.matrix, design.intercept, sample, self._loss)
        super().__init__(model, sample, design, paths)
        self._shares_design = not design.learns and not sample.x.imputed
        is_quick = isinstance(paths, GramPaths) and design.width <= _FAST_COLUMNS
        self.fast = self._shares_design and is_quick

    def linear_fit(self) -> Fitted:
        beta, centred = self.chosen.coefficients.copy(), self.problem.centred
        if centred.intercept:
            beta[0] += (centred.shift - self.paths.shift) @ beta[1:] - centred.centre
        return LinearFit(self.problem, beta)

    def equation(self) -> Equation:
        found = equation_of(self.problem, LassoFit(self).coefficients)
        return replace(found, notes=(_NO_ERRORS.format(self.chosen.penalty),))

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        left = np.full(plan.size, not self._shares_design)
        for codes in self.design.codes:
            left |= plan.lacks_level(codes)
        bare = self.sample
        if bare.times is None:  # only splits in time read the predictors, to look for lags
            bare = replace(bare, x=np.empty((len(bare), 0)))

        def predict(split: int) -> Counter[str]:
            entries: Any = split if isinstance(plan, Resamples) else plan.entries(split)
            test = np.arange(plan.length) if isinstance(plan, Resamples) else plan.rows[entries]
            try:
                if not len(train := plan.train(split)):
                    raise InputError("It has no rows to train on.")
                found = self.model.tuning.chosen(self.paths, train, bare.take(train)).coefficients
            except Error:  # which the refit will meet too, and report with its split
                left[split] = True
                return Counter()
            eta = self.paths.eta(test, found[None])[0]
            scores[entries] = self._loss.means(self.problem.with_offset(eta, test))
            return Counter(self.kept(found))

        for kept in each_of(predict, np.flatnonzero(~left)):
            log.kept.update(kept)
        return np.flatnonzero(left)


class CoxLassoEngine(LassoEngine):
    def __init__(self, model: Lasso, sample: Sample) -> None:
        self.problem: CoxProblem = model.model.problem(sample)
        super().__init__(model, sample, self.problem.design, CoxPaths(self.problem))

    def linear_fit(self) -> Fitted:
        problem, beta = self.problem, self.chosen.coefficients
        standardised = beta * np.where(beta != 0, problem.scales, 0)
        problem.maximum = Maximum(standardised, beta != 0, np.empty((0, 0)), np.nan, False)
        return CoxFit(problem)

    def equation(self) -> Equation:
        self.linear_fit()
        found = cox_equation_of(self.problem, with_errors=False)
        return replace(found, notes=(_NO_ERRORS.format(self.chosen.penalty),))


class LassoFit(Fitted):
    """`coefficients` are in the columns' own units; `terms` are those that it kept."""

    def __init__(self, engine: LassoEngine) -> None:
        self._linear: Any = engine.linear_fit()
        self._model, self.penalty = engine.model, engine.chosen.penalty
        self.terms = self.kept = engine.kept(engine.chosen.coefficients)

    @property
    def coefficients(self) -> dict[str, float]:
        return self._linear.coefficients

    def __repr__(self) -> str:
        return f"<lasso fit at a penalty of {self.penalty:.3g}: {' + '.join(self.terms) or '1'}>"

    def predict(self, new_rows: Any, *when: Any, **at: Any) -> Floats:
        """For Cox's model, `at` is a time by which to give the risk."""
        return self._linear.predict(new_rows, *when, **at)

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return self._linear.predict_sample(sample, log)

    def as_engine(self, sample: Sample) -> Engine | None:
        if self._model.tuning.penalty is not None:
            return None
        return self._model.varied("penalty", self.penalty).engine(sample)
