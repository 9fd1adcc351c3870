"""What one linear fit says of itself."""

from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.errors import Caution, listing
from trueerror.models.base import FitSummary
from trueerror.models.linear.problem import Problem

_FAR_STEP = 0.1  # in η; the error of a single Newton step goes with its square
SEPARATED = Caution(
    "separated",
    "The predictors separate the outcomes in the fit to all rows, so some coefficients are "
    "infinite and some predictions are as sure as can be.",
    "Use ridge, or fewer terms.",
)


def summary_of(problem: Problem) -> FitSummary:
    sample, objective, family = problem.sample, problem.objective, problem.objective.loss.family
    means, reason = problem.means, _why_no_likelihood(problem)
    return FitSummary(
        df=problem.degrees_of_freedom,
        parameters=problem.degrees_of_freedom + family.has_dispersion,
        rank=None if objective.penalty else problem.basis.width,
        log_likelihood=None if reason else family.log_likelihood(sample.y, means, sample.weights),
        why_no_likelihood=reason,
        # A density is no probability, and each family's likelihood reads weights in its own way.
        likelihood_kind=family.has_dispersion if sample.prior_weights is None else family.name,
        is_least_squares=objective.is_least_squares,
        f_pvalue=_f_pvalue(problem) if objective.is_least_squares else None,
    )


def _why_no_likelihood(problem: Problem) -> str:
    sample, family = problem.sample, problem.objective.loss.family
    if family.has_dispersion:
        size = family.deviance_scale(sample.y, sample.weights)
        sizes = 1e-12 * sample.y**2 if problem.objective.is_least_squares else size
        is_exact = problem.deviance <= 1e-14 * np.sum(sample.weights * sizes)
        return "the fit is exact" if is_exact else ""
    counts = sample.y * sample.weights if sample.output == "probability" else sample.y
    whole = sample.response.classes or np.allclose(counts, counts.round(), 0, 1e-3)
    return "" if whole else "the counts are not whole"


def _f_pvalue(problem: Problem) -> float | None:
    """Against the mean alone, so only for a model that holds a constant."""
    rank, basis, sample = problem.basis.width, problem.basis, problem.sample
    if problem.objective.penalty or rank < 2:
        return None
    if not problem.design.intercept:
        overlap = basis.sums(sample.weights) @ problem.hessian.whitener
        if not np.isclose(np.square(overlap).sum(), sample.weights.sum(), 1e-9, 0):
            return None
    total = sample.weights @ (basis.y - basis.mean) ** 2
    return float(overall_test(rank, len(sample) - rank, problem.deviance, total))


def overall_test(rank: Any, df_resid: Any, deviance: Any, null_deviance: Any) -> Floats:
    """The p-value against the intercept alone, for numbers or arrays: by F or, where the variance
    is known and `df_resid` is infinite, by the likelihood ratio."""
    from scipy.special import chdtrc, fdtrc

    gain, df_model = np.maximum(null_deviance - deviance, 0), np.maximum(rank - 1, 1)
    if np.isinf(df_resid).any():
        p_values = chdtrc(df_model, gain)
    else:
        df_resid = np.maximum(df_resid, 1)
        variance = np.maximum(deviance, 1e-30 * null_deviance) / df_resid
        p_values = fdtrc(df_model, df_resid, gain / df_model / variance)
    return np.where(rank > 1, p_values, 1.0)


def cautions_of(problem: Problem) -> list[Caution]:
    return redundancy(problem) + [SEPARATED] * bool(problem.separated)


def redundancy(problem: Problem) -> list[Caution]:
    if problem.objective.penalty or not problem.basis.redundant:
        return []
    names = ["Intercept"] * problem.design.intercept + problem.design.names
    columns = tuple(names[position] for position in problem.basis.redundant)
    message = f"These columns add nothing to those before them: {listing(columns)}."
    return [Caution("redundant_columns", message, "Leave them out.", columns, quiet=True)]


def approximate_loo(problem: Problem) -> tuple[Floats, Ints]:
    """Each row's prediction one Newton step away from the full fit (Rad and Maleki), and the
    rows for which one step is not enough."""
    sample, hessian = problem.sample, problem.hessian
    quadratic_forms, curvatures = hessian.quadratic_forms(), hessian.weights
    leverages = quadratic_forms * curvatures
    scores = sample.weights * problem.objective.loss.score(sample.y, problem.eta)
    steps = quadratic_forms * scores / np.maximum(1 - leverages, 1e-9)
    far = (np.abs(steps) * np.sqrt(curvatures / sample.weights) > _FAR_STEP) | (leverages > 0.5)
    eta = problem.eta - np.where(far, 0, steps)
    return problem.objective.loss.link.mean(eta), np.flatnonzero(far)
