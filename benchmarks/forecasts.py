"""Forecasts of many series, beside mlforecast's cross_validation if that is installed.

python benchmarks/forecasts.py
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from race import HEADER, best_time, duration, race
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import trueerror as te

TIMES, ORIGINS, STEPS, LAGS = 200, 24, 12, list(range(1, 13))
FORMULA = "y ~ " + " + ".join(f"lag(y, {lag})" for lag in LAGS)


def panel(series):
    random = np.random.default_rng(0)
    y = random.normal(size=(TIMES, series)) + random.normal(size=(TIMES, 1)) / 2
    for t in range(12, TIMES):
        y[t] += 0.5 * y[t - 1] + 0.3 * y[t - 12]
    names, times = np.repeat(np.arange(series), TIMES), np.tile(np.arange(TIMES), series)
    return pd.DataFrame({"unique_id": names, "ds": times, "y": y.T.ravel()})


def ours(model, data):
    method = te.Forward(TIMES - STEPS - ORIGINS + 1, STEPS, step=1)
    roles = {"time": "ds", "series": "unique_id", "n_jobs": 1, "progress": False}
    return lambda: te.estimate(model, data, "y", method=method, **roles).value


def peers(estimator, data):
    if not find_spec("mlforecast"):
        return {}
    from mlforecast import MLForecast

    def run():
        forecaster = MLForecast({"model": estimator}, freq=1, lags=LAGS)
        found = forecaster.cross_validation(data, ORIGINS, STEPS, step_size=1)
        return np.square(found.y - found.model).mean()

    return {"mlforecast": run}


def main():
    print(HEADER)
    data, few = panel(1_000), panel(200)
    tree = DecisionTreeRegressor(max_depth=4, random_state=0)
    race("Least squares, 1,000 series", ours(FORMULA, data), peers(LinearRegression(), data))
    race("A refitted tree, 200 series", ours(te.lagged(tree, LAGS), few), peers(tree, few))
    small, large = (best_time(ours(FORMULA, each))[1] for each in (data, panel(10_000)))
    print(
        f"\n1,000 series take {duration(small)} and 10,000 {duration(large)}: {large / small:.1f}×"
    )


if __name__ == "__main__":
    main()
