"""The sampling variance that the test rows alone give an estimate."""

from dataclasses import dataclass, field, replace

import numpy as np

from trueerror.data.arrays import Floats, Ints, dot, present, renumber, totals
from trueerror.data.sample import Sample
from trueerror.inference.held_out import Pointwise
from trueerror.metrics.metric import Metric

LEAST_UNITS = 5
ENOUGH_FOR_NORMAL = 30  # the successes and failures from which a share is about normal
_ENOUGH_FOR_PAIRS = 30  # events, other rows and groups, from which they show their own variance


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
    terms: Floats | None = field(default=None, repr=False, compare=False)  # each unit's influence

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
    if sample.crossed is not None:
        return _crossed(sample.crossed[found.tested], influence[found.tested])
    if sample.times is None:
        return _independent(unit_sums(sample, influence, found.tested))
    times = renumber(sample.times[found.tested])
    return _serial(totals(times, influence[found.tested]))


def allowing_for_blocks(found: Pointwise, own: SamplingVariance) -> SamplingVariance:
    """Given folds may be sites or regions. If their losses differ beyond chance, the folds are the
    independent units."""
    from scipy.special import chdtrc

    plan = found.plan
    if plan.size < 2 or len(plan.rows) != len(found.tested) or own.is_serial or not own.variance:
        return own
    sums, sizes = totals(plan.split, found.influence[0, plan.rows]), np.bincount(plan.split)
    chance = chdtrc(plan.size - 1, np.square(sums) @ (sizes.sum() / sizes) / own.variance)
    # Too few units give no interval at all, which takes more evidence.
    if chance > (0.05 if plan.size >= LEAST_UNITS else 0.001):
        return own
    return max(own, _independent(sums), key=lambda each: each.variance)


def pairs_variance(share: float, rarer: float, commoner: float) -> float:
    """Of a share of misordered pairs: Hanley and McNeil's, made symmetric in the classes."""
    pairs = 1 + ((rarer + commoner) / 2 - 1) * ((1 - share) / (2 - share) + share / (1 + share))
    return share * (1 - share) * pairs / (rarer * commoner)


def with_pairs_floor(found: Pointwise, variance: SamplingVariance) -> SamplingVariance:
    """A few events or groups that happen to rank alike hide the AUC's variance. It is at least the
    formula's, less for tied predictions, and more as far as both they and the classes cluster."""
    held_out = found.repeats[0]
    sample, (rows, first) = held_out.sample, np.unique(held_out.plan.rows, return_index=True)
    y = sample.y[rows]
    if min(y.sum(), (1 - y).sum(), variance.units) >= _ENOUGH_FOR_PAIRS:
        return variance
    _, codes, ties = np.unique(
        held_out.predictions.scores[first], return_inverse=True, return_counts=True
    )
    least = pairs_variance(found.loss, y.sum(), (1 - y).sum()) * (1 - np.sum((ties / len(y)) ** 3))
    if least and sample.groups is not None:
        groups, ranks = sample.groups[rows], (np.cumsum(ties) - ties / 2)[codes]
        others = np.square(np.bincount(groups)).sum() / len(y) - 1  # in a row's group
        alike = [np.square(totals(groups, v - v.mean())).sum() / v.var() for v in (y, ranks)]
        excess = np.maximum(np.array(alike) / len(y) - 1, 0)
        least *= 1 + excess.prod() / others if others else 1
    return replace(variance, variance=max(variance.variance, float(least)))


def effective_times(variance: SamplingVariance) -> float:
    """How many independent times a serial variance's are worth, from the correlation at lag one."""
    if (terms := variance.terms) is None:
        return variance.units
    correlation = max(float(terms[1:] @ terms[:-1] / (terms @ terms)), 0)
    return len(terms) * (1 - correlation) / (1 + correlation)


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
    unevenness = max(float(dot(squares, squares)) - 1 / count, 2 / (count - 1))
    skewness = float(dot(squares, influence)) / total**0.5
    variance, worst = total * count / (count - 1), float(influence.max())
    return SamplingVariance(variance, 2 / unevenness, skewness, count, worst=worst, terms=influence)


def _crossed(groupings: Ints, influence: Floats) -> SamplingVariance:
    """Rows covary if they share any group. Each grouping's variance counts the rows' own, which is
    wanted only once (Cameron, Gelbach and Miller, 2011)."""
    parts = [_independent(totals(renumber(codes), influence)) for codes in groupings.T]
    widest, own = max(parts, key=lambda part: part.variance), float(influence @ influence)
    variance = sum(max(part.variance - own, 0) for part in parts) + own
    spent = sum(part.variance**2 / part.df for part in parts)
    units = min(part.units for part in parts)
    df = min(variance**2 / spent, units - 1) if spent else widest.df
    return replace(widest, variance=variance, df=max(df, 1), units=units)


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
