"""A Cox fit's coefficients with their standard errors, and its baseline survival."""

import numpy as np

from trueerror.data.censored import Censored
from trueerror.models.cox.problem import CoxProblem, log_baselines
from trueerror.models.equation import Equation, error_notes

_MOST_STRATA = 20  # beyond these, the baseline is given at one time


def equation_of(problem: CoxProblem, with_errors: bool = True) -> Equation:
    maximum, levels = problem.maximum, problem.levels.levels
    slopes, errors = problem.slopes, np.full(problem.width, np.nan)
    notes = error_notes(problem.sample, bool(problem.ridge), problem.is_robust)
    if maximum.monotone:
        notes = ("Some coefficients are infinite, so there are no standard errors.",)
    elif with_errors and not problem.ridge:
        errors = np.sqrt(problem.covariance.diagonal()) / problem.scales
        errors[~maximum.free] = np.nan
    times = _times(problem.y) if len(levels) <= _MOST_STRATA else [problem.y.at]
    logs = log_baselines(problem.sets, problem.sums, np.array(times))[0]
    survival = np.exp(-np.exp(np.minimum(logs, 50))).tolist()
    return Equation(
        f"a{' stratified' * bool(problem.strata)} Cox regression, with Efron's method for ties",
        problem.design.names,
        slopes,
        errors,
        problem.design.without_rows(),
        problem.imputation,
        ("risk by time t", "1 - S0(t)^exp(lp)"),
        constant=-float(problem.centre @ slopes),
        ratio_name="hazard ratio",
        baseline=[
            (level, time, value)
            for level, values in zip(levels, survival, strict=True)
            for time, value in zip(times, values, strict=True)
        ],
        notes=notes,
    )


def _times(y: Censored) -> list[float]:
    """The study's own, and a few round ones."""
    end = float(np.quantile(y.times, 0.95)) or y.at
    unit = 10 ** np.floor(np.log10(end / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= end / 5)
    return sorted({y.at, *(float(f"{step * k:.3g}") for k in range(1, int(end / step) + 1))})
