"""Every metric by name, and which of them suit a target."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.response import Output, Target
from trueerror.errors import InputError, unknown
from trueerror.metrics import losses
from trueerror.metrics.auc import auc, auc_pointwise
from trueerror.metrics.calibration import calibration
from trueerror.metrics.metric import Metric, RowMetric, SetMetric

_NUMERIC: tuple[Output, ...] = ("number", "probability")
_ANY: tuple[Output, ...] = ("number", "probability", "score", "label")
_FLAT = "the predictions do not vary, or they part the classes completely"

MSE = RowMetric(name="mse", label="mean squared error", outputs=_NUMERIC, loss=losses.squared,
                unrelated=losses.squared_if_unrelated)  # fmt: skip
METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        MSE,
        replace(MSE, name="rmse", label="root mean squared error", finish=sqrt),
        replace(MSE, name="r2", label="R²", finish=lambda ratio: 1 - ratio, relative=True, sign=-1),
        RowMetric(name="mae", label="mean absolute error", outputs=_NUMERIC, loss=losses.absolute),
        RowMetric(name="deviance", label="mean deviance", outputs=_NUMERIC, loss=losses.deviance),
        RowMetric(name="brier", label="Brier score", outputs=("probability",), loss=losses.squared,
                  ceiling=1),
        RowMetric(name="log_loss", label="log loss", outputs=("probability",),
                  loss=losses.logarithmic),
        RowMetric(name="error_rate", label="error rate", outputs=_ANY[1:],
                  loss=losses.misclassified, ceiling=1, reads_labels=True),
        RowMetric(name="accuracy", label="accuracy", outputs=_ANY[1:], loss=losses.misclassified,
                  finish=lambda rate: 1 - rate, sign=-1, ceiling=1, reads_labels=True),
        SetMetric(name="auc", label="AUC", outputs=("probability", "score"), sign=-1, of=auc,
                  pointwise=auc_pointwise, chance=0.5,
                  undefined="no set of test rows holds both classes, and pooling them biases it"),
        SetMetric(name="calibration_intercept", label="calibration intercept", outputs=_NUMERIC,
                  sign=-1, of=calibration, part=0, undefined=_FLAT),
        SetMetric(name="calibration_slope", label="calibration slope", outputs=_NUMERIC, sign=-1,
                  of=calibration, part=1, undefined=_FLAT),
    )
}  # fmt: skip

_SCORERS = {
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
_FOR_TWO_CLASSES = ("mse", "rmse", "mae", "calibration_intercept", "calibration_slope")
_DEFAULTS: dict[Output, tuple[str, ...]] = {
    "number": ("mse", "rmse", "r2"),
    "probability": ("brier", "log_loss", "auc", "calibration_intercept", "calibration_slope"),
    "score": ("error_rate", "auc"),
    "label": ("error_rate",),
}

MetricLike = str | Callable[..., Any] | Metric


def find_metric(wanted: MetricLike) -> Metric:
    if isinstance(wanted, Metric):
        return wanted
    if callable(wanted) and not getattr(wanted, "__module__", "").startswith("sklearn."):
        return _own_loss(wanted)
    name = str(getattr(wanted, "__name__", wanted)).removeprefix("neg_")
    if _SCORERS.get(name, name) not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[_SCORERS.get(name, name)]


def reads_labels(wanted: list[MetricLike]) -> bool:
    return any(getattr(find_metric(metric), "reads_labels", False) for metric in wanted)


def metrics_for(target: Target, wanted: list[MetricLike]) -> list[Metric]:
    """The wanted metrics, or the usual ones, the first of which is the headline's."""
    if not wanted:
        names = _DEFAULTS[target.output]
        wanted = [name for name in names if not (target.multiclass and name in _FOR_TWO_CLASSES)]
        wanted += ["deviance"] * (target.family not in ("gaussian", "binomial"))
    metrics = [find_metric(metric) for metric in wanted]
    for metric in metrics:
        if target.output not in metric.outputs:
            raise InputError(
                f"The {metric.label} cannot score this model, which predicts a {target.output}. "
                f"Try {_DEFAULTS[target.output][0]!r}."
            )
        if target.multiclass and metric.name in _FOR_TWO_CLASSES:
            raise InputError(f"The {metric.label} is not defined for more than two classes.")
    return _named_apart([_for_classes(target, metric) for metric in metrics])


def _named_apart(metrics: list[Metric]) -> list[Metric]:
    """Findings are kept by name, and two lambdas have the same one."""
    named: dict[str, Metric] = {}
    for number, metric in enumerate(dict.fromkeys(metrics), start=1):
        if metric.name in named:
            metric = replace(
                metric, name=f"{metric.name}_{number}", label=f"{metric.label} {number}"
            )
        named[metric.name] = metric
    return list(named.values())


def _for_classes(target: Target, metric: Metric) -> Metric:
    if isinstance(metric, RowMetric) and target.classes and metric.loss is losses.squared:
        ceiling = metric.ceiling * (2 if target.multiclass else 1)
        return replace(metric, unrelated=None, ceiling=ceiling)
    return metric


def _own_loss(function: Callable[..., Any]) -> RowMetric:
    """`function(actual, predicted)` gives a loss a row. Classes come as the codes of `Target`."""
    name = getattr(function, "__name__", "loss").strip("<>").replace("lambda", "loss")

    def one_set(y: Floats, predicted: Floats) -> Floats:
        found = np.asarray(function(y, predicted), dtype=float)
        if found.shape != y.shape or not np.isfinite(found).all():
            raise InputError(f"The metric {name!r} must return one finite loss for each row.")
        return found

    def loss(target: Target, y: Floats, predicted: Floats) -> Floats:
        labelled = target.output in ("score", "label")
        values = target.labels(predicted) if labelled else target.scores(predicted)
        row = values.shape[-1:] if target.multiclass and not labelled else ()
        shape = np.broadcast_shapes(y.shape, values.shape[: values.ndim - len(row)])
        flat = np.broadcast_to(values, shape + row).reshape(-1, *row)
        return one_set(np.broadcast_to(y, shape).ravel(), flat).reshape(shape)

    return RowMetric(name=name, label=name, outputs=_ANY, loss=loss, signed=True)
