"""Pools the errors of several centres, and says what to expect at another."""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.inference.held_out import MetricResult
from trueerror.inference.intervals import quantile
from trueerror.metrics.metric import Metric

LEAST_CENTRES = 3


def pooled(metric: Metric, centres: Sequence[MetricResult], level: float) -> Floats | None:
    """The random-effects mean, its interval, and the range at a new centre, as five values.

    The variance between centres is Paule and Mandel's, and the mean's is Hartung and Knapp's. The
    range is that of Higgins, Thompson and Spiegelhalter (2009). All are on the logit of a bounded
    loss, or the log of a positive one.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    spans = [
        sorted(map(metric.loss_of, (each.value, *each.interval)))
        for each in centres
        if each.interval
    ]
    least, most = metric.loss_bounds
    losses = np.array([each for each in spans if each[2] > max(each[0], least)]).reshape(-1, 3)
    if (count := len(losses)) < LEAST_CENTRES:
        return None
    if least == 0:
        losses[:, 1] = np.clip(
            losses[:, 1],
            losses[:, 2] / 8,
            most - (most - losses[:, 0]) / 8 if most < np.inf else most,
        )
        with np.errstate(divide="ignore"):
            losses = logit(losses / most) if most < np.inf else np.log(losses)
    # The nearer end, since the other may be endless or widened for a heavy tail.
    values, variances = losses[:, 1], (np.diff(losses).min(axis=1) / quantile(np.inf, level)) ** 2
    variances = np.maximum(variances, 1e-6 * variances.max())

    def excess(between: float) -> float:
        weights = 1 / (variances + between)
        return float(weights @ (values - np.average(values, weights=weights)) ** 2) - (count - 1)

    between = brentq(excess, 0, 2 * values.var(ddof=1)) if excess(0) > 0 else 0.0
    weights = 1 / (variances + between)
    of_mean = 1 / weights.sum()
    half = quantile(count - 1, level) * of_mean**0.5
    spread = quantile(count - 2, level) * (of_mean + between) ** 0.5
    found = np.average(values, weights=weights) + np.array([0, -half, half, -spread, spread])
    if least == 0:
        found = most * expit(found) if most < np.inf else np.exp(np.minimum(found, 700))
    value, *ends = metric.value_of(found)
    return np.array([value, *sorted(ends[:2]), *sorted(ends[2:])])
