"""The two kinds of metric: a mean of per-row losses, and a function of a whole set of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Floats, blocks
from trueerror.data.response import Output, Target

Loss = Callable[[Target, Floats, Floats], Floats]

_PAIRS_SCORED = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Metric:
    """`outputs` are the predictions that it can score. `sign` is 1 if lower is better, else -1."""

    name: str
    label: str
    outputs: tuple[Output, ...]
    sign: int = 1


@dataclass(frozen=True, kw_only=True)
class RowMetric(Metric):
    """Losses are pooled first and `finish`ed after. If `relative`, the pooled loss is divided by
    the baseline's. `ceiling` bounds the pooled loss, and only a `signed` loss can be negative."""

    loss: Loss
    finish: Callable[[float], float] = float
    relative: bool = False
    ceiling: float = np.inf
    signed: bool = False
    reads_labels: bool = False
    unrelated: Callable[[Floats, Floats, Floats], float] | None = None

    def pooled(self, loss: float, baseline: float) -> float:
        return loss / baseline if self.relative else loss

    def no_information(
        self, target: Target, y: Floats, predicted: Floats, weights: Floats
    ) -> float:
        """The mean loss over all pairs of one row's target and another's prediction."""
        shares = weights / weights.sum()
        if self.unrelated is not None:
            return self.unrelated(y, predicted, shares)
        values, codes = np.unique(y, return_inverse=True)
        masses = np.bincount(codes, shares)
        most = max(_PAIRS_SCORED // len(y), 100)
        if len(values) > most:  # evenly spaced quantiles stand for the targets
            values = values[np.searchsorted(np.cumsum(masses), (np.arange(most) + 0.5) / most)]
            masses = np.full(most, 1 / most)
        total = 0.0
        for block in blocks(len(values), len(y)):
            targets = np.repeat(values[block, None], len(y), axis=1)
            total += masses[block] @ self.loss(target, targets, predicted) @ shares
        return total


@dataclass(frozen=True, kw_only=True)
class SetMetric(Metric):
    """`of(target, y, predictions, weights)` scores B sets of predictions under k weightings each,
    (B, n) and (k, B or 1, n), and gives (k, B), with NaN where the metric is undefined. Metrics
    that share their work share an `of` that stacks their answers, and each takes its `part`.

    If it has `pointwise`, it is scored fold by fold, never pooled; that gives one fold's value and
    each row's first-order share of its error. `chance` is its value for unrelated predictions.
    """

    of: Callable[[Target, Floats, Floats, Sequence[Floats]], Floats]
    undefined: str
    part: int | None = None
    pointwise: Callable[[Target, Floats, Floats, Floats], tuple[float, Floats]] | None = None
    chance: float | None = None
