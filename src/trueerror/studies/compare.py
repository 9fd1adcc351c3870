"""Which of several models is best, whether the data can tell, and what picking it costs."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from trueerror.data.settings import Options
from trueerror.inference.paired import difference_variance, half_width
from trueerror.methods.method import Method
from trueerror.metrics.catalogue import MetricLike
from trueerror.results.comparison import Candidate, Comparison
from trueerror.results.criteria import Criteria
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.likelihoods import akaike_weights, comparable_criteria
from trueerror.selection.candidates.shared_rows import named_models
from trueerror.selection.candidates.smearing import OnOriginalScale
from trueerror.studies.contests import contest_cautions, contest_of, honest_headline
from trueerror.studies.setup import provenance_of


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
    criteria = comparable_criteria(contest.engines)
    weights = akaike_weights(criteria)
    ranked = sorted(
        contest.engines, key=lambda name: (name != contest.best, contest.pointwise[name].loss)
    )
    candidates = [
        _candidate(contest, name, criteria.get(name, Criteria(0)), weights.get(name))
        for name in ranked
    ]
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


def _candidate(
    contest: PairedEvaluation, name: str, criteria: Criteria, weight: float | None
) -> Candidate:
    own, best = (contest.outcomes[each].finding(contest.metric) for each in (name, contest.best))
    low, high = own.interval or (None, None)
    level, rivals = contest.sample.settings.level, len(contest.engines) - 1
    # Whichever rival turned out best, the correction over the rivals keeps the level.
    variance = difference_variance(contest.sample, own, best)
    half = None if name == contest.best else half_width(variance, level, rivals)
    loss = contest.pointwise[name].loss
    ends: list[float | None] = [None, None]
    if half is not None:
        values = [float(contest.metric.value_of(loss + side)) for side in (-half, half)]
        ends = [min(values) - best.value, max(values) - best.value]
    worse = half is not None and loss - half > contest.pointwise[contest.best].loss
    return Candidate(
        model=name,
        value=own.value,
        low=low,
        high=high,
        training=contest.training[name],
        difference=own.value - best.value,
        difference_low=ends[0],
        difference_high=ends[1],
        tied=not worse or contest.is_level(name, contest.best),
        aic=criteria.aic,
        aicc=criteria.aicc,
        bic=criteria.bic,
        akaike_weight=weight,
    )
