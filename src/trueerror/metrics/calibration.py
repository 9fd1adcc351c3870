"""The line of outcomes on predictions: logistic on the logits of probabilities, else straight.

The intercept is that of the same line, as in Harrell's rms, so the ideal is 0 and 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.metrics.losses import clipped
from trueerror.metrics.metric import Metric

_STEPS = 60
_SMALL_STEP = 1e-4  # Newton's next step would be about its square


@dataclass(frozen=True, kw_only=True)
class CalibrationLine(Metric):
    """The line's slope, or else its intercept."""

    is_slope: bool

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        return _line_of(y, p, weights)[int(self.is_slope)]

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        return self._influence(y, p, weights, self.is_slope)[0]

    def pooling_bias(
        self,
        pooled: Callable[[], tuple[Response, Predictions, Floats]],
        training: Callable[[], Predictions],
        groups: Ints | None,
    ) -> float:
        y, p, weights = pooled()
        influence, centre = self._influence(y, p, weights, of_slope=True)
        shrinkage = _line_of(y, training(), weights)[1] - _line_of(y, p, weights)[1]
        bias = pooled_slope_bias(influence, groups, shrinkage)
        return bias if self.is_slope else -bias * centre

    @staticmethod
    def _influence(
        y: Response, p: Predictions, weights: Floats, of_slope: bool
    ) -> tuple[Floats, float]:
        """How far leaving each row out would move the line, and the point that it turns about."""
        (intercept, slope), x = _line_of(y, p, weights), _abscissae(p)
        means, curvatures = intercept + slope * x, weights
        if p.kind == "probability":
            means = _expit(means)
            curvatures = weights * means * (1 - means)
        total = curvatures.sum()
        centre = curvatures @ x / total
        tilts = (x - centre) / (curvatures @ np.square(x - centre))
        leverages = curvatures * (1 / total + (x - centre) * tilts)
        moves = tilts if of_slope else 1 / total - centre * tilts
        return moves * weights * (y.values - means) / np.maximum(1 - leverages, 1e-4), float(centre)


def _abscissae(p: Predictions) -> Floats:
    if p.kind != "probability":
        return p.scores
    if "logits" not in p.memo:
        chances = clipped(p.scores)
        p.memo["logits"] = np.log(chances / (1 - chances))
    return p.memo["logits"]


def _line_of(y: Response, p: Predictions, weights: Floats) -> Floats:
    """Intercepts and slopes, stacked. Both metrics ask for the same line."""
    known = p.memo.setdefault("lines", [])
    for weighting, line in known:
        if weighting is weights:
            return line
    shape = np.broadcast_shapes(p.scores.shape, weights.shape)
    x, masses = (np.broadcast_to(a, shape).reshape(-1, len(y)) for a in (_abscissae(p), weights))
    if p.kind == "probability":
        line = _logistic(x, clipped(p.scores), y.values, masses)
    else:
        centre = x.mean(axis=-1)
        line = _line(x - centre[:, None], masses * y.values, masses)
        line[0] -= line[1] * centre
    line[0, np.abs(line[0]) < 1e-11 * np.abs(x).max(axis=-1)] = 0  # a fit's own, but for rounding
    known.append((weights, line.reshape(2, *shape[:-1])))
    return known[-1][1]


def _line(x: Floats, pulls: Floats, weights: Floats) -> Floats:
    """Solves the normal equations of a weighted line, whose right side comes from `pulls`."""
    moments = weights * x
    mass, first, second = weights.sum(axis=-1), moments.sum(axis=-1), np.vecdot(moments, x)
    level, tilt = pulls.sum(axis=-1), np.vecdot(pulls, x)
    determinant = mass * second - first**2
    varied = (determinant > 1e-10 * mass * second) & (np.ptp(x, axis=-1) > 0)
    solved = np.array([second * level - first * tilt, mass * tilt - first * level])
    return solved / np.where(varied, determinant, np.nan)


def _logistic(logits: Floats, chances: Floats, y: Floats, weights: Floats) -> Floats:
    lines = np.tile([[0.0], [1.0]], len(logits))
    active = np.arange(len(logits))
    # Newton's method overshoots from an overconfident start, so those start from a flat line.
    wild = np.abs(logits).max(axis=-1) > 15
    if wild.any():
        lines[1, wild], chances = 0, np.where(wild[:, None], 0.5, chances)
    for _ in range(_STEPS):
        step = _line(logits, weights * (y - chances), weights * chances * (1 - chances))
        limit = np.maximum(np.abs(lines[:, active]).max(axis=0), 1) / 2
        size = np.abs(step).max(axis=0)
        lines[:, active] += step * limit / np.maximum(size, limit)
        moving = size > _SMALL_STEP
        if not moving.any():
            return lines
        if not moving.all():
            active, logits, weights = active[moving], logits[moving], weights[moving]
        chances = _expit(lines[0, active, None] + lines[1, active, None] * logits)
    lines[:, active] = np.nan
    return lines


@dataclass(frozen=True, kw_only=True)
class CalibrationInTheLarge(Metric):
    """The intercept with the slope held at 1: what every logit, or number, should have added."""

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        x, total = _abscissae(p), weights.sum(axis=-1)
        with np.errstate(all="ignore"):
            observed = np.vecdot(weights, y.values) / total
            if p.kind != "probability":
                return observed - np.vecdot(weights, x) / total
            shift: Floats = np.zeros(np.broadcast_shapes(x.shape, weights.shape)[:-1])
            for _ in range(_STEPS):
                chances = _expit(x + shift[..., None])
                gap = observed * total - np.vecdot(weights, chances)
                step = np.clip(gap / np.vecdot(weights, chances * (1 - chances)), -1, 1)
                shift += step
                if not (np.abs(step) > _SMALL_STEP).any():
                    break
        return np.where(
            np.abs(step) > _SMALL_STEP, np.nan, np.where(np.abs(shift) < 1e-11, 0, shift)
        )

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        means: Floats = _abscissae(p) + self.value(y, p, weights)
        curvatures = weights
        if p.kind == "probability":
            means = _expit(means)
            curvatures = weights * means * (1 - means)
        return weights * (y.values - means) / curvatures.sum()


def _expit(logits: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def pooled_slope_bias(influence: Floats, groups: Ints | None, shrinkage: float) -> float:
    """Each row's outcome is in every other row's prediction, which by Stein's lemma lowers the
    pooled slope by twice its variance. With one predictor, that is all of the shrinkage."""
    variance = np.square(influence if groups is None else np.bincount(groups, influence)).sum()
    return -max(float(np.fmin(2 * variance, shrinkage / 2)), 0.0)
