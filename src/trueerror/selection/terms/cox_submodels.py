"""Submodels of a Cox model on one training set, and the overall test of a fit."""

from functools import cached_property

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, blocks
from trueerror.models.cox.likelihood import Maximum
from trueerror.models.cox.problem import CoxProblem
from trueerror.models.families import FAMILIES
from trueerror.models.linear.summary import overall_test
from trueerror.selection.terms.regression_tests import Statistics
from trueerror.selection.terms.searches import Search, critical_values
from trueerror.selection.terms.submodels import Fits, Layout, Submodels, flipped

_STEPS = 12
_SETTLED = 1e-5  # in standard errors; the deviance is off by about its square


class CoxSubmodels(Submodels):
    """The criteria count events, not rows. Like Poisson's, the likelihood has no dispersion."""

    def __init__(self, problem: CoxProblem, search: Search) -> None:
        self._problem, self._likelihood = problem, problem.likelihood
        free = problem.maximum.free if search.starts_full else np.ones(problem.width, dtype=bool)
        sizes = np.full((3, 1), float(problem.events))
        super().__init__(
            Layout(problem.design, (np.flatnonzero(~free) + 1).tolist()),
            FAMILIES["poisson"],
            *sizes,
        )
        self._counts, self._no_penalty = np.ones(len(problem.sample)), np.zeros(problem.width)

    def _columns(self, included: Bools) -> Bools:
        return self.layout.columns(included)[:, 1:]

    def _plain(self, columns: Bools) -> Maximum:
        if columns.all():
            return self._problem.maximum
        return self._likelihood.maximum(self._no_penalty, columns)

    @cached_property
    def _is_regular(self) -> bool:
        """Then so is every submodel."""
        if self._problem.width >= self._problem.events:
            return False
        return bool(self._problem.maximum.free.all()) and not self._problem.maximum.monotone

    def _fits(self, included: Bools, near: Floats | None = None) -> Fits:
        """From coefficients `near` theirs, the full model's information steers all at once."""
        columns, count = self._columns(included), len(included)
        beta, deviance = np.zeros(columns.shape), np.full(count, np.nan)
        rank, width = columns.sum(axis=1), self._problem.width
        if near is not None and self._is_regular and width:
            for part in blocks(count, len(self._counts) + width**2, BATCH_CELLS // 8):
                beta[part], deviance[part] = self._climbed(columns[part], near[part])
        for k in np.flatnonzero(np.isnan(deviance)):
            found = self._plain(columns[k])
            beta[k], deviance[k] = found.coefficients, -2 * found.log_likelihood
            rank[k] = found.free.sum()
        return Fits(np.zeros(count, np.intp), included, deviance, rank, beta, np.empty((count, 0)))

    def _climbed(self, columns: Bools, near: Floats) -> tuple[Floats, Floats]:
        information, own = self._problem.maximum.information, columns[:, None] & columns[..., None]
        inverses = np.linalg.inv(np.where(own, information, np.eye(len(information)))) * own
        # The other coefficients take up what they can of a dropped one's effect.
        beta = near * columns + (inverses @ ((near * ~columns) @ information)[..., None])[..., 0]
        given = self._counts, self._no_penalty, inverses
        lengths = self._likelihood.climb(beta, *given, _STEPS, _SETTLED)
        deviance = -2 * self._likelihood.sums(beta, self._counts).log_likelihood
        return beta, np.where(lengths < _SETTLED, deviance, np.nan)

    def start(self, terms: Bools) -> Fits:
        return self._fits(terms)

    def toggled(self, fits: Fits, which: Ints, terms: Ints) -> Fits:
        return self._fits(flipped(fits, which, terms), fits.coefficients[which])

    def keeping(self, included: Bools) -> Fits:
        return self._fits(included, self.full.coefficients)

    def bounds(self, fits: Fits) -> tuple[Floats, Floats]:
        low = np.where(fits.included, fits.deviance[:, None], 0.0)
        return low, np.full(low.shape, np.inf)

    def toggled_rank(self, fits: Fits) -> tuple[Ints, Ints]:
        changed = super().toggled_rank(fits)[0]
        return np.minimum(changed, fits.rank[:, None]), np.maximum(changed, fits.rank[:, None])

    def tests(self) -> tuple[Floats, Floats]:
        """Wald's, or by deviance where those fail."""
        full, terms = self.full, np.arange(len(self.layout.widths))
        if self._is_regular:
            beta, covariance = (
                full.coefficients[0],
                np.linalg.inv(self._problem.maximum.information),
            )
            spans, columns = self._problem.design.spans, self.layout.widths
            found = np.array([beta[s] @ np.linalg.solve(covariance[s, s], beta[s]) for s in spans])
        else:
            without = self.toggled(full, np.zeros_like(terms), terms)
            columns = np.maximum(full.rank - without.rank, 0) * full.included[0]
            found = without.deviance - full.deviance
        return (found / np.maximum(columns, 1))[None], columns[None].astype(float)


def of_cox(problem: CoxProblem) -> Statistics:
    """What its summary would boast of."""
    maximum, total = problem.maximum, np.array([-2 * problem.null_log_likelihood])
    deviance, rank = -2 * maximum.log_likelihood, np.array([1 + maximum.free.sum()])
    variances, infinite = problem.covariance.diagonal(), np.array([np.inf])
    least = critical_values(0.05, np.ones(1), infinite)
    significant = (maximum.coefficients**2 > least * variances) & (variances > 0)
    return {
        "deviance_explained": 1 - deviance / total,
        "f_pvalue": overall_test(rank, infinite, deviance, total),
        "terms": np.array([len(problem.design.terms)]),
        "significant": np.array([significant.sum()]),
    }
