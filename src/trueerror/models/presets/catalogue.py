"""The learner behind each preset, and the values that it tunes over."""

from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, tree

from trueerror.models.presets.learners import (
    Neighbours,
    PathRidge,
    TunedClassifier,
    TunedRegressor,
)
from trueerror.models.sklearn.estimator import Estimator


def learner(name: str, classifies: bool, changes: dict[str, Any]) -> Estimator:
    estimator = _classifier(name) if classifies else _regressor(name)
    model = Estimator(estimator, name)
    for setting, value in changes.items():
        if setting == getattr(estimator, "parameter", None):  # tuning would override it
            model = model.varied("values", np.array([value]))
        else:
            model = model.varied(setting, value)
    return model


def _regressor(name: str) -> Any:
    match name:
        case "linear":
            return linear_model.LinearRegression()
        case "ridge":
            return TunedRegressor(PathRidge(), "alpha", np.logspace(6, -3, 28))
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
            lasso = logistic(solver="saga", l1_ratio=1, tol=1e-3, max_iter=10_000)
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
