"""What the metrics of a censored target share."""

from dataclasses import dataclass, replace
from typing import Self

from trueerror.data.arrays import Floats
from trueerror.data.censored import Censored, Horizon
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.errors import InputError
from trueerror.metrics.metric import Metric
from trueerror.metrics.survival.censoring import KaplanMeier


@dataclass(frozen=True, kw_only=True)
class CensoredMetric(Metric):
    """One that is `timed` reads the outcome `at` a time: the study's, if it names none."""

    at: float | None = None
    timed = ""  # the word before the time in its label
    points = 1

    @property
    def horizon(self) -> Horizon | None:
        return Horizon(self.at, self.points) if self.timed else None

    def at_time(self, at: float) -> Self:
        if not self.timed:
            raise InputError(f"The {self.label} is over all follow-up, so it takes no time.")
        label, heading = (f"{text} {self.timed} {at:g}" for text in (self.label, self.heading))
        return replace(self, at=float(at), label=label, short_label=heading)

    def for_target(self, y: Response, output: Output) -> Self:
        if not isinstance(y, Censored):
            raise InputError(
                f"The {self.label} is for a censored target, such as Surv(time, event)."
            )
        if not self.accepts(output):
            raise InputError(
                f"The {self.label} needs each row's risk by a time, and these predictions only "
                "order the rows. Try 'concordance'."
            )
        times = Horizon(self.at, self.points).times(y.at)
        if self.needs == "risk" and not set(times) <= set(y.horizons):
            raise InputError(
                f"The {self.label} needs risks at times that were not predicted. Name it among "
                "the study's own metrics; predictions made elsewhere serve for one time only."
            )
        return self.at_time(y.at) if self.timed and self.at is None else self

    def time(self, y: Censored) -> float:
        return y.at if self.at is None else self.at


def as_censored(y: Response) -> Censored:
    assert isinstance(y, Censored)
    return y


def kaplan_meier(y: Response, p: Predictions, weights: Floats) -> KaplanMeier:
    """Several metrics ask for the same."""
    known = p.memo.setdefault("kaplan_meier", [])
    for found in known:
        if found.weights is weights and found.y is y:
            return found
    known[:] = [*known[-2:], KaplanMeier(as_censored(y), weights)]
    return known[-1]
