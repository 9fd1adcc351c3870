"""Intervals for the true error of the fitted model. docs/intervals.md derives them.

To second order, a cross-validated loss misses the true error by a sum of one term a row and one
term a pair of rows. The usual variance counts each row's term, and misses that row i's training
moves row j's loss while j's training moves i's. Each interval here adds that covariance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from trueerror.data.arrays import Floats, Ints, present, totals
from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.linalg.grams import LEAST_SHARE
from trueerror.methods.method import HeldOut, MetricResult, Pointwise, value_of
from trueerror.metrics.metric import Metric, RowMetric
from trueerror.models.linear.fit import Problem
from trueerror.splits.plans import Plan

LEAST_UNITS = 5
_UNITS_FOR_PAIRS = 2_000  # a sample of this many gives the sum over pairs to a few per cent
_GRID = 200
_PARTNERS = 20  # the other shuffles that each is paired with


@dataclass(frozen=True)
class SamplingVariance:
    """An estimate's variance, the degrees of freedom of that, and the skewness of the estimate."""

    variance: float
    freedom: float
    skewness: float
    units: int
    covariance: float | None = None
    worst: float = 0.0  # the largest share
    is_serial: bool = False
    bias: float = 0.0

    def plus(self, covariance: float) -> "SamplingVariance":
        covariance = max(covariance, 0.0)
        return replace(self, variance=self.variance + covariance, covariance=covariance)


def unit_sums(sample: Sample, shares: Floats, tested: Ints) -> Floats:
    """Sums rows' shares within each group that was tested."""
    if sample.groups is None:
        return shares if len(tested) == len(sample) else shares[tested]
    return totals(sample.groups, shares)[present(sample.groups[tested])]


def independent_spread(shares: Floats) -> SamplingVariance:
    """Of a sum of independent shares. The freedom is Satterthwaite's, from their kurtosis."""
    count, squares = len(shares), np.square(shares)
    total = float(squares.sum())
    if total < 1e-290 or count < 2:
        return SamplingVariance(0.0, max(count - 1, 1), 0.0, count)
    squares /= total
    unevenness = max(float(squares @ squares) - 1 / count, 2 / (count - 1))
    skewness = float(squares @ shares) / total**0.5
    return SamplingVariance(
        total * count / (count - 1), 2 / unevenness, skewness, count, worst=float(shares.max())
    )


def serial_spread(sample: Sample, pointwise: Pointwise) -> SamplingVariance:
    """Of shares in time order, from their slowest cosines (Lazarus, Lewis, Stock and Watson)."""
    from scipy.fft import dct

    assert sample.times is not None
    times = sample.times[pointwise.tested]
    series = totals(times - times.min(), pointwise.shares[0, pointwise.tested])
    spread = independent_spread(series)
    if len(series) < LEAST_UNITS:
        return spread
    count = max(int(0.4 * len(series) ** (2 / 3)), 2)
    variance = len(series) * np.square(dct(series, norm="ortho")[1 : count + 1]).mean()
    # Correlated shares are worth fewer independent ones, so their sum is more skewed.
    skewness = spread.skewness * max(variance / (spread.variance or 1), 1) ** 0.5
    freedom = min(count, spread.freedom)
    return replace(
        spread, variance=float(variance), freedom=freedom, skewness=skewness, is_serial=True
    )


def one_fit_covariance(
    problem: Problem, metric: RowMetric, held_out: HeldOut, scale: float
) -> float:
    """The covariance between leave-one-out losses, from the hat matrix.

    Training on unit j moves unit i's loss by about aᵢ·bⱼ, where aᵢ is the gradient of i's loss and
    bⱼ is j's score, both in whitened coefficients. The covariance is Σ (aᵢ·bⱼ)(aⱼ·bᵢ) over i ≠ j.
    """
    sample, link = problem.sample, problem.objective.link
    units = np.arange(len(sample)) if sample.groups is None else sample.groups
    stride = -(-sample.units // _UNITS_FOR_PAIRS)
    rows = (
        np.arange(0, len(sample), stride)
        if sample.groups is None
        else np.flatnonzero(units % stride == 0)
    )
    units, y, mass = units[rows] // stride, sample.y[rows], sample.weights[rows]
    whitened, means = problem.hessian.whitened(rows), held_out.predictions[rows]
    if sample.target.output == "probability":
        means = np.clip(means, 1e-15, 1 - 1e-15)
    with np.errstate(all="ignore"):
        eta = link.of_mean(means)
        scores = mass * link.score(y, eta)
        # A step of η's own standard error gives even a loss that jumps a slope.
        dispersion = np.mean(scores**2) / np.mean(problem.hessian.mass[rows])
        step = np.sqrt(np.vecdot(whitened, whitened) * dispersion).clip(1e-9 * np.abs(eta))
        if link.name != "identity":  # under separation that error has no end
            step = np.minimum(step, np.abs(eta) / 2 if link.name == "inverse" else 1)
        up, down = (metric.loss(sample.target, y, link.mean(eta + s)) for s in (step, -step))
        slopes = _finite(mass * (up - down) / (2 * step * scale))
        gradients = _summed(whitened * slopes[:, None], units)
        pulls = _summed(whitened * _finite(scores)[:, None], units)
        # Without unit i, the information along its own gradient is smaller by its leverage.
        along = np.vecdot(whitened, gradients[units])
        leverages = totals(units, problem.hessian.mass[rows] * along**2) / np.vecdot(
            gradients, gradients
        )
        usable = leverages < 1 - LEAST_SHARE  # no other unit can move the rest
        gradients, pulls = gradients[usable] / (1 - leverages[usable, None]), pulls[usable]
        # Unit by unit or column by column, whichever are fewer: the sum is the same.
        moves = gradients.T @ pulls if len(pulls) > pulls.shape[1] else gradients @ pulls.T
        covariance = np.einsum("ij,ji->", moves, moves) - np.sum(np.vecdot(gradients, pulls) ** 2)
    return float(_finite(covariance)) * stride**2


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0)


def _summed(values: Floats, units: Ints) -> Floats:
    if np.array_equal(units, np.arange(len(units))):
        return values
    return np.column_stack([np.bincount(units, column) for column in values.T])


def repeats_covariance(
    sample: Sample, found: Pointwise, plans: Sequence[Plan], variance: float
) -> float:
    """The covariance between the losses, from how they move as the folds are shuffled.

    When a shuffle puts j in i's fold, i's loss lacks j's effect. So one shuffle measures that
    effect, another measures i's effect on j, and their product is unbiased for the pair's
    covariance. The sum over pairs is noisy, but lies between zero and a bound that is not: this
    gives its posterior mean, from an exponential prior on the scale of `variance`.
    """
    repeats, folds = len(plans), plans[0].size
    if repeats == 1:
        return variance / 2  # to second order, it lies between zero and the variance
    moves = np.array([unit_sums(sample, shares, found.tested) for shares in found.shares])
    moves -= moves.mean(axis=0)
    apart, units = float(np.square(moves).sum()) / (repeats - 1), moves.shape[1]
    if not apart > 1e-20 * variance > 0 or units <= folds:
        return 0.0
    first = slice(None) if sample.groups is None else np.unique(sample.groups, return_index=True)[1]
    labels, together = [plan.split[first] for plan in plans], (units / folds - 1) / (units - 1)
    products = []
    for r, s in combinations(range(repeats), 2):
        if s - r > _PARTNERS:
            continue
        a, b = (
            totals(labels[r] * folds + labels[s], moves[k], folds**2).reshape(folds, folds)
            for k in (r, s)
        )
        margins = a.sum(axis=0) @ b.sum(axis=0) + a.sum(axis=1) @ b.sum(axis=1)
        all_pairs = np.vdot(a, b) - together * margins + together**2 * a.sum() * b.sum()
        products.append(all_pairs - (1 - together) ** 2 * (moves[r] @ moves[s]))
    gain = (together * (1 - together)) ** 2 * ((1 - 1 / repeats) ** 2 + 1 / repeats**2)
    noise = apart * (1 - 1 / repeats) * together / gain / len(products) ** 0.5
    values = (np.arange(_GRID) + 0.5) / _GRID * min((folds - 1) * apart, 20 * variance)
    logs = -(((np.mean(products) / gain - values) / noise) ** 2) / 2 - values / variance
    # The mean of R shuffles also keeps 1/R of one shuffle's own noise.
    return float(
        np.average(values, weights=np.exp(logs - logs.max())) + found.losses.var(ddof=1) / repeats
    )


def training_size_bias(loss: float, spread: SamplingVariance, folds: int) -> float:
    """How much a squared loss is raised by training on all folds but one.

    The rise is the variance that the missing fold would remove from the predictions. That same
    variance makes the covariance between the losses: 4 (K − 1) × loss / n times it.
    """
    rise = (spread.covariance or 0) * spread.units / (4 * (folds - 1) * loss) if loss else 0.0
    return min(rise, spread.variance**0.5, loss / 2)


def bounds(
    metric: Metric, loss: float, spread: SamplingVariance, level: float
) -> tuple[float, float]:
    """An interval for a loss, on the scale that follows its skew."""
    from scipy.special import ndtri, stdtrit

    tail, error = (1 + level) / 2, spread.variance**0.5
    quantile, normal = float(stdtrit(spread.freedom, tail)), float(ndtri(tail))
    ceiling = metric.ceiling if isinstance(metric, RowMetric) else 1.0
    if ceiling < np.inf:
        low, high = _wilson(loss / ceiling, error / ceiling, quantile, spread.units)
        return low * ceiling, high * ceiling
    assert isinstance(metric, RowMetric)
    if loss <= 0 or metric.signed:
        return loss - quantile * error * metric.signed, loss + quantile * error
    relative = error / loss
    # The log scale takes out some of the skew, and the Cornish–Fisher term the rest.
    lean = max(spread.skewness * (2 * normal**2 + 1) / 6 - normal**2 * relative / 2, 0)
    # Both corrections are of first order, and must not compound when one row dominates.
    high = loss * np.exp(min(normal * relative, 50)) * (1 + (quantile + lean - normal) * relative)
    # The rule of three: a sample can miss about three rows' worth of what it saw once.
    usual = loss * (ndtri(1 - 1 / (4 * spread.units)) ** 2 - 1) / spread.units
    high -= np.log(1 - level) * max(spread.worst - usual, 0)
    # Heavy tails make the spread of a plain loss too small only when the loss is too small too.
    below = quantile if metric.relative or spread.is_serial else stdtrit(spread.units - 1, tail)
    return float(loss * np.exp(-below * relative)), float(high)


def _wilson(share: float, error: float, quantile: float, units: int) -> tuple[float, float]:
    """Wilson's interval, for the number of trials that would give this standard error."""
    trials = share * (1 - share) / error**2 if error > 1e-12 and 0 < share < 1 else units
    pull = quantile**2 / trials
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return max((share + pull / 2 - half) / (1 + pull), 0.0), min(
        (share + pull / 2 + half) / (1 + pull), 1.0
    )


def with_interval(
    finding: MetricResult, metric: Metric, spread: SamplingVariance, level: float
) -> MetricResult:
    assert finding.pointwise is not None
    if spread.units < LEAST_UNITS:
        message = (
            f"There is no interval, because only {spread.units} independent units were tested."
        )
        return replace(finding, cautions=(Caution("no_interval", message, "Gather more data."),))
    if isinstance(metric, RowMetric) and not finding.pointwise.has_negative:
        metric = replace(metric, signed=False)
    low, high = sorted(
        float(value_of(metric, end))
        for end in bounds(metric, finding.pointwise.loss - spread.bias, spread, level)
    )
    return replace(finding, interval=(low, high), covariance=spread.covariance)
