"""Methods that test on rows which the model was not fitted to, and the training error itself."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.past import own_lags
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.settings import require_count, require_share
from trueerror.display.progress import track
from trueerror.errors import InputError
from trueerror.inference import covariance
from trueerror.inference.forecasts import with_omissions, within_stretches
from trueerror.inference.held_out import HeldOut, Pointwise
from trueerror.inference.intervals import with_interval, without_interval
from trueerror.inference.scoring import score_held_out
from trueerror.inference.training_size import for_all_rows
from trueerror.inference.variance import (
    SamplingVariance,
    allowing_for_blocks,
    effective_times,
    own_variance,
    with_pairs_floor,
)
from trueerror.methods.method import Method, MethodResult, require_no_time
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog
from trueerror.models.baseline import baseline_of
from trueerror.splits import draws
from trueerror.splits.crossed import crossed_folds
from trueerror.splits.given import given_folds
from trueerror.splits.plans import EachRow, Everything, FoldPairs, Partition, Plan, SomeRows
from trueerror.splits.reach import as_forecasts

USUAL_FOLDS = 10
_NEAR = 0.025  # of the rows; whole groups and times may miss a holdout's share by more
_GROUPS_A_FOLD = 10  # from which the pairs of rows within a fold stand for all pairs
_LEAST_TIMES = 10  # independent ones, in a single stretch of tested times
_UNITS_A_COLUMN = 10_000  # from which the covariance between losses is not worth measuring


class Validation(Method):
    @abstractmethod
    def plans(self, sample: Sample) -> list[Plan]:
        """One plan a repeat."""

    def described(self, sample: Sample, plans: Sequence[Plan]) -> str:
        """The label, once the plans are known."""
        return self.label(sample)

    def pair_plan(self, engine: Engine) -> Plan | None:
        """For a pairwise metric, where the usual test sets hold too few groups."""
        return None

    def predictions(self, engine: Engine, plan: Plan, log: FitLog) -> Predictions:
        return engine.held_out(plan, log)

    def variance(
        self, engine: Engine, metric: Metric, repeats: Sequence[HeldOut], found: Pointwise
    ) -> SamplingVariance | str | None:
        """Of the estimate about the true error; or why there is no evidence for one."""
        return None

    def held_out(
        self, engine: Engine, plan: Plan, log: FitLog, baseline: Engine | None = None
    ) -> HeldOut:
        @cache
        def of_baseline() -> Predictions:
            return self.predictions(baseline or baseline_of(engine), plan, FitLog())

        return HeldOut(engine.sample, plan, self.predictions(engine, plan, log), of_baseline)

    def run(self, engine: Engine, metrics: Sequence[Metric]) -> MethodResult:
        pairs = self.pair_plan(engine) if any(metric.pairwise for metric in metrics) else None
        return self.run_plans(engine, metrics, self.plans(engine.sample), pairs)

    def value(self, engine: Engine, metric: Metric) -> float:
        plans, pairs = (
            self.plans(engine.sample),
            self.pair_plan(engine) if metric.pairwise else None,
        )
        return self.run_plans(engine, [metric], plans, pairs, intervals=False).finding(metric).value

    def run_plans(
        self,
        engine: Engine,
        metrics: Sequence[Metric],
        plans: Sequence[Plan],
        pairs: Plan | None = None,
        baseline: Engine | None = None,
        intervals: bool = True,
    ) -> MethodResult:
        settings = engine.sample.settings
        outcome = MethodResult(self.described(engine.sample, plans))
        tracked = track(plans, len(plans), "Repeating", settings.progress)
        outcome.held_out = [self.held_out(engine, plan, outcome.log, baseline) for plan in tracked]
        for metric in metrics:
            repeats = outcome.held_out
            if metric.pairwise and pairs is not None:
                repeats = [self.held_out(engine, pairs, FitLog(), baseline)]
            elif metric.pairwise and _tests_single_groups(repeats[0]):
                outcome.refusals[metric.name] = _SINGLE_GROUPS
                continue
            result = score_held_out(metric, repeats)
            if intervals and (found := result.pointwise) and np.isfinite(result.value):
                variance = self.variance(engine, metric, repeats, found)
                if isinstance(variance, str):
                    result = without_interval(result, variance)
                elif variance is not None:
                    if metric.pairwise and len(engine.sample.response.classes) == 2:
                        variance = with_pairs_floor(found, variance)
                    variance = within_stretches(engine.sample, found, variance)
                    result = with_interval(result, metric, variance, settings.level)
            outcome.record(metric, with_omissions(result, metric))
        return outcome


_SINGLE_GROUPS = "each test set is one group, and it needs pairs of rows from different groups"


def _tests_single_groups(held_out: HeldOut) -> bool:
    if (groups := held_out.sample.groups) is None:
        return False
    plan, some = held_out.plan, np.zeros(held_out.plan.size, dtype=np.intp)
    some[plan.split] = groups[plan.rows]
    return bool((some[plan.split] == groups[plan.rows]).all())


def most_folds(sample: Sample, metric: Metric, wanted: int) -> int:
    """As many as wanted, if each can have a unit and, for a metric such as AUC, every class."""
    if metric.pairwise and sample.response.censored:  # an event, and any row to set it against
        return max(min(wanted, sample.units, int(sample.y.sum()), len(sample) // 2), 2)
    if not metric.pairwise or (strata := sample.response.strata()) is None:
        return min(wanted, sample.units)
    return max(min(wanted, sample.units, int(np.bincount(strata).min())), 2)


def needs_pairs(sample: Sample, folds: int) -> bool:
    grouped = sample.settings.group is not None and sample.crossed is None
    return grouped and 2 < folds <= sample.units < _GROUPS_A_FOLD * folds


def _fold_pairs(engine: Engine, folds: int) -> Plan:
    """Leaves out two folds at a time, so that one fit predicts both rows of a pair."""
    thrifty = engine.sample.settings.effort == "quick" and not engine.fast
    most = USUAL_FOLDS // 2 if thrifty else USUAL_FOLDS
    return FoldPairs(draws.shuffled_folds(engine.sample, min(folds, most)))


def _hat_covariance(
    engine: Engine, metric: Metric, held_out: HeldOut, own: SamplingVariance
) -> float | None:
    if (mean := metric.as_mean()) is None or not engine.is_parametric:
        return None
    if engine.width is not None and own.units > _UNITS_A_COLUMN * engine.width:
        return own.variance * 2 * engine.width / own.units  # as for Gaussian least squares
    if (influence := engine.influence()) is None:
        return None
    return covariance.one_fit_covariance(influence, mean, held_out, own.variance)


def _one_way_variance(engine: Engine, metric: Metric, found: Pointwise) -> SamplingVariance | str:
    """Where no tested row trains a fit that tests another, so that the losses do not covary."""
    if own_lags(engine.sample) or engine.sample.settings.series is not None:
        return "forecasts from so few origins say too little of others, which Forward tries"
    own = own_variance(engine.sample, found)
    if own.is_serial and own.units >= _LEAST_TIMES > effective_times(own):
        return "the errors drift, so the tested times are worth too few independent ones"
    return for_all_rows(engine, metric, found, own)


@dataclass(frozen=True)
class Training(Validation):
    """The error on the rows that were fitted."""

    def label(self, sample: Sample) -> str:
        return "training"

    def plans(self, sample: Sample) -> list[Plan]:
        return [Everything(len(sample))]

    def predictions(self, engine: Engine, plan: Plan, log: FitLog) -> Predictions:
        return engine.training


@dataclass(frozen=True, eq=False)
class Holdout(Validation):
    """Tests on a share of the rows, a count of them, or a boolean mask; with a time, the latest."""

    test: Any = 0.3

    def __post_init__(self) -> None:
        if isinstance(self.test, Integral):
            require_count("test", self.test, least=1)
        elif isinstance(self.test, Real):
            require_share("test", self.test)
        elif np.ndim(self.test) != 1 or np.asarray(self.test).dtype != bool:
            raise InputError("test must be a share, a count, or one True or False for each row.")

    def label(self, sample: Sample) -> str:
        if np.ndim(self.test):
            return "holdout"
        return (
            f"holdout of {self.test:,}"
            if isinstance(self.test, Integral)
            else f"{self.test:.0%} holdout"
        )

    def plans(self, sample: Sample) -> list[Plan]:
        return [as_forecasts(sample, draws.holdout(sample, self.test))]

    def described(self, sample: Sample, plans: Sequence[Plan]) -> str:
        tested = len(plans[0].rows)
        asked = tested if np.ndim(self.test) else self.test * (len(sample) if self.test < 1 else 1)
        if abs(tested - asked) <= max(_NEAR * len(sample), 1):
            return self.label(sample)
        return f"{tested / len(sample):.0%} holdout, {tested:,} of {len(sample):,} rows"

    def variance(
        self, engine: Engine, metric: Metric, repeats: Sequence[HeldOut], found: Pointwise
    ) -> SamplingVariance | str:
        return _one_way_variance(engine, metric, found)


@dataclass(frozen=True, eq=False)
class CrossValidation(Validation):
    """`folds` is a count, a label a row, a scikit-learn splitter, or (train, test) pairs."""

    folds: Any = 10
    repeats: int = 1

    def __post_init__(self) -> None:
        require_count("repeats", self.repeats, least=1, most=limits.REPEATS)
        if isinstance(self.folds, Iterator):  # it could be read only once
            object.__setattr__(self, "folds", list(self.folds))
        if isinstance(self.folds, Real):
            require_count("folds", self.folds, least=2)
        elif self.repeats > 1:
            raise InputError("Given folds are the same each time, so they cannot be repeated.")

    @property
    def _is_drawn(self) -> bool:
        return isinstance(self.folds, Integral)

    def label(self, sample: Sample) -> str:
        if not self._is_drawn:
            return "cross-validation on given folds"
        folds = f"{self.folds}-fold" + " of each grouping" * (sample.crossed is not None)
        return f"{self.repeats} × {folds}" if self.repeats > 1 else folds

    def plans(self, sample: Sample) -> list[Plan]:
        if self._is_drawn:
            require_no_time(sample, "cross-validation")
            draw = draws.shuffled_folds if sample.crossed is None else crossed_folds
            return [draw(sample, self.folds, repeat) for repeat in range(self.repeats)]
        return [as_forecasts(sample, given_folds(sample, self.folds))]

    def pair_plan(self, engine: Engine) -> Plan | None:
        paired = self._is_drawn and needs_pairs(engine.sample, self.folds)
        return _fold_pairs(engine, self.folds) if paired else None

    def variance(
        self, engine: Engine, metric: Metric, repeats: Sequence[HeldOut], found: Pointwise
    ) -> SamplingVariance | str:
        sample = engine.sample
        if sample.times is not None or found.plan.size == 1:
            return _one_way_variance(engine, metric, found)
        own = own_variance(sample, found)
        if not self._is_drawn:
            own = allowing_for_blocks(found, own)
        if metric.direction is not None:  # a fit's effects on others' residuals are uncorrelated
            own = own.plus(self._covariance(engine, metric, found, own))
        if not self._is_drawn or self.folds < USUAL_FOLDS or sample.crossed is not None:
            return for_all_rows(engine, metric, found, own)
        if self.repeats == 1 or (mean := metric.as_mean()) is None or not mean.is_squared_error:
            return own
        return replace(own, bias=covariance.training_size_bias(found.loss, own, self.folds))

    def _covariance(
        self, engine: Engine, metric: Metric, found: Pointwise, own: SamplingVariance
    ) -> float:
        sample, plans = engine.sample, [each.plan for each in found.repeats]
        if isinstance(found.plan, FoldPairs):  # one partition cannot measure it: this is its bound
            return own.variance
        if not isinstance(found.plan, Partition):  # as for a single shuffle, by the share tested
            return own.variance / 2 * len(found.tested) / len(sample)
        if (shared := _hat_covariance(engine, metric, found.repeats[0], own)) is not None:
            return shared
        return covariance.repeats_covariance(sample, found, plans, own.variance)


@dataclass(frozen=True)
class LeaveOneOut(Validation):
    """Leaves out each row in turn, or each group."""

    def label(self, sample: Sample) -> str:
        return "leave-one-out" if sample.settings.group is None else "leave-one-group-out"

    def plans(self, sample: Sample) -> list[Plan]:
        require_no_time(sample, "leave-one-out")
        return [draws.each_unit(sample)]

    def pair_plan(self, engine: Engine) -> Plan | None:
        sample = engine.sample
        grouped = sample.settings.group is not None and sample.units > 2
        return _fold_pairs(engine, sample.units) if grouped else None

    def variance(
        self, engine: Engine, metric: Metric, repeats: Sequence[HeldOut], found: Pointwise
    ) -> SamplingVariance:
        own = own_variance(engine.sample, found)
        if metric.direction is None:
            return own
        shared = _hat_covariance(engine, metric, repeats[0], own)
        return own.plus(own.variance if shared is None else shared)


@dataclass(frozen=True)
class ApproximateLeaveOneOut(LeaveOneOut):
    """For a GLM on many rows: one Newton step a row, and exact fits where that step is long."""

    def label(self, sample: Sample) -> str:
        return "approximate leave-one-out"

    def predictions(self, engine: Engine, plan: Plan, log: FitLog) -> Predictions:
        if not engine.approximates_loo or not isinstance(plan, EachRow):
            return super().predictions(engine, plan, log)
        scores, far = engine.approximate_loo()
        if len(far):
            scores[far] = engine.held_out(SomeRows(plan.length, far), log).scores
        log.fits = plan.size
        return engine.sample.predictions(scores)
