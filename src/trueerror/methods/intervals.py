"""Intervals for the true error of the fitted model. docs/intervals.md derives them.

To second order, a cross-validated loss misses the true error by a sum of one term a row and one
term a pair of rows. The usual variance counts each row's term, and misses that row i's training
moves row j's loss while j's training moves i's. Each interval here adds that covariance.
"""

from dataclasses import dataclass, replace

import numpy as np

from trueerror.data.arrays import Floats, Ints, totals
from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.methods.method import Finding, HeldOut, Pointwise, value_of
from trueerror.metrics.metric import Metric, RowMetric
from trueerror.models.linear_fit import Problem

LEAST_UNITS = 5
_ROWS_FOR_PAIRS = 10_000


@dataclass(frozen=True)
class Spread:
    """An estimate's variance, the degrees of freedom of that, and the skewness of the estimate."""

    variance: float
    freedom: float
    skewness: float
    units: int
    covariance: float | None = None

    def plus(self, covariance: float) -> "Spread":
        covariance = max(covariance, 0.0)
        return replace(self, variance=self.variance + covariance, covariance=covariance)


def unit_sums(sample: Sample, shares: Floats, tested: Ints) -> Floats:
    """Sums rows' shares within each group that was tested."""
    if sample.groups is None:
        return shares if len(tested) == len(sample) else shares[tested]
    return totals(sample.groups, shares)[np.unique(sample.groups[tested])]


def independent_spread(shares: Floats) -> Spread:
    """Of a sum of independent shares. The freedom is Satterthwaite's, from their kurtosis."""
    count, squares = len(shares), np.square(shares)
    total = float(squares.sum())
    if not total or count < 2:
        return Spread(0.0, max(count - 1, 1), 0.0, count)
    squares /= total
    unevenness = max(float(squares @ squares) - 1 / count, 2 / (count - 1))
    skewness = float(squares @ shares) / total**0.5
    return Spread(total * count / (count - 1), 2 / unevenness, skewness, count)


def serial_spread(sample: Sample, pointwise: Pointwise) -> Spread:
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
    return replace(spread, variance=float(variance), freedom=min(count, spread.freedom))


def one_fit_covariance(
    problem: Problem, metric: RowMetric, held_out: HeldOut, scale: float
) -> float:
    """The covariance between leave-one-out losses, from the hat matrix.

    Training on unit j moves unit i's loss by about aᵢ·bⱼ, where aᵢ is the gradient of i's loss and
    bⱼ is j's score, both in whitened coefficients. The covariance is Σ (aᵢ·bⱼ)(aⱼ·bᵢ) over i ≠ j.
    """
    sample, link = problem.sample, problem.objective.link
    units = np.arange(len(sample)) if sample.groups is None else sample.groups
    stride = -(-len(sample) // _ROWS_FOR_PAIRS) if sample.groups is None else 1
    rows = np.arange(0, len(sample), stride)
    units, y, mass = units[rows] // stride, sample.y[rows], sample.mass[rows]
    whitened, means = problem.whitened(rows), held_out.predictions[rows]
    if sample.target.output == "probability":
        means = np.clip(means, 1e-15, 1 - 1e-15)
    with np.errstate(all="ignore"):
        eta = link.of_mean(means)
        scores = mass * link.score(y, eta)
        # A step of η's own standard error gives even a loss that jumps a slope.
        dispersion = np.mean(scores**2) / np.mean(problem.curvatures[rows])
        step = np.sqrt(np.vecdot(whitened, whitened) * dispersion).clip(1e-9 * np.abs(eta))
        up, down = (metric.loss(sample.target, y, link.mean(eta + s)) for s in (step, -step))
        slopes = np.nan_to_num(mass * (up - down) / (2 * step * scale), posinf=0, neginf=0)
    gradients = _summed(whitened * slopes[:, None], units)
    pulls = _summed(whitened * np.nan_to_num(scores)[:, None], units)
    # Without unit i the information along its own gradient is smaller by its leverage.
    own = np.bincount(units, problem.curvatures[rows] * np.vecdot(whitened, gradients[units]) ** 2)
    leverages = own / np.maximum(np.vecdot(gradients, gradients), 1e-300)
    gradients *= np.where(leverages < 0.9999, 1 / np.maximum(1 - leverages, 1e-4), 0)[:, None]
    moves = gradients.T @ pulls
    return float(np.sum(moves * moves.T) - np.sum(np.vecdot(gradients, pulls) ** 2)) * stride**2


def _summed(values: Floats, units: Ints) -> Floats:
    if units.max() + 1 == len(units) and (np.diff(units) > 0).all():
        return values
    return np.column_stack([np.bincount(units, column) for column in values.T])


def bounds(metric: Metric, loss: float, spread: Spread, level: float) -> tuple[float, float]:
    """An interval for a loss, on the scale that follows its skew."""
    from scipy.special import ndtri, stdtrit

    quantile, normal = (
        float(stdtrit(spread.freedom, (1 + level) / 2)),
        float(ndtri((1 + level) / 2)),
    )
    error = spread.variance**0.5
    ceiling = metric.ceiling if isinstance(metric, RowMetric) else 1.0
    if ceiling < np.inf:
        low, high = _wilson(loss / ceiling, error / ceiling, quantile, spread.units)
        return low * ceiling, high * ceiling
    if loss <= 0 or (isinstance(metric, RowMetric) and metric.signed):
        return loss - quantile * error, loss + quantile * error
    relative = error / loss
    # The log takes out a skewness of 1.5 times the relative error; Cornish–Fisher gives the rest.
    lean = max(spread.skewness * (2 * normal**2 + 1) / 6 - normal**2 * relative / 2, 0)
    return loss * np.exp(-quantile * relative), loss * np.exp((quantile + lean) * relative)


def _wilson(share: float, error: float, quantile: float, units: int) -> tuple[float, float]:
    """Wilson's interval, for the number of trials that would give this standard error."""
    trials = share * (1 - share) / error**2 if error > 1e-12 and 0 < share < 1 else units
    pull = quantile**2 / trials
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return max((share + pull / 2 - half) / (1 + pull), 0.0), min(
        (share + pull / 2 + half) / (1 + pull), 1.0
    )


def with_interval(finding: Finding, metric: Metric, spread: Spread, level: float) -> Finding:
    assert finding.pointwise is not None
    if spread.units < LEAST_UNITS:
        message = (
            f"There is no interval, because only {spread.units} independent units were tested."
        )
        return replace(finding, cautions=(Caution("no_interval", message, "Gather more data."),))
    low, high = sorted(
        float(value_of(metric, end))
        for end in bounds(metric, finding.pointwise.loss, spread, level)
    )
    return replace(finding, interval=(low, high), covariance=spread.covariance)
