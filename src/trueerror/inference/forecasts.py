"""The sampling variance of forecasts whose errors overlap, and a count of those left out."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import renumber, totals
from trueerror.data.past import own_lags
from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.inference.held_out import MetricResult, Pointwise
from trueerror.inference.variance import LEAST_UNITS, SamplingVariance, own_variance
from trueerror.metrics.metric import Metric
from trueerror.splits.reach import furthest

_STRETCHES_A_COSINE = 1.5
# Set on simulated autoregressions: how far the cosines fall short when they are as fast as the
# forecasts are long, and the estimate's least skewness over its coefficient of variation.
_SHORTFALL, _LEAST_SKEW = 0.6, 3.0


def _reach(sample: Sample, found: Pointwise) -> int:
    plan = found.plan
    return 1 if plan.origins is None else furthest(sample, plan.rows, plan.split, plan.origins)


def _stretches(sample: Sample, found: Pointwise, reach: int) -> int:
    """How many stretches as long as the forecasts the tested times hold."""
    return int(np.ptp(sample.steps[found.tested])) // reach + 1


def _shares_shocks(sample: Sample, found: Pointwise, reach: int) -> bool:
    """Whether errors build up from the origin, or the forecasts of two origins overlap."""
    origins = found.plan.origins
    if reach == 1 or origins is None:
        return False
    return bool(own_lags(sample) or (np.diff(np.unique(origins)) < reach).any())


def within_stretches(
    sample: Sample, found: Pointwise, variance: SamplingVariance
) -> SamplingVariance:
    """Forecasts that share their shocks are no more independent units than there are stretches."""
    if not _shares_shocks(sample, found, reach := _reach(sample, found)):
        return variance
    stretches = _stretches(sample, found, reach)
    return replace(variance, units=stretches) if stretches < LEAST_UNITS else variance


def forecast_variance(sample: Sample, found: Pointwise) -> SamplingVariance:
    """The losses are summed at each time, so shocks that the series share count once. A shock also
    stays in every forecast that spans it, so the cosines that estimate the long-run variance must
    be slow beside the forecasts' length."""
    from scipy.fft import dct

    own, reach = own_variance(sample, found), _reach(sample, found)
    if reach == 1 or not 0 < own.variance < np.inf:
        return own
    if (stretches := _stretches(sample, found, reach)) < LEAST_UNITS:
        return replace(own, units=min(stretches, own.units))
    if not _shares_shocks(sample, found, reach):
        return own
    steps = sample.steps[found.tested]
    sums = totals(renumber(steps), found.influence[0, found.tested])
    count = max(int(min(stretches / _STRETCHES_A_COSINE, 0.4 * len(sums) ** (2 / 3))), 2)
    variance = float(len(sums) * np.square(dct(sums, norm="ortho")[1 : count + 1]).mean())
    # Only forecasts with others between them overlap: one from each stretch does not.
    overlap = max(reach / (np.ptp(steps) + 1) - 1 / len(sums), 0)
    variance *= 1 + _SHORTFALL * min(count * overlap, 1)
    skewness = max(own.skewness, _LEAST_SKEW * variance**0.5 / (abs(found.loss) or np.inf))
    return replace(own, variance=variance, df=min(own.df, count), skewness=skewness)


def too_few_stretches(sample: Sample, result: MetricResult) -> Caution | None:
    if (found := result.pointwise) is None or (reach := _reach(sample, found)) == 1:
        return None
    if (stretches := _stretches(sample, found, reach)) >= LEAST_UNITS:
        return None
    message = (
        f"There is no interval: it needs {LEAST_UNITS} stretches of {reach:,} times to test, and "
        f"there {'is' if stretches == 1 else 'are'} {stretches}."
    )
    return Caution("no_interval", message, "Use an earlier start, or a shorter horizon.")


def with_omissions(result: MetricResult, metric: Metric) -> MetricResult:
    """With a caution that counts the forecasts which could not be made, or not be scaled."""
    if result.pointwise is None:
        return result
    held_out, cautions = result.pointwise.repeats[0], list(result.cautions)
    plan = held_out.plan
    if plan.unreached:
        message = (
            f"Left out {plan.unreached:,} of {plan.unreached + len(plan.rows):,} forecasts, whose "
            "series began or had a gap after their origin."
        )
        cautions.append(Caution("unreached_rows", message, "Fill the gaps, or forecast less far."))
    if metric.scaled and (count := int((held_out.scales == 0).sum())):
        message = (
            f"The {metric.label} leaves out {count:,} of {len(plan.rows):,} forecasts, whose "
            "series had not yet changed over a season."
        )
        cautions.append(Caution("unscaled_rows", message, "Score by mae as well."))
    return replace(result, cautions=tuple(cautions))
