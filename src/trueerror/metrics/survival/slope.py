"""The calibration slope: the coefficient of the log relative hazard, in a Cox model of it alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.censored import Censored
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.errors import InputError
from trueerror.linalg.risk_sets import RiskSets
from trueerror.metrics.calibration import pooled_slope_bias
from trueerror.metrics.survival.base import CensoredMetric, as_censored

_STEPS = 60
_SMALL_STEP = 1e-6  # the secant's next step would be far smaller
_SUREST = 1e-4  # a forest may give a risk of 0 or 1, whose log hazard would decide the slope


def log_hazards(risks: Floats, surest: float = _SUREST) -> Floats:
    return np.log(-np.log1p(-np.clip(risks, surest, 1 - surest)))


def _laid_out(y: Censored, p: Predictions, weights: Floats) -> tuple[RiskSets, Floats, Floats]:
    """The risk sets, and in their order each set's centred log hazards and its counts."""
    x = p.scores[..., 0] if y.proportional else log_hazards(y.risks(p.scores, y.at))
    sets = RiskSets(y.times, y.values, y.blocks, y.prior)
    counts = np.ceil(weights / (1 if y.prior is None else y.prior) - 1e-9)
    x, counts = (np.atleast_2d(each).take(sets.order, axis=1) for each in (x, counts))
    return sets, x - x.mean(axis=1, keepdims=True), counts


@dataclass(frozen=True, kw_only=True)
class HazardSlope(CensoredMetric):
    def for_target(self, y: Response, output: Output) -> Self:
        metric = super().for_target(y, output)
        if not as_censored(y).proportional and output != "risk":
            raise InputError(f"The {self.label} needs hazards or risks, not an order alone.")
        return metric

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        shape = np.broadcast_shapes(p.scores.shape[:-1], weights.shape)[:-1]
        return _slopes(*_laid_out(as_censored(y), p, weights)).reshape(shape)

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        sets, x, counts = _laid_out(as_censored(y), p, weights)
        given, found = (x.T, _slopes(sets, x, counts) * x[0], counts[0]), np.empty(len(y))
        found[sets.order] = (sets.score_residuals(*given) / sets.information(*given))[:, 0]
        return found

    def pooling_bias(
        self,
        pooled: Callable[[], tuple[Response, Predictions, Floats]],
        training: Callable[[], Predictions],
        groups: Ints | None,
    ) -> float:
        y, p, weights = pooled()
        influence = self.influence(y, p, weights)
        shrinkage = float(self.value(y, training(), weights) - self.value(y, p, weights))
        return pooled_slope_bias(influence, groups, shrinkage)


def martingale_residuals(y: Censored, p: Predictions) -> Floats:
    """Each row's event less what was expected, once the predictions are calibrated."""
    y = y if y.horizons else replace(y, proportional=True)
    sets, x, counts = _laid_out(replace(y, prior=None), p, np.ones(len(y)))
    residuals = np.empty(len(y))
    residuals[sets.order] = sets.sums(np.nan_to_num(_slopes(sets, x, counts)) * x, counts).scores[0]
    return residuals


def _slopes(sets: RiskSets, x: Floats, counts: Floats) -> Floats:
    """By the secant method on the score, which falls as the slope rises. NaN if it has no root."""
    x, counts = np.broadcast_arrays(x, counts)
    spreads, events = x.std(axis=1), counts @ (sets.events * sets.weights)
    found = np.full(len(x), np.nan)
    active = np.flatnonzero((spreads > 1e-10) & (events > 0))
    x, counts, spreads = x[active], counts[active], spreads[active]
    slopes, usual = np.where(spreads < 3, 1.0, 0.0), events[active] * spreads**2
    curvatures, last = usual, None
    for _ in range(_STEPS):
        if not len(active):
            break
        scores = np.vecdot(sets.sums(slopes[:, None] * x, counts, False).scores, x)
        if last is not None:
            curvatures = (last[0] - scores) / last[1]
        sound = curvatures > 1e-7 * usual
        limit = np.maximum(np.abs(slopes), 1 / spreads) / 2
        steps = np.clip(scores / np.where(sound, curvatures, np.inf), -limit, limit)
        small = np.abs(steps) * spreads < _SMALL_STEP
        if last is None:  # it takes two points to show that the likelihood is not flat
            steps, small = np.where(small, 10 * _SMALL_STEP / spreads, steps), ~sound
        slopes = slopes + steps
        found[active[small & sound]] = slopes[small & sound]
        if small.any():
            active, x, counts, spreads, slopes, usual, scores, steps = (
                each[~small] for each in (active, x, counts, spreads, slopes, usual, scores, steps)
            )
        last = scores, steps
    return found
