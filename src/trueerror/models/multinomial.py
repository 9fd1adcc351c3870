"""Logistic regression for several classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import CACHE_CELLS, Floats, Ints, blocks, present
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.errors import Caution, InputError
from trueerror.linalg.grams import are_sound
from trueerror.linalg.softmax import Softmax, softmax
from trueerror.models.base import Engine, FitLog, FitSummary, Fitted
from trueerror.models.families import FAMILIES
from trueerror.models.linear.fit import LinearFit, settled
from trueerror.models.linear.grams import Grams
from trueerror.models.linear.problem import Problem
from trueerror.models.linear.summary import SEPARATED, redundancy
from trueerror.models.supervised import plain_predictions
from trueerror.models.wrapper import Wrapper
from trueerror.splits.plans import Plan, Resamples


@dataclass(frozen=True, repr=False)
class Multinomial(Wrapper):
    """`model` is the binomial one, which serves as it is for two classes."""

    def __post_init__(self) -> None:
        if self.model.offsets or self.model.formula.offsets:
            raise InputError("A multinomial model takes no offset: each class would need its own.")

    def __repr__(self) -> str:
        return "multinomial".join(repr(self.model).rsplit("binomial, logit link", 1))

    def varied(self, name: str, value: Any) -> "Multinomial":
        return Multinomial(self.model.varied(name, value))

    def fit(self, sample: Sample) -> Fitted:
        if not sample.response.multiclass:
            return self.model.fit(sample)
        return MultinomialEngine(self, sample).fit_all()

    def engine(self, sample: Sample) -> Engine:
        if not sample.response.multiclass:
            return self.model.engine(sample)
        return MultinomialEngine(self, sample)


class MultinomialEngine(Engine):
    """Every split starts from the fit to all rows."""

    def __init__(self, model: Multinomial, sample: Sample) -> None:
        super().__init__(model, sample)
        problem = self.problem = Problem(model.model.objective, sample)
        self.present, self._is_penalised = (
            present(sample.y.astype(int)),
            bool(problem.objective.penalty),
        )
        self.width = problem.centred.width * max(len(self.present) - 1, 1)
        limits.require_solvable(self.width)
        if not self._is_penalised and problem.basis.width >= sample.distinct:
            raise InputError(
                f"Too few rows: {sample.distinct:,} for {problem.centred.width:,} coefficients a "
                "class. Use fewer terms, or ridge."
            )
        self.least_rows = 0 if self._is_penalised else 2 * self.width + 2
        hits = np.equal(self.present[:, None], sample.y).astype(float)
        self._softmax = Softmax(problem.basis.columns(), hits, problem.penalty)

    @property
    def is_parametric(self) -> bool:
        return True

    @cached_property
    def solution(self) -> tuple[Floats, bool]:
        """The coefficients, and whether the classes are separated."""
        if len(self.present) == 1:
            return np.zeros((1, 0, self.problem.basis.width)), False
        return self._softmax.solve(self.problem.sample.weights)

    @cached_property
    def fast(self) -> bool:  # type: ignore[override]
        """A penalty depends on each split's own scales."""
        is_whole = len(self.present) == len(self.sample.response.classes)
        shared = is_whole and self.problem.has_fixed_span and not self._is_penalised
        return shared and not self.solution[1]

    def fit_all(self) -> Fitted:
        return MultinomialFit(self)

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        if not self.fast:
            return np.arange(plan.size)
        problem, grams = self.problem, Grams(self.problem.basis)
        codes = [*problem.design.codes, self.sample.y.astype(np.intp)]
        left = np.any([plan.lacks_level(each) for each in codes], axis=0)
        splits, cells = np.flatnonzero(~left), plan.length * len(self.present) + self.width**2  # type: ignore[operator]
        for batch in (splits[part] for part in blocks(len(splits), cells, CACHE_CELLS // 4)):
            weights = plan.counts(batch) * problem.sample.weights
            beta, sound = self._softmax.nearby(self.solution[0], weights)
            sound &= are_sound(
                grams.training(plan, batch)[:, :-1, :-1], problem.basis.gram[:-1, :-1]
            )
            left[batch] = ~sound
            for split, shares in zip(batch, _shares(self._softmax.eta(beta)), strict=True):
                entries: Any = split if isinstance(plan, Resamples) else plan.entries(split)
                rows = slice(None) if isinstance(plan, Resamples) else plan.rows[entries]
                scores[entries] = shares[:, rows].T
        return np.flatnonzero(left)

    def summary(self) -> FitSummary:
        solver, weights = self._softmax, self.problem.sample.weights
        shares, df = softmax(solver.eta(self.solution[0])), float(self.solution[0].size)
        if self._is_penalised:
            plain = replace(solver, penalty=0 * solver.penalty).hessians(shares, weights[None])[0]
            df = float(np.linalg.solve(solver.hessians(shares, weights[None])[0], plain).trace())
        return FitSummary(
            df=df,
            parameters=df,
            rank=None if self._is_penalised else int(df),
            log_likelihood=float(weights @ np.log((shares[0] * solver.hits).sum(axis=0))),
            why_no_likelihood="",
            likelihood_kind="multinomial",
            is_least_squares=False,
            f_pvalue=None,
        )

    def cautions(self) -> list[Caution]:
        return redundancy(self.problem) + [SEPARATED] * self.solution[1]


def _shares(eta: Floats) -> Floats:
    """Equal rows must tie in a ranking, whichever way BLAS rounded each."""
    return softmax((eta + 4096.0) - 4096.0)


class MultinomialFit(Fitted):
    """`coefficients` are by class: its log odds against the first."""

    def __init__(self, engine: MultinomialEngine) -> None:
        problem, (beta, separated) = engine.problem, engine.solution
        self._target, self._present = engine.sample.response.without_rows(), engine.present
        rows = np.vstack([np.zeros(beta.shape[2]), beta[0]])
        identity = FAMILIES["gaussian"].loss()
        self._odds = [LinearFit(problem, settled(problem, row), identity) for row in rows]
        self.classes, self.terms = self._target.classes, self._odds[0].terms
        lacks = len(self._present) < len(self.classes)
        self.events = ("separation",) * separated + ("missing_class",) * lacks

    @property
    def coefficients(self) -> dict[Any, dict[str, float]]:
        pairs = zip(self._present[1:], self._odds[1:], strict=True)
        return {self.classes[code]: odds.coefficients for code, odds in pairs}

    def __repr__(self) -> str:
        return f"<multinomial fit: {' + '.join(self.terms) or '1'}>"

    def _predictions(self, eta: list[Floats]) -> Predictions:
        scores = np.zeros((len(eta[0]), len(self.classes))) + eta[0][:, None]  # NaN for a gap
        scores[:, self._present] += _shares(np.nan_to_num(eta)[1:]).T
        return self._target.predictions("probability", scores)

    def predict_proba(self, new_rows: Any) -> Floats:
        """A column for each of `classes`; NaN for a row that lacks a value."""
        return self._predictions([odds.predict(new_rows) for odds in self._odds]).scores

    def predict(self, new_rows: Any) -> Any:
        """The likeliest class; None for a row that lacks a value."""
        found = self._predictions([odds.predict(new_rows) for odds in self._odds])
        labels, gaps = plain_predictions(self._target, found), np.isnan(found.scores[:, 0])
        return np.where(gaps, None, labels.astype(object)) if gaps.any() else labels

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return self._predictions([odds.predict_sample(sample, log).scores for odds in self._odds])
