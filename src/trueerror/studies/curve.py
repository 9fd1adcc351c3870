"""Error against complexity."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.settings import Options
from trueerror.errors import InputError
from trueerror.methods.method import Method
from trueerror.metrics.choice import MetricLike
from trueerror.models.adapt import as_model
from trueerror.results.criteria import Criteria
from trueerror.results.curve import Curve, CurvePoint
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.likelihoods import comparable_criteria
from trueerror.selection.candidates.shared_rows import named_models
from trueerror.studies.choice import cautions_of, evaluated, honest_headline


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
    road = evaluated(models, data, target, method, [] if metric is None else [metric], options)
    paired = road.leading
    criteria = comparable_criteria(paired.engines)
    points = [
        _point(paired, name, setting, criteria.get(name, Criteria(0)))
        for name, setting in settings.items()
    ]
    return Curve(
        model=repr(adapted),
        parameter=parameter,
        best=settings[paired.best],
        simplest=settings[paired.simplest],
        headline=honest_headline(road),
        points=tuple(points),
        method=paired.outcomes[paired.best].label,
        metric_label=paired.metric.label,
        lower_is_better=paired.metric.sign > 0,
        cautions=cautions_of(road),
        provenance=road.provenance(),
    )


def _setting(over: Any) -> tuple[str, list[Any]]:
    if isinstance(over, Mapping) and len(over) == 1:
        [(name, given)] = over.items()
        if isinstance(name, str) and isinstance(given, Iterable) and not isinstance(given, str):
            some = islice(given, limits.CANDIDATES + 1)
            return name, [v.item() if isinstance(v, np.generic) else v for v in some]
    raise InputError("over names one setting and its values, such as {'degree': range(1, 11)}.")


def _point(paired: PairedEvaluation, name: str, setting: Any, criteria: Criteria) -> CurvePoint:
    finding, training = paired.outcomes[name].finding(paired.metric), paired.training[name]
    low, high = finding.interval or (None, None)
    return CurvePoint(
        setting=setting,
        value=finding.value,
        low=low,
        high=high,
        training=training,
        optimism=paired.metric.sign * (finding.value - training),
        adjusted_r2=criteria.adjusted_r2,
        aic=criteria.aic,
        aicc=criteria.aicc,
        bic=criteria.bic,
    )
