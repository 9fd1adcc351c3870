"""Scores several models on the same splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isclose

import numpy as np

from trueerror.data.sample import Sample
from trueerror.display.progress import track
from trueerror.errors import Error, InputError
from trueerror.inference.held_out import Pointwise
from trueerror.inference.variance import own_variance
from trueerror.methods.method import Method, MethodResult
from trueerror.methods.validation import Training, Validation
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.selection.candidates.shared_rows import shared_null_engine


@dataclass(frozen=True, eq=False)
class PairedEvaluation:
    sample: Sample
    engines: Mapping[str, Engine]
    metric: Metric
    method: Method
    others: Sequence[Metric] = ()  # scored beside it, and ranking nothing
    intervals: bool = True  # they may cost fits, and a choice needs none

    @cached_property
    def _null(self) -> Engine | None:
        models = {name: engine.model for name, engine in self.engines.items()}
        return shared_null_engine(models, self.sample)

    @cached_property
    def outcomes(self) -> dict[str, MethodResult]:
        method = self.method
        if not isinstance(method, Validation) or isinstance(method, Training):
            raise InputError(
                "Models are compared by their losses on the same unseen rows: use "
                "CrossValidation, LeaveOneOut, Holdout or Forward."
            )
        if self.metric.direction is None:
            raise InputError(
                f"The {self.metric.label} has no better and worse, so it cannot rank models."
            )
        metrics, plans, outcomes = [self.metric, *self.others], method.plans(self.sample), {}
        slowest = min(self.engines.values(), key=lambda engine: engine.fast)
        pairs = method.pair_plan(slowest) if any(m.pairwise for m in metrics) else None
        named = track(
            self.engines.items(), len(self.engines), "Comparing", self.sample.settings.progress
        )
        for name, engine in named:
            try:
                outcomes[name] = method.run_plans(
                    engine, metrics, plans, pairs, self._null, self.intervals
                )
            except Error as error:
                raise type(error)(f"{name}: {error}") from error
        return outcomes

    @cached_property
    def pointwise(self) -> dict[str, Pointwise]:
        found = {
            name: outcome.finding(self.metric).pointwise for name, outcome in self.outcomes.items()
        }
        return {name: each for name, each in found.items() if each is not None}

    @cached_property
    def training(self) -> dict[str, float]:
        metric, plans = self.metric, Training().plans(self.sample)
        return {
            name: Training()
            .run_plans(engine, [metric], plans, None, self._null)
            .finding(metric)
            .value
            for name, engine in self.engines.items()
        }

    @cached_property
    def best(self) -> str:
        """The first of those that only rounding tells apart."""
        least = min(self.pointwise, key=lambda name: self.pointwise[name].loss)
        return next(name for name in self.pointwise if self.is_level(name, least))

    def is_level(self, first: str, second: str) -> bool:
        """Whether only rounding parts their losses. Those of exact fits are nothing else."""
        if isclose(self.pointwise[first].loss, self.pointwise[second].loss, rel_tol=1e-10):
            return True
        return self._is_exact(first) and self._is_exact(second)

    def _is_exact(self, name: str) -> bool:
        if self.sample.output != "number":
            return False
        y, held_out = self.sample.y, self.outcomes[name].held_out[0]
        errors = held_out.actual.values - held_out.predictions.scores
        return bool(np.abs(errors).max() <= 1e-10 * np.ptp(y))

    @cached_property
    def simplest(self) -> str:
        """Of the models within one standard error of the best, the one with the fewest
        coefficients or, if they cannot be counted, the one that fits its own rows least."""
        best = self.pointwise[self.best]
        limit = best.loss + own_variance(self.sample, best).error
        near = {
            name: self.engines[name].summary()
            for name, found in self.pointwise.items()
            if found.loss <= limit or self.is_level(name, self.best)
        }
        sizes = {name: fit.df for name, fit in near.items() if fit}
        if len(sizes) < len(near):
            sizes = {name: -self.metric.sign * self.training[name] for name in near}
        return min(sizes, key=lambda name: sizes[name])
