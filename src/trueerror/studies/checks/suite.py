"""Runs the checks of `assess`, and measures the error again wherever one doubts the split."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Ints, renumber, stable_order
from trueerror.data.sample import Sample
from trueerror.errors import Caution, Error
from trueerror.methods.defaults import headline_method
from trueerror.methods.method import Outcome
from trueerror.metrics.metric import Metric
from trueerror.models.linear_engine import final_problem
from trueerror.models.protocol import Engine
from trueerror.results.estimate import Estimate
from trueerror.studies.checks.dependence import Dependence
from trueerror.studies.checks.leaks import leak_cautions
from trueerror.studies.checks.losses import baseline_cautions
from trueerror.studies.setup import estimate_of


def run_checks(
    engine: Engine, metric: Metric, outcome: Outcome
) -> tuple[list[Caution], list[Estimate]]:
    sample = engine.sample
    cautions = [*leak_cautions(sample), *baseline_cautions(sample, metric, outcome)]
    if sample.settings.group is not None or sample.times is not None or sample.groups is not None:
        return cautions, []
    target, predictions = sample.target, outcome.held_out[0].predictions
    as_numbers = target.output in ("number", "probability") and not target.multiclass
    errors = (
        sample.y - target.scores(predictions)
        if as_numbers
        else (sample.y != target.labels(predictions)) * 1.0
    )
    if np.abs(errors).max() <= 1e-10 * sample.y.std():  # only rounding is left
        return cautions, []
    dependence = Dependence(sample, errors, memorises=final_problem(engine) is None)
    if found := dependence.identifier():
        safer, how = replace(sample, groups=found[1]), f"keeping each {found[0].columns[0]} whole"
    elif found := dependence.time():
        safer, how = _in_time(sample, found[1]), "in time order"
    else:
        return cautions, []
    return [*cautions, found[0]], _measured(engine, safer, metric, how)


def _in_time(sample: Sample, times: Ints) -> Sample:
    order = stable_order(times)
    return replace(sample.take(order), times=renumber(times[order]))


def _measured(engine: Engine, sample: Sample, metric: Metric, how: str) -> list[Estimate]:
    if not engine.fast:  # within the budget of fits
        sample = replace(
            sample, source=replace(sample.source, settings=replace(sample.settings, effort="quick"))
        )
    try:
        safer = engine.model.engine(sample)
        outcome = headline_method(safer, metric)[0].run(safer, [metric])
        return [replace(estimate_of(safer, outcome, metric), method=f"splits {how}")]
    except Error:  # the caution stands without its figure
        return []
