"""The main job: the number to report, the other methods beside it, and checks of the data."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import Any, Unpack

from trueerror.checks import loss_cautions, run_checks, small_sample_notes
from trueerror.data.settings import Options
from trueerror.inference.held_out import HeldOut
from trueerror.inference.scoring import baseline_value, score_held_out
from trueerror.methods.criteria import criteria_of
from trueerror.methods.defaults import headline_method, side_methods
from trueerror.methods.method import Method, MethodResult
from trueerror.methods.validation import Training
from trueerror.metrics.catalogue import MetricLike, metrics_for
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.models.baseline import last_values
from trueerror.results.estimate import Estimate
from trueerror.results.report import Report, Selection
from trueerror.studies.diagnostics import diagnostics
from trueerror.studies.running import run_methods
from trueerror.studies.setup import (
    as_list,
    data_cautions,
    distinct,
    engine_for,
    estimate_of,
    provenance_of,
    require_method,
    source_of,
)


def assess(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    methods: Method | Sequence[Method] | None = None,
    **options: Unpack[Options],
) -> Report:
    """How wrong the model will be on new rows, by the method that suits it, beside the others.

    The first of `metrics` is the headline's. `methods` replace those that stand beside it.
    """
    asked = [require_method(method) for method in as_list(methods)]
    engine = engine_for(model, source_of(data, target, options, as_list(metrics)))
    sample = engine.sample
    scored = metrics_for(sample, as_list(metrics))
    first = scored[0]
    method, why = headline_method(engine, first)
    wanted = [Training(), *asked, method] if asked else side_methods(engine, method)
    outcomes, notes = run_methods(engine, wanted, scored, required=[*asked, method, Training()])
    main = outcomes[method.label(sample)]
    notes += small_sample_notes(sample, first, main)
    own = (*data_cautions(engine), *loss_cautions(sample, first, main))
    headline, training = (
        estimate_of(engine, main, first, *own),
        estimate_of(engine, outcomes["training"], first),
    )
    estimates = [
        estimate_of(engine, outcome, metric)
        for outcome in outcomes.values()
        for metric in scored
        if metric.name in outcome.findings
    ]
    # Each holds several numbers a row, and only the headline's are needed again.
    outcomes = {label: replace(o, held_out=[], findings={}) for label, o in outcomes.items()}
    criteria = criteria_of(engine)
    checks, safer = run_checks(engine, first, main)
    of_fits = (c for e in estimates for c in e.cautions if c.code in ("separation", "unfitted"))
    shown = main.held_out[0]
    return Report(
        model=repr(engine.model),
        headline=headline,
        training=training,
        optimism=first.sign * (headline.value - training.value),
        baseline=baseline_value(first, main.held_out),
        last_value=_last_value(first, shown),
        estimates=_marked(estimates),
        criteria=criteria,
        reason=f"The headline is by {main.label}, because {why}.",
        metric_label=first.label,
        event=sample.response.event,
        selection=_selection(engine, method, first, outcomes),
        safer=tuple(safer),
        notes=tuple(notes + _refusals(outcomes, scored if metrics else scored[:1])),
        cautions=distinct([*checks, *headline.cautions, *of_fits, *criteria.cautions]),
        diagnostics=diagnostics(shown),
        provenance=provenance_of(sample),
    )


def _refusals(outcomes: dict[str, MethodResult], metrics: Sequence[Metric]) -> list[str]:
    notes = []
    for metric in metrics:
        refusing = [outcome for outcome in outcomes.values() if metric.name in outcome.refusals]
        for reason in dict.fromkeys(outcome.refusals[metric.name] for outcome in refusing):
            labels = ", ".join(o.label for o in refusing if o.refusals[metric.name] == reason)
            notes.append(f"There is no {metric.label} by {labels}: {reason}.")
    return notes


def _marked(estimates: Sequence[Estimate]) -> tuple[Estimate, ...]:
    """A method that is unsound for one metric is so for all."""
    doubts = {e.method: c for e in estimates for c in e.cautions if c.code == "unsound"}
    return tuple(
        replace(e, cautions=distinct([*e.cautions, doubts[e.method]])) if e.method in doubts else e
        for e in estimates
    )


def _last_value(metric: Metric, held_out: HeldOut) -> float | None:
    latest = last_values(held_out.sample, held_out.plan)
    if latest is None or metric.direction is None:
        return None
    value = score_held_out(metric, [replace(held_out, predictions=latest)]).value
    return value if isfinite(value) else None


def _selection(
    engine: Engine, method: Method, metric: Metric, outcomes: dict[str, MethodResult]
) -> Selection | None:
    if not engine.model.selects:
        return None
    log = max((outcome.log for outcome in outcomes.values()), key=lambda found: found.fits)
    shares = {name: count / (log.fits - log.events["unfitted"]) for name, count in log.kept.items()}
    final = engine.final
    naive = None if final is engine else method.run(final, [metric]).finding(metric).value
    return Selection(tuple(engine.fitted.kept), shares, naive)
