"""What a split loses by training on fewer rows than the final fit has.

A split or two are fitted again on half of their training rows. That gives the slope of the learning
curve, which is carried on to all rows.
"""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.errors import Error
from trueerror.inference.held_out import HeldOut, Pointwise
from trueerror.inference.scoring import pointwise_of
from trueerror.inference.variance import SamplingVariance, own_variance
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog
from trueerror.splits.draws import half_of
from trueerror.splits.plans import Listed

_NEARLY_ALL, _TOO_FEW = 0.88, 0.2  # of the rows
_RETESTED = 0.3
_NEGLIGIBLE = 0.1  # standard errors
_DOUBT = 0.4  # the share by which the curve's shape may be misjudged


def for_all_rows(
    engine: Engine, metric: Metric, found: Pointwise, variance: SamplingVariance
) -> SamplingVariance | str:
    """With the bias and the doubt that the missing rows bring; or why those cannot be told."""
    sample, plan = engine.sample, found.plan
    shares = plan.training_sums(np.ones(len(sample))) / len(sample)
    share = float(np.average(shares, weights=np.bincount(plan.split, minlength=plan.size)))
    if share >= _NEARLY_ALL or not variance.error > 0:
        return variance
    if share < _TOO_FEW:
        return f"fits to {share:.0%} of the rows say too little of the fit to all"
    if engine.is_parametric and engine.width is not None:
        rise = abs(found.loss) * engine.width / variance.units * (1 / share - 1)
        if rise < _NEGLIGIBLE * variance.error:
            return variance
    unknown = "the training sets are too small to show what the other rows would add"
    try:
        whole, half = _on_half(engine, metric, found.repeats[0], np.abs(shares - share))
    except Error:
        return unknown
    if not np.isfinite(gap := half.loss - whole.loss):
        return unknown
    # The reciprocal of a loss is linear in 1/rows for least squares; for learners, in their log.
    slope = 1 - share if engine.is_parametric else -np.log2(share)
    is_ratio = metric.loss_bounds[0] >= 0 and half.loss > 0 and found.loss > 0
    gap = gap if metric.direction is None else max(gap, 0)
    slope *= found.loss / (half.loss + slope * gap) if is_ratio else 1
    bias = slope * gap
    noise = slope**2 * own_variance(sample, half.minus(whole)).variance
    noise *= min(whole.loss / half.loss, 1) if is_ratio else 1  # a reciprocal damps it
    shrunk = variance.variance * ((1 - bias / found.loss) ** 2 if is_ratio else 1)
    return replace(variance, variance=shrunk + noise + (_DOUBT * bias) ** 2, bias=bias)


def _on_half(
    engine: Engine, metric: Metric, held_out: HeldOut, oddness: Floats
) -> tuple[Pointwise, Pointwise]:
    """The most typical splits as they were, and trained on half as many rows."""
    sample, plan = engine.sample, held_out.plan
    order = np.argsort(oddness, kind="stable")
    tested = np.cumsum(np.bincount(plan.split, minlength=plan.size)[order])
    splits = order[: np.searchsorted(tested, _RETESTED * len(sample)) + 1]
    entries = np.concatenate([plan.entries(split) for split in splits])
    pairs = [(half_of(sample, plan.train(k)), plan.rows[plan.entries(k)]) for k in splits]
    codes = plan.pairing()
    halved = Listed(len(sample), pairs, codes and (codes[0][entries], codes[1][entries]))
    halved.key = ("halved", plan)  # so that all metrics share these fits
    whole = HeldOut(
        sample, halved, held_out.predictions[entries], lambda: held_out.find_baseline()[entries]
    )
    half = replace(whole, predictions=engine.held_out(halved, FitLog()))
    return pointwise_of(metric, [whole]), pointwise_of(metric, [half])
