"""What `compare` and `curve` share: a contest from their arguments, and its honest headline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.checks import loss_cautions
from trueerror.data.copies import with_copies_together
from trueerror.data.settings import Options
from trueerror.errors import Caution
from trueerror.inference.paired import picking_cost
from trueerror.methods.method import Method
from trueerror.metrics.catalogue import MetricLike, metrics_for
from trueerror.models.base import Model
from trueerror.results.estimate import Estimate
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.shared_rows import engines_of, on_one_scale, shared_rows
from trueerror.studies.setup import (
    data_cautions,
    distinct,
    estimate_of,
    fit_cautions,
    require_method,
    source_of,
)


def contest_of(
    models: Mapping[str, Model],
    data: Any,
    target: Any,
    method: Method | None,
    metric: MetricLike | None,
    options: Options,
) -> PairedEvaluation:
    method = None if method is None else require_method(method)
    models = on_one_scale(models)
    source = replace(source_of(data, target, options), needs_labels=True)
    sample = with_copies_together(shared_rows(models, source))
    chosen = metrics_for(sample, [] if metric is None else [metric])[0]
    return PairedEvaluation(sample, engines_of(models, sample), chosen, method)


def honest_headline(contest: PairedEvaluation) -> Estimate:
    """The best model's estimate and interval, moved by the cost of having picked it."""
    metric, best = contest.metric, contest.best
    cautions = contest_cautions(contest)
    own = estimate_of(contest.engines[best], contest.outcomes[best], metric, *cautions)
    winner = list(contest.engines).index(best)
    cost = picking_cost(contest.sample, list(contest.pointwise.values()), winner)
    value = float(metric.value_of(contest.pointwise[best].loss + cost))
    moved = replace(own, value=value, method=f"{own.method}, corrected for the choice")
    if own.low is None or own.high is None:
        return moved
    ends = np.array([own.low, own.high]) + (value - own.value)
    low, high = ends.clip(*metric.bounds).tolist()
    return replace(moved, low=low, high=high)


def contest_cautions(contest: PairedEvaluation) -> tuple[Caution, ...]:
    winner = contest.engines[contest.best].sample
    found = [
        *contest.sample.cautions,
        *loss_cautions(winner, contest.metric, contest.outcomes[contest.best]),
    ]
    for name, engine in contest.engines.items():
        outcome = contest.outcomes[name]
        own = [c for c in data_cautions(engine) if c not in engine.sample.cautions]
        own += fit_cautions(outcome.log, outcome.label)
        found += [replace(c, message=f"{name}: {c.message}") for c in own]
    return distinct(found)
