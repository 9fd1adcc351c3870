"""A fitted Cox model. It holds the baseline hazard, and no rows."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.censored import require_time
from trueerror.data.columns import Columns
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.linalg.risk_sets import RiskSets, Sums
from trueerror.metrics.survival.base import as_censored
from trueerror.models.base import FitLog
from trueerror.models.cox.problem import CoxProblem, scores_of, strata_of
from trueerror.models.linear.fit import LinearFit


@dataclass(frozen=True)
class Baseline:
    """The log of the cumulative hazard where η is 0, from each of `times` on."""

    times: Floats
    logs: Floats

    @classmethod
    def of(cls, sets: RiskSets, sums: Sums) -> list["Baseline"]:
        """One a stratum."""
        found = []
        for times, steps in zip(*map(sets.by_stratum, (sets.times, sums.hazards[0])), strict=True):
            logs = np.log(np.cumsum(steps[steps > 0][::-1])) - sums.top[0]
            found.append(cls(times[steps > 0][::-1], np.append(-np.inf, logs)))
        return found

    def at(self, times: Any) -> Floats:
        return self.logs[np.searchsorted(self.times, times, side="right")]


class CoxFit(LinearFit):
    """A stratum that training did not see gets the baseline of all strata together."""

    def __init__(self, problem: CoxProblem) -> None:
        sample, sets, y = problem.sample, problem.sets, problem.y
        self._slopes, self._shift = problem.slopes, problem.centre
        self._imputation, self._design = problem.imputation, problem.design.without_rows()
        self._strata, self._x = problem.strata, sample.x.take(np.arange(0))
        self._array_width = None if sample.source.table.is_frame else len(sample.source.table.names)
        self.width, self.events = problem.width, ("separation",) * problem.maximum.monotone
        self._levels = {level: code for code, level in enumerate(problem.levels.levels)}
        self._baselines = Baseline.of(sets, problem.sums)
        if problem.strata:
            pooled = RiskSets(y.times[sets.order], sets.events, None, sets.weights)
            eta = problem.likelihood.eta(problem.maximum.coefficients)[pooled.order]
            self._baselines += Baseline.of(pooled, pooled.sums(eta, np.ones(len(y))))
        self._last, self._at = float(y.times.max()), 0.0

    @property
    def coefficients(self) -> dict[str, float]:
        return dict(zip(self._design.names, self._slopes.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Cox fit: {' + '.join(self.terms) or '1'}>"

    def predict(self, new_rows: Any, at: float | None = None) -> Floats:
        """The log hazard relative to the training rows' average or, with `at`, the risk of the
        event by then. NaN for a row that lacks a value that the formula needs."""
        timed = copy(self)
        if at is not None:
            require_time(at, self._last)
            timed._at = at
        return LinearFit.predict(timed, new_rows)

    def _used(self) -> set[str]:
        return super()._used().union(*(each.columns for each in self._strata))

    def _means(self, columns: Columns, offset: Floats | None, ids: Ints, log: FitLog) -> Floats:
        return self._scores(columns, offset, ids, log, [self._at] * bool(self._at))[:, -1]

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        times = list(as_censored(sample.response).horizons)
        return sample.predictions(
            self._scores(sample.x.columns, sample.offset, sample.ids, log, times)
        )

    def _scores(
        self, columns: Columns, offset: Floats | None, ids: Ints, log: FitLog, times: list[float]
    ) -> Floats:
        strata = strata_of(self._strata, columns)
        if self._imputation is not None:
            columns = self._imputation.apply(columns)
        matrix, unseen = self._design.apply(columns, ids)
        codes = np.array([self._levels.get(level, -1) for level in strata.levels])[strata.codes]
        log.unseen.update(ids[unseen | (codes < 0)].tolist())
        eta = matrix.times(slice(None), self._slopes[None], self._shift)[0]
        baselines = np.array([each.at(times) for each in self._baselines])
        return scores_of(eta if offset is None else eta + offset, baselines[codes])
