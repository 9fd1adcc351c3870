"""A world: a way to draw data, and the exact error of any fitted model in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import erf, expit

# Each has mean 0 and variance 1.
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    "laplace": lambda rng, size: rng.laplace(size=size) / 2**0.5,
    "exponential": lambda rng, size: rng.exponential(size=size) - 1,
    "t5": lambda rng, size: rng.standard_t(5, size) * 0.6**0.5,
    "t3": lambda rng, size: rng.standard_t(3, size) / 3**0.5,
    "lognormal": lambda rng, size: (rng.lognormal(size=size) - np.e**0.5) / (np.e**2 - np.e) ** 0.5,
}


def linear_signal(strength=1.0, level=0.0, used=4):
    """The first few predictors matter equally, and together have this standard deviation."""
    return lambda x: level + strength * x[:, :used].sum(axis=1) / min(used, x.shape[1]) ** 0.5


def curved_signal(x):
    return x[:, 0] + np.sin(2 * x[:, 1]) + 0.5 * x[:, 0] * x[:, 2]


@dataclass(frozen=True)
class World:
    """`signal` is on the scale of the family's link. `spread` is the noise's standard deviation.

    With `groups` rows a group, half of the noise's variance and the first predictor are the
    group's. With `memory`, predictors and noise are AR(1) series.
    """

    name: str
    rows: int
    predictors: int
    model: Callable = lambda: "y ~ ."
    family: str = "gaussian"
    signal: Callable = field(default_factory=linear_signal)
    noise: str = "normal"
    features: str = "normal"
    correlation: float = 0.0
    spread: Callable = lambda x: np.ones(len(x))
    weights: Callable | None = None
    groups: int = 0
    memory: float = 0.0
    metrics: tuple[str, ...] = ("mse", "r2")
    refitted: bool = False
    selects: bool = False

    @property
    def datasets(self):
        return 300 if self.refitted else 1000

    @property
    def is_heavy(self):
        return self.noise in ("t3", "lognormal")

    @property
    def options(self):
        roles = {"group": self.groups, "time": self.memory, "weights": self.weights}
        return {role: role for role, present in roles.items() if present}

    def _features(self, rows, rng):
        x = NOISES[self.features](rng, (rows, self.predictors))
        return (1 - self.correlation) ** 0.5 * x + self.correlation**0.5 * rng.normal(
            size=(rows, 1)
        )

    def _mean(self, x):
        return {"gaussian": np.asarray, "binomial": expit}.get(self.family, np.exp)(self.signal(x))

    def _remembering(self, values):
        scale, start = (1 - self.memory**2) ** 0.5, self.memory * values[:1]
        return np.concatenate(
            [values[:1], lfilter([scale], [1, -self.memory], values[1:], axis=0, zi=start)[0]]
        )

    def draw(self, rng):
        x, noise, more = self._features(self.rows, rng), NOISES[self.noise](rng, self.rows), {}
        if self.groups:
            more["group"] = groups = rng.integers(self.rows // self.groups, size=self.rows)
            x[:, 0], noise = x[groups, 0], (noise + rng.normal(size=self.rows)[groups]) / 2**0.5
        if self.memory:
            x, noise, more["time"] = (
                self._remembering(x),
                self._remembering(noise),
                np.arange(self.rows),
            )
        if self.weights:
            more["weights"] = self.weights(x)
        mean = self._mean(x)
        y = {
            "gaussian": lambda: mean + self.spread(x) * noise,
            "binomial": lambda: rng.binomial(1, mean),
            "poisson": lambda: rng.poisson(mean),
            "gamma": lambda: rng.gamma(4, mean / 4),
        }[self.family]()
        return pd.DataFrame(x).add_prefix("x").assign(y=y, **more)

    @cached_property
    def _population(self):
        """Fresh predictors with the target's exact mean and variance, so noise is integrated
        out."""
        size = (
            10_000 + 10 * self.rows if self.refitted else min(100_000, 1_000_000 // self.predictors)
        )
        x = self._features(
            min(size, 40_000) if self.family == "binomial" else size, np.random.default_rng(1)
        )
        mean = self._mean(x)
        variance = {"binomial": mean * (1 - mean), "poisson": mean, "gamma": mean**2 / 4}.get(
            self.family, self.spread(x) ** 2
        )
        weights = self.weights(x) if self.weights else np.ones(len(x))
        return pd.DataFrame(x).add_prefix("x"), mean, variance, weights / weights.sum()

    def truths(self, fitted, data):
        """Each metric's expected value on new rows, for this fit."""
        table, mean, variance, shares = self._population
        predicted = fitted.predict(table)
        squared = shares @ (variance + (mean - predicted) ** 2)
        training_mean = np.average(data.y, weights=data.get("weights"))
        found = {
            "mse": squared,
            "brier": squared,
            "r2": 1 - squared / (shares @ (variance + (mean - training_mean) ** 2)),
        }
        if self.family == "binomial":
            found["error_rate"] = shares @ np.where(predicted > 0.5, 1 - mean, mean)
            chances = np.clip(predicted, 1e-15, 1 - 1e-15)
            found["log_loss"] = -shares @ (mean * np.log(chances) + (1 - mean) * np.log1p(-chances))
        if "auc" in self.metrics:
            order = np.argsort(predicted)
            starts = np.flatnonzero(np.diff(predicted[order], prepend=-1))
            events, others = (
                np.add.reduceat((shares * p)[order], starts) for p in (mean, 1 - mean)
            )
            found["auc"] = events @ (np.cumsum(others) - others / 2) / events.sum() / others.sum()
        if "mae" in self.metrics:  # for normal noise
            sd = np.sqrt(variance)
            z = (mean - predicted) / sd
            found["mae"] = shares @ (
                sd * (np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) + z * erf(z / 2**0.5))
            )
        return found
