"""Generated tables, and short ways to reach what the verbs work on."""

import numpy as np
import pandas as pd

import trueerror as te
from trueerror.models.adapt import as_model
from trueerror.studies.setup import source_of

SIX = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 6], "y": [1.0, 3, 2, 5, 4, 6]})


def table(rows=60, seed=0):
    """A target for each family, and predictors of every awkward kind."""
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, rows))
    signal = 0.6 * x - 0.4 * z
    chance = 1 / (1 + np.exp(-signal))
    trials = random.integers(2, 9, rows)
    g, h = (random.permutation(np.resize(list(levels), rows)) for levels in ("abc", "uv"))
    rare = random.permutation([*np.resize(["l", "m"], rows - 4), "a", "k", "k", "z"])
    return pd.DataFrame(
        {
            "y": 3 + signal + (g == "b") + noise,
            "event": (random.random(rows) < chance).astype(int),
            "share": random.binomial(trials, chance) / trials,
            "count": random.poisson(np.exp(1.5 + signal / 2)),
            "amount": random.gamma(8, 1 / (2 + np.tanh(signal) / 2) / 8),
            "x": x,
            "z": z,
            "far": 1000 + random.random(rows),
            "spike": np.where(np.arange(rows) == 7, 1e4, random.normal(size=rows)),
            "once": (np.arange(rows) == 11).astype(float),
            "flat": 0.1,
            "g": g,
            "h": h,
            "rare": rare,
            "gap": np.where(g == "a", "u", h),  # with g, the cell (a, v) is empty
            "w": random.uniform(0.3, 3, rows),
            "trials": trials,
            "exposure": random.uniform(0.8, 1.2, rows),
            "unit": random.permutation(np.arange(rows) % 12),
            "day": random.permutation(np.arange(rows) // 2),
        }
    )


def wide_table(rows=24, columns=40, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) * random.uniform(0.1, 10, columns) + 5
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(y=x[:, 0] / x[:, 0].std() + random.normal(size=rows))


def sample_of(model, data, target=None, **options):
    return as_model(model).prepare(source_of(data, target, options))


def loo(model, data, target=None, **options):
    return te.estimate(model, data, target, method=te.LeaveOneOut(), **options)


def cautions(result):
    return {caution.code: caution for caution in result.cautions}
