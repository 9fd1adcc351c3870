"""Cox's proportional hazards model: a linear model whose target is `Surv(time, event)`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trueerror.data.arrays import Ints
from trueerror.data.follow_up import FollowUp
from trueerror.data.formulas.expression import Expression
from trueerror.data.formulas.formula import Term
from trueerror.data.formulas.predictors import columns_of
from trueerror.data.formulas.surv import Surv
from trueerror.data.predictions import Output
from trueerror.data.response import Response
from trueerror.data.sample import Sample, Source
from trueerror.errors import InputError, listing
from trueerror.models.base import Engine
from trueerror.models.cox.engine import CoxEngine
from trueerror.models.cox.fit import CoxFit
from trueerror.models.cox.problem import CoxProblem, strata_of
from trueerror.models.linear.model import Linear


@dataclass(frozen=True, repr=False)
class Cox(Linear):
    def __post_init__(self) -> None:
        if not self.objective.is_least_squares:
            raise InputError("A Surv target gives Cox's model, which takes no family or link.")

    @property
    def strata(self) -> tuple[Expression, ...]:
        parts = (part for part in self.formula.pattern if isinstance(part, Expression))
        return tuple(dict.fromkeys(part for part in parts if part.function == "strata"))

    @property
    def _follow_up(self) -> FollowUp:
        assert isinstance(self.formula.target, Surv)
        return FollowUp(written=self.formula.target)

    def prepare(self, source: Source) -> Sample:
        follow_up = self._follow_up
        is_same = source.follow_up is not None and source.follow_up.written == follow_up.written
        sample = super().prepare(replace(source, target=None) if is_same else source)
        x, strata = sample.x, self.strata
        if own := set(follow_up.columns).intersection(columns_of(x.terms, x.offsets)):
            raise InputError(f"The target {listing(sorted(own))} is among its own predictors.")
        if gaps := set(columns_of([strata])).intersection(x.columns.gaps()):
            raise InputError(f"A stratum is never imputed, and {listing(sorted(gaps))} has gaps.")
        if any(part.learns for part in strata):
            raise InputError("A stratum must come from its own row alone.")
        target = follow_up.read(source.table, sample.ids, source.settings.positive)
        if strata:
            target = replace(target, blocks=strata_of(strata, x.columns).codes)
        x = replace(x, intercept=True, terms=tuple(filter(self._has_coefficients, x.terms)))
        whole = source.sample(x, target, "risk", sample.ids, sample.cautions)
        return replace(whole, offset=sample.offset)

    def _has_coefficients(self, term: Term) -> bool:
        """Not a stratum, nor the column of one that `.` brought in."""
        stratified = columns_of([self.strata]) if self.formula.has_dot else []
        is_bare = len(term) == 1 and term[0].tree is None and term[0].label in stratified
        return not is_bare and not set(term) <= set(self.strata)

    def _target(self, name: str, values: Any, ids: Ints, positive: Any) -> tuple[Response, Output]:
        """A stand-in, while the predictors are read."""
        return Response(name, np.arange(len(ids)) + 0.5), "number"

    def problem(self, sample: Sample) -> CoxProblem:
        return CoxProblem(self.objective.penalty.strength, self.strata, sample)

    def fit(self, sample: Sample) -> CoxFit:
        return CoxFit(self.problem(sample))

    def engine(self, sample: Sample) -> Engine:
        problem = self.problem(sample)
        if not problem.ridge:
            require_more_events(problem)
        return CoxEngine(self, problem)


def require_more_events(problem: CoxProblem) -> None:
    if problem.width > problem.events:
        raise InputError(
            f"Too few events: {problem.events:,} for a model of {problem.width:,} coefficients. "
            "Use fewer terms, ridge, or forward selection."
        )
