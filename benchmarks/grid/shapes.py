"""The four shapes of table, in each form that users pass."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.special import expit

from benchmarks.race import best_time


@dataclass
class Shape:
    """Columns of five sorts: normal, skewed, 0 or 1, years, and tiny. A factor's levels follow
    Zipf's law, so some are rare. `many` is the number of resamples or shuffles."""

    rows: int
    columns: int
    levels: int = 0
    many: int = 200
    seed: int = 11

    def __post_init__(self):
        random = np.random.default_rng(self.seed)
        shared, signal = random.normal(size=self.rows), np.zeros(self.rows)
        self.x = np.empty((self.rows, self.columns + bool(self.levels)))
        for k in range(self.columns):
            z = random.normal(size=self.rows) + 0.6 * shared
            self.x[:, k] = SORTS[k % 5](z)
            signal += z * random.normal() * (k % 3 == 0) / (self.columns / 3) ** 0.5
        if self.levels:
            shares = np.arange(1, self.levels + 1) ** -0.7
            codes = random.choice(self.levels, self.rows, p=shares / shares.sum())
            self.x[:, -1], signal = codes, signal + random.normal(0, 0.4, self.levels)[codes]
        self.y = signal + random.normal(size=self.rows)
        self.events = random.binomial(1, expit(signal)).astype(float)

    def __str__(self):
        factor = f", and a factor of {self.levels} levels" * bool(self.levels)
        return f"{self.rows:,} × {self.columns:,}{factor}"

    @property
    def is_wide(self):
        return self.columns > self.rows

    @property
    def formula(self):
        numbers = " + ".join(f"x{k}" for k in range(self.columns))
        return f"~ {numbers} + C(x{self.columns})" if self.levels else None

    @cached_property
    def inputs(self):
        columns = {f"x{k}": column.copy() for k, column in enumerate(self.x.T)}
        return {
            "arrays": self.x,
            "pandas": pd.DataFrame(columns, copy=False),
            "polars": pl.DataFrame(columns),
        }

    @cached_property
    def conversions(self):
        """The seconds that each input takes to become an array."""
        return {form: best_time(partial(np.asarray, x), 0.3)[1] for form, x in self.inputs.items()}

    @cached_property
    def design(self):
        """What a peer's linear model gets, ready made: sparse dummies, and scaled numbers."""
        if not self.levels:
            return self.x
        numbers, codes = self.x[:, :-1], self.x[:, -1].astype(int)
        dummies = sparse.eye_array(self.levels, format="csr")[codes][:, 1:]
        return sparse.hstack([(numbers - numbers.mean(0)) / numbers.std(0), dummies], "csr")


SORTS = (
    lambda z: 10 + 3 * z,
    lambda z: np.exp(z / 2),
    lambda z: z > 0.3,
    lambda z: (2000 + 8 * z).round(),
    lambda z: z / 100,
)
SHAPES = {
    "small": lambda: Shape(100, 5),
    "wide": lambda: Shape(300, 2000, many=20),
    "tall": lambda: Shape(2_000_000, 30, many=8),
    "levels": lambda: Shape(50_000, 5, levels=500, many=20),
}
