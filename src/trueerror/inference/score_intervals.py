"""Intervals for fixed predictions, whose only randomness is the draw of the test rows."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.sample import Sample
from trueerror.inference import intervals
from trueerror.inference.intervals import SamplingVariance
from trueerror.inference.scoring import score_held_out
from trueerror.methods.method import HeldOut, MetricResult, Pointwise, value_of
from trueerror.methods.validation import own_spread
from trueerror.metrics.losses import misclassified
from trueerror.metrics.metric import Metric, RowMetric, SetMetric
from trueerror.models.families import LEAST_PROBABILITY
from trueerror.results.scores import Difference

# The normal approximation to a share holds once this many successes and failures are expected.
_ENOUGH = 30


def finding_of(metric: Metric, sample: Sample, held_out: HeldOut, level: float) -> MetricResult:
    finding = score_held_out(metric, sample, [held_out])
    if not np.isfinite(finding.value):
        return finding
    if finding.pointwise is None:
        return _with_line_interval(finding, metric, sample, held_out, level)
    spread = spread_of(metric, sample, finding.pointwise)
    if isinstance(metric, SetMetric) and _are_plain_classes(sample):
        return _with_auc_interval(finding, metric, sample, spread, level)
    if getattr(metric, "loss", None) is misclassified and _are_plain(sample):
        rate = finding.pointwise.loss  # a binomial share, for which Wilson's interval is as is
        spread = SamplingVariance(rate * (1 - rate) / spread.units, np.inf, 0.0, spread.units)
    return intervals.with_interval(finding, metric, spread, level)


def spread_of(metric: Metric, sample: Sample, pointwise: Pointwise) -> SamplingVariance:
    """For the AUC of independent rows, the variance is DeLong's, with its divisors."""
    if isinstance(metric, RowMetric) or not _are_plain_classes(sample):
        return own_spread(sample, pointwise)
    events = _at(sample.y, pointwise.tested)
    shares = _at(pointwise.shares[0], pointwise.tested)
    hits = int(events.sum())
    counts, squares = np.array([hits, len(events) - hits]), np.square(shares)
    of_events = float(squares @ events)
    parts = np.array([of_events, max(squares.sum() - of_events, 0)])
    variance = float(parts @ (counts / np.maximum(counts - 1, 1)))
    rarer = int(counts.min())
    # Welch's degrees of freedom, for the two classes' parts.
    spent = float(np.square(parts) @ (1 / np.maximum(counts - 1, 1)))
    return SamplingVariance(
        variance, parts.sum() ** 2 / spent if spent else max(rarer - 1, 1), 0.0, rarer
    )


def _at(values: Floats, rows: Ints) -> Floats:
    return values if len(rows) == len(values) else values[rows]


def _are_plain(sample: Sample) -> bool:
    unweighted = sample.prior_weights is None and bool(sample.target.classes)
    return unweighted and sample.groups is None and sample.times is None


def _are_plain_classes(sample: Sample) -> bool:
    return _are_plain(sample) and not sample.target.multiclass


def _with_auc_interval(
    finding: MetricResult, metric: Metric, sample: Sample, spread: SamplingVariance, level: float
) -> MetricResult:
    """DeLong's symmetric interval where the AUC is close to normal, and else a score interval."""
    area, variance = finding.value, spread.variance
    trials = area * (1 - area) / variance if variance > 1e-24 else 0
    if min(trials * area, trials * (1 - area), spread.units) >= _ENOUGH:
        half = _quantile(np.inf, level) * variance**0.5
        return replace(finding, interval=(area - half, area + half))
    if spread.units < intervals.LEAST_UNITS:
        return intervals.with_interval(finding, metric, spread, level)
    assert finding.pointwise is not None
    commoner = len(finding.pointwise.tested) - spread.units
    return replace(finding, interval=_auc_score_interval(area, spread, commoner, level))


def _auc_score_interval(
    area: float, spread: SamplingVariance, commoner: int, level: float
) -> tuple[float, float]:
    """The areas that lie within z of their own standard errors from the estimate, as in Wilson's.

    Hanley and McNeil's formula, made symmetric in the classes, says how the variance changes with
    the area. It is scaled up to DeLong's where that is larger, and never down, because a sample
    that happens to hold few misordered pairs understates both the error and its variance.
    """
    from scipy.optimize import brentq

    def modelled(at: float) -> float:
        shared = (spread.units + commoner) / 2 - 1
        pairs = 1 + shared * ((1 - at) / (2 - at) + at / (1 + at))
        return at * (1 - at) * pairs / (spread.units * commoner)

    scale = max(spread.variance / modelled(area), 1) if modelled(area) > 1e-24 else 1
    reach = _quantile(np.inf, level) ** 2 * scale

    def end(limit: float) -> float:
        if abs(limit - area) < 1e-12:
            return limit
        start = area + (limit - area) * 1e-12 if modelled(area) <= 1e-24 else area
        return float(brentq(lambda at: (at - area) ** 2 - reach * modelled(at), start, limit))

    return end(0.0), end(1.0)


def _with_line_interval(
    finding: MetricResult, metric: Metric, sample: Sample, held_out: HeldOut, level: float
) -> MetricResult:
    """For the calibration line, from how far leaving each row out would move it."""
    assert isinstance(metric, SetMetric)
    target, rows = sample.target, held_out.plan.rows
    y, mass, x = sample.y[rows], sample.weights[rows], target.scores(held_out.predictions)
    intercept, slope = metric.of(target, y, held_out.predictions[None], [mass[None]])[:, 0, 0]
    means, curvatures = intercept + slope * x, mass
    if target.output == "probability":
        x = np.clip(x, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        x = np.log(x / (1 - x))
        means = (1 + np.tanh((intercept + slope * x) / 2)) / 2
        curvatures = mass * means * (1 - means)
    total = curvatures.sum()
    centre = curvatures @ x / total
    tilts = (x - centre) / (curvatures @ np.square(x - centre))
    leverages = curvatures * (1 / total + (x - centre) * tilts)
    moves = tilts if metric.part else 1 / total - centre * tilts
    shares = np.zeros((1, len(sample)))
    shares[0, rows] = moves * mass * (y - means) / np.maximum(1 - leverages, 1e-4)
    spread = own_spread(sample, Pointwise(np.zeros(1), held_out.plan, lambda: shares))
    if spread.units < intervals.LEAST_UNITS:
        return finding
    half = _quantile(spread.freedom, level) * spread.variance**0.5
    return replace(finding, interval=(finding.value - half, finding.value + half))


def difference(
    metric: Metric,
    sample: Sample,
    names: tuple[str, str],
    findings: tuple[MetricResult, MetricResult],
    level: float,
    comparisons: int,
) -> Difference | None:
    """Pairs the rows' shares. The interval and p-value allow for all the `comparisons`."""
    from scipy.special import stdtr

    one, other = (finding.pointwise for finding in findings)
    if one is None or other is None:
        return None
    plain = Difference(*names, metric.name, float(findings[0].value - findings[1].value))
    spread = spread_of(metric, sample, one.minus(other))
    if spread.units < intervals.LEAST_UNITS or not spread.variance:
        return plain
    # The chord's slope carries the error through a root, so RMSE and MSE give the same test.
    end = other.loss if abs(one.loss - other.loss) > 1e-9 * abs(one.loss) else one.loss * 1.001
    slope = (
        (value_of(metric, end) - value_of(metric, one.loss)) / (end - one.loss)
        if end != one.loss
        else 1
    )
    error = abs(slope) * spread.variance**0.5
    delong = isinstance(metric, SetMetric) and _are_plain_classes(sample)
    freedom = np.inf if delong and spread.units >= _ENOUGH else spread.freedom
    half, z = _quantile(freedom, 1 - (1 - level) / comparisons) * error, plain.value / error
    p_value = min(2 * float(stdtr(freedom, -abs(z))) * comparisons, 1.0)
    return replace(plain, low=plain.value - half, high=plain.value + half, z=z, p_value=p_value)


def _quantile(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + level) / 2))
