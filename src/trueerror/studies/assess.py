"""The main job: the number to report, the other methods beside it, and checks of the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from trueerror.checks.losses import baseline_cautions, loss_cautions, small_sample_notes
from trueerror.data.settings import Options
from trueerror.inference.baselines import baseline_for
from trueerror.methods.bootstrap import LABELS, Bootstrap
from trueerror.methods.criteria import criteria_of
from trueerror.methods.defaults import affords_bootstrap, side_methods
from trueerror.methods.forward import Forward
from trueerror.methods.method import Method, MethodResult
from trueerror.methods.validation import Training
from trueerror.metrics.choice import UNSHOWN, MetricLike, clinical_names
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.results.estimate import Estimate
from trueerror.results.report import Report, Selection
from trueerror.studies import clinical
from trueerror.studies.diagnostics import diagnostics
from trueerror.studies.forecast import Forecasts
from trueerror.studies.misses import original_scale, usual_miss, worst_rows
from trueerror.studies.random_effects import other_groups
from trueerror.studies.road import Checked, SingleEvaluation, checked
from trueerror.studies.running import run_methods
from trueerror.studies.setup import (
    as_list,
    data_cautions,
    distinct,
    estimate_of,
    require_method,
    source_of,
    with_predictions,
)
from trueerror.studies.subgroups import levels_of, subgroups


def assess(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    methods: Method | Sequence[Method] | None = None,
    by: Any = None,
    **options: Unpack[Options],
) -> Report:
    """How wrong the model will be on new rows, by the method that suits it, beside the others.

    The first of `metrics` is the headline's. `methods` replace those that stand beside it. `by`
    names a column within whose levels the error is given too. A `Forward` among the methods says
    how far ahead the question is, so the first one gives the headline.
    """
    asked, wanted = [require_method(method) for method in as_list(methods)], as_list(metrics)
    source = source_of(data, target, options, wanted)
    levels = None if by is None else levels_of(source.table, by)
    lead = next((method for method in asked if isinstance(method, Forward)), None)
    evaluate = partial(SingleEvaluation, model, wanted, lead=lead, in_full=True)
    road = checked(evaluate, replace(source, needs_labels=True))
    run = road.leading
    engine, sample, first, main = run.engine, run.sample, run.metric, run.outcome
    outcomes, notes = _side_by_side(road, asked)
    own = (*road.cautions, *data_cautions(engine), *loss_cautions(sample, first, main))
    headline = with_predictions(estimate_of(engine, main, first, *own), main.held_out)
    training = estimate_of(engine, outcomes["training"], first)
    estimates = [
        estimate_of(engine, outcome, metric)
        for outcome in outcomes.values()
        for metric in run.metrics
        if metric.name in outcome.findings
    ]
    notes += small_sample_notes(sample, first, main) + _two_values(engine)
    notes += _refusals(outcomes, run.metrics if metrics else [first])
    selection, criteria = _selection(run, outcomes), criteria_of(engine)
    of_fits = (c for e in estimates for c in e.cautions if c.code in ("separation", "unfitted"))
    baseline = baseline_for(first, main.held_out)
    unskilled = baseline_cautions(sample, first, main.finding(first), baseline)
    forecasts = Forecasts(run.method, first, main.held_out[0], is_asked=lead is not None)
    unskilled += forecasts.cautions(headline.value)
    unshown = () if wanted else UNSHOWN
    shown = [estimate for estimate in estimates if estimate.metric not in unshown]
    resamples = {each.kind: each.resamples for each in asked if isinstance(each, Bootstrap)}
    return Report(
        model=repr(engine.model),
        headline=headline,
        training=training,
        optimism=first.optimism(headline.value, training.value),
        baseline=baseline.value if baseline else None,
        baseline_label=baseline.label if baseline else "",
        last_value=forecasts.naive.get("last_value"),
        estimates=_marked(estimates),
        corrected_metrics=clinical_names(sample),
        unshown=unshown,
        criteria=criteria,
        reason=f"The headline is by {main.label}, because {run.reason}.",
        metric_label=first.label,
        event=sample.response.event,
        selection=selection,
        safer=road.safer,
        as_given=road.as_given,
        notes=tuple(notes),
        cautions=distinct(
            [*road.cautions, *unskilled, *headline.cautions, *of_fits, *criteria.cautions]
        ),
        sections=(
            usual_miss(first, main.held_out),
            forecasts.section(),
            other_groups(run),
            engine.section(),
            original_scale(engine, main.finding(first), main.label),
            subgroups(levels, first, main.finding(first), main.held_out),
            diagnostics(first, main.held_out[0]),
            clinical.follow_up(sample),
            clinical.final_model(engine),
            clinical.corrected(engine, shown, resamples.get("optimism", Bootstrap().resamples)),
            clinical.usefulness(main.held_out[0]),
            worst_rows(first, main.held_out[0]),
        ),
        provenance=road.provenance(),
    )


def _side_by_side(
    road: Checked[SingleEvaluation], asked: list[Method]
) -> tuple[dict[str, MethodResult], list[str]]:
    run, required = road.leading, [*asked, Training()]
    methods = [Training(), *asked, run.method] if asked else side_methods(run.engine, run.method)
    if not asked or road.heeded is None:
        return run_methods(run.engine, methods, run.metrics, required, (run.method, run.outcome))
    # A method that the user names is obeyed, on the rows as they were given.
    outcomes, notes = run_methods(road.given.engine, [Training(), *asked], run.metrics, required)
    outcomes["training"] = Training().run(run.engine, run.metrics)
    if (twin := outcomes.pop(run.outcome.label, None)) is not None:
        outcomes[f"{twin.label}, as given"] = replace(twin, label=f"{twin.label}, as given")
    note = "The methods that you named split the rows as they were given."
    return outcomes | {run.outcome.label: run.outcome}, [*notes, note]


def _two_values(engine: Engine) -> list[str]:
    sample = engine.sample
    if sample.output != "number" or not ((sample.y == 0) | (sample.y == 1)).all():
        return []
    remedy = "a classifier" if engine.width is None else "family='binomial' (--family)"
    return [f"The target is 0 or 1, and was taken for a quantity. For classes, use {remedy}."]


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


def _selection(run: SingleEvaluation, outcomes: dict[str, MethodResult]) -> Selection | None:
    """Folds share most of their rows, and so their choices. Only resamples show how stable those
    are."""
    engine = run.engine
    if not engine.model.selects:
        return None
    logs = [outcome.log for label, outcome in outcomes.items() if label in LABELS.values()]
    if not logs and engine.fast and affords_bootstrap(engine):
        logs = [each.log for each in run_methods(engine, [Bootstrap()], [], [])[0].values()]
    log = logs[0] if logs else run.outcome.log
    names = [*engine.model.choices(run.sample), *log.kept]
    shares = {name: log.kept[name] / (log.fits - log.events["unfitted"]) for name in names}
    naive = None
    if engine.final is not engine:
        naive = run.method.run(engine.final, [run.metric]).findings.get(run.metric.name)
    counted_in = "resamples" if logs else "training sets"
    return Selection(tuple(engine.fitted.kept), shares, naive.value if naive else None, counted_in)
