"""Kaplan–Meier estimates: of the risk, and of censoring, whose inverse weighs the rows seen."""

from functools import cached_property

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, totals
from trueerror.data.censored import Censored


class KaplanMeier:
    """`weights` may have leading axes. At a tied time, events come before censorings."""

    def __init__(self, y: Censored, weights: Floats) -> None:
        self.y, self.weights = y, weights
        self.times, self.places = y.distinct_times
        count, sets = len(self.times), weights.reshape(-1, len(y))
        cells = 2 * self.places + y.values.astype(np.intp)
        masses = np.array([totals(cells, each, 2 * count) for each in sets])
        masses = masses.reshape(*weights.shape[:-1], count, 2)
        self._lost, self._ended = masses[..., 0], masses[..., 1]
        self._at_risk = np.cumsum((self._lost + self._ended)[..., ::-1], axis=-1)[..., ::-1]
        self._later = np.zeros_like(self._at_risk)
        self._later[..., :-1] = self._at_risk[..., 1:]

    def risk(self, times: Floats | float) -> Floats:
        """Of the event by these times."""
        return 1 - _products(self._ended, self._at_risk)[..., self._through(times)]

    def greenwood(self, time: float) -> float:
        """The variance of the log of survival, if the weights count rows."""
        terms = _ratio(self._ended, self._at_risk * (self._later + self._lost))
        return float(terms[: self._through(time)].sum())

    def _through(self, times: Floats | float) -> Ints:
        return np.searchsorted(self.times, times, side="right")

    @cached_property
    def _inverses(self) -> Floats:
        return _ratio(1.0, _products(self._lost, self._later + self._lost))

    def inverse(self, stops: Ints) -> Floats:
        """One over each row's chance of outlasting the censorings at the first `stops` times."""
        return self._inverses.take(stops, axis=-1)

    def status(self, at: float) -> tuple[Bools, Bools, Ints]:
        """Who had the event by then, who is known not to have, and each one's `stops`. Where the
        study ends at that very time, those followed to the end are known not to have."""
        y = self.y
        cases, stop = (y.times <= at) & (y.values == 1), self._through(at)
        if at == self.times[-1]:
            return cases, (y.times == at) & ~cases, self.places
        return cases, y.times > at, np.minimum(self.places, stop)

    def influence(self, stops: Ints, parts: Floats) -> Floats:
        """For one set of weights: each row's influence on the sum of `parts`, through the
        `inverse(stops)` that each part is proportional to."""
        beyond = np.cumsum(totals(stops, parts, len(self.times) + 1)[::-1])[::-1][1:]
        pulls = _ratio(beyond, self._later)
        steps = pulls * _ratio(self._lost, self._later + self._lost)
        before, lost = np.cumsum(steps) - steps, 1 - self.y.values
        return self.weights * (lost * (pulls - steps)[self.places] - before[self.places])


def _ratio(above: Floats | float, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(below), where=below > 0)


def _products(leaving: Floats, at_risk: Floats) -> Floats:
    """The share that is left after none, one, two… of the times."""
    left = np.ones((*leaving.shape[:-1], leaving.shape[-1] + 1))
    np.cumprod(1 - _ratio(leaving, at_risk), axis=-1, out=left[..., 1:])
    return left
