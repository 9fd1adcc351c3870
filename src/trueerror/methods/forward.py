"""Validation in time order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral

from trueerror.data.sample import Sample
from trueerror.data.settings import require_count, require_share
from trueerror.errors import InputError
from trueerror.inference.held_out import HeldOut, Pointwise
from trueerror.inference.variance import SamplingVariance, own_variance
from trueerror.methods.validation import Validation
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.splits import draws
from trueerror.splits.plans import Plan

LEAST_WINDOWS = 5


@dataclass(frozen=True)
class Forward(Validation):
    """Trains on the first `start` times (or that share of them; half if None), skips `gap`, and
    tests the next `horizon`. Then it moves on by `horizon`."""

    start: float | None = None
    horizon: int = 1
    gap: int = 0
    origins: int | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        require_count("horizon", self.horizon, least=1)
        require_count("gap", self.gap, least=0)
        if isinstance(self.start, Integral):
            require_count("start", self.start, least=1)
        elif self.start is not None:
            require_share("start", self.start)

    def label(self, sample: Sample) -> str:
        details = [f"from {self.start:g}"] if self.start is not None else []
        if self.horizon > 1:
            details.append(f"{self.horizon} at a time")
        if self.gap:
            details.append(f"gap {self.gap}")
        return ", ".join(["forward validation", *details])

    def plans(self, sample: Sample) -> list[Plan]:
        if sample.times is None:
            raise InputError("Forward needs the order of the rows: pass time=.")
        times, start = int(sample.times.max()) + 1, self.start or 0.5
        first = int(start) if start >= 1 else max(int(start * times), 1)
        return [draws.forward(sample, first, self.horizon, self.gap, self.origins)]

    def variance(
        self, engine: Engine, metric: Metric, repeats: Sequence[HeldOut], found: Pointwise
    ) -> SamplingVariance | None:
        # An early start, a gap or a long horizon measures models unlike the final one.
        near = self.horizon == 1 or found.plan.size >= LEAST_WINDOWS
        usual = self.start is None and not self.gap and near
        return own_variance(engine.sample, found) if usual else None


@dataclass(frozen=True)
class ThinnedForward(Forward):
    """From only so many origins, spread over the same times."""

    origins: int | None = None

    def label(self, sample: Sample) -> str:
        return f"{super().label(sample)}, from {self.origins:,} origins"
