"""Error against complexity."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from inspect import signature
from itertools import islice
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.settings import Options
from trueerror.errors import InputError, unknown
from trueerror.methods.method import Method
from trueerror.metrics.catalogue import MetricLike
from trueerror.models.adapt import as_model
from trueerror.models.base import Model
from trueerror.models.function import Function
from trueerror.models.linear.model import Linear
from trueerror.models.template import Template, blanks_in
from trueerror.results.criteria import Criteria
from trueerror.results.curve import Curve, CurvePoint
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.likelihoods import comparable_criteria
from trueerror.selection.candidates.shared_rows import Choosing, named_models
from trueerror.selection.terms.procedures import Selecting, screen
from trueerror.selection.terms.searches import Screen
from trueerror.studies.contests import contest_cautions, contest_of, honest_headline
from trueerror.studies.setup import as_list, provenance_of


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
        {name: _varied(adapted, parameter, value) for name, value in settings.items()}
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


def _varied(model: Model, name: str, value: Any) -> Model:
    match model:
        case Template():
            if name not in blanks_in(model.formula):
                raise unknown("setting", name, blanks_in(model.formula))
            return model.filled(name, value)
        case Linear() if name == "ridge":
            return model.with_ridge(value)
        case Selecting(search=Screen()) if name == "alpha":
            return screen(model.model, value)
        case Linear() | Selecting():
            raise InputError(
                f"The model has no setting {name!r}. In a formula, write it as {{{name}}}."
            )
        case Function():
            return _with_keyword(model, name, value)
        case Choosing():
            raise InputError("curve cannot vary the candidates of best_of. Use compare.")
    return _with_parameter(model, name, value)


def _with_keyword(model: Function, name: str, value: Any) -> Model:
    try:
        signature(model.function).bind_partial(None, **{name: value})
    except TypeError:
        raise InputError(f"The function {model!r} takes no keyword {name!r}.") from None
    return Function(partial(model.function, **{name: value}))


def _with_parameter(model: Model, name: str, value: Any) -> Model:
    from sklearn.base import clone

    from trueerror.models.sklearn.estimator import Estimator  # scikit-learn is slow to import

    if not isinstance(model, Estimator) or not hasattr(model.template, "get_params"):
        raise InputError(f"{model!r} has no parameters that can be set.")
    known = model.template.get_params()
    # A pipeline's parameter may go by its short name, if only one step has it.
    paths = [name] if name in known else [path for path in known if path.endswith(f"__{name}")]
    if len(paths) != 1:
        raise unknown("setting", name, paths or known)
    if paths[0] in _searched(known):
        raise InputError(f"The model's own search sets {name!r}. Vary it in the bare estimator.")
    return as_model(clone(model.template).set_params(**{paths[0]: value}))


def _searched(parameters: Mapping[str, Any]) -> Iterator[str]:
    """The paths of the parameters that a search overrides, so that setting them does nothing."""
    for path, given in parameters.items():
        owner, joint, last = path.rpartition("__")
        if last in ("param_grid", "param_distributions"):
            for grid in as_list(given):
                yield from (f"{owner}{joint}estimator__{name}" for name in grid)
