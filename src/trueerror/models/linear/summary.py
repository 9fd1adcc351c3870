"""What one linear fit says of itself."""

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.errors import Caution, listing
from trueerror.models.base import FitSummary
from trueerror.models.linear.fit import Problem

_FAR_STEP = 0.1  # in η; the error of a single Newton step goes with its square


def summary_of(problem: Problem, means: Floats) -> FitSummary:
    sample, objective, family = problem.sample, problem.objective, problem.objective.family
    deviance = family.deviance(sample.y, means, sample.weights)
    reason = _why_no_likelihood(problem, deviance)
    return FitSummary(
        df=problem.degrees_of_freedom,
        parameters=problem.degrees_of_freedom + family.has_dispersion,
        rank=None if objective.ridge else problem.basis.width,
        log_likelihood=None if reason else family.log_likelihood(sample.y, means, sample.weights),
        why_no_likelihood=reason,
        # A density is no probability, and each family's likelihood reads weights in its own way.
        likelihood_kind=family.has_dispersion if sample.prior_weights is None else family.name,
        is_least_squares=objective.is_least_squares,
        f_pvalue=_f_pvalue(problem, deviance) if objective.is_least_squares else None,
    )


def _why_no_likelihood(problem: Problem, deviance: float) -> str:
    sample, objective = problem.sample, problem.objective
    if objective.family.has_dispersion:
        size = 1e-12 * sample.y**2 if objective.is_least_squares else 1
        return "the fit is exact" if deviance <= 1e-14 * np.sum(sample.weights * size) else ""
    counts = sample.y * sample.weights if sample.output == "probability" else sample.y
    whole = sample.response.classes or np.allclose(counts, counts.round(), 0, 1e-3)
    return "" if whole else "the counts are not whole"


def _f_pvalue(problem: Problem, left: float) -> float | None:
    """Against the mean alone, so only for a model that holds a constant."""
    from scipy.special import fdtrc

    rank, basis, sample = problem.basis.width, problem.basis, problem.sample
    if problem.objective.ridge or rank < 2:
        return None
    if not problem.design.intercept:
        overlap = basis.sums(sample.weights) @ problem.hessian.whitener
        if not np.isclose(np.square(overlap).sum(), sample.weights.sum(), 1e-9, 0):
            return None
    total, spare = float(sample.weights @ (basis.y - basis.mean) ** 2), len(sample) - rank
    ratio = max(total - left, 0) / (rank - 1) / (left / spare) if left else np.inf
    return float(fdtrc(rank - 1, spare, ratio))


def cautions_of(problem: Problem) -> list[Caution]:
    cautions = []
    if not problem.objective.ridge and problem.basis.redundant:
        names = ["Intercept"] * problem.design.intercept + problem.design.names
        columns = tuple(names[position] for position in problem.basis.redundant)
        message = f"These columns add nothing to those before them: {listing(columns)}."
        cautions.append(Caution("redundant_columns", message, "Leave them out.", columns))
    if not problem.objective.is_least_squares and problem.solution[1]:
        message = (
            "The predictors separate the outcomes in the fit to all rows, so some coefficients "
            "are infinite and some predictions are as sure as can be."
        )
        cautions.append(Caution("separated", message, "Use ridge, or fewer terms."))
    return cautions


def approximate_loo(problem: Problem) -> tuple[Floats, Ints]:
    """Each row's prediction one Newton step away from the full fit (Rad and Maleki), and the
    rows for which one step is not enough."""
    sample, reach, curvatures = problem.sample, problem.hessian.reach(), problem.hessian.mass
    leverages = reach * curvatures
    scores = sample.weights * problem.objective.link.score(sample.y, problem.eta)
    steps = reach * scores / np.maximum(1 - leverages, 1e-9)
    far = (np.abs(steps) * np.sqrt(curvatures / sample.weights) > _FAR_STEP) | (leverages > 0.5)
    eta = problem.eta - np.where(far, 0, steps)
    return problem.objective.link.mean(eta), np.flatnonzero(far)
