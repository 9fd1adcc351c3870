"""Methods that test on rows which the model was not fitted to, and the training error itself."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.sample import Sample
from trueerror.data.settings import require_count, require_share
from trueerror.display.progress import track
from trueerror.errors import InputError
from trueerror.inference import intervals
from trueerror.inference.intervals import SamplingVariance
from trueerror.inference.scoring import score_held_out
from trueerror.methods.method import HeldOut, Method, MethodResult, Pointwise, require_no_time
from trueerror.metrics import losses
from trueerror.metrics.metric import Metric, RowMetric
from trueerror.models.base import Engine, FitLog
from trueerror.models.linear.engine import problem_of
from trueerror.models.linear.fit import Problem
from trueerror.models.linear.glm import approximate_loo
from trueerror.splits import draws
from trueerror.splits.plans import EachRow, Everything, Plan, SomeRows

USUAL_FOLDS = 10
LEAST_WINDOWS = 5


class Validation(Method):
    @abstractmethod
    def plans(self, sample: Sample) -> list[Plan]:
        """One plan a repeat."""

    def predictions(self, engine: Engine, plan: Plan, log: FitLog) -> HeldOut:
        return HeldOut(plan, engine.held_out(plan, log))

    def spread(
        self, engine: Engine, metric: Metric, outcome: MethodResult, found: Pointwise
    ) -> SamplingVariance | None:
        """The estimate's spread about the true error, if there is evidence for one."""
        return None

    def run(self, engine: Engine, metrics: Sequence[Metric]) -> MethodResult:
        return self.run_plans(engine, metrics, self.plans(engine.sample))

    def run_plans(
        self, engine: Engine, metrics: Sequence[Metric], plans: Sequence[Plan]
    ) -> MethodResult:
        sample = engine.sample
        outcome = MethodResult(self.label(sample))
        repeats = track(plans, len(plans), "Repeating", sample.settings.progress)
        outcome.held_out = [self.predictions(engine, plan, outcome.log) for plan in repeats]
        for metric in metrics:
            finding = score_held_out(metric, sample, outcome.held_out)
            if finding.pointwise is not None and np.isfinite(finding.value):
                spread = self.spread(engine, metric, outcome, finding.pointwise)
                if spread is not None:
                    finding = intervals.with_interval(
                        finding, metric, spread, sample.settings.level
                    )
            outcome.record(metric, finding)
        return outcome


def most_folds(sample: Sample, metric: Metric, wanted: int) -> int:
    """As many as wanted, if each can have a unit and, for a metric such as AUC, every class."""
    if isinstance(metric, RowMetric) or not sample.target.classes:
        return min(wanted, sample.units)
    return max(min(wanted, sample.units, int(np.bincount(sample.y.astype(int)).min())), 2)


def _hat_covariance(
    problem: Problem,
    metric: RowMetric,
    outcome: MethodResult,
    found: Pointwise,
    spread: SamplingVariance,
) -> float:
    covariance = intervals.one_fit_covariance(problem, metric, outcome.held_out[0], found.scale)
    # Under separation the hat matrix has no limit, and only the second-order bound is left.
    return min(covariance, spread.variance) if problem.solution[1] else covariance


def own_spread(sample: Sample, found: Pointwise) -> SamplingVariance:
    """The spread that the test rows alone would give."""
    if sample.times is not None:
        return intervals.serial_spread(sample, found)
    shares = found.shares[0] if len(found.shares) == 1 else found.shares.mean(axis=0)
    return intervals.independent_spread(intervals.unit_sums(sample, shares, found.tested))


@dataclass(frozen=True)
class Training(Validation):
    """The error on the rows that were fitted."""

    def label(self, sample: Sample) -> str:
        return "training"

    def plans(self, sample: Sample) -> list[Plan]:
        return [Everything(len(sample))]

    def predictions(self, engine: Engine, plan: Plan, log: FitLog) -> HeldOut:
        return HeldOut(plan, engine.training)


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
        return [draws.holdout(sample, self.test)]


@dataclass(frozen=True, eq=False)
class CrossValidation(Validation):
    """`folds` is a count, one label for each input row, or a scikit-learn splitter."""

    folds: Any = 10
    repeats: int = 1

    def __post_init__(self) -> None:
        require_count("repeats", self.repeats, least=1, most=limits.REPEATS)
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
        return f"{self.repeats} × {self.folds}-fold" if self.repeats > 1 else f"{self.folds}-fold"

    def plans(self, sample: Sample) -> list[Plan]:
        if self._is_drawn:
            require_no_time(sample, "cross-validation")
            return [
                draws.shuffled_folds(sample, self.folds, repeat) for repeat in range(self.repeats)
            ]
        is_splitter = hasattr(self.folds, "split") and not isinstance(self.folds, str)
        return [(draws.splitter_folds if is_splitter else draws.labelled_folds)(sample, self.folds)]

    def spread(
        self, engine: Engine, metric: Metric, outcome: MethodResult, found: Pointwise
    ) -> SamplingVariance | None:
        sample = engine.sample
        # With fewer folds, each fit has too few rows to stand for the final one.
        if not self._is_drawn or self.folds < most_folds(sample, metric, USUAL_FOLDS):
            return None
        if (
            self.repeats == 1
            and (sample.settings.effort != "quick" or engine.fast)
            and self.folds < sample.units
        ):
            return None
        spread, held_out = own_spread(sample, found), outcome.held_out
        if isinstance(metric, RowMetric) and (problem := problem_of(engine)) is not None:
            covariance = _hat_covariance(problem, metric, outcome, found, spread)
        else:
            plans = [each.plan for each in held_out]
            covariance = intervals.repeats_covariance(sample, found, plans, spread.variance)
        spread = spread.plus(covariance)
        if self.repeats == 1 or getattr(metric, "loss", None) is not losses.squared:
            return spread
        return replace(spread, bias=intervals.training_size_bias(found.loss, spread, self.folds))


@dataclass(frozen=True)
class LeaveOneOut(Validation):
    """Leaves out each row in turn, or each group."""

    def label(self, sample: Sample) -> str:
        return "leave-one-out" if sample.settings.group is None else "leave-one-group-out"

    def plans(self, sample: Sample) -> list[Plan]:
        require_no_time(sample, "leave-one-out")
        return [draws.each_unit(sample)]

    def spread(
        self, engine: Engine, metric: Metric, outcome: MethodResult, found: Pointwise
    ) -> SamplingVariance | None:
        problem = problem_of(engine)
        if problem is None or not isinstance(metric, RowMetric):
            return None
        spread = own_spread(engine.sample, found)
        return spread.plus(_hat_covariance(problem, metric, outcome, found, spread))


@dataclass(frozen=True)
class ApproximateLeaveOneOut(LeaveOneOut):
    """For a GLM on many rows: one Newton step a row, and exact fits where that step is long."""

    def label(self, sample: Sample) -> str:
        return "approximate leave-one-out"

    def predictions(self, engine: Engine, plan: Plan, log: FitLog) -> HeldOut:
        problem = problem_of(engine)
        if problem is None or not isinstance(plan, EachRow):
            return super().predictions(engine, plan, log)
        predictions, far = approximate_loo(problem)
        if len(far):
            predictions[far] = engine.held_out(SomeRows(plan.length, far), log)
        log.fits = plan.size
        return HeldOut(plan, predictions)


@dataclass(frozen=True)
class Forward(Validation):
    """Trains on the first `start` times (or that share of them; half if None), skips `gap`, and
    tests the next `horizon`. Then it moves on by `horizon`."""

    start: float | None = None
    horizon: int = 1
    gap: int = 0

    def __post_init__(self) -> None:
        require_count("horizon", self.horizon, least=1)
        require_count("gap", self.gap, least=0)
        if isinstance(self.start, Integral):
            require_count("start", self.start, least=1)
        elif self.start is not None:
            require_share("start", self.start)

    def label(self, sample: Sample) -> str:
        details = [f"from {self.start:g}"] if self.start is not None else []
        details += [f"{self.horizon} at a time"] * (self.horizon > 1) + [f"gap {self.gap}"] * bool(
            self.gap
        )
        return ", ".join(["forward validation", *details])

    def plans(self, sample: Sample) -> list[Plan]:
        if sample.times is None:
            raise InputError("Forward needs the order of the rows: pass time=.")
        times, start = int(sample.times.max()) + 1, self.start or 0.5
        first = int(start) if start >= 1 else max(int(start * times), 1)
        return [draws.forward(sample, first, self.horizon, self.gap)]

    def spread(
        self, engine: Engine, metric: Metric, outcome: MethodResult, found: Pointwise
    ) -> SamplingVariance | None:
        # An early start, a gap or a long horizon measures models unlike the final one.
        usual = (
            self.start is None
            and not self.gap
            and (self.horizon == 1 or outcome.log.fits >= LEAST_WINDOWS)
        )
        return own_spread(engine.sample, found) if usual else None
