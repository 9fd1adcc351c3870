"""A report's sections on the size of single errors, and on the rows that have the largest."""

from dataclasses import replace

import numpy as np

from trueerror.display.numbers import show
from trueerror.display.page import PageTable
from trueerror.errors import InputError
from trueerror.inference.forecasts import forecast_variance
from trueerror.inference.held_out import HeldOut, MetricResult
from trueerror.inference.intervals import with_interval
from trueerror.inference.prediction_intervals import error_bound
from trueerror.inference.scoring import score_held_out
from trueerror.inference.variance import own_variance
from trueerror.metrics import losses
from trueerror.metrics.catalogue import RMSE
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.results.estimate import Estimate
from trueerror.results.section import Section
from trueerror.selection.candidates.shared_rows import response_of
from trueerror.selection.candidates.smearing import OnOriginalScale

_WORST_LISTED = 10
_WORST_NAMED = 5


def usual_miss(metric: Metric, repeats: list[HeldOut]) -> Section:
    """For a quantity, the RMSE and the size that nine errors in ten stay within."""
    if repeats[0].sample.output != "number":
        return Section()
    bounds = [error_bound(each, 0.9) for each in repeats]
    bound = None if None in bounds else float(np.mean(np.array(bounds)))
    said = [] if metric == RMSE else [f"the RMSE is {show(score_held_out(RMSE, repeats).value)}"]
    if bound is not None:
        said.append(f"9 in 10 predictions will miss by less than {show(bound)}")
    lead = ", and ".join(said)
    return Section(lead=lead and f"{lead[0].upper()}{lead[1:]}.", record={"error_bound": bound})


def original_scale(engine: Engine, headline: MetricResult, label: str) -> Section:
    """For a target such as log(price), the RMSE in prices, smeared by the training residuals."""
    sample, response = engine.sample, response_of(engine.model)
    if response is None or not response.transforms or headline.pointwise is None:
        return Section()
    try:
        model = OnOriginalScale(engine.model, response)
        original = model.of_inner(sample)
    except InputError:  # the transform cannot be undone
        return Section()
    residuals = sample.y - engine.training.scores
    repeats = [
        replace(
            h,
            sample=original,
            predictions=original.predictions(
                model.smeared(h.predictions.scores, residuals, sample.weights)
            ),
        )
        for h in headline.pointwise.repeats[: 1 + 4 * (len(sample) < 5_000)]
    ]
    found = score_held_out(RMSE, repeats)
    if found.pointwise is None or not np.isfinite(found.value):
        return Section()
    if headline.interval is not None:
        variance = forecast_variance(original, found.pointwise)
        found = with_interval(
            found,
            RMSE,
            variance.plus(variance.variance * inflation(headline)),
            sample.settings.level,
        )
    low, high = found.interval or (None, None)
    estimate = Estimate(found.value, low, high, RMSE.name, label, level=sample.settings.level)
    fact = f"RMSE in {original.response.name} itself", estimate.worded
    return Section(facts=[fact], record={"original_scale": estimate.to_dict()})


def inflation(result: MetricResult) -> float:
    """What shared training rows add to a result's variance, as a share of it."""
    if result.pointwise is None or not result.covariance:
        return 0.0
    own = own_variance(result.pointwise.repeats[0].sample, result.pointwise).variance
    return result.covariance / own if own else 0.0


def worst_rows(metric: Metric, held_out: HeldOut) -> Section:
    """By the headline's loss, where it has one a row."""
    y, p, mean = held_out.actual, held_out.predictions, metric.as_mean()
    if p.kind in ("score", "label", "risk") and mean is None:
        return Section()
    found = losses.squared(y, p) if mean is None else mean.losses(*held_out.given(metric)[:2])
    count = min(_WORST_LISTED, len(found))
    worst = np.argpartition(found, -count)[-count:]
    worst = worst[np.argsort(-found[worst], kind="stable")]
    if not len(worst := worst[found[worst] > found.min()]):
        return Section()
    labelled = y.multiclass or p.kind == "label"
    predicted = y.named(p[worst].labels) if labelled else p.scores[worst]
    ids = held_out.sample.ids[held_out.plan.rows[worst]]
    cells = [
        [
            each if isinstance(each, float) and not y.classes else str(each)
            for each in y.named(y.values[worst]).tolist()
        ],
        [str(each) if labelled else each for each in predicted.tolist()],
    ]
    shown = list(zip((ids + 1).tolist(), *cells, strict=True))
    named = ", ".join(map(str, dict.fromkeys((ids + 1).tolist()[:_WORST_NAMED])))
    return Section(
        facts=[("Worst predicted", f"data row{'s' if ',' in named else ''} {named}")],
        more_tables=[PageTable("The worst rows", ("Data row", "Actual", "Predicted"), shown)],
        frames={
            "worst_rows": PageTable(
                "", ("row", "actual", "predicted"), list(zip(ids.tolist(), *cells, strict=True))
            )
        },
    )
