"""Estimators that take a censored target in scikit-survival's way."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueerror.data.sample import Sample, Source
from trueerror.errors import InputError
from trueerror.models.sklearn.introspection import deciders, last_step, library, parameters
from trueerror.models.survival import CensoredFit, read_censored

_UNCENSORED = ("sklearn", "xgboost", "lightgbm", "catboost")


def survival_sample(template: Any, source: Source, x: Any) -> Sample:
    if library(last := next(deciders(template))) in _UNCENSORED:
        raise InputError(
            f"{type(last).__name__} knows nothing of censoring. Use a formula such as "
            "'Surv(time, event) ~ .', or an estimator from scikit-survival."
        )
    own = parameters(last)  # scikit-survival has the method even where these rule it out
    can = own.get("fit_baseline_model", True) and own.get("loss", "coxph") == "coxph"
    has_risks = can and hasattr(template, "predict_survival_function")
    return read_censored(source, x, has_risks, proportional=False)


class SurvivalFit(CensoredFit):
    """`estimator` is the fitted clone."""

    def __init__(
        self,
        estimator: Any,
        call: Callable[[str, Any], Any],
        readable: Callable[[Any], Any],
        sample: Sample,
    ) -> None:
        super().__init__(sample)
        self.estimator, self._call, self._readable = estimator, call, readable
        last = last_step(estimator)
        last = last_step(getattr(last, "best_estimator_", last))
        self._sign = 1 if getattr(last, "_predict_risk_score", True) else -1  # else it is a time

    def readable(self, new_rows: Any) -> Any:
        return self._readable(new_rows)

    def order(self, x: Any) -> Any:
        return self._sign * np.asarray(self._call("predict", x))

    def risks(self, x: Any, times: Sequence[float]) -> list[Any]:
        """Each curve is a step function, which stays level after its training rows' last time."""
        curves = self._call("predict_survival_function", x)
        knots = getattr(curves[0], "x", (0, np.inf))
        inside = np.clip(times, knots[0], knots[-1])
        risks = 1 - np.reshape([curve(inside) for curve in curves], (len(curves), len(times)))
        return list((risks * (np.asarray(times) >= knots[0])).T)
