"""Which of several models is best, whether the data can tell, and what picking it costs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from trueerror.data.copies import with_copies_together
from trueerror.data.settings import Options
from trueerror.errors import Caution
from trueerror.methods.intervals import LEAST_UNITS
from trueerror.methods.method import Method, value_of
from trueerror.methods.paired import difference_spread, picking_cost
from trueerror.metrics.catalogue import MetricLike, metrics_for
from trueerror.models.protocol import Model
from trueerror.results.comparison import Candidate, Comparison
from trueerror.results.criteria import Criteria
from trueerror.results.estimate import Estimate
from trueerror.selection.candidates import (
    comparable_criteria,
    engines_of,
    named_models,
    on_one_scale,
    shared_rows,
)
from trueerror.selection.contest import Contest
from trueerror.selection.smearing import OnOriginalScale
from trueerror.studies.checks import loss_cautions
from trueerror.studies.setup import (
    data_cautions,
    distinct,
    estimate_of,
    fit_cautions,
    provenance_of,
    require_method,
    source_of,
)


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    data: Any,
    target: Any = None,
    *,
    method: Method | None = None,
    metric: MetricLike | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Scores models, a dict by name or a list, on the same rows and splits."""
    contest = contest_of(named_models(models), data, target, method, metric, options)
    criteria = criteria_by_name(contest)
    weights = _akaike_weights(criteria)
    candidates = []
    for name in sorted(
        contest.engines, key=lambda name: (name != contest.best, contest.pointwise[name].loss)
    ):
        finding, own = (
            contest.outcomes[name].finding(contest.metric),
            criteria.get(name, Criteria(0)),
        )
        low, high = finding.interval or (None, None)
        scores = (finding.value, low, high, contest.training[name])
        candidates.append(
            Candidate(
                name,
                *scores,
                *_against_best(contest, name),
                own.aic,
                own.aicc,
                own.bic,
                weights.get(name),
            )
        )
    smeared = [
        e.model.response.label
        for e in contest.engines.values()
        if isinstance(e.model, OnOriginalScale)
    ]
    notes = [
        f"Predictions of {label} were returned to the original scale by smearing, and "
        "its likelihood has the Jacobian."
        for label in dict.fromkeys(smeared)
    ]
    return Comparison(
        best=contest.best,
        headline=honest_headline(contest),
        candidates=tuple(candidates),
        method=contest.outcomes[contest.best].label,
        metric_label=contest.metric.label,
        notes=tuple(notes),
        cautions=contest_cautions(contest),
        provenance=provenance_of(contest.sample),
    )


def contest_of(
    models: Mapping[str, Model],
    data: Any,
    target: Any,
    method: Method | None,
    metric: MetricLike | None,
    options: Options,
) -> Contest:
    wanted, models = [] if metric is None else [metric], on_one_scale(models)
    source = replace(source_of(data, target, options), needs_labels=True)
    sample = with_copies_together(shared_rows(models, source))
    chosen = metrics_for(sample.target, wanted)[0]
    return Contest(sample, engines_of(models, sample), chosen, method and require_method(method))


def honest_headline(contest: Contest) -> Estimate:
    """The best model's estimate and interval, moved by the cost of having picked it."""
    metric, best = contest.metric, contest.best
    own = estimate_of(
        contest.engines[best], contest.outcomes[best], metric, *contest_cautions(contest)
    )
    cost = picking_cost(
        contest.sample, list(contest.pointwise.values()), list(contest.engines).index(best)
    )
    move = value_of(metric, contest.pointwise[best].loss + cost) - own.value
    low, high = own.low, own.high
    if low is not None and high is not None:
        low, high = (max(low + move, min(low, 0.0)), high + move)
    return replace(
        own,
        value=own.value + move,
        low=low,
        high=high,
        method=f"{own.method}, corrected for the choice",
    )


def contest_cautions(contest: Contest) -> tuple[Caution, ...]:
    found = [
        *contest.sample.cautions,
        *loss_cautions(
            contest.engines[contest.best].sample, contest.metric, contest.outcomes[contest.best]
        ),
    ]
    for name, engine in contest.engines.items():
        outcome = contest.outcomes[name]
        own = [c for c in data_cautions(engine) if c not in engine.sample.cautions]
        found += [
            replace(c, message=f"{name}: {c.message}")
            for c in own + fit_cautions(outcome.facts, outcome.label)
        ]
    return distinct(found)


def criteria_by_name(contest: Contest) -> dict[str, Criteria]:
    """Empty if some likelihoods are densities and others probabilities."""
    found = {
        name: each
        for name, engine in contest.engines.items()
        if (each := comparable_criteria(engine))
    }
    alike = len({kind for _, kind in found.values()}) == 1
    return {name: criteria for name, (criteria, _) in found.items() if alike}


def _akaike_weights(criteria: Mapping[str, Criteria]) -> dict[str, float]:
    """From AICc, which tends to AIC as rows grow."""
    values = {name: each.aicc for name, each in criteria.items() if each.aicc is not None}
    if len(values) < 2:
        return {}
    odds = np.exp((min(values.values()) - np.array(list(values.values()))) / 2)
    return dict(zip(values, (odds / odds.sum()).tolist(), strict=True))


def _against_best(contest: Contest, name: str) -> tuple[float, float | None, float | None, bool]:
    """The difference, its interval, and whether that holds zero. Whichever rival turned out best,
    Bonferroni's correction over the rivals keeps the interval's level."""
    from scipy.special import stdtrit

    metric, sample = contest.metric, contest.sample
    own, best = (contest.outcomes[each].finding(metric) for each in (name, contest.best))
    spread = difference_spread(sample, own, best)
    if name == contest.best or spread.units < LEAST_UNITS:
        return own.value - best.value, None, None, True
    tail = (1 - sample.settings.level) / 2 / (len(contest.engines) - 1)
    reach = float(stdtrit(spread.freedom, 1 - tail)) * spread.variance**0.5
    loss, least = contest.pointwise[name].loss, contest.pointwise[contest.best].loss
    floor = -np.inf if getattr(metric, "signed", False) else 0.0
    low, high = sorted(
        value_of(metric, max(end, floor)) - best.value for end in (loss - reach, loss + reach)
    )
    return own.value - best.value, low, high, bool(loss - reach <= least + 1e-9 * abs(least))
