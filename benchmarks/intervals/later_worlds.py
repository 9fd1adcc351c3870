"""Worlds written after the methods were fixed, as a test of them."""

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from benchmarks.intervals.world import World, curved_signal, linear_signal
from benchmarks.intervals.worlds import FOR_EVENTS, logistic

LATER_WORLDS = [
    World("correlated predictors", 40, 20, correlation=0.7),
    World("uniform noise", 60, 4, noise="uniform", metrics=("mse", "r2")),
    World("Laplace noise", 1000, 100, noise="laplace"),
    World("exponential noise", 50, 3, noise="exponential"),
    World("t₃ noise", 1000, 5, noise="t3"),
    World("lognormal noise", 1000, 5, noise="lognormal"),
    World("skewed predictors, wrong mean", 400, 4, features="exponential", signal=curved_signal),
    World("sampling weights", 300, 6, weights=lambda x: np.exp(0.5 * x[:, 5])),
    World("light ridge", 100, 80, lambda: te.linear("y ~ .", ridge=10.0), correlation=0.3),
    World("15 groups of 20", 300, 4, groups=20),
    World("AR(0.8) in time", 1000, 5, memory=0.8),
    World("gamma", 150, 4, lambda: te.linear("y ~ .", family="gamma"), "gamma", linear_signal(0.3)),
    logistic(
        "probit fit, logistic truth",
        80,
        4,
        linear_signal(1.0),
        model=lambda: te.linear("y ~ .", "binomial", "probit"),
    ),
    logistic("logistic, 3% events", 4000, 6, linear_signal(1.0, -3.9), metrics=FOR_EVENTS[:2]),
    World(
        "forward selection by BIC",
        150,
        25,
        lambda: te.stepwise("y ~ .", "forward", "bic"),
        signal=linear_signal(0.8, used=8),
        selects=True,
    ),
    World("lasso", 100, 30, lambda: Lasso(0.1), refitted=True),
    World(
        "neighbours, groups of 5", 300, 3, lambda: KNeighborsRegressor(10), groups=5, refitted=True
    ),
    World(
        "a tree in time, AR(0.4)",
        400,
        2,
        lambda: DecisionTreeRegressor(min_samples_leaf=20),
        memory=0.4,
        refitted=True,
    ),
    logistic(
        "boosting",
        150,
        4,
        linear_signal(1.3),
        model=lambda: GradientBoostingClassifier(n_estimators=12, learning_rate=0.3, max_depth=2),
        metrics=FOR_EVENTS[:3],
        refitted=True,
    ),
]
