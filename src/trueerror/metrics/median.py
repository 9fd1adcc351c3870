"""The median absolute error."""

from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.metrics.losses import absolute
from trueerror.metrics.metric import Metric, each_set


def weighted_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """Halfway between two values where a share falls exactly between them, as a median does."""
    order = np.argsort(values)
    order = order[weights[order] > 0]
    if not len(order):
        return np.full(len(shares), np.nan)
    through = np.cumsum(weights[order])
    sides = (
        np.searchsorted(through, shares * through[-1] * nudge) for nudge in (1 - 1e-13, 1 + 1e-13)
    )
    return np.mean([values[order.take(side, mode="clip")] for side in sides], axis=0)


@dataclass(frozen=True, kw_only=True)
class MedianError(Metric):
    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        def median(errors: Floats, own: Floats) -> float:
            return float(weighted_quantiles(errors, own, np.array([0.5]))[0])

        return each_set(median, absolute(y, p), weights)

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        """A row's side of the median, over the density there. That comes from the order statistics
        that bound the median (Woodruff)."""
        errors, shares = absolute(y, p), weights / weights.sum()
        step = min(float(np.linalg.norm(shares)), 0.45)
        low, median, high = weighted_quantiles(errors, weights, 0.5 + step * np.array([-1, 0, 1]))
        sides = np.sign(errors - median) / 2
        return shares * (sides - shares @ sides) * (high - low) / (2 * step)
