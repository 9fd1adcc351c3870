"""From a sampling variance to an interval, for validation and fixed predictions alike."""

from dataclasses import replace

import numpy as np

from trueerror.errors import Caution
from trueerror.inference import tails
from trueerror.inference.held_out import HeldOut, MetricResult, Pointwise
from trueerror.inference.variance import (
    ENOUGH_FOR_NORMAL,
    LEAST_UNITS,
    SamplingVariance,
    pairs_variance,
)
from trueerror.metrics.metric import Metric

_NEGLIGIBLE = 0.1  # standard errors; if the worst row is less, so is all that a tail could add
_EXPLODING = (
    "the largest predictions overshoot their targets, so rows a little further out may make the "
    "true error many times the estimate",
    "Take logarithms of predictors with long tails, or score by deviance.",
)


def quantile(df: float, level: float) -> float:
    """Student's, for a two-sided interval."""
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


def without_interval(result: MetricResult, cause: str, remedy: str = "") -> MetricResult:
    caution = Caution("no_interval", f"There is no interval: {cause}.", remedy)
    return replace(result, cautions=(*result.cautions, caution))


def with_interval(
    result: MetricResult,
    metric: Metric,
    variance: SamplingVariance,
    level: float,
) -> MetricResult:
    found = result.pointwise
    assert found is not None
    if variance.units < LEAST_UNITS or not np.isfinite(variance.variance):
        cause = f"only {variance.units} independent units were tested"
        if variance.units >= LEAST_UNITS:
            cause = f"the {metric.label} is undefined without some of the rows"
        return without_interval(result, cause, "Gather more data.")
    loss, (least, most) = found.loss - variance.bias, metric.loss_bounds
    given = found.repeats[-1].given(metric)
    mean = metric.as_mean()
    if mean is not None and mean.is_squared_error and _explodes(found.repeats[-1]):
        return without_interval(result, *_EXPLODING)
    if least < 0 and mean is not None and metric.direction == "min":  # a user's declares no bounds
        least = least if mean.losses(*given[:2]).min() < 0 else 0
    half_width = quantile(variance.df, level) * variance.error
    independent = float(np.square(found.influence[-1]).sum()) if mean is None else 0.0
    design_effect = max(variance.variance / independent, 1) if independent > 1e-20 else 1.0
    if (own := metric.own_interval(*given, design_effect, level)) is not None:
        ends = own
    elif variance.commoner:
        ends = _of_pairs(loss, variance, level)
    elif least < 0:
        ends = loss - half_width, loss + half_width
    elif most < np.inf:
        ends = _wilson(loss, most, variance, level, metric.trials(*given) / design_effect)
    else:
        ends = _skewed(loss, variance, level, metric.relative) if loss > 0 else (loss, half_width)
        result = replace(result, seen_high=ends[1])
        ends = ends[0], _with_unseen_rows(ends[1], metric, found, variance, level)
    if variance.bias:  # the estimate is of fits to fewer rows, and stays within its own interval
        ends = min(ends[0], found.loss), max(ends[1], found.loss)
    low, high = sorted(float(metric.value_of(end)) for end in ends)
    return replace(result, interval=(low, high), covariance=variance.covariance)


def _explodes(held_out: HeldOut) -> bool:
    y = held_out.actual
    is_curved = y.distribution is not None and held_out.sample.output == "number"
    return is_curved and tails.overshoots(y.values, held_out.predictions.scores)


def _with_unseen_rows(
    high: float, metric: Metric, found: Pointwise, variance: SamplingVariance, level: float
) -> float:
    """The upper end of a mean loss of numbers, allowing for rows worse than any that was tested."""
    mean, terms = metric.as_mean(), variance.terms
    if mean is None or mean.relative or found.repeats[0].sample.output != "number":
        return high
    if terms is None or variance.worst <= _NEGLIGIBLE * variance.error:
        return high
    reach = found.loss - variance.bias + tails.pareto_rise(terms, variance.variance, level)
    spread, held_out = len(terms) * float(terms @ terms) / found.loss**2, found.repeats[0]
    if held_out.sample.prior_weights is not None:  # uneven weights, or precisions, are no tail
        losses = mean.losses(*held_out.given(mean)[:2])
        either = (each.var() / each.mean() ** 2 for each in (losses, losses * held_out.weights))
        spread = min(spread, *either)
    return high + tails.trust_in_tail(max(spread, 1e-9), len(terms)) * max(reach - high, 0)


def _skewed(
    loss: float, variance: SamplingVariance, level: float, is_ratio: bool
) -> tuple[float, float]:
    """For a loss above zero with no ceiling, on the scale that follows its skew."""
    t, normal = quantile(variance.df, level), quantile(np.inf, level)
    relative, units = variance.error / loss, variance.units
    # The log scale takes out some of the skew, and the Cornish–Fisher term the rest.
    lean = max(variance.skewness * (2 * normal**2 + 1) / 6 - normal**2 * relative / 2, 0)
    # Both corrections are of first order, and must not compound when one row dominates.
    high = loss * np.exp(min(normal * relative, 50)) * (1 + (t + lean - normal) * relative)
    # The rule of three: a sample can miss about three rows' worth of what it saw once.
    usual = loss * (quantile(np.inf, 1 - 1 / (2 * units)) ** 2 - 1) / units
    high -= np.log(1 - level) * max(variance.worst - usual, 0)
    # Heavy tails make the spread of a plain loss too small only when the loss is too small too.
    below = t if is_ratio or variance.is_serial else quantile(units - 1, level)
    return float(loss * np.exp(-below * relative)), float(high)


def _wilson(
    loss: float, ceiling: float, variance: SamplingVariance, level: float, most_trials: float
) -> tuple[float, float]:
    """Wilson's interval, for the number of trials that would give this standard error."""
    share, error = loss / ceiling, variance.error / ceiling
    trials = share * (1 - share) / error**2 if error > 1e-12 and 0 < share < 1 else variance.units
    # A metric that counts its trials has allowed for how few they are, as the df would again.
    df = variance.df if most_trials == np.inf or variance.is_serial else variance.units - 1
    pull = quantile(df, level) ** 2 / min(trials, most_trials)
    centre, half = share + pull / 2, np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return ceiling * (centre - half) / (1 + pull), ceiling * (centre + half) / (1 + pull)


def _of_pairs(share: float, variance: SamplingVariance, level: float) -> tuple[float, float]:
    """For a share of pairs, such as 1 − AUC: DeLong's symmetric interval where it is close to
    normal, and else the shares within z of their own standard errors, as in Wilson's.

    Hanley and McNeil's formula, made symmetric in the classes, says how the variance changes with
    the share. It is scaled up to DeLong's where that is larger, and never down, because a sample
    that happens to hold few misordered pairs understates both the error and its variance.
    """
    from scipy.optimize import brentq

    z, rarer, commoner = quantile(np.inf, level), variance.units, variance.commoner
    trials = share * (1 - share) / variance.variance if variance.variance > 1e-24 else 0
    if min(trials * share, trials * (1 - share), rarer) >= ENOUGH_FOR_NORMAL:
        return share - z * variance.error, share + z * variance.error

    def modelled(at: float) -> float:
        return pairs_variance(at, rarer, commoner)

    varies = modelled(share) > 1e-24
    scale = z**2 * (max(variance.variance / modelled(share), 1) if varies else 1)

    def end(limit: float) -> float:
        if abs(limit - share) < 1e-12:
            return limit
        start = share if varies else share + (limit - share) * 1e-12
        return float(brentq(lambda at: (at - share) ** 2 - scale * modelled(at), start, limit))

    return end(0.0), end(1.0)
