"""Validation in time order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from trueerror.data.arrays import Ints, present
from trueerror.data.sample import Sample
from trueerror.data.settings import require_count, require_share
from trueerror.errors import Caution, InputError
from trueerror.inference.forecasts import forecast_variance, too_few_stretches
from trueerror.inference.held_out import HeldOut, Pointwise
from trueerror.inference.variance import SamplingVariance
from trueerror.methods.method import MethodResult
from trueerror.methods.validation import Validation
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.splits.origins import following, from_origins
from trueerror.splits.plans import Plan
from trueerror.splits.reach import within_reach

_MOST_TIMES = 10**9


@dataclass(frozen=True)
class Forward(Validation):
    """Trains on the input's first `start` times (or that share of the usable ones; half if None),
    skips `gap`, and tests the next `horizon`. Then it moves on by `step` (`horizon` if None), until
    it has tested the last time. A fit trains on the latest `window` times at most."""

    start: float | None = None
    horizon: int = 1
    gap: int = 0
    step: int | None = None
    window: int | None = None
    origins: int | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        require_count("horizon", self.horizon, least=1, most=_MOST_TIMES)
        require_count("gap", self.gap, least=0, most=_MOST_TIMES)
        for name in ("step", "window"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least=1, most=_MOST_TIMES)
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
        if self.step not in (None, self.horizon):
            details.append(f"step {self.step}")
        if self.window is not None:
            details.append(f"window {self.window}")
        return ", ".join(["forward validation", *details])

    def plans(self, sample: Sample) -> list[Plan]:
        if sample.times is None:
            raise InputError("Forward needs the order of the rows: pass time= (--time).")
        origins = self._origins(sample)
        rows, split = following(sample.steps, origins, self.horizon, self.gap)
        reached = within_reach(sample, rows, split, origins)
        if not reached.all():
            rows, split = rows[reached], split[reached]
        plan = from_origins(sample, sample.steps, origins, rows, split, self.window)
        plan.unreached = len(reached) - len(rows)
        return [plan]

    def _first(self, sample: Sample) -> int:
        """How many of the input's times the first fit may know."""
        start, used = self.start or 0.5, present(sample.steps)
        return int(start) if start >= 1 else int(used[max(int(start * len(used)), 1) - 1]) + 1

    def horizon_in(self, sample: Sample) -> int:
        """As much of the horizon as there are times for."""
        return min(self.horizon, int(sample.steps[-1]) + 1 - self._first(sample) - self.gap)

    def _origins(self, sample: Sample) -> Ints:
        """The last time that each fit may know, among the input's."""
        steps, first, step = sample.steps, self._first(sample), self.step or self.horizon
        times, used = int(steps[-1]) + 1, present(steps)
        if first + self.gap >= times or self.gap + self.horizon >= times:
            skipped = f", skip {self.gap:,}" * bool(self.gap)
            raise InputError(
                f"Too few times to train on {first:,}{skipped} and test {self.horizon:,}: there "
                f"are {times:,}. Use an earlier start or a shorter horizon."
            )
        if first <= steps[0]:
            raise InputError(
                f"start={first:,} leaves no rows to train on: it counts the input's times, and "
                f"gaps or lags cost the first {steps[0]:,}."
            )
        stop = times - 1 - self.gap - max(self.horizon - step, 0)
        origins = np.arange(first - 1, max(stop, first), step)
        earliest, latest = (
            np.searchsorted(used, origins + self.gap + k, side="right") for k in (0, self.horizon)
        )
        origins = origins[earliest < latest]
        if not len(origins):
            raise InputError("No usable row lies in the times that would be tested.")
        if self.origins is None or self.origins >= len(origins):
            return origins
        # One is drawn from each stretch: even steps could fall in with a season.
        edges = np.arange(self.origins + 1) * len(origins) // self.origins
        return origins[sample.settings.random("origins").integers(edges[:-1], edges[1:])]

    def run_plans(self, engine: Engine, *others: Any, **more: Any) -> MethodResult:
        outcome = super().run_plans(engine, *others, **more)
        tested = self.horizon_in(engine.sample)
        for name, found in outcome.findings.items():
            cautions = list(found.cautions)
            if found.interval is None and (why := too_few_stretches(engine.sample, found)):
                cautions = [why if each.code == why.code else each for each in cautions]
            if tested < self.horizon:
                message = f"The data end after {tested:,} of the horizon's {self.horizon:,} steps."
                cautions.append(Caution("short_horizon", message, "Use an earlier start."))
            outcome.findings[name] = replace(found, cautions=tuple(cautions))
        return outcome

    def variance(
        self, engine: Engine, metric: Metric, repeats: Sequence[HeldOut], found: Pointwise
    ) -> SamplingVariance | None:
        return forecast_variance(engine.sample, found)


@dataclass(frozen=True)
class ThinnedForward(Forward):
    """From only so many origins, spread over the same times."""

    origins: int | None = None

    def label(self, sample: Sample) -> str:
        return f"{super().label(sample)}, from {self.origins:,} origins"


def one_step(sample: Sample, origins: int, start: float = 0.5) -> Forward:
    """For a model that reads the target's past, whose error would grow within a block of times."""
    tested = (1 - start) * len(present(sample.steps))
    given = None if start == 0.5 else start
    return Forward(given) if tested <= origins else ThinnedForward(given, origins=origins)
