"""Every metric by name."""

from dataclasses import dataclass, replace
from functools import partial
from operator import truediv
from typing import Self

import numpy as np

from trueerror.data.predictions import Output
from trueerror.data.response import Response
from trueerror.metrics import confusion, losses
from trueerror.metrics.calibration import CalibrationInTheLarge, CalibrationLine
from trueerror.metrics.confusion import Averaged, OfConfusion
from trueerror.metrics.median import MedianError
from trueerror.metrics.metric import MeanLoss, Metric, OfMeans
from trueerror.metrics.ranking import Auc, AveragePrecision
from trueerror.metrics.smooth import CalibrationIndex


@dataclass(frozen=True, kw_only=True)
class _Deviance(MeanLoss):
    def for_target(self, y: Response, output: Output) -> Self:
        """Models of several families are all scored by the one that their study has."""
        return replace(self, losses=partial(losses.deviance_as, y.without_rows()))


def _of_hits(name: str, label: str, formula: confusion.Formula, macro: bool = False) -> Metric:
    return OfConfusion(name=name, label=label, direction="max", bounds=(0, 1),
                       formula=Averaged(formula, macro), needs_event=not macro)  # fmt: skip


def pinball(quantile: float) -> Metric:
    return MeanLoss(name="pinball", label=f"pinball loss at {quantile:g}", needs="number",
                    losses=partial(losses.pinball, quantile), multiclass=False)  # fmt: skip


def net_benefit(threshold: float) -> Metric:
    return MeanLoss(name="net_benefit", label=f"net benefit at {threshold:g}", needs="probability",
                    direction="max", bounds=(-np.inf, np.inf), losses=confusion.Benefit(threshold),
                    multiclass=False, needs_event=True, risk_threshold=threshold)  # fmt: skip


# fmt: off
MSE = MeanLoss(name="mse", label="mean squared error", short_label="MSE", needs="number",
               losses=losses.squared, is_squared_error=True, is_deviance=True, multiclass=False)
RMSE = replace(MSE, name="rmse", label="root mean squared error", short_label="RMSE", root=True)
AUC = Auc(name="auc", label="AUC", needs="score", direction="max", bounds=(0, 1), chance=0.5,
          undefined="no set of test rows holds both classes, and pooling them biases it")
_MAE = MeanLoss(name="mae", label="mean absolute error", short_label="MAE", needs="number",
                losses=losses.absolute, multiclass=False)
_ERROR_RATE = MeanLoss(name="error_rate", label="error rate", needs="label", bounds=(0, 1),
                       losses=losses.misclassified, is_share=True)
_SLOPE = CalibrationLine(name="calibration_slope", label="calibration slope", is_slope=True,
                         short_label="cal. slope", needs="number", direction=None, multiclass=False,
                         undefined="the predictions do not vary, or part the classes completely")
METRICS: dict[str, Metric] = {metric.name: metric for metric in (
    MSE,
    RMSE,
    replace(MSE, name="r2", label="R²", short_label="", direction="max", bounds=(-np.inf, 1),
            relative=True, multiclass=True),
    _MAE,
    replace(_MAE, name="mape", label="mean absolute percentage error", short_label="MAPE",
            losses=losses.percentage, allows=(losses.is_nonzero, "Try 'mae' or 'rmsle'.")),
    replace(_MAE, name="rmsle", label="root mean squared log error", short_label="RMSLE",
            losses=losses.squared_log, root=True, allows=(losses.has_log1p, "Try 'rmse'.")),
    replace(_MAE, name="mase", label="mean absolute scaled error", short_label="MASE", scaled=True,
            undefined="no series has changed over a season by the time that it is forecast"),
    MedianError(name="median_ae", label="median absolute error", short_label="median AE",
                needs="number", bounds=(0, np.inf), multiclass=False),
    pinball(0.5),
    _Deviance(name="deviance", label="mean deviance", short_label="deviance", needs="number",
              losses=losses.deviance, is_deviance=True),
    MeanLoss(name="brier", label="Brier score", short_label="Brier", needs="probability",
             losses=losses.brier, bounds=(0, 1), is_squared_error=True),
    MeanLoss(name="log_loss", label="log loss", needs="probability", losses=losses.logarithmic),
    _ERROR_RATE,
    replace(_ERROR_RATE, name="accuracy", label="accuracy", direction="max"),
    _of_hits("precision", "precision", confusion.precision),
    _of_hits("recall", "recall", confusion.recall),
    _of_hits("specificity", "specificity", confusion.specificity),
    _of_hits("npv", "negative predictive value", confusion.npv),
    _of_hits("f1", "F1", confusion.f1),
    _of_hits("precision_macro", "macro precision", confusion.precision, macro=True),
    _of_hits("recall_macro", "macro recall", confusion.recall, macro=True),
    _of_hits("f1_macro", "macro F1", confusion.f1, macro=True),
    OfConfusion(name="balanced_accuracy", label="balanced accuracy", direction="max", bounds=(0, 1),
                formula=confusion.balanced_accuracy),
    OfConfusion(name="mcc", label="Matthews correlation", short_label="MCC", direction="max",
                bounds=(-1, 1), formula=confusion.matthews),
    AUC,
    AveragePrecision(name="average_precision", label="average precision", needs="score",
                     direction="max", bounds=(0, 1), needs_event=True,
                     undefined="the test rows hold no event"),
    replace(_SLOPE, name="calibration_intercept", label="calibration intercept",
            short_label="cal. intercept", is_slope=False),
    _SLOPE,
    CalibrationInTheLarge(name="calibration_in_the_large", label="calibration in the large",
                          short_label="cal. in the large", needs="number", direction=None,
                          multiclass=False, undefined="the test rows hold one class"),
    OfMeans(name="observed_expected", label="ratio of observed to expected", short_label="O/E",
            needs="number", direction=None, bounds=(0, np.inf), multiclass=False, needs_event=True,
            terms=losses.observed_and_expected, formula=truediv),
    CalibrationIndex(name="ici", label="integrated calibration index", short_label="ICI",
                     needs="probability", bounds=(0, 1), multiclass=False),
)}
# fmt: on

SYNONYMS = {
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "root_mean_squared_log_error": "rmsle",
    "median_absolute_error": "median_ae",
    "mean_pinball_loss": "pinball",
    "brier_score_loss": "brier",
    "zero_one_loss": "error_rate",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
    "sensitivity": "recall",
    "c_index": "concordance",
    "concordance_index": "concordance",
    "concordance_index_censored": "concordance",
    "concordance_index_ipcw": "uno_concordance",
    "integrated_brier_score": "integrated_brier",
    "ppv": "precision",
    "matthews_corrcoef": "mcc",
}
