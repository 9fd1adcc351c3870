"""Which metrics a user means, and which suit a target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args

from trueerror.data.censored import Censored, Horizon, require_time
from trueerror.data.predictions import Output
from trueerror.data.response import names_event
from trueerror.data.sample import Sample
from trueerror.data.settings import require_choice, require_share
from trueerror.errors import InputError, listing, unknown
from trueerror.metrics.catalogue import METRICS, SYNONYMS, net_benefit, pinball
from trueerror.metrics.custom import of_function, of_scorer
from trueerror.metrics.metric import Metric
from trueerror.metrics.survival.base import CensoredMetric
from trueerror.metrics.survival.catalogue import CENSORED, censored_form, usual_names

MetricLike = str | Callable[..., Any] | Metric

_LINE = ("calibration_intercept", "calibration_slope", "calibration_in_the_large")
_DEFAULTS: dict[Output, tuple[str, ...]] = {
    "number": ("mse", "rmse", "r2"),
    "probability": ("brier", "log_loss", "auc", *_LINE),
    "score": ("error_rate", "auc"),
    "label": ("error_rate",),
}
_CLINICAL = ("auc", "brier", *_LINE[1:])  # what journals ask for
# Beside a slope other than 1, the line's intercept can read as fine when every risk is too low.
UNSHOWN = _LINE[:1]


def metric(
    wanted: MetricLike,
    *,
    needs: Output | None = None,
    greater_is_better: bool = False,
    per_row: bool = True,
    threshold: float | None = None,
    quantile: float | None = None,
    at: float | None = None,
) -> Metric:
    """A metric by name, with its `threshold`, `quantile` or, for a censored target, the time it
    is `at`; or your `function(actual, predicted)`.

    A function `needs` a "number", a "probability", a "score" or a "label". It gives a value for
    each row, which are averaged, or else, with `per_row=False`, one for all.
    """
    for name, share in (("threshold", threshold), ("quantile", quantile)):
        if share is not None:
            require_share(name, share)
    if callable(wanted) and needs is not None:
        require_choice("kind of prediction", needs, get_args(Output))
        found = of_function(wanted, needs, greater_is_better, per_row)
    elif wanted == "net_benefit" and threshold is not None:
        found, threshold = net_benefit(threshold), None
    elif needs is not None or greater_is_better or not per_row:
        raise InputError("needs, greater_is_better and per_row go together, with a function.")
    else:
        found = find_metric(wanted)
    if quantile is not None:
        if found != METRICS["pinball"]:
            raise InputError(f"The {found.label} takes no quantile. 'pinball' does.")
        found = pinball(quantile)
    if at is not None:
        require_time(at)
        found = _censored(found).at_time(at)
    return found if threshold is None else found.at_threshold(threshold)


def find_metric(wanted: MetricLike) -> Metric:
    if isinstance(wanted, Metric):
        return wanted
    if callable(wanted) and not getattr(wanted, "__module__", "").startswith("sklearn."):
        return of_function(wanted, None, greater_is_better=False, per_row=True)
    if hasattr(wanted, "_score_func"):
        return _of_scorer(wanted)
    name = str(getattr(wanted, "__name__", wanted))
    if (found := _by_name(name)) is not None:
        return found
    if name == "net_benefit":
        raise InputError("Net benefit is at a risk: te.metric('net_benefit', threshold=0.2).")
    if callable(wanted):
        raise InputError(f"Say what {name} needs: te.metric({name}, needs=…, per_row=False).")
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        raise unknown("metric", name, [*METRICS, *CENSORED, "net_benefit"])
    return replace(of_scorer(get_scorer(name)), name=name.removeprefix("neg_"))


def _by_name(name: str) -> Metric | None:
    name = name.removeprefix("neg_").removesuffix("_score")
    name = SYNONYMS.get(name, name)
    return METRICS.get(name) or CENSORED.get(name)


def _of_scorer(scorer: Any) -> Metric:
    """One of ours where it is the same, since ours has a formula for its interval."""
    found, function = of_scorer(scorer), scorer._score_func
    ours = _by_name(found.name) if function.__module__.startswith("sklearn.") else None
    agrees = ours is not None and ours.direction == found.direction and not scorer._kwargs
    return ours if agrees and ours and found.needs in (None, ours.needs) else found


def reads_labels(wanted: Sequence[MetricLike]) -> bool:
    return any(find_metric(each).needs in ("label", None) for each in wanted)


def _censored(metric: Metric) -> CensoredMetric:
    return censored_form(metric, METRICS.get(metric.name))


def horizons_of(wanted: Sequence[MetricLike]) -> tuple[Horizon, ...]:
    return tuple(filter(None, (find_metric(each).horizon for each in wanted)))


def usual_metrics(sample: Sample) -> list[Metric]:
    if isinstance(y := sample.response, Censored):
        return [CENSORED[name] for name in usual_names(y, sample.output)]
    names = _DEFAULTS[sample.output]
    if sample.output == "number" and y.distribution is not None:
        names += ("deviance",)
    return [METRICS[name] for name in names if METRICS[name].multiclass or not y.multiclass]


def clinical_names(sample: Sample) -> tuple[str, ...]:
    y = sample.response
    return usual_names(y, sample.output) if isinstance(y, Censored) else _CLINICAL


def refuse_idle_time(sample: Sample) -> None:
    if sample.settings.at is not None and not sample.response.censored:
        raise InputError("at is a time of follow-up, for a target such as Surv(time, event).")


def metrics_for(sample: Sample, wanted: Sequence[MetricLike] = ()) -> list[Metric]:
    """The wanted metrics, or the usual ones, the first of which is the headline's."""
    y, output = sample.response, sample.output
    metrics = list(dict.fromkeys(map(find_metric, wanted))) or usual_metrics(sample)
    if y.censored:
        return _named_apart([_censored(each).for_target(y, output) for each in metrics])
    refuse_idle_time(sample)
    is_unsaid = (
        len(y.classes) == 2 and sample.settings.positive is None and not names_event(y.classes)
    )
    for each in metrics:
        if not each.accepts(output) and not isinstance(each, CensoredMetric):
            remedy = "a classifier" if output == "number" else f"a model that gives a {each.needs}"
            raise InputError(
                f"The {each.label} cannot score this model, which predicts a {output}. "
                f"Try {_DEFAULTS[output][0]!r}, or {remedy}."
            )
        if each.scaled:
            if sample.times is None or y.classes or y.censored:
                raise InputError(f"The {each.label} is for forecasts of a quantity: pass time.")
            sample.source.timeline.require_grid(f"The {each.label}")
        if each.needs_event and is_unsaid:
            raise InputError(
                f"The {each.label} depends on which of {listing(y.classes)} is the event. Name it "
                "with positive (--positive)."
            )
    return _named_apart([each.for_target(y, output) for each in metrics])


def _named_apart(metrics: list[Metric]) -> list[Metric]:
    """Results are kept by name, and two lambdas have the same one."""
    named: dict[str, Metric] = {}
    for number, each in enumerate(metrics, start=1):
        if each.name in named and each.label == named[each.name].label:
            each = replace(each, label=f"{each.label} {number}", short_label="")
        name = f"{each.name}_{number}" if each.name in named else each.name
        named[name] = replace(each, name=name)
    return list(named.values())
