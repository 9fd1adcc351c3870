"""Cox's model on one sample's design."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data import limits
from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import Columns, Factor
from trueerror.data.formulas.design import Design
from trueerror.data.formulas.expression import Expression
from trueerror.data.imputation import Imputation
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.linalg.risk_sets import RiskSets, Sums
from trueerror.metrics.survival.base import as_censored
from trueerror.models.cox.likelihood import Likelihood, Maximum
from trueerror.models.equation import sandwich


def strata_of(strata: Sequence[Expression], columns: Columns) -> Factor:
    """A level for each combination that occurs."""
    if not strata:
        return Factor(np.zeros(len(columns), dtype=np.intp), ("",))
    parts: Any = [each.evaluate(columns, {}) for each in strata]
    return Factor.of(pd.Series(map(", ".join, zip(*(p.labels() for p in parts), strict=True))))


class CoxProblem:
    """An event is one outcome whatever its weight, so the weights are scaled to a mean of 1."""

    def __init__(self, ridge: float, strata: tuple[Expression, ...], sample: Sample) -> None:
        self.ridge, self.strata, self.sample = ridge, strata, sample
        self.y, x = as_censored(sample.response), sample.x
        if not self.y.values.any():
            raise InputError("Its rows hold no event.")
        self.weights = sample.weights / sample.weights.mean()
        columns, self.imputation = x.columns, None
        if x.imputed is not None:
            self.imputation = Imputation.learn(columns, self.weights, x.imputed)
            columns = self.imputation.apply(columns)
        # The baseline hazard is the intercept, so factors are coded as if there were one.
        self.design = Design(True, x.terms, columns, self.weights, sample.ids)
        self.width, self.levels = self.design.width, strata_of(strata, x.columns)
        limits.require_solvable(min(self.width, len(sample)))
        limits.refuse_beyond(
            limits.DESIGN_BYTES, 8 * len(sample) * self.width, "The design matrix's size in bytes"
        )
        self.sets = RiskSets(self.y.times, self.y.values, self.levels.codes, self.weights)
        matrix = np.array(self.design.matrix[self.sets.order], order="C")
        self.centre = self.sets.weights @ matrix / len(sample)
        matrix -= self.centre
        spreads = np.sqrt(self.sets.weights @ matrix**2 / len(sample))
        self.scales = np.where(spreads > 1e-12 * np.abs(self.centre), spreads, np.inf)
        matrix /= self.scales
        self._axes = None
        if ridge and self.width > len(sample):  # the coefficients then lie in the rows' span
            left, sizes, self._axes = np.linalg.svd(matrix, full_matrices=False)
            matrix = left * sizes
        offset = None if sample.offset is None else sample.offset[self.sets.order]
        self.likelihood = Likelihood(self.sets, matrix, offset)

    def keeping(self, positions: Sequence[int] | Ints) -> "CoxProblem":
        """With only these terms."""
        sample = replace(self.sample, x=self.sample.x.keeping(positions))
        return CoxProblem(self.ridge, self.strata, sample)

    @cached_property
    def maximum(self) -> Maximum:
        return self.likelihood.maximum(np.full(self.likelihood.x.shape[1], self.ridge))

    @property
    def is_wide(self) -> bool:
        """Whether the likelihood is in the rows' principal axes, and not in the columns."""
        return self._axes is not None

    @property
    def slopes(self) -> Floats:
        """The coefficients of the design's own columns."""
        beta = self.maximum.coefficients
        return (beta if self._axes is None else beta @ self._axes) / self.scales

    @cached_property
    def sums(self) -> Sums:
        return self.likelihood.sums(self.maximum.coefficients, np.ones(len(self.sample)))

    @property
    def events(self) -> int:
        return int(self.y.values.sum())

    @cached_property
    def degrees_of_freedom(self) -> float:
        information = self.maximum.information
        shrunk = self.ridge * np.trace(np.linalg.inv(information)) if self.ridge else 0
        return len(information) - float(shrunk)

    @cached_property
    def null_log_likelihood(self) -> float:
        sums = self.likelihood.sums(0 * self.maximum.coefficients, np.ones(len(self.sample)))
        return float(sums.log_likelihood[0])

    @property
    def is_robust(self) -> bool:
        return self.sample.prior_weights is not None or self.sample.settings.group is not None

    @cached_property
    def covariance(self) -> Floats:
        """Of the standardised coefficients. With weights or groups, the robust one, as in R."""
        free, sample = self.maximum.free, self.sample
        inverse = np.linalg.pinv(self.maximum.information, 1e-15, hermitian=True)
        if self.is_robust:
            x, eta = self.likelihood.x[:, free], self.likelihood.eta(self.maximum.coefficients)
            residuals = self.sets.score_residuals(x, eta, np.ones(len(sample)))
            inverse = inverse @ sandwich(sample, residuals[np.argsort(self.sets.order)]) @ inverse
        whole = np.zeros((self.width, self.width))
        whole[np.ix_(free, free)] = inverse
        return whole


def log_baselines(sets: RiskSets, sums: Sums, times: Floats) -> Floats:
    """The log of the cumulative hazard where η is 0: sets by strata by times."""
    starts = np.flatnonzero(sets.opens)
    totals = [np.add.reduceat(sums.hazards * (sets.times <= t), starts, axis=1) for t in times]
    with np.errstate(divide="ignore"):
        logs = np.log(np.reshape(totals, (len(times), len(sums.top), len(starts))))
    return logs.transpose(1, 2, 0) - sums.top[:, None, None]


def scores_of(eta: Floats, baselines: Floats) -> Floats:
    """η, and the risk by each time of the last axis of these log baselines."""
    scores = np.empty((*eta.shape, 1 + baselines.shape[-1]))
    scores[..., 0] = eta
    for k in range(baselines.shape[-1]):
        scores[..., k + 1] = -np.expm1(-np.exp(np.minimum(eta + baselines[..., k], 50)))
    return scores
