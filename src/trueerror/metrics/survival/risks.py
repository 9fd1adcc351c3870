"""Metrics of the predicted risk by a time. Rows whose outcome is known by then stand for the rest,
each weighed by its inverse chance of being seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.censored import Horizon
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.metrics.survival.base import CensoredMetric, as_censored, kaplan_meier


def squared(cases: Bools, risks: Floats) -> Floats:
    return np.square(cases - risks)


def observed(cases: Bools, risks: Floats) -> Floats:
    return np.asarray(cases, dtype=float)


def benefit(threshold: float, cases: Bools, risks: Floats) -> Floats:
    return np.where(risks >= threshold, np.where(cases, 1, -threshold / (1 - threshold)), 0.0)


@dataclass(frozen=True, kw_only=True)
class MeanAtTime(CensoredMetric):
    """The mean of `terms`, had no row been censored before the time."""

    terms: Callable[[Bools, Floats], Floats]
    undefined: str = "no test row was followed for that long"
    timed = "at"

    def _parts(
        self, y: Response, p: Predictions, weights: Floats
    ) -> Iterator[tuple[Floats, Floats, Ints]]:
        """For each time: the rows' terms, times its share of the trapezoid rule; their masses,
        which add up to 1; and what those depend on."""
        y, estimate = as_censored(y), kaplan_meier(y, p, weights)
        times, total = Horizon(self.at, self.points).times(y.at), weights.sum(-1, keepdims=True)
        for time in times:
            cases, controls, stops = estimate.status(time)
            masses = weights * (cases | controls) * estimate.inverse(stops)
            # If the last row was censored before the time, some of the mass is nowhere.
            whole = (masses.sum(axis=-1, keepdims=True) > (1 - 1e-9) * total) & (total > 0)
            share = 1 if len(times) == 1 else (1 - 0.5 * (time == times[-1])) / len(times)
            terms = share * self.terms(cases, y.risks(p.scores, time))
            yield terms, masses / np.where(whole, total, np.nan), stops

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        parts = self._parts(y, p, weights)
        return np.sum([np.vecdot(terms, masses) for terms, masses, _ in parts], axis=0)

    @property
    def has_no_information(self) -> bool:
        return True

    def no_information(self, y: Response, p: Predictions, weights: Floats) -> float:
        def unrelated(cases: Bools, risks: Floats) -> Floats:
            had, spared = (self.terms(np.full(len(y), side), risks) for side in (True, False))
            return np.where(cases, had @ weights, spared @ weights) / weights.sum()

        return float(replace(self, terms=unrelated).loss(y, p, weights))

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        estimate, found = kaplan_meier(y, p, weights), np.zeros(len(y))
        for terms, masses, stops in self._parts(y, p, weights):
            own = terms * masses
            found += own - own.sum() * weights / weights.sum() + estimate.influence(stops, own)
        return self.sign * found


@dataclass(frozen=True, kw_only=True)
class IntegratedBrier(MeanAtTime):
    """The Brier score's mean from time 0 up to the time."""

    timed = "to"
    points = 50


@dataclass(frozen=True, kw_only=True)
class ObservedExpected(MeanAtTime):
    """Kaplan and Meier's risk over the mean of those predicted."""

    def _expected(self, y: Response, p: Predictions, weights: Floats) -> tuple[Floats, Floats]:
        y = as_censored(y)
        risks = y.risks(p.scores, self.time(y))
        total = np.vecdot(risks, weights)
        return risks, np.where(total > 0, total, np.nan) / weights.sum(axis=-1)

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        return super().value(y, p, weights) / self._expected(y, p, weights)[1]

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        risks, mean = self._expected(y, p, weights)
        of_mean = weights * (risks - mean) / weights.sum()
        return (super().influence(y, p, weights) - self.value(y, p, weights) * of_mean) / mean
