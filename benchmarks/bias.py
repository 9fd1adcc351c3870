"""How far the default AUC and calibration slope lie from the truth, on average.

Run `python -m benchmarks.bias [datasets]`. The truth is each fit's own value on fresh rows.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB

import trueerror as te

LOGISTIC = te.linear("y ~ .", "binomial")
FRESH = 40_000


def outcomes(rng, x, signal):
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(y=rng.binomial(1, expit(signal)))


def grouped(between, within, own, size=40):
    """One predictor is constant in a group, and one is not. `own` is the groups' own effect."""

    def draw(rng, rows):
        unit = np.arange(rows) // size
        level, effect = rng.normal(size=(2, unit.max() + 1))[:, unit]
        x = np.column_stack([level, rng.normal(size=rows)])
        signal = x @ [between, within] + own * effect
        return outcomes(rng, x[:, : 1 + bool(within)], signal).assign(unit=unit)

    return draw


def in_time(size, memory):
    """The predictor is the same for the `size` rows of a time."""

    def draw(rng, rows):
        unit = np.arange(rows) // size
        shocks = rng.normal(size=unit.max() + 1) * (1 - memory**2) ** 0.5
        x = lfilter([1], [1, -memory], shocks)[unit]
        return outcomes(rng, x[:, None], 1.5 * x).assign(unit=unit)

    return draw


def plain(predictors, strength):
    def draw(rng, rows):
        x = rng.normal(size=(rows, predictors))
        return outcomes(rng, x, x.sum(axis=1) * strength / predictors**0.5 - 0.5)

    return draw


GROUP, TIME = {"group": "unit"}, {"time": "unit"}
AUC = {
    "10 groups, the predictor constant in each": (LOGISTIC, grouped(1.5, 0, 0), 400, GROUP),
    "10 groups, with effects of their own": (LOGISTIC, grouped(1, 0.7, 0.7), 400, GROUP),
    "10 groups, no signal": (LOGISTIC, grouped(0, 0, 1), 400, GROUP),
    "25 groups": (LOGISTIC, grouped(1.5, 0, 0, 16), 400, GROUP),
    "50 groups": (LOGISTIC, grouped(1.5, 0, 0.5, 20), 1000, GROUP),
    "10 groups, naive Bayes": (GaussianNB(), grouped(1.5, 0, 0), 400, GROUP),
    "40 times of 10 rows": (LOGISTIC, in_time(10, 0.5), 400, TIME),
    "10 times of 40 rows": (LOGISTIC, in_time(40, 0), 400, TIME),
    "400 times of one row": (LOGISTIC, in_time(1, 0.9), 400, TIME),
    "40 times, naive Bayes": (GaussianNB(), in_time(10, 0.5), 400, TIME),
}
SLOPE = {
    "8 predictors, weak": (LOGISTIC, plain(8, 0.6), 250, {}),
    "8 predictors, moderate": (LOGISTIC, plain(8, 1), 250, {}),
    "8 predictors, strong": (LOGISTIC, plain(8, 2), 250, {}),
    "2 predictors": (LOGISTIC, plain(2, 1), 250, {}),
    "20 predictors": (LOGISTIC, plain(20, 1), 250, {}),
    "8 predictors, stepwise": (te.stepwise(LOGISTIC), plain(8, 1), 250, {}),
    "8 predictors, naive Bayes": (GaussianNB(), plain(8, 1), 250, {}),
}


def trial(case, metric, seed):
    """The truth, the default's value, and whether its interval covers."""
    model, draw, rows, options = case
    rng = np.random.default_rng([rows, seed])
    data, fresh = draw(rng, rows), draw(rng, FRESH)
    predicted = te.fit(model, data, "y", **options).predict(fresh)
    truth = te.score(fresh.y, predicted, metrics=metric).headline.value
    found = te.estimate(model, data, "y", metric=metric, seed=seed, **options)
    return truth, found.value, np.nan if found.low is None else found.low <= truth <= found.high


def main(datasets=200):
    for metric, cases in (("auc", AUC), ("calibration_slope", SLOPE)):
        print(f"\n| {metric} | Truth | Default | ± | Covers |\n|---|--:|--:|--:|--:|")
        for name, case in cases.items():
            truth, value, covers = np.array([trial(case, metric, k) for k in range(datasets)]).T
            error = np.std(value - truth) / datasets**0.5
            cells = f"{truth.mean():.3f} | {value.mean():.3f} | {error:.3f} | {covers.mean():.0%}"
            print(f"| {name} | {cells.replace('nan%', '')} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
