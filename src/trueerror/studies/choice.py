"""What `compare` and `curve` share: models on the same rows, and the best one's true error."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.checks.losses import loss_cautions
from trueerror.data.copies import with_copies_together
from trueerror.data.sample import Source
from trueerror.data.settings import Options
from trueerror.errors import Caution
from trueerror.inference.paired import picking_cost
from trueerror.methods.defaults import shared_method
from trueerror.methods.method import Method
from trueerror.metrics.choice import MetricLike, metrics_for
from trueerror.models.base import Model
from trueerror.results.estimate import Estimate
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.shared_rows import engines_of, on_one_scale, shared_rows
from trueerror.studies.road import Checked, checked
from trueerror.studies.setup import (
    data_cautions,
    distinct,
    estimate_of,
    fit_cautions,
    require_method,
    source_of,
    with_predictions,
)


def evaluated(
    models: Mapping[str, Model],
    data: Any,
    target: Any,
    method: Method | None,
    wanted: Sequence[MetricLike],
    options: Options,
) -> Checked[PairedEvaluation]:
    method = None if method is None else require_method(method)
    models = on_one_scale(models)

    def evaluate(source: Source) -> PairedEvaluation:
        sample = with_copies_together(shared_rows(models, source))
        engines, (chosen, *others) = engines_of(models, sample), metrics_for(sample, wanted)
        used = method or shared_method(list(engines.values()), chosen)
        return PairedEvaluation(sample, engines, chosen, used, others if wanted else ())

    source = replace(source_of(data, target, options, wanted), needs_labels=True)
    return checked(evaluate, source, obeyed=method is not None)


def honest_headline(road: Checked[PairedEvaluation]) -> Estimate:
    """The best model's estimate and interval, moved by the cost of having picked it."""
    paired, cautions = road.leading, cautions_of(road)
    metric, best = paired.metric, paired.best
    own = estimate_of(paired.engines[best], paired.outcomes[best], metric, *cautions)
    own = with_predictions(own, paired.outcomes[best].held_out)
    winner = list(paired.engines).index(best)
    cost = picking_cost(paired.sample, list(paired.pointwise.values()), winner)
    value = float(metric.value_of(paired.pointwise[best].loss + cost))
    moved = replace(own, value=value, method=f"{own.method}, corrected for the choice")
    if own.low is None or own.high is None:
        return moved
    ends = np.array([own.low, own.high]) + (value - own.value)
    low, high = ends.clip(*metric.bounds).tolist()
    return replace(moved, low=low, high=high)


def cautions_of(road: Checked[PairedEvaluation]) -> tuple[Caution, ...]:
    paired = road.leading
    winner = paired.engines[paired.best].sample
    found = [
        *road.cautions,
        *paired.sample.cautions,
        *loss_cautions(winner, paired.metric, paired.outcomes[paired.best]),
    ]
    for name, engine in paired.engines.items():
        outcome = paired.outcomes[name]
        own = [c for c in data_cautions(engine) if c not in engine.sample.cautions]
        own += fit_cautions(outcome.log, outcome.label)
        found += [replace(c, message=f"{name}: {c.message}") for c in distinct(own)]
    return tuple(found)
