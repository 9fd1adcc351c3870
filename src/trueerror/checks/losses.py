"""Checks of the held-out losses: one row that dominates, heavy tails, no gain over the baseline."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.sample import Sample, some_rows
from trueerror.display.numbers import show
from trueerror.errors import Caution
from trueerror.inference.baselines import Baseline
from trueerror.inference.held_out import MetricResult
from trueerror.inference.variance import own_variance
from trueerror.methods.method import MethodResult
from trueerror.metrics import losses
from trueerror.metrics.metric import Metric

_FALSE_ALARMS = 0.003  # for normal errors
_LEAST_SHARE = 0.2
_FEW_ROWS = 15
_ROWS_TO_SHOW_TAILS = 100
_WIDE = 2  # from this factor, heavy tails leave the estimate in real doubt
_SETTLED = 1.05  # an upper end within this factor of the estimate shows that no few rows decide it


def _has_tail(sample: Sample, metric: Metric, outcome: MethodResult) -> bool:
    """Whether there is an interval for a squared loss with no ceiling."""
    finding = outcome.findings.get(metric.name)
    squares = (mean := metric.as_mean()) is not None and mean.is_deviance
    return squares and sample.output == "number" and bool(finding and finding.interval)


def small_sample_notes(sample: Sample, metric: Metric, outcome: MethodResult) -> list[str]:
    if len(sample) >= _ROWS_TO_SHOW_TAILS or not _has_tail(sample, metric, outcome):
        return []
    return ["So few rows can hide very heavy tails, under which the interval covers less often."]


def loss_cautions(sample: Sample, metric: Metric, outcome: MethodResult) -> list[Caution]:
    """Whether a few rows decide an estimate that has an interval."""
    if not _has_tail(sample, metric, outcome) or not outcome.held_out:
        return []
    finding = outcome.finding(metric)
    assert finding.interval is not None
    reach = max(map(metric.loss_of, finding.interval)) / (metric.loss_of(finding.value) or np.inf)
    if reach < _SETTLED:
        return []
    held_out = outcome.held_out[0]
    rows, scores = held_out.rows, held_out.predictions.scores
    # Deviances are about χ² in every family, whatever the mean.
    means = scores if sample.response.distribution is None else np.abs(scores)
    found = losses.deviance(held_out.actual, sample.predictions(means))
    if found.max() <= 1e-20 * sample.y.var():
        return []
    if sample.prior_weights is not None:  # they may or may not be precisions
        found = min(found, found * sample.prior_weights[rows], key=_kurtosis)
    ids = sample.ids[rows]
    tails = [replace(c, quiet=reach < _WIDE) for c in _heavy_tails(found, ids)]
    return _dominance(found, ids) or tails


def _kurtosis(squares: Floats) -> float:
    shares = squares / squares.sum()
    return len(shares) * float(shares @ shares)


def _dominance(squares: Floats, ids: np.ndarray) -> list[Caution]:
    from scipy.special import betaincinv

    count, worst = len(squares), int(squares.argmax())
    share = squares[worst] / squares.sum()
    # One χ² among others takes a beta-distributed share. Leverage adds to a held-out error, so
    # a fifth of the rows are discounted.
    if share <= max(_LEAST_SHARE, betaincinv(0.5, 0.4 * (count - 1), 1 - _FALSE_ALARMS / count)):
        return []
    message = (
        f"Data row {ids[worst] + 1:,} alone makes {share:.0%} of the loss, so the estimate rests "
        "on it."
    )
    remedy = "Check that row. If it is right, score by mae as well."
    return [Caution("dominant_row", message, remedy, rows=(int(ids[worst]),))]


def _heavy_tails(squares: Floats, ids: np.ndarray) -> list[Caution]:
    """Heavier than normal errors could give, and with few rows carrying the losses' variance."""
    count, kurtosis = len(squares), _kurtosis(squares)
    # Normal errors pass this kurtosis in under 1% of samples.
    if kurtosis <= 3 + 2.75 * np.sqrt(24 / count) + 25 / count:
        return []
    deviations = np.square(squares / squares.mean() - 1)
    if count / _kurtosis(deviations) > _FEW_ROWS:
        return []
    message = (
        f"The errors are heavy-tailed (kurtosis {kurtosis:.1f}, against 3 for normal ones). Rows "
        "worse than any seen may set the true error, so the interval reaches "
        "further above the estimate."
    )
    worst = ids[np.argsort(-squares)[:5]]
    return [
        Caution(
            "heavy_tails", message, "Score by mae, or transform the target.", rows=some_rows(worst)
        )
    ]


def baseline_cautions(
    sample: Sample, metric: Metric, own: MetricResult, baseline: Baseline | None
) -> list[Caution]:
    # Saying that every row is an event has a perfect recall, which is no fault of a model's.
    if own.pointwise is None or baseline is None or baseline.value == metric.value_of(-np.inf):
        return []
    gap = own.pointwise if baseline.pointwise is None else own.pointwise.minus(baseline.pointwise)
    gain = metric.loss_of(baseline.value) - own.pointwise.loss
    if gain > own_variance(sample, gap).error / 2 + 1e-9 * abs(own.pointwise.loss):
        return []
    message = (
        "The model does no better, within noise, than one with no predictors: "
        f"{show(own.value)} against {show(baseline.value)}."
    )
    return [
        Caution("no_better_than_baseline", message, "Use fewer or better predictors, or more rows.")
    ]
