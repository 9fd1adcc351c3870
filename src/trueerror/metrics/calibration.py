"""The line of outcomes on predictions: logistic on the logits of probabilities, else straight.

The intercept is that of the same line, as in Harrell's rms, so the ideal is 0 and 1.
"""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.response import Target
from trueerror.models.families import LEAST_PROBABILITY

_STEPS = 60
_SMALL_STEP = 1e-4  # Newton's next step would be about its square


def calibration(target: Target, y: Floats, predicted: Floats, weights: Sequence[Floats]) -> Floats:
    """Intercepts and slopes, stacked, in the shapes of `SetMetric.of`."""
    scores = target.scores(predicted)
    if target.output != "probability":
        centre = scores.mean(axis=-1, keepdims=True)
        lines = np.array([_line(scores - centre, w * y, w * np.ones_like(scores)) for w in weights])
        lines[:, 0] -= lines[:, 1] * centre[:, 0]
        return lines.swapaxes(0, 1)
    chances = np.clip(scores, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    logits = np.log(chances / (1 - chances))
    lines = np.array([_logistic(logits, chances, y, w) for w in weights])
    return lines.swapaxes(0, 1)


def _line(x: Floats, pulls: Floats, weights: Floats) -> Floats:
    """Solves the normal equations of a weighted line, whose right side comes from `pulls`."""
    pulls = np.broadcast_to(pulls, x.shape)
    moments = weights * x
    mass, first, second = weights.sum(axis=-1), moments.sum(axis=-1), np.vecdot(moments, x)
    level, tilt = pulls.sum(axis=-1), np.vecdot(pulls, x)
    determinant = mass * second - first**2
    varied = (determinant > 1e-10 * mass * second) & (np.ptp(x, axis=-1) > 0)
    solved = np.array([second * level - first * tilt, mass * tilt - first * level])
    return solved / np.where(varied, determinant, np.nan)


def _logistic(logits: Floats, chances: Floats, y: Floats, weights: Floats) -> Floats:
    lines = np.tile([[0.0], [1.0]], len(logits))
    weights = np.broadcast_to(weights, logits.shape)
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
        with np.errstate(over="ignore"):
            chances = 1 / (1 + np.exp(-lines[0, active, None] - lines[1, active, None] * logits))
    lines[:, active] = np.nan
    return lines
