"""A small table with a target of each kind, and a model that can only be refitted."""

import numpy as np
import pandas as pd

from trueerror.models.base import Model


def table(rows=90, seed=0):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    d["g"] = random.integers(12, size=rows)
    d["kind"] = random.choice(list("uvw"), rows)
    eta = 0.9 * d.a - 0.5 * d.b + 0.5 * (d.kind == "v")
    d["y"] = 5 + eta + 1.5 * random.normal(size=12)[d.g] + random.normal(size=rows)
    d["event"] = (random.logistic(size=rows) < eta).astype(int)
    d["exposure"] = random.uniform(0.5, 3, rows)
    d["count"] = random.poisson(d.exposure * np.exp(eta / 2))
    d["size"] = random.gamma(4, np.exp(eta / 3) / 4)
    utilities = np.c_[0 * eta, eta, d.b] + random.gumbel(size=(rows, 3))
    d["label"] = np.array(["x", "y", "z"])[utilities.argmax(axis=1)]
    d["w"], d["n"] = random.uniform(0.3, 3, rows), random.integers(1, 4, rows)
    d["t"] = np.arange(rows) // 3
    return d


class Refitted(Model):
    def __init__(self, model):
        self.model = model

    def prepare(self, source):
        return self.model.prepare(source)

    def fit(self, sample):
        return self.model.fit(sample)
