"""What a method is, and what it finds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.inference.held_out import HeldOut, MetricResult
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog


@dataclass(eq=False)
class MethodResult:
    """One method's results by metric, and why any metric has none."""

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
            self.refusals[metric.name] = metric.undefined


class Method(ABC):
    """Plans splits and scores their predictions, however the engine makes them."""

    @abstractmethod
    def label(self, sample: Sample) -> str: ...

    @abstractmethod
    def run(self, engine: Engine, metrics: Sequence[Metric]) -> MethodResult: ...

    def value(self, engine: Engine, metric: Metric) -> float:
        """With no work spent on an interval, as for a choice made within every fit."""
        return self.run(engine, [metric]).finding(metric).value


def require_no_time(sample: Sample, label: str) -> None:
    if sample.times is not None:
        raise InputError(f"With a time, {label} would train on the future. Use Forward or Holdout.")
