"""Every metric by name, and which of them suit a target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, get_args

import numpy as np

from trueerror.data.predictions import Output
from trueerror.data.response import Response
from trueerror.data.sample import Sample
from trueerror.data.settings import require_choice
from trueerror.errors import InputError, unknown
from trueerror.metrics import losses
from trueerror.metrics.auc import Auc
from trueerror.metrics.calibration import CalibrationLine
from trueerror.metrics.custom import of_function
from trueerror.metrics.metric import MeanLoss, Metric


@dataclass(frozen=True, kw_only=True)
class _Deviance(MeanLoss):
    def for_target(self, y: Response) -> Self:
        """Models of several families are all scored by the one that their study has."""
        return replace(self, losses=partial(losses.deviance_as, y.without_rows()))


MSE = MeanLoss(name="mse", label="mean squared error", short_label="MSE", needs="number",
               losses=losses.squared, is_squared_error=True, is_deviance=True,
               multiclass=False)  # fmt: skip
AUC = Auc(name="auc", label="AUC", needs="score", direction="max", bounds=(0, 1), chance=0.5,
          undefined="no set of test rows holds both classes, and pooling them biases it",
          )  # fmt: skip
_ERROR_RATE = MeanLoss(name="error_rate", label="error rate", needs="label", bounds=(0, 1),
                       losses=losses.misclassified, is_share=True)  # fmt: skip
_SLOPE = CalibrationLine(
    name="calibration_slope", label="calibration slope", short_label="cal. slope", needs="number",
    direction=None, multiclass=False, is_slope=True,
    undefined="the predictions do not vary, or they part the classes completely",
)  # fmt: skip
METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        MSE,
        replace(MSE, name="rmse", label="root mean squared error", short_label="RMSE", root=True),
        replace(MSE, name="r2", label="R²", short_label="", direction="max", bounds=(-np.inf, 1),
                relative=True, multiclass=True),
        MeanLoss(name="mae", label="mean absolute error", short_label="MAE", needs="number",
                 losses=losses.absolute, multiclass=False),
        _Deviance(name="deviance", label="mean deviance", short_label="deviance", needs="number",
                 losses=losses.deviance, is_deviance=True),
        MeanLoss(name="brier", label="Brier score", short_label="Brier", needs="probability",
                 losses=losses.brier, bounds=(0, 1), is_squared_error=True),
        MeanLoss(name="log_loss", label="log loss", needs="probability", losses=losses.logarithmic),
        _ERROR_RATE,
        replace(_ERROR_RATE, name="accuracy", label="accuracy", direction="max"),
        AUC,
        replace(_SLOPE, name="calibration_intercept", label="calibration intercept",
                short_label="cal. intercept", is_slope=False),
        _SLOPE,
    )
}  # fmt: skip

_SYNONYMS = {
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "brier_score": "brier",
    "brier_score_loss": "brier",
    "r2_score": "r2",
    "accuracy_score": "accuracy",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
    "roc_auc_score": "auc",
}
_DEFAULTS: dict[Output, tuple[str, ...]] = {
    "number": ("mse", "rmse", "r2"),
    "probability": ("brier", "log_loss", "auc", "calibration_intercept", "calibration_slope"),
    "score": ("error_rate", "auc"),
    "label": ("error_rate",),
}
CLINICAL = ("auc", "brier", "calibration_slope", "calibration_intercept")  # what journals ask for

MetricLike = str | Callable[..., Any] | Metric


def metric(
    function: Callable[..., Any],
    *,
    needs: Output,
    greater_is_better: bool = False,
    per_row: bool = True,
) -> Metric:
    """Your `function(actual, predicted)` as a metric, with intervals and paired differences.

    It `needs` a "number", a "probability", a "score" or a "label". It gives a value for each row,
    which are averaged, or else, with `per_row=False`, one for all.
    """
    require_choice("kind of prediction", needs, get_args(Output))
    return of_function(function, needs, greater_is_better, per_row)


def find_metric(wanted: MetricLike) -> Metric:
    if isinstance(wanted, Metric):
        return wanted
    if callable(wanted) and not getattr(wanted, "__module__", "").startswith("sklearn."):
        return of_function(wanted, None, greater_is_better=False, per_row=True)
    name = str(getattr(wanted, "__name__", wanted)).removeprefix("neg_")
    if _SYNONYMS.get(name, name) not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[_SYNONYMS.get(name, name)]


def reads_labels(wanted: Sequence[MetricLike]) -> bool:
    return any(find_metric(metric).needs == "label" for metric in wanted)


def usual_metrics(sample: Sample) -> list[Metric]:
    y = sample.response
    names = _DEFAULTS[sample.output]
    if sample.output == "number" and y.distribution is not None:
        names += ("deviance",)
    return [METRICS[name] for name in names if METRICS[name].multiclass or not y.multiclass]


def metrics_for(sample: Sample, wanted: Sequence[MetricLike] = ()) -> list[Metric]:
    """The wanted metrics, or the usual ones, the first of which is the headline's."""
    metrics = list(dict.fromkeys(map(find_metric, wanted))) or usual_metrics(sample)
    for metric in metrics:
        if not metric.accepts(sample.output):
            raise InputError(
                f"The {metric.label} cannot score this model, which predicts a {sample.output}. "
                f"Try {_DEFAULTS[sample.output][0]!r}."
            )
    return _named_apart([metric.for_target(sample.response) for metric in metrics])


def _named_apart(metrics: list[Metric]) -> list[Metric]:
    """Results are kept by name, and two lambdas have the same one."""
    named: dict[str, Metric] = {}
    for number, metric in enumerate(metrics, start=1):
        if metric.name in named:
            name, label = f"{metric.name}_{number}", f"{metric.label} {number}"
            metric = replace(metric, name=name, label=label, short_label="")
        named[metric.name] = metric
    return list(named.values())
