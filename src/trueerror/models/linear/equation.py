"""A linear fit's coefficients with their standard errors, as R's `summary` gives them."""

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.models.equation import Equation, error_notes, sandwich
from trueerror.models.linear.fit import LinearFit
from trueerror.models.linear.problem import Problem

# By link: the mean in terms of the linear predictor, and what a coefficient's exponential is.
_LINKS = {
    "identity": ("lp", ""),
    "logit": ("1 / (1 + exp(-lp))", "odds ratio"),
    "probit": ("Φ(lp)", ""),
    "log": ("exp(lp)", "ratio of means"),
    "inverse": ("1 / lp", ""),
}


def equation_of(problem: Problem, given: dict[str, float] | None = None) -> Equation:
    """Coefficients that another solver has `given` get no standard errors."""
    sample, objective, loss = problem.sample, problem.objective, problem.objective.loss
    named, y = given or LinearFit(problem).coefficients, sample.response
    weighs_classes = sample.prior_weights is not None and bool(y.classes)
    robust = weighs_classes or sample.settings.group is not None
    errors, df = np.full(len(named), np.nan), np.inf
    notes = error_notes(sample, bool(objective.penalty), robust)
    if given:
        notes = ()
    elif problem.separated:
        notes = ("Some coefficients are infinite, so there are no standard errors.",)
    elif not objective.penalty:
        errors = _errors(problem, robust)
        df = len(sample) - problem.basis.width if loss.family.has_dispersion else df
        df = df if sample.settings.group is None else sample.units - 1
    mean, ratio = _LINKS.get(loss.link.name, (f"the inverse {loss.link.name} of lp", ""))
    kind = f"a {loss.family.name} regression with the {loss.link.name} link"
    if objective.is_least_squares or ratio == "odds ratio":
        kind = "a linear regression" if objective.is_least_squares else "a logistic regression"
    return Equation(
        kind,
        list(named),
        np.array(list(named.values())),
        errors,
        problem.design.without_rows(),
        problem.imputation,
        (y.name if y.event is None else f"P({y.name} = {y.event})", mean),
        problem.design.intercept,
        df=df,
        ratio_name=ratio,
        notes=notes,
    )


def _errors(problem: Problem, robust: bool) -> Floats:
    sample, loss, basis, centred = (
        problem.sample,
        problem.objective.loss,
        problem.basis,
        problem.centred,
    )
    expected = problem.equations.at(sample.weights * loss.information(problem.eta))
    whitener = expected.whitener if basis.back is None else basis.back @ expected.whitener
    whitener = np.array(whitener)
    if centred.intercept:
        whitener[0] -= centred.shift @ whitener[1:]
    if robust:
        scores = sample.weights * loss.score(sample.y, problem.eta)
        middle = sandwich(sample, expected.whitened(slice(None)) * scores[:, None])
        variances = np.vecdot(whitener @ middle, whitener)
        if sample.settings.group is not None:
            variances *= sample.units / (sample.units - 1)
    else:
        variances = np.vecdot(whitener, whitener)
        if loss.family.has_dispersion:
            pearson = sample.weights @ loss.family.pearson(sample.y, problem.means)
            variances *= pearson / (len(sample) - basis.width)
    unknown = np.isin(np.arange(len(variances)), basis.redundant)
    if basis.null.size and problem.design.factors:  # the fit then shares an effect among these
        null = np.linalg.qr(basis.null * centred.magnitudes[:, None])[0]
        unknown = np.abs(null).max(axis=1) > 1e-7
        unknown[: centred.intercept] = True
    return np.where(unknown, np.nan, np.sqrt(np.maximum(variances, 0)))
