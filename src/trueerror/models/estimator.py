"""Any scikit-learn-compatible estimator, cloned for each fit."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from trueerror.data.arrays import Floats
from trueerror.data.sample import Sample, Source
from trueerror.data.table import Table
from trueerror.data.target import Output
from trueerror.errors import InputError
from trueerror.models.inner_splits import InnerSplits
from trueerror.models.protocol import Engine, Facts, Fitted, Model
from trueerror.models.recognition import recognised_engine
from trueerror.models.supervised import (
    class_scores,
    label_codes,
    one_a_row,
    plain_predictions,
    read_sample,
)

# These read no column's name, and check an array far faster than a frame.
_BLIND_TO_NAMES = tuple(
    f"sklearn.{name}." for name in ("tree", "neighbors", "linear_model", "svm", "ensemble._forest")
)
_LEAST_SCORE = -1e300


class Estimator(Model):
    def __init__(self, estimator: Any, name: str | None = None) -> None:
        self.estimator, self.name = estimator, name
        self.template = clone(estimator, safe=False)
        self.parameters = self.template.get_params() if hasattr(estimator, "get_params") else {}
        self.inner_splits = InnerSplits(self.template, self.parameters)
        self.selects = hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")
        self._unseeded = [
            name
            for name, value in self.parameters.items()
            if value is None and name.rpartition("__")[2] == "random_state"
        ]

    def __repr__(self) -> str:
        return self.name or " ".join(repr(self.estimator).split())

    def prepare(self, source: Source) -> Sample:
        if not source.predictors():
            raise InputError("There are no predictors: every column has another part to play.")
        if hasattr(self.template, "__sklearn_tags__"):
            classifies = is_classifier(self.template)
        else:
            declared = getattr(self.template, "_estimator_type", "") == "classifier"
            classifies = declared or hasattr(self.template, "predict_proba")
        sample = read_sample(
            source, self.readable(source.table.select(source.predictors())), classifies
        )
        if not classifies:
            return sample
        output: Output = "score" if hasattr(self.template, "decision_function") else "label"
        output = "probability" if hasattr(self.template, "predict_proba") else output
        return replace(sample, target=replace(sample.target, output=output))

    def readable(self, x: Any) -> Any:
        blind = type(self.template).__module__.startswith(_BLIND_TO_NAMES)
        if (
            blind
            and isinstance(x, pd.DataFrame)
            and set(map(str, x.dtypes)) <= {"float64", "int64"}
        ):
            return x.to_numpy(dtype=float)
        return x

    def fit(self, sample: Sample) -> Fitted:
        present = np.unique(sample.y) if sample.target.classes else None
        if present is not None and len(present) == 1:
            return EstimatorFit(self, None, sample, present)
        estimator = deepcopy(self.template)
        if self._unseeded:
            estimator.set_params(**dict.fromkeys(self._unseeded, sample.settings.short_seed))
        self.inner_splits.govern(estimator, sample)
        numbered = present is not None and _wants_numbered_classes(estimator)
        labels = (
            np.searchsorted(present, sample.y)
            if present is not None and numbered
            else sample.labels
        )
        weights = {} if sample.weights is None else {_weight_keyword(estimator): sample.weights}
        estimator.fit(sample.x, labels, **weights)
        return EstimatorFit(self, estimator, sample, present)

    def engine(self, sample: Sample) -> Engine:
        if sample.weights is not None:
            _weight_keyword(self.template)
        return recognised_engine(self, self.template, sample) or Engine(self, sample)


class EstimatorFit(Fitted):
    """`estimator` is the fitted clone, or None if training held one class: the prediction."""

    def __init__(self, model: Estimator, estimator: Any, sample: Sample, present: Any) -> None:
        self.estimator, self._model, self._present = estimator, model, present
        self._source, self._target = sample.source, sample.target
        self.events = ("missing_class",) * (
            present is not None and len(present) < len(sample.target.classes)
        )
        chosen = getattr(estimator, "best_params_", {})
        self.kept = [f"{name}={value}" for name, value in chosen.items()]

    def __repr__(self) -> str:
        return f"<fit of {self._model!r}>"

    def predict(self, new_rows: Any) -> Any:
        table, trained = Table(new_rows), self._source.table
        by_name = table.is_frame == trained.is_frame and (
            table.is_frame or table.names == trained.names
        )
        x = table.select(self._source.predictors() if by_name else table.names)
        return plain_predictions(self._target, self._predictions(self._model.readable(x), True))

    def predict_sample(self, sample: Sample, facts: Facts) -> Floats:
        return self._predictions(sample.x, sample.source.needs_labels)

    def _predictions(self, x: Any, with_labels: bool) -> Floats:
        target, estimator, rows = self._target, self.estimator, x.shape[0]
        if not target.classes:
            return np.asarray(one_a_row(estimator.predict(x), rows), dtype=float)
        if estimator is None:
            return target.predictions(target.indicators(np.repeat(self._present, rows)))
        labels = None
        if target.labelled and (with_labels or target.output != "probability"):
            labels = label_codes(target, self._named(one_a_row(estimator.predict(x), rows))).astype(
                float
            )
            if target.output == "label":
                return target.predictions(target.indicators(labels), labels)
        seen = np.asarray(target.classes)[self._present.astype(int)]
        classes = (
            self._named(estimator.classes_) if hasattr(estimator, "classes_") else np.sort(seen)
        )
        if target.output == "probability":
            return target.predictions(
                class_scores(target, estimator.predict_proba(x), classes), labels
            )
        scores = np.asarray(estimator.decision_function(x))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return target.predictions(class_scores(target, scores, classes, _LEAST_SCORE), labels)

    def _named(self, labels: Any) -> Any:
        if not _wants_numbered_classes(self.estimator):
            return labels
        return np.asarray(self._target.classes)[self._present[labels].astype(int)]


def _wants_numbered_classes(estimator: Any) -> bool:
    """XGBoost takes only 0, 1, 2… with none skipped."""
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    return type(last).__module__.startswith("xgboost")


def _weight_keyword(estimator: Any) -> str:
    """Weights go to a pipeline's last step, and through a search to its estimator."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    for inner in ("estimator", "regressor"):
        if getattr(estimator, inner, None) is not None:
            return _weight_keyword(getattr(estimator, inner))
    raise InputError(
        f"{type(estimator).__name__} takes no weights in its fit, so they cannot be used."
    )
