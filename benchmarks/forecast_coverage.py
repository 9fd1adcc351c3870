"""How often the 95% intervals of forecasts hold the final model's true mean squared error.

python benchmarks/forecast_coverage.py [DATASETS]
"""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import trueerror as te

HORIZON, BURN_IN, FRESH = 12, 200, 200_000
ROLES = {"time": "t", "series": "s"}


class World(NamedTuple):
    """An autoregression. `common` is the share of each shock's variance that all series have."""

    slopes: dict[int, float]
    times: int
    series: int = 1
    common: float = 0.0

    def draw(self, random, times, series):
        size = times + BURN_IN
        shocks = self.common**0.5 * random.normal(size=(size, 1))
        shocks = shocks + (1 - self.common) ** 0.5 * random.normal(size=(size, series))
        poles = [1, *(-self.slopes.get(lag, 0) for lag in range(1, max(self.slopes) + 1))]
        return lfilter([1], poles, shocks, axis=0)[BURN_IN:]


MONTHLY, SEASONAL = {1: 0.7}, {1: 0.5, 12: 0.3}
WORLDS = {
    "one series, 144 times": World(MONTHLY, 144),
    "one series, 300 times": World(MONTHLY, 300),
    "one seasonal series, 300 times": World(SEASONAL, 300),
    "one persistent series (0.95), 300 times": World({1: 0.95}, 300),
    "20 series, common shocks, 144 times": World(MONTHLY, 144, 20, 0.5),
    "20 seasonal series, common shocks, 300 times": World(SEASONAL, 300, 20, 0.5),
}
METHODS = {
    "step 12": te.Forward(horizon=HORIZON),
    "start 0.15": te.Forward(0.15),
    "gap 5": te.Forward(gap=5),
    "window 60": te.Forward(window=60, horizon=3, step=2),
}


def true_errors(fit, world, fresh):
    """At each horizon. A forecast is linear in the last values, so their covariance is enough."""
    level, *slopes = fit.coefficients.values()
    past = max(world.slopes)
    weights, levels = list(np.eye(past + HORIZON)[:past]), [0.0] * past
    for _ in range(HORIZON):
        weights.append(sum(b * weights[-k] for k, b in zip(world.slopes, slopes, strict=True)))
        levels.append(
            level + sum(b * levels[-k] for k, b in zip(world.slopes, slopes, strict=True))
        )
    misses = np.eye(past + HORIZON)[past:] - weights[past:]
    return np.einsum("hi,ij,hj->h", misses, fresh, misses) + np.square(levels[past:])


def study(world, random, times):
    y = world.draw(random, times, world.series)
    steps, series = np.indices(y.shape)
    data = pd.DataFrame({"t": steps.ravel(), "s": series.ravel(), "y": y.ravel()})
    return "y ~ " + " + ".join(f"lag(y, {k})" for k in world.slopes), data


def covered(world, fresh, rolling, random):
    """A model with a window is refitted as it goes, so its truth is `rolling`, over a long run."""
    formula, data = study(world, random, world.times)
    truth = true_errors(te.fit(formula, data, **ROLES), world, fresh)
    report = te.assess(formula, data, methods=te.Forward(horizon=HORIZON, step=1), **ROLES)
    table = report.by_horizon
    found = [(table.low[k], truth[k], table.high[k]) for k in (0, 5, 11)]
    found.append((report.headline.low, truth.mean(), report.headline.high))
    for method in METHODS.values():
        each = te.estimate(formula, data, method=method, **ROLES)
        own = rolling if method.window else truth[method.gap : method.gap + method.horizon].mean()
        found.append((each.low, own, each.high))
    return [low <= truth <= high for low, truth, high in found]


def main(datasets=400):
    header = ["World", "1 step", "6 steps", "12 steps", "1 to 12", *METHODS]
    print("| " + " | ".join(header) + " |\n|---|" + "--:|" * (len(header) - 1))
    for seed, (name, world) in enumerate(WORLDS.items()):
        random = np.random.default_rng(seed)
        long, span = world.draw(random, FRESH, 1)[:, 0], max(world.slopes) + HORIZON
        fresh = np.cov(np.lib.stride_tricks.sliding_window_view(long, span).T)
        run = study(world, random, FRESH // 4)
        rolling = te.estimate(*run, method=replace(METHODS["window 60"], start=100), **ROLES).value
        shares = np.mean([covered(world, fresh, rolling, random) for _ in range(datasets)], axis=0)
        print(f"| {name} | " + " | ".join(f"{100 * s:.1f}" for s in shares) + " |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
