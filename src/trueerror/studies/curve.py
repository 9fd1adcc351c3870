"""Error against complexity."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, Unpack

from trueerror.data import limits
from trueerror.data.settings import Options
from trueerror.errors import InputError, unknown
from trueerror.methods.method import Method
from trueerror.metrics.catalogue import MetricLike
from trueerror.models.adapt import as_model
from trueerror.models.function import Function
from trueerror.models.linear import Linear
from trueerror.models.protocol import Model
from trueerror.models.template import Template, blanks_in
from trueerror.results.criteria import Criteria
from trueerror.results.curves import Curve, CurvePoint
from trueerror.selection.candidates import named_models
from trueerror.selection.terms import Selecting, screen
from trueerror.studies.compare import (
    contest_cautions,
    contest_of,
    criteria_by_name,
    honest_headline,
)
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
    if (
        not isinstance(over, Mapping)
        or len(over) != 1
        or not isinstance(next(iter(over.values())), Iterable)
    ):
        raise InputError("over names one setting and its values, such as {'degree': range(1, 11)}.")
    [(parameter, given)] = over.items()
    values = [v.item() if hasattr(v, "item") else v for v in islice(given, limits.CANDIDATES + 1)]
    settings = {f"{parameter} = {value}": value for value in values}
    adapted = as_model(model)
    models = named_models(
        {name: _varied(adapted, parameter, value) for name, value in settings.items()}
    )
    contest = contest_of(models, data, target, method, metric, options)
    criteria, points = criteria_by_name(contest), []
    for name, setting in settings.items():
        finding, training = contest.outcomes[name].finding(contest.metric), contest.training[name]
        optimism, own = (
            contest.metric.sign * (finding.value - training),
            criteria.get(name, Criteria(0)),
        )
        low, high = finding.interval or (None, None)
        points.append(
            CurvePoint(
                setting,
                finding.value,
                low,
                high,
                training,
                optimism,
                own.adjusted_r2,
                own.aic,
                own.aicc,
                own.bic,
            )
        )
    return Curve(
        model=repr(adapted),
        parameter=parameter,
        best=settings[contest.best],
        simplest=settings[contest.simplest],
        headline=honest_headline(contest),
        points=tuple(points),
        method=contest.outcomes[contest.best].label,
        metric_label=contest.metric.label,
        cautions=contest_cautions(contest),
        provenance=provenance_of(contest.sample),
    )


def _varied(model: Model, name: str, value: Any) -> Model:
    known: Iterable[str] = ()
    if isinstance(model, Template):
        if name in (known := blanks_in(model.formula)):
            return model.filled(name, value)
    elif isinstance(model, Linear):
        if name in (known := ["ridge"]):
            return model.with_ridge(value)
    elif isinstance(model, Selecting):
        if name in (known := ["alpha"] * hasattr(model.search, "alpha")):
            return screen(model.model, value)
    elif isinstance(model, Function):
        return Function(partial(model.function, **{name: value}))
    elif hasattr(model, "template"):
        from sklearn.base import clone

        known = model.template.get_params()
        # A pipeline's parameter may go by its short name, if only one step has it.
        paths = [name] if name in known else [path for path in known if path.endswith(f"__{name}")]
        if len(paths) == 1:
            return as_model(clone(model.template).set_params(**{paths[0]: value}))
    if not known or isinstance(model, Linear):
        raise InputError(
            f"The model has no setting {name!r}. In a formula, write it as {{{name}}}."
        )
    raise unknown("setting", name, known)
