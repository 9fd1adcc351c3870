"""R², the F test and the information criteria of one fit."""

from typing import Any

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.models.base import Engine
from trueerror.models.families import FAMILIES
from trueerror.models.linear.engine import final_problem
from trueerror.models.linear.fit import Problem
from trueerror.results.criteria import Criteria


def information(name: str, deviance: Any, parameters: Any, rows: Any) -> Any:
    """AIC, AICc or BIC from −2 log-likelihood, for numbers or arrays. AICc may be infinite."""
    if name == "bic":
        return deviance + parameters * np.log(rows)
    if name == "aic":
        return deviance + 2 * parameters
    spare = np.asarray(rows - parameters - 1, dtype=float)
    return np.where(spare > 0, deviance + 2 * parameters * rows / np.maximum(spare, 1e-300), np.inf)


def criteria_of(engine: Engine) -> Criteria:
    sample, problem = engine.sample, final_problem(engine)
    rows, y, mass = len(sample), sample.y, sample.weights
    if sample.target.output != "number" and problem is None:
        return Criteria(rows)
    if problem is not None and not problem.objective.is_least_squares:
        family = problem.objective.family
        exact = family.has_dispersion and (
            family.deviance(y, engine.training, mass) <= 1e-14 * mass.sum()
        )
        return Criteria(rows, **_from_likelihood(problem, None if exact else engine.training))
    left = float(mass @ (y - engine.training) ** 2)
    total = float(mass @ (y - np.average(y, weights=mass)) ** 2)
    if problem is None:
        return Criteria(rows, r2=1 - left / total)
    used, exact = problem.degrees_of_freedom, left <= 1e-26 * float(mass @ y**2)
    spare = max(rows - used, 1e-9)
    return Criteria(
        rows,
        r2=1 - left / total,
        adjusted_r2=1 - left / total * (rows - 1) / spare,
        f_pvalue=_f_pvalue(problem, left),
        gcv=left / float(mass.sum()) * (rows / spare) ** 2,
        **_from_likelihood(problem, None if exact else engine.training),
    )


def _from_likelihood(problem: Problem, means: Floats | None) -> dict[str, Any]:
    sample, family = problem.sample, problem.objective.family
    parameters = problem.degrees_of_freedom + family.has_dispersion
    found = {
        "rank": None if problem.objective.ridge else problem.basis.width,
        "parameters": parameters,
    }
    reason = "the fit is exact" if means is None else _why_no_likelihood(sample)
    if means is None or reason:
        return {
            **found,
            "cautions": (Caution("no_likelihood", f"There is no AIC or BIC: {reason}."),),
        }
    likelihood = family.log_likelihood(sample.y, means, sample.weights)
    for name in ("aic", "aicc", "bic"):
        value = float(information(name, -2 * likelihood, parameters, len(sample)))
        found[name] = value if np.isfinite(value) else None
    return {**found, "log_likelihood": likelihood}


def _why_no_likelihood(sample: Sample) -> str:
    counts = sample.y * sample.weights if sample.target.family == "binomial" else sample.y
    if not FAMILIES[sample.target.family].has_dispersion and not sample.target.classes:
        return "" if np.allclose(counts, counts.round(), 0, 1e-3) else "the counts are not whole"
    return ""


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
