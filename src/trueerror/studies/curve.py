"""Error against complexity."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.settings import Options
from trueerror.errors import InputError
from trueerror.methods.method import Method
from trueerror.metrics.catalogue import MetricLike
from trueerror.models.adapt import as_model
from trueerror.results.criteria import Criteria
from trueerror.results.curve import Curve, CurvePoint
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.likelihoods import comparable_criteria
from trueerror.selection.candidates.shared_rows import named_models
from trueerror.studies.contests import contest_cautions, contest_of, honest_headline
from trueerror.studies.setup import provenance_of


def curve(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    over: Mapping[str, Iterable[Any]],
    method: Method | None = None,
    metric: MetricLike | None = None,
    **options: Unpack[Options],
) -> Curve:
    """Scores a model at each value of one setting: a `{blank}` in its formula, `ridge`, an
    estimator's parameter, or a keyword of its function."""
    parameter, values = _setting(over)
    settings = {f"{parameter} = {value}": value for value in values}
    adapted = as_model(model)
    models = named_models(
        {name: adapted.varied(parameter, value) for name, value in settings.items()}
    )
    contest = contest_of(models, data, target, method, metric, options)
    criteria = comparable_criteria(contest.engines)
    points = [
        _point(contest, name, setting, criteria.get(name, Criteria(0)))
        for name, setting in settings.items()
    ]
    return Curve(
        model=repr(adapted),
        parameter=parameter,
        best=settings[contest.best],
        simplest=settings[contest.simplest],
        headline=honest_headline(contest),
        points=tuple(points),
        method=contest.outcomes[contest.best].label,
        metric_label=contest.metric.label,
        lower_is_better=contest.metric.sign > 0,
        cautions=contest_cautions(contest),
        provenance=provenance_of(contest.sample),
    )


def _setting(over: Any) -> tuple[str, list[Any]]:
    if isinstance(over, Mapping) and len(over) == 1:
        [(name, given)] = over.items()
        if isinstance(name, str) and isinstance(given, Iterable) and not isinstance(given, str):
            some = islice(given, limits.CANDIDATES + 1)
            return name, [v.item() if isinstance(v, np.generic) else v for v in some]
    raise InputError("over names one setting and its values, such as {'degree': range(1, 11)}.")


def _point(contest: PairedEvaluation, name: str, setting: Any, criteria: Criteria) -> CurvePoint:
    finding, training = contest.outcomes[name].finding(contest.metric), contest.training[name]
    low, high = finding.interval or (None, None)
    return CurvePoint(
        setting=setting,
        value=finding.value,
        low=low,
        high=high,
        training=training,
        optimism=contest.metric.sign * (finding.value - training),
        adjusted_r2=criteria.adjusted_r2,
        aic=criteria.aic,
        aicc=criteria.aicc,
        bic=criteria.bic,
    )
