"""The rise in true error when the model is refitted without each term."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from trueerror.data.settings import Options
from trueerror.display.progress import track
from trueerror.errors import InputError
from trueerror.inference.held_out import MetricResult
from trueerror.inference.paired import difference_variance, half_width
from trueerror.metrics.choice import MetricLike
from trueerror.results.importance import Importance, TermWorth
from trueerror.selection.omission import Omission
from trueerror.studies.road import SingleEvaluation, checked
from trueerror.studies.setup import data_cautions, estimate_of, source_of

_NOTE = "Terms that can stand in for each other may each be worth little, and much together."


def importance(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    metric: MetricLike | None = None,
    **options: Unpack[Options],
) -> Importance:
    """How much worse the true error is with the model refitted without each of a formula's terms,
    or each of an estimator's columns."""
    wanted = [] if metric is None else [metric]
    road = checked(
        partial(SingleEvaluation, model, wanted), source_of(data, target, options, wanted)
    )
    run = road.leading
    if run.metric.direction is None:
        raise InputError(f"The {run.metric.label} has no better and worse. Use a loss, or 'auc'.")
    headline = estimate_of(
        run.engine, run.outcome, run.metric, *road.cautions, *data_cautions(run.engine)
    )
    omission = Omission(run.engine, run.method, run.metric, run.outcome.finding(run.metric))
    terms = track(omission.terms, len(omission.terms), "Leaving out", run.sample.settings.progress)
    found = [_worth(run, term, omission.without(term)) for term in terms]
    return Importance(
        model=repr(run.engine.model),
        headline=headline,
        terms=tuple(sorted(found, key=lambda each: -each.value)),
        metric_label=run.metric.label,
        notes=(_NOTE, *omission.notes),
        cautions=headline.cautions,
        provenance=road.provenance(),
    )


def _worth(run: SingleEvaluation, term: str, without: MetricResult) -> TermWorth:
    metric, full = run.metric, run.outcome.finding(run.metric)
    assert without.pointwise is not None
    # One term more or less hardly changes how far the fits move each other.
    variance = difference_variance(run.sample, replace(without, covariance=full.covariance), full)
    rise, half = (
        metric.sign * (without.value - full.value),
        half_width(variance, run.sample.settings.level, 1),
    )
    if half is None:
        return TermWorth(term, rise, None, None)
    ends = (metric.value_of(without.pointwise.loss + side) for side in (-half, half))
    return TermWorth(term, rise, *(float(metric.sign * (end - full.value)) for end in ends))
