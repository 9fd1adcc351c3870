"""Cox's partial likelihood with Efron's ties, and its derivatives, as sums over risk sets."""

from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.execution.compiled import compiled

_LEAST_ETA = -600.0  # below the largest, so that no risk set's sum underflows


@dataclass(frozen=True)
class Sums:
    """Each has a first axis, of sets of counts.

    `scores` are the log-likelihood's slopes in each row's η: weighted martingale residuals. So the
    gradient in the coefficients is `scores @ x`. `hazards` are the steps of the baseline's
    cumulative hazard at each distinct time, for a row whose η is `top`.
    """

    log_likelihood: Floats
    scores: Floats
    hazards: Floats
    top: Floats


class RiskSets:
    """Sorts the rows by stratum and then by falling time. Every array that its methods take or
    give is in that `order`. Rows `bounds[k]` up to `bounds[k + 1]` share a stratum and a time.

    A count is a number of copies, as in a resample, and the copies of an event are tied with each
    other. A weight is not: as in R's `coxph`, tied events share their mean weight.
    """

    def __init__(
        self,
        times: Floats,
        events: Floats,
        strata: Ints | None = None,
        weights: Floats | None = None,
    ) -> None:
        strata = np.zeros(len(times), dtype=np.intp) if strata is None else strata
        self.order = np.lexsort((-times, strata))
        times, strata = times[self.order], strata[self.order]
        self.events = events[self.order].astype(float)
        self.weights = np.ones(len(times)) if weights is None else weights[self.order]
        opens = np.diff(strata, prepend=-1) != 0
        firsts = np.flatnonzero(opens | (np.diff(times, prepend=np.inf) != 0))
        self.bounds, self.opens = np.append(firsts, len(times)), opens[firsts]
        self.times, self.strata = times[firsts], strata[firsts]

    def sums(self, eta: Floats, counts: Floats, with_likelihood: bool = True) -> Sums:
        """`eta` and `counts` are sets by rows; either may be one set, which serves for all."""
        eta, counts = np.atleast_2d(eta), np.ascontiguousarray(np.atleast_2d(counts))
        top = eta.max(axis=1)
        eta = np.subtract(eta, top[:, None], order="C")
        np.maximum(eta, _LEAST_ETA, out=eta)
        own = np.vecdot(eta * (self.events * self.weights), counts) if with_likelihood else np.nan
        risks = np.exp(eta, out=eta)
        logs, scores, hazards = _sweep(
            self.bounds, self.opens, self.events, self.weights, risks, counts, with_likelihood
        )
        return Sums(own - logs, scores, hazards, top)

    def information(self, x: Floats, eta: Floats, counts: Floats) -> Floats:
        """Minus the Hessian of one set's log-likelihood in the coefficients of `x`, whose columns
        should be about centred."""
        expected = counts * self.weights * self.events - self.sums(eta, counts, False).scores[0]
        means, shares = self._means(x, eta, counts)[:2]
        return (x.T * expected) @ x - (means.T * shares) @ means

    def score_residuals(self, x: Floats, eta: Floats, counts: Floats) -> Floats:
        """Each row's part of one set's gradient, its place in others' risk sets included."""
        means, shares, hazards, kept, ties = self._means(x, eta, counts)
        at_ties = np.zeros((4, len(self.times), x.shape[1]))
        for into, factor in zip(at_ties, (shares, hazards, hazards * (1 - kept)), strict=False):
            np.add.at(into, ties, means * factor[:, None])
        observed, passed, spared, through = at_ties
        observed /= np.maximum(np.bincount(ties, shares, len(self.times)), 1e-300)[:, None]
        for own, into in zip(*(self.by_stratum(each) for each in (passed, through)), strict=True):
            into[::-1] = np.cumsum(own[::-1], axis=0)
        tie = np.repeat(np.arange(len(self.times)), np.diff(self.bounds))
        events, masses = self.events[:, None], (counts * self.weights)[:, None]
        expected = _risks(eta)[:, None] * (through[tie] - events * spared[tie])
        scores = self.sums(eta, counts, False).scores.T
        return scores * x - masses * (events * observed[tie] - expected)

    def by_stratum(self, values: Floats) -> list[Floats]:
        """Views of a value for each distinct time."""
        return np.split(values, np.flatnonzero(self.opens)[1:])

    def _means(
        self, x: Floats, eta: Floats, counts: Floats
    ) -> tuple[Floats, Floats, Floats, Floats, Ints]:
        x, counts = np.ascontiguousarray(x), np.ascontiguousarray(counts)
        return _means(self.bounds, self.opens, self.events, self.weights, _risks(eta), counts, x)


def _risks(eta: Floats) -> Floats:
    return np.exp(np.maximum(eta - eta.max(), _LEAST_ETA))


@compiled
def _sweep(
    bounds: Ints,
    opens: Bools,
    events: Floats,
    weights: Floats,
    risks: Floats,
    counts: Floats,
    with_logs: bool,
) -> tuple[Floats, Floats, Floats]:
    sets, times = max(len(risks), len(counts)), len(opens)
    logs, scores, hazards = np.zeros(sets), np.empty((sets, len(events))), np.zeros((sets, times))
    spared = np.zeros(times)  # the part of a step that its own events were not at risk for
    for b in range(sets):
        risk, count, score = risks[b % len(risks)], counts[b % len(counts)], scores[b]
        others = 0.0
        for t in range(times):
            others = 0.0 if opens[t] else others
            tied = mass = copies = 0.0
            for i in range(bounds[t], bounds[t + 1]):
                weight = count[i] * weights[i]
                score[i] = weight * risk[i]
                others += score[i] * (1 - events[i])
                tied += score[i] * events[i]
                mass += weight * events[i]
                copies += count[i] * events[i]
            step = short = 0.0
            each = 1 / max(copies, 1.0)
            for k in range(int(copies)):
                total = others + (1 - k * each) * tied
                part = mass * each / total
                step += part
                short += part * k * each
                if with_logs:
                    logs[b] += mass * each * np.log(total)
            hazards[b, t], spared[t] = step, short
            others += tied
        passed = 0.0
        for t in range(times - 1, -1, -1):
            passed += hazards[b, t]
            for i in range(bounds[t], bounds[t + 1]):
                expected = score[i] * (passed - events[i] * spared[t])
                score[i] = count[i] * weights[i] * events[i] - expected
            passed = 0.0 if opens[t] else passed
    return logs, scores, hazards


@compiled
def _means(
    bounds: Ints,
    opens: Bools,
    events: Floats,
    weights: Floats,
    risk: Floats,
    count: Floats,
    x: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """For each copy of an event: its risk set's mean of x, its weight, its step of the hazard, the
    share of its tie that is still at risk, and the number of that tie."""
    size, width = int((count * events).sum()), x.shape[1]
    means, ties = np.empty((size, width)), np.empty(size, dtype=np.intp)
    shares, hazards, kept = np.empty(size), np.empty(size), np.empty(size)
    sums, totals, place = np.zeros((2, width)), np.zeros(2), 0  # of the others, and of the tie
    for t in range(len(opens)):
        stays = 0.0 if opens[t] else 1.0
        totals[0], totals[1] = stays * (totals[0] + totals[1]), 0.0
        for j in range(width):
            sums[0, j], sums[1, j] = stays * (sums[0, j] + sums[1, j]), 0.0
        mass = copies = 0.0
        for i in range(bounds[t], bounds[t + 1]):
            side, own = int(events[i]), count[i] * weights[i] * risk[i]
            totals[side] += own
            for j in range(width):
                sums[side, j] += own * x[i, j]
            mass += count[i] * weights[i] * side
            copies += count[i] * side
        for k in range(int(copies)):
            left = 1 - k / copies
            inverse = 1 / (totals[0] + left * totals[1])
            for j in range(width):
                means[place, j] = (sums[0, j] + left * sums[1, j]) * inverse
            shares[place], hazards[place] = mass / copies, mass / copies * inverse
            kept[place], ties[place] = left, t
            place += 1
    return means, shares, hazards, kept, ties
