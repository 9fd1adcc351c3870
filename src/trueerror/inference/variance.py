"""The sampling variance that the test rows alone give an estimate."""

from dataclasses import dataclass, replace

import numpy as np

from trueerror.data.arrays import Floats, Ints, present, renumber, totals
from trueerror.data.sample import Sample
from trueerror.inference.held_out import Pointwise
from trueerror.metrics.metric import Metric

LEAST_UNITS = 5
ENOUGH_FOR_NORMAL = 30  # the successes and failures from which a share is about normal


@dataclass(frozen=True)
class SamplingVariance:
    """An estimate's variance, the degrees of freedom of that, and the skewness of the estimate."""

    variance: float
    df: float
    skewness: float
    units: int
    covariance: float | None = None
    worst: float = 0.0  # the largest influence
    is_serial: bool = False
    bias: float = 0.0
    commoner: int = 0  # in DeLong's, the rows of the commoner class; `units` are of the rarer

    @property
    def error(self) -> float:
        return self.variance**0.5

    def plus(self, covariance: float) -> "SamplingVariance":
        covariance = max(covariance, 0.0)
        return replace(self, variance=self.variance + covariance, covariance=covariance)


def unit_sums(sample: Sample, influence: Floats, tested: Ints) -> Floats:
    """Sums rows' influence within each group that was tested."""
    if sample.groups is None:
        return influence if len(tested) == len(sample) else influence[tested]
    return totals(sample.groups, influence)[present(sample.groups[tested])]


def own_variance(sample: Sample, found: Pointwise) -> SamplingVariance:
    influence = found.influence[0] if len(found.influence) == 1 else found.influence.mean(axis=0)
    if sample.times is None:
        return _independent(unit_sums(sample, influence, found.tested))
    times = renumber(sample.times[found.tested])
    return _serial(totals(times, influence[found.tested]))


def fixed_variance(metric: Metric, sample: Sample, found: Pointwise) -> SamplingVariance:
    """For fixed predictions. Plain rows of classes get the textbook's: the binomial variance of a
    share, and DeLong's."""
    y, mean = sample.response, metric.as_mean()
    roles = (sample.prior_weights, sample.groups, sample.times)
    if not y.classes or any(role is not None for role in roles):
        return own_variance(sample, found)
    if metric.pairwise and not y.multiclass:
        return _delong(y.values[found.tested], found.influence[0, found.tested])
    if mean is not None and mean.is_share and not found.is_difference:
        rows = len(found.tested)
        return SamplingVariance(found.loss * (1 - found.loss) / rows, np.inf, 0.0, rows)
    return own_variance(sample, found)


def _independent(influence: Floats) -> SamplingVariance:
    """Of a sum of independent terms. Its df are Satterthwaite's, from their kurtosis."""
    count, squares = len(influence), np.square(influence)
    total = float(squares.sum())
    if total < 1e-290 or count < 2:
        return SamplingVariance(0.0, max(count - 1, 1), 0.0, count)
    squares /= total
    unevenness = max(float(squares @ squares) - 1 / count, 2 / (count - 1))
    skewness = float(squares @ influence) / total**0.5
    return SamplingVariance(
        total * count / (count - 1), 2 / unevenness, skewness, count, worst=float(influence.max())
    )


def _serial(series: Floats) -> SamplingVariance:
    """The equal-weighted cosine estimate of the long-run variance (Lazarus, Lewis, Stock and
    Watson, 2018)."""
    from scipy.fft import dct

    plain = _independent(series)
    if len(series) < LEAST_UNITS:
        return plain
    count = max(int(0.4 * len(series) ** (2 / 3)), 2)
    variance = float(len(series) * np.square(dct(series, norm="ortho")[1 : count + 1]).mean())
    # Correlated terms are worth fewer independent ones, so their sum is more skewed.
    skewness = plain.skewness * max(variance / (plain.variance or 1), 1) ** 0.5
    df = min(count, plain.df)
    return replace(plain, variance=variance, df=df, skewness=skewness, is_serial=True)


def _delong(events: Floats, influence: Floats) -> SamplingVariance:
    hits = int(events.sum())
    counts, squares = np.array([hits, len(events) - hits]), np.square(influence)
    of_events = float(squares @ events)
    parts = np.array([of_events, max(squares.sum() - of_events, 0)])
    variance = float(parts @ (counts / np.maximum(counts - 1, 1)))
    rarer = int(counts.min())
    # Welch's degrees of freedom, for the two classes' parts.
    spent = float(np.square(parts) @ (1 / np.maximum(counts - 1, 1)))
    df = parts.sum() ** 2 / spent if spent else max(rarer - 1, 1)
    df = np.inf if rarer >= ENOUGH_FOR_NORMAL else df
    return SamplingVariance(variance, df, 0.0, rarer, commoner=int(counts.max()))
