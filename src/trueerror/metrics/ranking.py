"""The areas under the ROC and precision-recall curves, with weights and ties. Several classes: the
mean of each against the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, stable_order, totals
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.metrics.metric import Metric

_TRIALS_AN_EVENT = 4


@dataclass(frozen=True)
class _Ranking:
    """One class against the rest, in the order of its scores. `tied` says of each score but the
    last whether the next equals it."""

    order: Ints
    events: Floats
    tied: Bools

    def masses(self, weights: Floats) -> tuple[Floats, Floats]:
        """Of events and of the others, in order."""
        ordered = _along_rows(weights, self.order)
        positive = ordered * self.events
        return positive, ordered - positive


def _along_rows(values: Floats, order: Ints) -> Floats:
    """`np.take_along_axis`, which is several times slower."""
    if values.ndim == 1:
        return values.take(order)
    return values.take(order + np.arange(len(values))[:, None] * values.shape[1])


def _rankings(y: Response, p: Predictions) -> list[_Ranking]:
    if "rankings" not in p.memo:
        p.memo["rankings"] = rankings = []
        for code in range(len(y.classes)) if y.multiclass else [None]:
            scores = p.scores if code is None else p.scores[..., code]
            events = y.values if code is None else np.equal(y.values, code).astype(float)
            order = np.argsort(scores, axis=-1)
            ranked = _along_rows(scores, order)
            rankings.append(_Ranking(order, events[order], ranked[..., 1:] == ranked[..., :-1]))
    return p.memo["rankings"]


def _mass_below(masses: Floats, tied: Bools) -> Floats:
    """For sorted scores, the mass below each and half of the mass level with it."""
    before = np.cumsum(masses, axis=-1) - masses
    if not tied.any():
        return before + masses / 2
    before[..., 1:] *= ~tied
    return (np.maximum.accumulate(before, axis=-1) + _mass_through(masses, tied)) / 2


def _mass_through(masses: Floats, tied: Bools) -> Floats:
    """For sorted scores, the mass up to each and level with it."""
    through = np.cumsum(masses, axis=-1)
    np.copyto(through[..., :-1], np.inf, where=tied)
    return np.minimum.accumulate(through[..., ::-1], axis=-1)[..., ::-1]


def _mass_from(masses: Floats, tied: Bools) -> Floats:
    return _mass_through(masses[..., ::-1], tied[..., ::-1])[..., ::-1]


def curves(y: Response, p: Predictions, weights: Floats) -> tuple[Floats, Floats]:
    """For two classes, the masses of hits and of false alarms as the threshold falls."""
    [ranking] = _rankings(y, p)
    first = np.concatenate([[True], ~ranking.tied])
    hits, alarms = (_mass_from(m, ranking.tied)[first][::-1] for m in ranking.masses(weights))
    return hits, alarms


def _within(ranking: _Ranking, weights: Floats, codes: Ints) -> Floats:
    """Over the pairs of rows that share a code: the mass in the right order, and the whole."""
    positive, negative = ranking.masses(weights)
    ranks = np.concatenate([[0], np.cumsum(~ranking.tied)])
    order = stable_order(codes[ranking.order])
    codes, positive, negative = codes[ranking.order][order], positive[order], negative[order]
    tied = (np.diff(ranks[order]) == 0) & (np.diff(codes) == 0)
    others = totals(codes, negative)
    beaten = _mass_below(negative, tied) - (np.cumsum(others) - others)[codes]
    return np.array([positive @ beaten, totals(codes, positive) @ others])


def _mean_where_defined(areas: list[Any]) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.minimum(np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0), 1)


@dataclass(frozen=True, kw_only=True)
class Auc(Metric):
    pairwise = True

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        areas = []
        for ranking in _rankings(y, p):
            positive, negative = ranking.masses(weights)
            wins = np.vecdot(positive, _mass_below(negative, ranking.tied))
            with np.errstate(invalid="ignore"):
                areas.append(wins / (positive.sum(axis=-1) * negative.sum(axis=-1)))
        return _mean_where_defined(areas)

    def among(
        self, y: Response, p: Predictions, weights: Floats, together: Ints, apart: Ints
    ) -> float:
        cells = np.unique(together * (apart.max() + 1) + apart, return_inverse=True)[1]
        areas = []
        for ranking in _rankings(y, p):
            every, excluded = (_within(ranking, weights, codes) for codes in (together, cells))
            wins, pairs = every - excluded
            areas.append(wins / pairs if pairs > 1e-12 * every[1] else np.nan)
        return float(_mean_where_defined(areas))

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        """From DeLong's placements."""
        found, classes = np.zeros(len(y)), 0
        for ranking in _rankings(y, p):
            positive, negative = ranking.masses(weights)
            if not positive.any() or not negative.any():
                continue
            positive, negative = positive / positive.sum(), negative / negative.sum()
            beaten = _mass_below(negative, ranking.tied)
            area, beating = positive @ beaten, 1 - _mass_below(positive, ranking.tied)
            found[ranking.order] -= positive * (beaten - area) + negative * (beating - area)
            classes += 1
        return found / max(classes, 1)


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(Metric):
    """The mean, over the events, of the precision at each one's own score. It is of a repeat's
    pooled predictions, as that of a fold with few events is far too high."""

    @staticmethod
    def _parts(ranking: _Ranking, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        positive, negative = ranking.masses(weights)
        said = np.maximum(_mass_from(positive + negative, ranking.tied), 1e-300)
        return positive, negative, said, _mass_from(positive, ranking.tied) / said

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        areas = []
        for ranking in _rankings(y, p):
            positive, _, _, precisions = self._parts(ranking, weights)
            with np.errstate(invalid="ignore"):
                areas.append(np.vecdot(positive, precisions) / positive.sum(axis=-1))
        return _mean_where_defined(areas)

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        """A row is one of the events averaged over, and counts in the precision of those below."""
        found, classes = np.zeros(len(y)), 0
        for ranking in _rankings(y, p):
            positive, negative, said, precisions = self._parts(ranking, weights)
            if not (events := positive.sum()):
                continue
            raised = positive * _mass_through(positive / said, ranking.tied)
            lowered = (positive + negative) * _mass_through(
                positive * precisions / said, ranking.tied
            )
            own = positive * (precisions - positive @ precisions / events)
            found[ranking.order] -= (own + raised - lowered) / events
            classes += 1
        return found / max(classes, 1)

    def trials(self, y: Response, p: Predictions, weights: Floats) -> float:
        """A few events that all rank first show no variance, and prove little."""
        events = weights if y.multiclass else weights * y.values
        return _TRIALS_AN_EVENT * float(events.sum() ** 2 / (events @ events))
