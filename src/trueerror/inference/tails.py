"""How far rows worse than any in the sample may raise a mean loss. docs/intervals.md derives it."""

import numpy as np

from trueerror.data.arrays import Floats

_SHAPES = np.linspace(0.02, 0.98, 25)[:, None]  # from an exponential tail to one with no mean
_PRIOR = 0.6  # the power of 1 − shape
_SCALES = np.linspace(-1, 1, 21)
_LEAST_TRUST = 0.05
_OVERSHOOT = 1.5
_TELLING = 0.01  # of the loss


def pareto_rise(influence: Floats, variance: float, level: float) -> float:
    """From the estimate to the upper end, if the largest losses have a generalised Pareto tail.

    Its shape and scale get a posterior on a grid, as the doubt about the shape does the work. Each
    pair gives a mean, about which the rest of the error is normal.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr

    units = len(influence)
    count = min(int(2 * units**0.5), units // 2)
    top = np.sort(np.partition(influence, -count - 1)[-count - 1 :])
    excesses = top[1:] - top[0]
    if not (typical := excesses[count // 2]) > 1e-9 * top[-1]:  # ties, which are no tail
        return 0.0
    scales = 1.2 * typical * np.exp(_SCALES * min(4.5 / count**0.5, 2))
    logs = np.log1p((_SHAPES / scales)[..., None] * excesses).sum(axis=-1)
    logs = _PRIOR * np.log1p(-_SHAPES) - count * np.log(scales) - (1 + 1 / _SHAPES) * logs
    posterior, means = np.exp(logs - logs.max()), scales / (1 - _SHAPES)
    posterior /= posterior.sum()
    body = np.minimum(influence, top[0])
    rest = units * body.var() + count * means * (
        (1 - count / units) * means + 2 * (top[0] - body.mean())
    )
    errors = np.sqrt(rest * max(variance / (influence @ influence), 1))
    rises = count * means - excesses.sum()

    def beyond(rise: float) -> float:
        return float(np.vdot(posterior, ndtr((rises - rise) / errors))) - (1 - level) / 2

    if beyond(0) <= 0:
        return 0.0
    return float(brentq(beyond, 0, (rises + 10 * errors).max(), xtol=1e-13 * typical))


def trust_in_tail(spread: float, units: int) -> float:
    """`spread` is the losses' variance over their squared mean, which is 2 for normal errors. Trust
    is full from a standard error beyond that, as few units could never rule a heavy tail out."""
    return float(np.clip(np.log(spread / 2) * (units / 6) ** 0.5, _LEAST_TRUST, 1))


def overshoots(y: Floats, means: Floats) -> bool:
    """Whether the largest predictions run far beyond the rest, and beyond their own targets. Under
    a log link, a row a little further out may then have any error at all."""
    count = int(len(y) ** 0.5)
    order = np.argpartition(means, -count - 1)
    edge, top, worst = order[-count - 1], order[-count:], means.argmax()
    return bool(
        means[worst] > _OVERSHOOT * max(means[edge], y[worst], 0)
        and means[top] @ means[top] > _OVERSHOOT * (means[top] @ y[top])
        and (means[worst] - y[worst]) ** 2 > _TELLING * np.square(means - y).sum()
    )
