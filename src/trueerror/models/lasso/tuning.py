"""How the lasso chooses its penalty from its training rows."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints, totals
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.models.lasso.paths import Path, Paths
from trueerror.splits import draws
from trueerror.splits.origins import forward
from trueerror.splits.plans import Listed, Plan

PENALTIES = 100
FOLDS = 10
_BLOCKS_IN_TIME = 5
_LADDER = 3  # of the penalties, one in so many leads down to a single one


@dataclass(frozen=True, eq=False)
class Trials:
    """The mean deviance of the inner splits at each penalty, and its standard error."""

    penalties: Floats
    deviances: Floats
    errors: Floats


@dataclass(frozen=True, eq=False)
class Chosen:
    penalty: float
    coefficients: Floats
    trials: Trials | None


@dataclass(frozen=True)
class Tuning:
    """`by` is a method that has `plans`, or None for the usual ones."""

    penalty: float | None = None
    mix: float = 1.0
    rule: str = "best"
    by: Any = None

    def chosen(self, paths: Paths, rows: Ints, sample: Sample) -> Chosen:
        """`sample` is those `rows` of the paths' own."""
        is_wide, trials = paths.matrix.width > len(rows), None
        if (penalty := self.penalty) is None:
            plans = self.plans(sample)
            validated = [paths.validated(rows, plan) for plan in plans]
            path = validated[0].whole
            penalties = self.penalties(path, is_wide)
            sums = np.array([d for v in validated for d in v.deviances(penalties, self.mix)])
            sizes = np.concatenate([totals(p.split, sample.weights[p.rows], p.size) for p in plans])
            trials = _trials(penalties, sums, sizes, plans[0].size)
            penalty = float(penalties[self._best(trials)])
        else:
            penalties = self.penalties(path := paths.on(rows), is_wide)
        ladder = np.append(penalties[penalties > penalty][::_LADDER], penalty)
        return Chosen(penalty, path.minima(ladder, self.mix)[-1], trials)

    def penalties(self, path: Path, is_wide: bool) -> Floats:
        """glmnet's, from the least that keeps nothing. The ridge part does not scale with the
        target, so they go on until it too is slight."""
        top = (path.steepest / self.mix if self.mix else 1e3 * path.curvature) or 1.0
        bottom = top if self.mix == 1 else min(top, path.curvature / (1 - self.mix))
        return top * (bottom / top * (1e-2 if is_wide else 1e-4)) ** np.linspace(0, 1, PENALTIES)

    def plans(self, sample: Sample) -> list[Plan]:
        if self.by is not None:
            plans = self.by.plans(sample)
        elif sample.times is not None and sample.times.any():
            times = int(sample.times.max()) + 1
            plans = [forward(sample, times // 2, ceil(times / 2 / _BLOCKS_IN_TIME), 0)]
        elif sample.times is None and sample.units > 1:
            plans = [draws.shuffled_folds(sample, min(FOLDS, sample.units))]
        else:
            unit = draws.unit_name(sample) if sample.times is None else "time"
            raise InputError(f"The lasso cannot tune its penalty on one {unit}. Give a penalty.")
        if sample.times is not None and sample.groups is not None:
            plans = [_trainable(plan) for plan in plans]
        if self.rule == "one_se" and plans[0].size < 2:
            raise InputError("The one-SE rule needs several splits: tune by cross-validation.")
        return plans

    def _best(self, trials: Trials) -> int:
        """Of equals, the largest penalty."""
        best = trials.deviances.argmin()
        margin = trials.errors[best] if self.rule == "one_se" else 0
        least = trials.deviances[best]
        return int(np.argmax(trials.deviances <= least + margin + 1e-11 * abs(least)))


def _trainable(plan: Plan) -> Plan:
    """The earliest times may hold only the groups that a split tests."""
    splits = [(plan.train(k), plan.rows[plan.entries(k)]) for k in range(plan.size)]
    if not (splits := [(train, test) for train, test in splits if len(train)]):
        raise InputError("The lasso cannot tune its penalty on so few groups. Give a penalty.")
    return Listed(plan.length, splits)


def _trials(penalties: Floats, sums: Floats, sizes: Floats, folds: int) -> Trials:
    """As `cv.glmnet`, the standard error is that of the folds' weighted mean."""
    means = sums.sum(axis=0) / sizes.sum()
    with np.errstate(invalid="ignore", over="ignore"):  # a deviance may be infinite
        variances = sizes @ (sums / sizes[:, None] - means) ** 2 / sizes.sum()
    return Trials(penalties, means, np.sqrt(variances / max(folds - 1, 1)))
