"""The worlds in which the methods were developed."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from benchmarks.intervals.world import World, curved_signal, linear_signal

FOR_EVENTS = ("brier", "error_rate", "auc", "log_loss")


def logistic(name, rows, predictors, signal, **more):
    given = {"model": lambda: te.linear("y ~ .", family="binomial"), "metrics": FOR_EVENTS, **more}
    return World(name, rows, predictors, family="binomial", signal=signal, **given)


def unequal(x):
    return np.sqrt(0.5 + 0.5 * x[:, 0] ** 2)


WORLDS = [
    World("normal", 30, 3, metrics=("mse", "r2", "mae")),
    World("normal", 100, 20, metrics=("mse", "r2", "mae")),
    World("normal", 100, 50),
    World("normal", 5000, 10),
    World("no signal", 200, 5, signal=linear_signal(0)),
    World("exponential noise", 200, 10, noise="exponential"),
    World("t₅ noise", 200, 10, noise="t5"),
    World("unequal noise", 100, 5, spread=unequal),
    World("t₃ noise", 50, 5, noise="t3"),
    World("t₃ noise", 200, 10, noise="t3"),
    World("lognormal noise", 50, 5, noise="lognormal"),
    World("lognormal noise", 200, 10, noise="lognormal"),
    World("t₅ predictors", 100, 10, features="t5"),
    World("wrong mean", 150, 5, signal=curved_signal),
    World("precision weights", 150, 5, spread=unequal, weights=lambda x: unequal(x) ** -2),
    World(
        "ridge", 60, 120, lambda: te.linear("y ~ .", ridge=60.0), signal=linear_signal(1.5, used=40)
    ),
    World("groups of 8", 320, 5, groups=8),
    World("AR(0.6) in time", 300, 3, memory=0.6),
    logistic("logistic, common", 200, 8, linear_signal(1.2)),
    logistic("logistic, 6% events", 600, 5, linear_signal(1.0, -3.1)),
    World(
        "Poisson",
        200,
        5,
        lambda: te.linear("y ~ .", family="poisson"),
        "poisson",
        linear_signal(0.4, 1),
    ),
    World(
        "backward selection",
        100,
        15,
        lambda: te.stepwise("y ~ ."),
        signal=linear_signal(0.7),
        selects=True,
    ),
    World(
        "screened noise", 100, 50, lambda: te.screen("y ~ ."), signal=linear_signal(0), selects=True
    ),
    World(
        "forest",
        150,
        5,
        lambda: RandomForestRegressor(10, max_features=2),
        signal=curved_signal,
        refitted=True,
    ),
    World(
        "one tree",
        200,
        5,
        lambda: DecisionTreeRegressor(min_samples_leaf=5),
        signal=curved_signal,
        refitted=True,
    ),
    World(
        "5 neighbours", 200, 3, lambda: KNeighborsRegressor(5), signal=curved_signal, refitted=True
    ),
    World(
        "5 neighbours", 2000, 3, lambda: KNeighborsRegressor(5), signal=curved_signal, refitted=True
    ),
    logistic(
        "9 neighbours",
        200,
        4,
        linear_signal(1.5),
        model=lambda: KNeighborsClassifier(9),
        metrics=FOR_EVENTS[:3],
        refitted=True,
    ),
]
