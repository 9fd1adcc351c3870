"""Coverage of the true error for the lasso, a random intercept and several classes.

Run `python -m benchmarks.intervals.engines [datasets] [world...]`.
"""

import sys

import numpy as np
import pandas as pd

import trueerror as te

NEW_ROWS = 20_000


def lasso(random):
    x = random.normal(size=(100 + NEW_ROWS, 20))
    d = pd.DataFrame(x).add_prefix("x")
    d["y"] = x[:, :5] @ [1, -0.7, 0.5, 0.3, 0.2] + random.normal(size=len(x))
    return te.lasso("y ~ ."), d[:100], d[100:], {}


def _grouped(random, groups, new):
    g = np.r_[np.arange(240) % 40, random.integers(groups, size=NEW_ROWS) + new]
    d = pd.DataFrame(random.normal(size=(len(g), 3)), columns=["a", "b", "c"]).assign(g=g)
    d["y"] = d.a - d.b / 2 + random.normal(size=new + groups)[g] + random.normal(size=len(g))
    return "y ~ a + b + c + (1 | g)", d[:240], d[240:]


def known_groups(random):
    return *_grouped(random, 40, 0), {}


def new_groups(random):
    return *_grouped(random, NEW_ROWS, 40), {"group": "g"}


def multinomial(random):
    x = random.normal(size=(200 + NEW_ROWS, 4))
    d = pd.DataFrame(x).add_prefix("x")
    d["y"] = (x[:, :3] + random.gumbel(size=(len(x), 3))).argmax(axis=1)
    return te.linear("y ~ .", "multinomial"), d[:200], d[200:], {}


def trial(world, seed):
    model, data, new, roles = world(np.random.default_rng(seed))
    found = te.estimate(model, data, seed=seed, time=False, n_jobs=1, **roles)
    fit = te.fit(model, data)
    if world is multinomial:
        truth = np.square(fit.predict_proba(new) - np.eye(3)[new.y]).sum(axis=1).mean()
    else:
        truth = np.square(fit.predict(new) - new.y).mean()
    return found.low <= truth <= found.high, found.value, truth


if __name__ == "__main__":
    datasets = int(sys.argv[1]) if sys.argv[1:] else 400
    print("| World | Datasets | Bias | Coverage |\n|---|--:|--:|--:|")
    for world in (known_groups, new_groups, multinomial, lasso):
        if world.__name__ in sys.argv[2:] or not sys.argv[2:]:
            covered, value, truth = np.mean([trial(world, k) for k in range(datasets)], axis=0)
            print(f"| {world.__name__} | {datasets} | {value / truth - 1:+.1%} | {covered:.1%} |")
