"""The models that `--model` names. All that they learn, they learn inside each fit."""

import importlib
import inspect
import os
import sys
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from threadpoolctl import ThreadpoolController

from trueerror.cli.options import Sampling
from trueerror.data.arrays import Floats
from trueerror.data.columns import Factor, as_column, refuse_mistyped, require_finite
from trueerror.errors import InputError, unknown
from trueerror.models.adapt import as_model
from trueerror.models.estimator import Estimator
from trueerror.models.function import Function

if TYPE_CHECKING:
    from trueerror.cli.modelling import Modelling

NAMES = ("linear", "ridge", "lasso", "tree", "forest", "boosting", "knn")
_LINEAR_OPTIONS = ("select", "criterion", "offset", "ridge", "link")
_MOST_LEVELS = 100
_THREADED_CELLS = 500_000
_POOLS = ThreadpoolController()
_FOLDS = KFold(5, shuffle=True)  # seeded, and made to follow groups and time, in each fit


def named_model(name: str, modelling: "Modelling", data: Any, sampling: Sampling) -> Any:
    """A built-in model for this target and these columns, or the user's own from a module."""
    if ":" in name:
        _refuse(name, modelling, *_LINEAR_OPTIONS, "family")
        return _imported(name)
    if name not in NAMES:
        raise unknown("model", name, [*NAMES, "module:name"])
    classes = _classes(data, modelling, sampling)
    family = "binomial" if classes else "gaussian"
    x = data.drop(columns=[modelling.target, *sampling.columns])
    if name == "linear" and classes <= 2:
        special = modelling.family not in (None, family) or _given(modelling, *_LINEAR_OPTIONS)
        if special or not x.isna().any(axis=None):
            return modelling.linear(None, family)
    _refuse(f"{name} on {classes} classes" if classes > 2 else name, modelling, *_LINEAR_OPTIONS)
    if modelling.family not in (None, family) or (modelling.family and classes > 2):
        raise InputError(
            f"--model {name} cannot honour --family {modelling.family} on this target."
        )
    last = _classifier(name) if classes else _regressor(name)
    return Estimator(make_pipeline(Encoder(_text_columns(x)), last), name)


def _given(modelling: "Modelling", *options: str) -> list[str]:
    return [option for option in options if getattr(modelling, option) not in (None, 0)]


def _refuse(name: str, modelling: "Modelling", *options: str) -> None:
    if given := _given(modelling, *options):
        raise InputError(f"--model {name} cannot honour --{given[0]}. Leave it out.")


def _classes(data: Any, modelling: "Modelling", sampling: Sampling) -> int:
    """How many classes the target has; 0 if it is a quantity."""
    values = data[modelling.target].dropna()
    y, count = as_column(values), int(values.nunique())
    if isinstance(y, Factor):
        refuse_mistyped(str(modelling.target), y)
        return count
    if modelling.family not in (None, "binomial"):
        return 0
    return 2 if count == 2 and (sampling.positive is not None or (y == y.round()).all()) else 0


def _text_columns(x: pd.DataFrame) -> list[str]:
    text = []
    for name in x:
        if isinstance(column := as_column(x[name]), Factor):
            refuse_mistyped(name, column)
            text.append(name)
        else:
            require_finite(np.where(np.isnan(column), 0, column), f"Column {name!r}")
    return text


def _regressor(name: str) -> Any:
    match name:
        case "linear":
            return linear_model.LinearRegression()
        case "ridge":
            return TunedRegressor(linear_model.Ridge(), "alpha", np.logspace(6, -3, 28))
        case "lasso":
            return linear_model.LassoCV(cv=_FOLDS, max_iter=10_000)
        case "forest":
            return ensemble.RandomForestRegressor(min_samples_leaf=3, max_features=0.5)
    kinds = tree.DecisionTreeRegressor, ensemble.HistGradientBoostingRegressor
    return TunedRegressor(*_tunable(name, *kinds, Neighbours()))


def _classifier(name: str) -> Any:
    logistic = linear_model.LogisticRegression
    match name:
        case "linear":
            return logistic(C=np.inf, tol=1e-6, max_iter=10_000)
        case "ridge":
            return TunedClassifier(logistic(max_iter=10_000), "C", np.logspace(-4, 2, 7))
        case "lasso":
            # From scikit-learn 1.8, l1_ratio alone sets the penalty.
            named = {"penalty": "elasticnet"} if getattr(logistic(), "penalty", 0) == "l2" else {}
            lasso = logistic(solver="saga", l1_ratio=1, tol=1e-3, max_iter=10_000, **named)
            return TunedClassifier(lasso, "C", np.logspace(-2.5, 0.5, 7))
        case "forest":
            return ensemble.RandomForestClassifier(min_samples_leaf=3)
    kinds = tree.DecisionTreeClassifier, ensemble.HistGradientBoostingClassifier
    return TunedClassifier(*_tunable(name, *kinds, Neighbours(classifies=True)))


def _tunable(name: str, single: Any, boosted: Any, nearest: Any) -> tuple[Any, str, Any]:
    """An estimator, its parameter to tune, and the values to try, the simplest model first."""
    if name == "tree":
        return single(), "min_samples_leaf", (500, 100, 40, 20, 10, 5, 2)
    if name == "knn":
        return nearest, "k", (50, 25, 12, 6, 3, 1)
    booster = boosted(max_depth=4, min_samples_leaf=10, early_stopping=False)
    return booster, "max_iter", (1, 5, 10, 20, 35, 60, 100, 150)


class Encoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A table as standardised numbers. A gap becomes the median, and a column marks it; text
    becomes a column for each common level, and any other level gets the average effect."""

    def __init__(self, text: list[str]) -> None:
        self.text = text

    def fit(self, x: pd.DataFrame, y: Any = None) -> Self:
        self.levels_ = {
            name: x[name].astype(object).fillna("").value_counts().index[:_MOST_LEVELS]
            for name in self.text
        }
        numbers = self._numbers(x)
        self.gappy_ = np.isnan(numbers).any(axis=0)
        self.medians_ = pd.DataFrame(numbers).median().fillna(0).to_numpy()
        columns = self._columns(x)
        self.means_, spread = np.nanmean(columns, axis=0), np.nanstd(columns, axis=0)
        varied = np.nanmax(columns, axis=0) > np.nanmin(columns, axis=0)
        self.scales_ = np.where(varied, spread, np.inf)
        return self

    def transform(self, x: pd.DataFrame) -> Floats:
        return np.nan_to_num((self._columns(x) - self.means_) / self.scales_)

    def _numbers(self, x: pd.DataFrame) -> Floats:
        columns: list[Any] = [as_column(x[name]) for name in x if name not in self.text]
        return np.reshape(columns, (len(columns), len(x))).T

    def _columns(self, x: pd.DataFrame) -> Floats:
        numbers = self._numbers(x)
        gaps = np.isnan(numbers)
        columns = [np.where(gaps, self.medians_, numbers), gaps[:, self.gappy_]]
        for name, levels in self.levels_.items():
            codes = levels.get_indexer(x[name].astype(object).fillna(""))[:, None]
            columns.append(np.where(codes < 0, np.nan, codes == np.arange(len(levels))))
        return np.hstack(columns)


class Neighbours(BaseEstimator):  # type: ignore[misc]
    """The weighted mean of the `k` nearest rows. scikit-learn's own takes no weights."""

    def __init__(self, k: int = 5, classifies: bool = False) -> None:
        self.k, self.classifies = k, classifies

    def fit(self, x: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        self.index_ = NearestNeighbors(n_neighbors=min(self.k, len(x))).fit(x)
        self.weights_ = np.ones(len(x)) if sample_weight is None else sample_weight
        self.values_ = (y[:, None] == np.unique(y)).astype(float) if self.classifies else y
        return self

    def predict(self, x: Floats) -> Floats:
        near = self.index_.kneighbors(x, return_distance=False)
        shares = self.weights_[near] / self.weights_[near].sum(axis=1, keepdims=True)
        return np.einsum("nk,nk...->n...", shares, self.values_[near])

    predict_proba = predict


def _threads_for(x: Floats) -> Any:
    """On a small table threads only wait for each other, and on a busy machine for long."""
    return _POOLS.limit(limits=1 if x.size < _THREADED_CELLS else None, user_api="openmp")


class _Tuned(BaseEstimator):  # type: ignore[misc]
    """Picks one parameter by the pooled, weighted squared error of inner folds. Unlike a grid
    search it bears folds that lack a class, and gets a whole path from one fit if it can."""

    method = "predict"

    def __init__(self, estimator: Any, parameter: str, values: Any, cv: Any = _FOLDS) -> None:
        self.estimator, self.parameter, self.values, self.cv = estimator, parameter, values, cv

    def fit(self, x: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        with _threads_for(x):
            self.estimator_ = self._fitted(self._best(x, y, weights), x, y, weights)
        if self.method == "predict_proba":
            self.classes_ = np.unique(y)
        return self

    def _predicted(self, x: Floats) -> Floats:
        with _threads_for(x):
            return getattr(self.estimator_, self.method)(x)

    def _best(self, x: Floats, y: Any, weights: Floats) -> Any:
        classifies, losses = self.method == "predict_proba", np.zeros(len(self.values))
        for train, test in self.cv if isinstance(self.cv, list) else self.cv.split(x):
            seen = np.unique(y[train])
            if len(seen) < 2:
                continue  # every value predicts the same
            actual = y[test, None] == seen if classifies else y[test, None]
            path = self._path(x[train], y[train], weights[train], x[test])
            for position, predicted in enumerate(path):
                errors = predicted.reshape(actual.shape) - actual
                losses[position] += weights[test] @ np.square(errors).sum(axis=1)
        return self.values[losses.argmin()]

    def _fitted(self, value: Any, x: Floats, y: Any, weights: Floats) -> Any:
        estimator = deepcopy(self.estimator)
        setattr(estimator, self.parameter, value)
        return estimator.fit(x, y, sample_weight=weights if np.ptp(weights) else None)

    def _path(self, x: Floats, y: Any, weights: Floats, new: Floats) -> Iterator[Floats]:
        if self.parameter == "alpha":  # Ridge takes a penalty for each column of targets
            targets = np.tile(y[:, None], len(self.values))
            return iter(self._fitted(self.values, x, targets, weights).predict(new).T)
        if self.parameter != "max_iter":
            return (getattr(self._fitted(v, x, y, weights), self.method)(new) for v in self.values)
        stages = getattr(self._fitted(max(self.values), x, y, weights), f"staged_{self.method}")
        return (stage for rounds, stage in enumerate(stages(new), 1) if rounds in self.values)


class TunedRegressor(RegressorMixin, _Tuned):  # type: ignore[misc]
    def predict(self, x: Floats) -> Floats:
        return self._predicted(x)


class TunedClassifier(ClassifierMixin, _Tuned):  # type: ignore[misc]
    method = "predict_proba"

    def predict_proba(self, x: Floats) -> Floats:
        return self._predicted(x)

    def predict(self, x: Floats) -> Any:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


def _imported(name: str) -> Any:
    """An estimator, its class, a function of no arguments that makes a model, or `fit(train)`."""
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        found = getattr(importlib.import_module(module.removesuffix(".py")), attribute)
        if isinstance(found, type) or (inspect.isfunction(found) and _needs_nothing(found)):
            found = found()
    except Exception as error:
        raise InputError(f"Cannot load --model {name}. {type(error).__name__}: {error}") from error
    model = as_model(found)
    if isinstance(model, Estimator):
        model.name = name
    return replace(model, name=name) if isinstance(model, Function) else model


def _needs_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True
