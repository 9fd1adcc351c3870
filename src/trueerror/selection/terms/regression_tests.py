"""What a regression's summary would boast of: R², the overall test, the significant terms."""

from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.models.linear.problem import Problem
from trueerror.models.linear.summary import overall_test
from trueerror.selection.terms.searches import critical_values
from trueerror.selection.terms.sweeps import Swept

Statistics = dict[str, Any]
_SIGNIFICANT = 0.05


def of_sweeps(models: Swept, included: Bools) -> Statistics:
    """Of each sound least-squares fit of the `included` terms."""
    fits = models.keeping(included)
    df_resid = models.rows - fits.rank
    variances = fits.swept * (fits.deviance / np.maximum(df_resid, 1))[:, None]
    found = {
        "r2": 1 - fits.deviance / models.null_deviance,
        "f_pvalue": overall_test(fits.rank, df_resid, fits.deviance, models.null_deviance),
        "terms": included.sum(axis=1),
        "significant": _significant(fits.coefficients[:, 1:], variances[:, 1:], df_resid),
    }
    return {name: values[models.sound] for name, values in found.items()}


def of_problem(problem: Problem) -> Statistics:
    """Of one fit that has an intercept."""
    sample, objective, basis = problem.sample, problem.objective, problem.basis
    family, weights = objective.loss.family, sample.weights
    deviance, total = np.array([problem.deviance]), _null_deviance(problem)
    rank, df_resid, dispersion = np.array([basis.width]), np.array([np.inf]), 1.0
    if family.has_dispersion:
        df_resid = len(sample) - rank.astype(float)
        pearson = float(weights @ family.pearson(sample.y, problem.means))
        dispersion = pearson / max(len(sample) - basis.width, 1)
    expected = problem.hessian
    if not objective.is_least_squares and not problem.separated:
        expected = problem.equations.at(weights * objective.loss.information(problem.eta))
    whitener = expected.whitener if basis.back is None else basis.back @ expected.whitener
    coefficients, variances = problem.coefficients, dispersion * np.vecdot(whitener, whitener)
    return {
        "r2" if objective.is_least_squares else "deviance_explained": 1 - deviance / total,
        "f_pvalue": overall_test(rank, df_resid, deviance, total),
        "terms": np.array([len(problem.design.terms)]),
        "significant": _significant(coefficients[None, 1:], variances[None, 1:], df_resid),
    }


def _null_deviance(problem: Problem) -> float:
    """Of the intercept alone, which with no offset predicts the mean in every family."""
    sample = problem.sample
    if sample.offset is not None:
        return problem.keeping([]).deviance
    mean = np.array([np.average(sample.y, weights=sample.prior_weights)])
    return problem.objective.loss.family.deviance(sample.y, mean, sample.weights)


def _significant(coefficients: Floats, variances: Floats, df_resid: Floats) -> Ints:
    least = critical_values(_SIGNIFICANT, np.ones((1, 1)), df_resid[:, None])
    return ((coefficients**2 > least * variances) & (variances > 0)).sum(axis=1)
