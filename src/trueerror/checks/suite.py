"""Runs the checks of `assess`, and measures the error again wherever one doubts the split."""

from dataclasses import replace

import numpy as np

from trueerror.checks.dependence import Dependence
from trueerror.checks.leaks import leak_cautions
from trueerror.checks.losses import baseline_cautions
from trueerror.data.arrays import Floats, Ints, renumber, stable_order
from trueerror.data.sample import Sample
from trueerror.errors import Caution, Error
from trueerror.inference.held_out import HeldOut
from trueerror.methods.defaults import headline_method
from trueerror.methods.method import MethodResult
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.results.estimate import Estimate
from trueerror.selection.candidates.shared_rows import response_of
from trueerror.studies.setup import estimate_of


def run_checks(
    engine: Engine, metric: Metric, outcome: MethodResult
) -> tuple[list[Caution], list[Estimate]]:
    sample = engine.sample
    cautions = [*leak_cautions(sample), *baseline_cautions(sample, metric, outcome)]
    if sample.settings.group is not None or sample.times is not None:
        return cautions, []
    errors = _errors(sample, outcome.held_out[0])
    if np.abs(errors).max() <= 1e-10 * sample.y.std():  # only rounding is left
        return cautions, []
    dependence, originals = _without_copies(engine, errors)
    if found := dependence.identifier():
        safer = replace(sample, groups=found[1][originals])
        how = f"keeping each {found[0].columns[0]} whole"
    elif found := dependence.time():
        safer, how = _in_time(sample, found[1][originals]), "in time order"
    else:
        return cautions, []
    return [*cautions, found[0]], _measured(engine, safer, metric, how)


def _errors(sample: Sample, held_out: HeldOut) -> Floats:
    """One a row, from a plan that tests each once."""
    y, p = held_out.actual, held_out.predictions
    if sample.output in ("number", "probability") and not y.multiclass:
        return held_out.by_row(y.values - p.scores)
    return held_out.by_row((y.values != p.labels).astype(float))


def _without_copies(engine: Engine, errors: Floats) -> tuple[Dependence, Ints]:
    """Copies are alike for a reason already known, so only the first of each is examined. With
    that comes each row's place among those."""
    sample, originals = engine.sample, np.arange(len(errors))
    if sample.groups is not None:
        first = np.unique(sample.groups, return_index=True)[1][sample.groups]
        rows, originals = np.unique(first, return_inverse=True)
        sample, errors = sample.take(rows), errors[rows]
    response = response_of(engine.model)
    told = (sample.response.name,) if response is None else response.columns
    return Dependence(sample, errors, not engine.final.is_parametric, told), originals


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
