"""Which of several models is best, whether the data can tell, and what picking it costs."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from trueerror.data.settings import Options
from trueerror.inference.paired import difference_variance, half_width
from trueerror.methods.method import Method
from trueerror.metrics.choice import MetricLike
from trueerror.results.comparison import Candidate, Comparison
from trueerror.results.criteria import Criteria
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.likelihoods import akaike_weights, comparable_criteria
from trueerror.selection.candidates.shared_rows import named_models
from trueerror.selection.candidates.smearing import OnOriginalScale
from trueerror.studies.choice import cautions_of, evaluated, honest_headline
from trueerror.studies.setup import as_list, estimate_of


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    data: Any,
    target: Any = None,
    *,
    method: Method | None = None,
    metric: MetricLike | Sequence[MetricLike] | None = None,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Scores models, a dict by name or a list, on the same rows and splits.

    `metric` and `metrics` each take one or several. The first ranks the models.
    """
    wanted = as_list(metric) + as_list(metrics)
    road = evaluated(named_models(models), data, target, method, wanted, options)
    paired = road.leading
    criteria = comparable_criteria(paired.engines)
    weights = akaike_weights(criteria)
    ranked = sorted(
        paired.engines, key=lambda name: (name != paired.best, paired.pointwise[name].loss)
    )
    candidates = [
        _candidate(paired, name, criteria.get(name, Criteria(0)), weights.get(name))
        for name in ranked
    ]
    smeared = [
        e.model.response.label
        for e in paired.engines.values()
        if isinstance(e.model, OnOriginalScale)
    ]
    notes = [
        f"Predictions of {label} were returned to the original scale by smearing, and "
        "its likelihood has the Jacobian."
        for label in dict.fromkeys(smeared)
    ]
    return Comparison(
        best=paired.best,
        headline=honest_headline(road),
        candidates=tuple(candidates),
        method=paired.outcomes[paired.best].label,
        metric_label=paired.metric.label,
        lower_is_better=paired.metric.sign > 0,
        headings={each.name: each.heading for each in paired.others},
        notes=(*notes, *_refusals(paired)),
        cautions=cautions_of(road),
        provenance=road.provenance(),
    )


def _refusals(paired: PairedEvaluation) -> list[str]:
    refused = (
        (m, o) for m in paired.others for o in paired.outcomes.values() if m.name in o.refusals
    )
    return list(
        dict.fromkeys(
            f"There is no {m.label} by {o.label}: {o.refusals[m.name]}." for m, o in refused
        )
    )


def _candidate(
    paired: PairedEvaluation, name: str, criteria: Criteria, weight: float | None
) -> Candidate:
    own, best = (paired.outcomes[each].finding(paired.metric) for each in (name, paired.best))
    low, high = own.interval or (None, None)
    level, rivals = paired.sample.settings.level, len(paired.engines) - 1
    # Whichever rival turned out best, the correction over the rivals keeps the level.
    variance = difference_variance(paired.sample, own, best)
    half = None if name == paired.best else half_width(variance, level, rivals)
    loss = paired.pointwise[name].loss
    ends: list[float | None] = [None, None]
    if half is not None:
        values = [float(paired.metric.value_of(loss + side)) for side in (-half, half)]
        ends = [min(values) - best.value, max(values) - best.value]
    worse = half is not None and loss - half > paired.pointwise[paired.best].loss
    return Candidate(
        model=name,
        value=own.value,
        low=low,
        high=high,
        training=paired.training[name],
        difference=own.value - best.value,
        difference_low=ends[0],
        difference_high=ends[1],
        tied=not worse or paired.is_level(name, paired.best),
        aic=criteria.aic,
        aicc=criteria.aicc,
        bic=criteria.bic,
        akaike_weight=weight,
        others={
            each.name: estimate_of(paired.engines[name], paired.outcomes[name], each)
            for each in paired.others
            if each.name in paired.outcomes[name].findings
        },
    )
