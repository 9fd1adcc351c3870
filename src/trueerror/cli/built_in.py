"""The models that `--model` names. All that they learn, they learn inside each fit."""

import importlib
import inspect
import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from trueerror.cli.learners import FOLDS, Encoder, Neighbours, TunedClassifier, TunedRegressor
from trueerror.cli.options import Sampling
from trueerror.data.columns import Factor, as_column, refuse_mistyped, require_finite
from trueerror.errors import InputError, unknown
from trueerror.models.adapt import as_model
from trueerror.models.estimator import Estimator
from trueerror.models.function import Function
from trueerror.models.template import Template

if TYPE_CHECKING:
    from trueerror.cli.modelling import Modelling

NAMES = ("linear", "ridge", "lasso", "tree", "forest", "boosting", "knn")
_LINEAR_OPTIONS = ("select", "criterion", "offset", "ridge", "link")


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


def untuned(model: Any, name: str, values: list[Any]) -> Any:
    """A built-in model tunes one parameter itself, and would ignore a curve's values for it."""
    if not isinstance(model, Estimator) or not isinstance(model.template, Pipeline):
        return model
    step, tuner = model.template.steps[-1]
    if not isinstance(tuner, TunedClassifier | TunedRegressor) or tuner.parameter != name:
        return model
    by_text = {f"{model} ({name} = {value})": value for value in values}

    def fixed(text: str) -> Estimator:
        only = {f"{step}__values": np.array([by_text[text]])}
        return Estimator(clone(model.template).set_params(**only), text)

    return Template(f"{model} ({name} = {{{name}}})", fixed)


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
            return linear_model.LassoCV(cv=FOLDS, max_iter=10_000)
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
