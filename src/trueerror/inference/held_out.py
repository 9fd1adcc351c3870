"""The table of held-out predictions, from which every figure is made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trueerror.data.arrays import Floats, Ints, Rows, totals
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.metrics.metric import Metric
from trueerror.models.forecast.naive import naive_scales
from trueerror.splits.plans import Plan


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One plan's predictions, an entry for each of `plan.rows`. The baseline's predictions for the
    same splits wait until they are asked for."""

    sample: Sample
    plan: Plan
    predictions: Predictions
    find_baseline: Callable[[], Predictions]

    @property
    def rows(self) -> Rows:
        return self.plan.tested(slice(None))

    @cached_property
    def actual(self) -> Response:
        return self.sample.response.take(self.rows)

    @cached_property
    def weights(self) -> Floats:
        return self.sample.weights[self.rows]

    @cached_property
    def scales(self) -> Floats:
        return naive_scales(self.sample, self.plan)

    @property
    def baseline(self) -> "HeldOut":
        return replace(self, predictions=self.find_baseline())

    def given(self, metric: Metric) -> tuple[Response, Predictions, Floats]:
        """What a metric's methods take."""
        predictions = self.predictions
        if metric.scaled:  # a row with no scale has no weight
            scales = np.where(self.scales > 0, self.scales, np.inf)
            actual = replace(self.actual, values=self.actual.values / scales)
            scaled = replace(predictions, scores=predictions.scores / scales)
            return actual, scaled, self.weights * (self.scales > 0)
        if metric.relative:
            predictions = replace(predictions, baseline=self.find_baseline())
        return self.actual, predictions, self.weights

    def by_row(self, values: Floats) -> Floats:
        """Sums a value an entry into one for each row of the sample."""
        in_order = isinstance(self.rows, slice)
        return values if in_order else totals(self.plan.rows, values, len(self.sample))


@dataclass(frozen=True, eq=False)
class Pointwise:
    """A metric's loss, one a repeat, with each row's influence on it. Only an interval needs the
    influence, so it waits until it is asked for."""

    losses: Floats
    repeats: Sequence[HeldOut]
    find_influence: Callable[[], Floats]
    is_difference: bool = False

    @cached_property
    def influence(self) -> Floats:
        """Repeats by rows, and zero for rows that were not tested."""
        return self.find_influence()

    @property
    def plan(self) -> Plan:
        return self.repeats[0].plan

    @cached_property
    def tested(self) -> Ints:
        return self.plan.distinct_rows

    def minus(self, other: "Pointwise") -> "Pointwise":
        losses = self.losses - other.losses
        return Pointwise(losses, self.repeats, lambda: self.influence - other.influence, True)

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


@dataclass(frozen=True, eq=False)
class MetricResult:
    value: float
    interval: tuple[float, float] | None = None
    pointwise: Pointwise | None = None
    cautions: tuple[Caution, ...] = ()
    covariance: float | None = None  # between the rows' losses, where the method measures it
    seen_high: float | None = None  # the loss's upper end, with no allowance for a heavier tail
