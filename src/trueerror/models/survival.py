"""What estimators and functions share where the target is censored."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, blocks
from trueerror.data.censored import Censored, require_time
from trueerror.data.predictions import Predictions
from trueerror.data.response import refuse_own_target
from trueerror.data.sample import Sample, Source, take_rows
from trueerror.errors import FitError, InputError
from trueerror.metrics.survival.base import as_censored
from trueerror.metrics.survival.censoring import KaplanMeier
from trueerror.models.base import FitLog, Fitted
from trueerror.models.supervised import columns_holding, one_a_row
from trueerror.splits.plans import Plan


def read_censored(source: Source, x: Any, has_risks: bool, proportional: bool) -> Sample:
    """The predictors `x` as they are, on the rows that have a target."""
    follow_up = source.follow_up
    assert follow_up is not None
    ids, cautions = source.usable(follow_up.gaps(source.table))
    x = x if source.is_whole(ids) else take_rows(x, ids)
    target = follow_up.read(source.table, ids, source.settings.positive)
    if follow_up.written is None:
        parts = (np.asarray(part)[ids] for part in follow_up.vectors(source.table))
        own = (*parts, target.values)
        refuse_own_target([*{name: 0 for part in own for name in columns_holding(x, part)}])
    target = replace(target, proportional=proportional)
    return source.sample(x, target, "risk" if has_risks else "score", ids, cautions)


def training_risks(y: Censored, weights: Floats, plan: Plan) -> Floats:
    """For each split, the scores that its training rows give with no predictors."""
    scores = np.zeros((plan.size, *y.shape))
    for batch in blocks(plan.size * bool(y.horizons), plan.length):
        counts = plan.counts(np.arange(batch.start, batch.stop))
        scores[batch, 1:] = KaplanMeier(y, counts * weights).risk(np.array(y.horizons))
    return scores


class CensoredFit(Fitted):
    """Someone else's model, which orders rows by their risk and may also say how high it is."""

    def __init__(self, sample: Sample) -> None:
        self._last, self._has_risks = (
            as_censored(sample.response).times.max(),
            sample.output == "risk",
        )

    @abstractmethod
    def readable(self, new_rows: Any) -> Any:
        """New rows as a sample's `x`."""

    @abstractmethod
    def order(self, x: Any) -> Any: ...

    @abstractmethod
    def risks(self, x: Any, times: Sequence[float]) -> list[Any]:
        """A vector for each time."""

    def predict(self, new_rows: Any, at: float | None = None) -> Floats:
        """A score that rises with the risk or, with `at`, the risk of the event by then."""
        x = self.readable(new_rows)
        if at is None:
            return one_a_row(self.order(x), x.shape[0]).astype(float)
        require_time(at, self._last)
        if not self._has_risks:
            raise InputError("This model only orders the rows, and gives no risk at a time.")
        return self._checked_risks(x, [at])[0]

    def _checked_risks(self, x: Any, times: Sequence[float]) -> list[Floats]:
        risks = [one_a_row(each, x.shape[0]).astype(float) for each in self.risks(x, times)]
        if np.min(risks) < -1e-9 or np.max(risks) > 1 + 1e-9:
            raise FitError("Its risks are not between 0 and 1.")
        return risks

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        times = as_censored(sample.response).horizons
        order = one_a_row(self.order(sample.x), len(sample)).astype(float)
        risks = self._checked_risks(sample.x, times) if times else []
        return sample.predictions(np.column_stack([order, *risks]))
