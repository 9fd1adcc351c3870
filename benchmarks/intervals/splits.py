"""Coverage of the methods that a user may name, for the fit to all rows.

Run `python -m benchmarks.intervals.splits [datasets]`.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import trueerror as te
from benchmarks.intervals.trials import said
from benchmarks.intervals.world import World, curved_signal, linear_signal
from benchmarks.intervals.worlds import logistic
from trueerror.methods.defaults import headline_method
from trueerror.metrics.choice import metrics_for
from trueerror.studies.setup import engine_for, source_of

MSE = {"metrics": ("mse",)}
CURVED = {"signal": curved_signal, "refitted": True, **MSE}
WORLDS = [
    World("normal", 100, 20, **MSE),
    World("normal", 1000, 5, **MSE),
    World("t₅ noise", 200, 10, noise="t5", **MSE),
    World("groups of 8", 320, 5, groups=8, **MSE),
    logistic("logistic", 200, 8, linear_signal(1.2), metrics=("brier", "auc")),
    World("one tree", 200, 5, lambda: DecisionTreeRegressor(min_samples_leaf=5), **CURVED),
    World("5 neighbours", 1000, 3, lambda: KNeighborsRegressor(5), **CURVED),
    World("AR(0.6) in time", 300, 3, memory=0.6, **MSE),
]
HEADINGS = (
    "2-fold",
    "5-fold",
    "10-fold",
    "Holdout",
    "Splitter",
    "ShuffleSplit",
    "Optimism",
    ".632+",
)


def methods_of(world):
    if world.memory:
        return {"Holdout": te.Holdout(), "Splitter": te.CrossValidation(TimeSeriesSplit())}
    methods = {f"{folds}-fold": te.CrossValidation(folds) for folds in (2, 5, 10)}
    methods["Holdout"] = te.Holdout()
    methods["Splitter"] = te.CrossValidation(GroupKFold(5) if world.groups else KFold(5))
    if not world.groups:
        methods["ShuffleSplit"] = te.CrossValidation(ShuffleSplit(5, test_size=0.25))
    if not world.refitted:
        methods |= {"Optimism": te.Bootstrap("optimism", 50), ".632+": te.Bootstrap("632+", 50)}
    return methods


def trial(world, number, methods):
    """For each metric and method: the truth, the value and the interval's ends."""
    data = world.draw(np.random.default_rng([*world.name.encode(), world.rows, number]))
    options = {**world.options, "seed": number}
    engine = engine_for(world.model(), source_of(data, "y", options, world.metrics))
    truths, metrics = world.truths(engine.fitted, data), metrics_for(engine.sample, world.metrics)
    outcomes = {name: method.run(engine, metrics) for name, method in methods.items()}
    return {
        (metric.name, name): [truths[metric.name], *said(outcome, metric)]
        for metric in metrics
        for name, outcome in outcomes.items()
    }


def ratings(rng, rows, users=60, films=40):
    """Each user and each film has a trait that the model sees, and an effect that it does not."""
    user, film = rng.integers(users, size=rows), rng.integers(films, size=rows)
    (age, taste), (length, merit) = rng.normal(size=(2, users)), rng.normal(size=(2, films))
    y = 0.5 * (age + taste)[user] + 0.5 * (length + merit)[film] + 0.7 * rng.normal(size=rows)
    return pd.DataFrame({"age": age[user], "length": length[film], "y": y}).assign(
        user=user, film=film
    )


def crossed_trial(model, number, method=None):
    rng = np.random.default_rng([7, number])
    options = {"group": ["user", "film"], "seed": number}
    engine = engine_for(model, source_of(ratings(rng, 800), "y", options))
    fresh, metric = ratings(rng, 10_000, 10_000, 10_000), metrics_for(engine.sample, [])[0]
    truth = np.mean((fresh.y - engine.fitted.predict(fresh)) ** 2)
    method = method or headline_method(engine, metric)[0]
    return [truth, *said(method.run(engine, [metric]), metric)]


def noise_trial(number):
    """The true AUC of any model of noise is a half."""
    rng = np.random.default_rng([8, number])
    x, y = rng.normal(size=(200, 5)), rng.permutation(200) < 20
    options = {"metric": "auc", "effort": "quick", "seed": number}
    found = te.estimate(DecisionTreeClassifier(), x, y, **options)
    return [0.5, found.value, found.low, found.high]


def cell(rows):
    """Coverage where there is an interval, and how often there is none."""
    truth, _, low, high = np.array(rows, dtype=float).T
    given = np.isfinite(low)
    covers = f"{100 * np.mean(((low <= truth) & (truth <= high))[given]):.1f}"
    return covers + (f" ({1 - given.mean():.0%} none)" if given.mean() < 0.995 else "")


def main(datasets=400):
    print(f"| World | n, p | {' | '.join(HEADINGS)} |\n|---|---|{'--:|' * len(HEADINGS)}")
    for world in WORLDS:
        count = datasets // 2 if world.refitted else datasets
        trials = [trial(world, number, methods_of(world)) for number in range(count)]
        for metric in world.metrics:
            cells = [
                cell([each[metric, name] for each in trials]) if name in methods_of(world) else "–"
                for name in HEADINGS
            ]
            name = world.name + ", AUC" * (metric == "auc")
            print(
                f"| {name} | {world.rows}, {world.predictors} | {' | '.join(cells)} |", flush=True
            )
    print("\n| Case | Covers |\n|---|--:|")
    tree = DecisionTreeRegressor(min_samples_leaf=20)
    others = {
        "Crossed groups, least squares": lambda k: crossed_trial("y ~ .", k),
        "Crossed groups, a holdout": lambda k: crossed_trial("y ~ .", k, te.Holdout()),
        "Crossed groups, one tree": lambda k: crossed_trial(tree, k),
        "AUC of a full tree on noise, 20 events in 200 rows, quick": noise_trial,
    }
    for name, one in others.items():
        print(f"| {name} | {cell([one(number) for number in range(datasets // 2)])} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
