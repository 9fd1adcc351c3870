"""The share of comparable pairs in which the row with the higher score has the event first."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.censored import Censored, Horizon
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.execution.compiled import compiled
from trueerror.metrics.survival.base import CensoredMetric, as_censored, kaplan_meier

_TIED = 1e-12  # of the scores' range: equal rows may be rounded differently


@dataclass(frozen=True)
class _Pairs:
    """A row that `leads`, as an event does, is paired with each row of its block at a later
    `stage`, and the pair's mass is that times the other's `follows`."""

    scores: Floats
    stages: Ints
    leads: Floats
    follows: Floats
    blocks: Ints | None

    @cached_property
    def of_leaders(self) -> tuple[Floats, Floats]:
        """Each row's mass of pairs that it leads: in the right order, and in all."""
        scores, n = np.atleast_2d(self.scores), len(self.stages)
        blocks = np.zeros(n, dtype=np.intp) if self.blocks is None else self.blocks
        order = np.argsort(blocks * (self.stages.max() + 1) - self.stages)
        scores, leads, follows = (
            np.atleast_2d(each).take(order, axis=1) for each in (scores, self.leads, self.follows)
        )
        found = _count(
            scores, np.argsort(scores), blocks[order], self.stages[order], leads, follows
        )
        places = np.empty(n, dtype=np.intp)
        places[order] = np.arange(n)
        if max(self.scores.ndim, self.leads.ndim) > 1:  # only their sums are read
            return found
        return found[0][0, places], found[1][0, places]

    def of_followers(self) -> tuple[Floats, Floats]:
        stages = self.stages.max() - self.stages
        return _Pairs(-self.scores, stages, self.follows, self.leads, self.blocks).of_leaders

    def totals(self) -> Floats:
        return np.array([each.sum(axis=-1) for each in self.of_leaders])


@compiled
def _count(
    scores: Floats, sorter: Ints, blocks: Ints, stages: Ints, leads: Floats, follows: Floats
) -> tuple[Floats, Floats]:
    """Rows come by block, latest stage first. A Fenwick tree holds the followers' mass by rank."""
    sets, n = max(len(scores), len(leads)), len(stages)
    right, every = np.zeros((sets, n)), np.zeros((sets, n))
    ranks, tree, level = np.empty(n, dtype=np.int32), np.empty(n + 1), np.empty(n + 1)
    firsts = np.zeros(blocks[-1] + 2, dtype=np.intp)  # each block has its own stretch of the tree
    for i in range(n):
        firsts[blocks[i] + 1] += 1
    firsts = np.cumsum(firsts)
    sizes, latest = np.empty(len(firsts), dtype=np.intp), np.empty(len(firsts))
    for b in range(sets):
        score, lead, follow = (
            scores[b % len(scores)],
            leads[b % len(leads)],
            follows[b % len(follows)],
        )
        if b < len(scores):
            sizes[:], latest[:] = 0, -np.inf
            slack = _TIED * (score[sorter[b, -1]] - score[sorter[b, 0]])
            for i in sorter[b]:
                sizes[blocks[i]] += score[i] - latest[blocks[i]] > slack
                ranks[i], latest[blocks[i]] = sizes[blocks[i]], score[i]
        tree[:], level[:], added, mass = 0.0, 0.0, 0, 0.0
        for i in range(n):
            base, size = firsts[blocks[i]], sizes[blocks[i]]
            if i == base:
                added, mass = i, 0.0
            if not lead[i]:
                continue
            while stages[added] > stages[i]:
                if follow[added]:
                    mass += follow[added]
                    k = ranks[added]
                    level[base + k] += follow[added]
                    while k <= size:
                        tree[base + k] += follow[added]
                        k += k & -k
                added += 1
            below, k = level[base + ranks[i]] / 2, ranks[i] - 1
            while k:
                below += tree[base + k]
                k &= k - 1
            right[b, i], every[b, i] = lead[i] * below, lead[i] * mass
    return right, every


@dataclass(frozen=True, kw_only=True)
class Concordance(CensoredMetric):
    """Harrell's. Tied scores count a half; a censoring outlasts an event at its own time."""

    pairwise = True

    def pairs(self, y: Censored, p: Predictions, weights: Floats) -> _Pairs:
        stages = 2 * y.distinct_times[1] + (y.values == 0)
        return _Pairs(p.scores[..., 0], stages, weights * y.values, weights, y.blocks)

    def for_target(self, y: Response, output: Output) -> Self:
        metric = super().for_target(y, output)
        if self.timed or as_censored(y).blocks is None or metric.label.endswith("strata"):
            return metric
        return replace(metric, label=f"{metric.label} within strata", short_label=metric.heading)

    def _counted(self, y: Response, p: Predictions, weights: Floats) -> _Pairs:
        """The value and the influence share the work."""
        known = p.memo.get(key := f"{self.label} {self.at}")
        if known is None or known[0] is not y or known[1] is not weights:
            known = p.memo[key] = y, weights, self.pairs(as_censored(y), p, weights)
        return known[2]

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        right, every = self._counted(y, p, weights).totals()
        return right / np.where(every > 0, every, np.nan)

    def among(
        self, y: Response, p: Predictions, weights: Floats, together: Ints, apart: Ints
    ) -> float:
        pairs = self.pairs(as_censored(y), p, weights)
        together = together if pairs.blocks is None else _crossed(together, pairs.blocks)
        within = (replace(pairs, blocks=c).totals() for c in (together, _crossed(together, apart)))
        every, excluded = within
        right, count = every - excluded
        return float(right / count) if count > 1e-12 * every[1] else np.nan

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        """The infinitesimal jackknife, as in R's `concordance`."""
        pairs = self._counted(y, p, weights)
        (right, every), (beaten, met) = pairs.of_leaders, pairs.of_followers()
        if not (total := every.sum()):
            return np.zeros(len(y))
        share = right.sum() / total
        leading, following = (right - share * every) / total, (beaten - share * met) / total
        return -(leading + following + self.through_censoring(y, p, weights, leading, following))

    def through_censoring(
        self, y: Response, p: Predictions, weights: Floats, leading: Floats, following: Floats
    ) -> Floats | float:
        return 0.0

    def trials(self, y: Response, p: Predictions, weights: Floats) -> float:
        """A few events that all rank first show no variance, and prove little."""
        events = weights * y.values
        return 6 * float(events.sum() ** 2 / (events @ events))


def _crossed(first: Ints, second: Ints) -> Ints:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


@dataclass(frozen=True, kw_only=True)
class UnoConcordance(Concordance):
    """Weighs each pair by its inverse chance of being seen. With `at`, only events up to then."""

    @property
    def horizon(self) -> Horizon | None:
        return None if self.at is None else Horizon(self.at)

    def at_time(self, at: float) -> Self:
        label, heading = (f"{text} to {at:g}" for text in (self.label, self.heading))
        return replace(self, at=float(at), label=label, short_label=heading)

    def pairs(self, y: Censored, p: Predictions, weights: Floats) -> _Pairs:
        plain, estimate = super().pairs(y, p, weights), kaplan_meier(y, p, weights)
        counted = y.times <= (np.inf if self.at is None else self.at)
        return replace(plain, leads=plain.leads * counted * estimate.inverse(estimate.places) ** 2)

    def through_censoring(
        self, y: Response, p: Predictions, weights: Floats, leading: Floats, following: Floats
    ) -> Floats:
        estimate = kaplan_meier(y, p, weights)
        return estimate.influence(estimate.places, 2 * leading)


@dataclass(frozen=True, kw_only=True)
class AucAtTime(Concordance):
    """Of those with the event by then against those without (cumulative cases, dynamic controls).
    The controls share one weight, which cancels."""

    timed = "at"

    def pairs(self, y: Censored, p: Predictions, weights: Floats) -> _Pairs:
        estimate, at = kaplan_meier(y, p, weights), self.time(y)
        cases, controls, stops = estimate.status(at)
        has_risk = at in y.horizons
        return _Pairs(
            y.risks(p.scores, at) if has_risk else p.scores[..., 0],
            1 - cases.astype(np.intp),
            weights * cases * estimate.inverse(stops),
            weights * controls,
            None if has_risk else y.blocks,
        )

    def through_censoring(
        self, y: Response, p: Predictions, weights: Floats, leading: Floats, following: Floats
    ) -> Floats:
        estimate = kaplan_meier(y, p, weights)
        return estimate.influence(estimate.places, leading)
