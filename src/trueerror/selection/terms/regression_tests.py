"""What a regression's summary would boast of: R², the overall test, the significant terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.models.linear.fit import Problem
from trueerror.selection.terms.searches import critical_values
from trueerror.selection.terms.sweeps import Swept

Statistics = dict[str, Any]
_SIGNIFICANT = 0.05


def of_sweeps(models: Swept, included: Bools) -> Statistics:
    """Of each sound least-squares fit of the `included` terms."""
    fits = models.keeping(included)
    spare = models.rows - fits.rank
    variances = fits.swept * (fits.deviance / np.maximum(spare, 1))[:, None]
    found = {
        "r2": 1 - fits.deviance / models.null_deviance,
        "f_pvalue": _overall_test(fits.rank, spare, fits.deviance, models.null_deviance),
        "terms": included.sum(axis=1),
        "significant": _significant(fits.coefficients[:, 1:], variances[:, 1:], spare),
    }
    return {name: values[models.sound] for name, values in found.items()}


def of_problem(problem: Problem) -> Statistics:
    """Of one fit that has an intercept."""
    sample, objective, basis = problem.sample, problem.objective, problem.basis
    deviance, total = _deviance(problem, objective.link.mean(problem.eta)), _null_deviance(problem)
    rank, spare, dispersion = np.array([basis.width]), np.array([np.inf]), 1.0
    if objective.family.has_dispersion:
        spare = len(sample) - rank.astype(float)
        dispersion = _pearson(problem) / max(len(sample) - basis.width, 1)
    coefficients, whitener = problem.solution[0], _whitener(problem)
    if basis.back is not None:
        coefficients, whitener = basis.back @ coefficients, basis.back @ whitener
    variances = dispersion * np.vecdot(whitener, whitener)
    return {
        "r2" if objective.is_least_squares else "deviance_explained": 1 - deviance / total,
        "f_pvalue": _overall_test(rank, spare, deviance, total),
        "terms": np.array([len(problem.design.terms)]),
        "significant": _significant(coefficients[None, 1:], variances[None, 1:], spare),
    }


def _whitener(problem: Problem) -> Floats:
    """Of the expected information, which R and statsmodels take for the covariance."""
    if problem.objective.is_least_squares or problem.solution[1]:
        return problem.hessian.whitener
    link, eta = problem.objective.link, problem.eta
    return problem.equations.at(
        problem.sample.weights * link.curvature(link.mean(eta), eta)
    ).whitener


def _deviance(problem: Problem, means: Floats) -> Floats:
    sample = problem.sample
    return np.array([problem.objective.family.deviance(sample.y, means, sample.weights)])


def _null_deviance(problem: Problem) -> Floats:
    """Of the intercept alone, which with no offset predicts the mean in every family."""
    sample, objective = problem.sample, problem.objective
    if sample.offset is None:
        return _deviance(problem, np.array([np.average(sample.y, weights=sample.prior_weights)]))
    null = Problem(objective, replace(sample, x=sample.x.keeping([])))
    return _deviance(problem, objective.link.mean(null.eta))


def _pearson(problem: Problem) -> float:
    """Pearson's χ² for the families that estimate a dispersion: Gaussian and gamma."""
    y, means = problem.sample.y, problem.objective.link.mean(problem.eta)
    residuals = y - means if problem.objective.is_least_squares else y / means - 1
    return float(problem.sample.weights @ residuals**2)


def _overall_test(rank: Ints, spare: Floats, deviance: Floats, total: Floats) -> Floats:
    """By F or, where the variance is known and `spare` is infinite, by the likelihood ratio."""
    from scipy.special import chdtrc, fdtrc

    gain, used = np.maximum(total - deviance, 0), np.maximum(rank - 1, 1)
    if np.isinf(spare).any():
        p_values = chdtrc(used, gain)
    else:
        spare = np.maximum(spare, 1)
        p_values = fdtrc(used, spare, gain / used * spare / np.maximum(deviance, 1e-30 * total))
    return np.where(rank > 1, p_values, 1.0)


def _significant(coefficients: Floats, variances: Floats, spare: Floats) -> Ints:
    least = critical_values(_SIGNIFICANT, np.ones((1, 1)), spare[:, None])
    return ((coefficients**2 > least * variances) & (variances > 0)).sum(axis=1)
