"""The covariance that shared training rows give held-out losses. docs/intervals.md derives it.

To second order, a cross-validated loss misses the true error by a sum of one term a row and one
term a pair of rows. The usual variance counts each row's term, and misses that row i's training
moves row j's loss while j's training moves i's.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from trueerror.data.arrays import Floats, Ints, totals
from trueerror.data.sample import Sample
from trueerror.execution.threads import one_blas_thread
from trueerror.inference.held_out import HeldOut, Pointwise
from trueerror.inference.variance import SamplingVariance, unit_sums
from trueerror.linalg.grams import LEAST_SHARE
from trueerror.metrics.metric import MeanLoss
from trueerror.models.base import Influence
from trueerror.splits.plans import Plan

_UNITS_FOR_PAIRS = 2_000  # a sample of this many gives the sum over pairs to a few per cent
_GRID = 200
_PARTNERS = 20  # the other shuffles that each is paired with


@one_blas_thread()
def one_fit_covariance(
    fit: Influence, metric: MeanLoss, held_out: HeldOut, variance: float
) -> float:
    """The covariance between leave-one-out losses, from the hat matrix.

    Training on unit j moves unit i's loss by about aᵢ·bⱼ, where aᵢ is the gradient of i's loss and
    bⱼ is j's score, both in whitened coefficients. The covariance is Σ (aᵢ·bⱼ)(aⱼ·bᵢ) over i ≠ j.
    """
    sample, link, units = held_out.sample, fit.loss.link, held_out.sample.unit_codes
    scale = metric.scale(*held_out.given(metric))
    stride = -(-sample.units // _UNITS_FOR_PAIRS)
    rows = np.flatnonzero(units % stride == 0)
    units, y, weights = units[rows] // stride, sample.response.take(rows), sample.weights[rows]
    whitened, means = fit.whitened(rows), held_out.predictions.scores[rows]
    if sample.output == "probability":
        means = np.clip(means, 1e-15, 1 - 1e-15)
    with np.errstate(all="ignore"):
        eta = link.of_mean(means)
        scores = weights * fit.loss.score(y.values, eta)
        # A step of η's own standard error gives even a loss that jumps a slope.
        dispersion = np.mean(scores**2) / np.mean(fit.curvatures[rows])
        step = np.sqrt(np.vecdot(whitened, whitened) * dispersion).clip(1e-9 * np.abs(eta))
        step = np.minimum(step, fit.loss.longest_step(eta))  # under separation it has no end
        moved = (sample.predictions(link.mean(eta + side)) for side in (step, -step))
        up, down = (metric.losses(y, predictions) for predictions in moved)
        slopes = _finite(weights * (up - down) / (2 * step * scale))
        gradients = _summed(whitened * slopes[:, None], units)
        pulls = _summed(whitened * _finite(scores)[:, None], units)
        # Without unit i, the information along its own gradient is smaller by its leverage.
        along = np.vecdot(whitened, gradients[units])
        leverages = totals(units, fit.curvatures[rows] * along**2) / np.vecdot(gradients, gradients)
        usable = leverages < 1 - LEAST_SHARE  # no other unit can move the rest
        gradients, pulls = gradients[usable] / (1 - leverages[usable, None]), pulls[usable]
        # Unit by unit or column by column, whichever are fewer: the sum is the same.
        moves = gradients.T @ pulls if len(pulls) > pulls.shape[1] else gradients @ pulls.T
        covariance = np.einsum("ij,ji->", moves, moves) - np.sum(np.vecdot(gradients, pulls) ** 2)
    covariance = float(_finite(covariance)) * stride**2
    # Under separation the hat matrix has no limit, and only the second-order bound is left.
    return min(covariance, variance) if fit.separated else covariance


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
    moves = np.array([unit_sums(sample, each, found.tested) for each in found.influence])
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


def training_size_bias(loss: float, variance: SamplingVariance, folds: int) -> float:
    """How much a squared loss is raised by training on all folds but one.

    The rise is the variance that the missing fold would remove from the predictions. That same
    variance makes the covariance between the losses: 4 (K − 1) × loss / n times it.
    """
    rise = (variance.covariance or 0) * variance.units / (4 * (folds - 1) * loss) if loss else 0.0
    return min(rise, variance.error, loss / 2)
