"""What a method is, and what it finds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.sample import Sample
from trueerror.errors import Caution, InputError
from trueerror.metrics.metric import Metric, RowMetric, SetMetric
from trueerror.models.base import Engine, FitLog
from trueerror.splits.plans import Plan


@dataclass(eq=False)
class HeldOut:
    """One plan's predictions for its test rows, and each split's baseline once that is known."""

    plan: Plan
    predictions: Floats
    training_means: Floats | None = None


@dataclass(frozen=True, eq=False)
class Pointwise:
    """A metric as a loss, one value a repeat, with each row's first-order share of its error.

    The loss is a pooled loss, its ratio to the baseline's, or 1 − AUC. Only an interval needs the
    shares, so they wait until they are asked for.
    """

    losses: Floats
    plan: Plan
    find_shares: Callable[[], Floats]
    scale: float = 1.0  # the weighted sum that a row's weighted loss was divided by
    has_negative: bool = False

    @cached_property
    def shares(self) -> Floats:
        """Repeats by rows, and zero for rows that were not tested."""
        return self.find_shares()

    @cached_property
    def tested(self) -> Ints:
        return self.plan.distinct_rows

    def with_shares(self, shares: Floats) -> "Pointwise":
        return replace(self, find_shares=lambda: shares)

    def minus(self, other: "Pointwise") -> "Pointwise":
        """With the shares of the paired difference."""
        return self.with_shares(self.shares - other.shares)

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


@dataclass(eq=False)
class MethodResult:
    """One method's findings by metric, and why any metric has none."""

    label: str
    log: FitLog = field(default_factory=FitLog)
    held_out: list[HeldOut] = field(default_factory=list)
    findings: dict[str, MetricResult] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)

    def finding(self, metric: Metric) -> MetricResult:
        if metric.name in self.refusals:
            raise InputError(
                f"There is no {metric.label} by {self.label}: {self.refusals[metric.name]}."
            )
        return self.findings[metric.name]

    def record(self, metric: Metric, finding: MetricResult) -> None:
        if np.isfinite(finding.value):
            self.findings[metric.name] = finding
        else:
            self.refusals[metric.name] = getattr(metric, "undefined", "it is not finite")


class Method(ABC):
    """Plans splits and scores their predictions, however the engine makes them."""

    @abstractmethod
    def label(self, sample: Sample) -> str: ...

    @abstractmethod
    def run(self, engine: Engine, metrics: Sequence[Metric]) -> MethodResult: ...


def require_no_time(sample: Sample, label: str) -> None:
    if sample.times is not None:
        raise InputError(f"With a time, {label} would train on the future. Use Forward or Holdout.")


def set_scores(
    metrics: Sequence[Metric],
    sample: Sample,
    y: Floats,
    predictions: Floats,
    weights: Sequence[Floats],
) -> dict[str, Floats]:
    """`SetMetric.of` for each such metric, with shared work done once."""
    wanted = [metric for metric in metrics if isinstance(metric, SetMetric)]
    found = {of: of(sample.target, y, predictions, weights) for of in {m.of for m in wanted}}
    return {m.name: found[m.of] if m.part is None else found[m.of][m.part] for m in wanted}


def value_of(metric: Metric, loss: float) -> float:
    """A metric's value from the loss that `Pointwise` holds."""
    return metric.finish(loss) if isinstance(metric, RowMetric) else 1 - loss
