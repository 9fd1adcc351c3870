"""The pipeline behind each built-in model. All that it learns, it learns inside each fit."""

from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, tree
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from trueerror.cli.learners import (
    FOLDS,
    Encoder,
    Neighbours,
    Ridge,
    TunedClassifier,
    TunedRegressor,
)
from trueerror.models.sklearn.estimator import Estimator
from trueerror.models.template import Template


def pipeline(name: str, classifies: bool, text_columns: list[str]) -> Estimator:
    last = _classifier(name) if classifies else _regressor(name)
    return Estimator(make_pipeline(Encoder(text_columns), last), name)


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


def _regressor(name: str) -> Any:
    match name:
        case "linear":
            return linear_model.LinearRegression()
        case "ridge":
            return TunedRegressor(Ridge(), "alpha", np.logspace(6, -3, 28))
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
