"""Information criteria of several models, on one scale, and the choice by them."""

from collections.abc import Mapping

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.errors import InputError
from trueerror.methods.criteria import criteria_of
from trueerror.models.base import Engine
from trueerror.results.criteria import Criteria
from trueerror.selection.candidates.smearing import OnOriginalScale
from trueerror.selection.terms.searches import FOR_LEAST_SQUARES, criterion_label

_EXACT = 1e-14  # of the variance: R² cannot tell less from rounding


def comparable_criteria(engines: Mapping[str, Engine]) -> dict[str, Criteria]:
    """The criteria, for y's own scale, of those that are plain linear models: no count of
    parameters pays for the others' choices. Empty if their likelihoods differ in kind."""
    found, kinds = {}, set()
    for name, engine in engines.items():
        model, written = engine.model, engine
        if isinstance(model, OnOriginalScale):
            written = model.model.engine(engine.sample.x[0])
        if (summary := written.summary()) is None:
            continue
        found[name] = criteria_of(written)
        if isinstance(model, OnOriginalScale):
            found[name] = _with_jacobian(found[name], model.log_jacobian(engine.sample.y))
        kinds.add(summary.likelihood_kind)
    return found if len(kinds) == 1 else {}


def _with_jacobian(found: Criteria, jacobian: float) -> Criteria:
    shifts = {"log_likelihood": jacobian, **dict.fromkeys(("aic", "aicc", "bic"), -2 * jacobian)}
    moved = {
        name: getattr(found, name) + shift
        for name, shift in shifts.items()
        if getattr(found, name) is not None and np.isfinite(shift)
    }
    return Criteria(found.n, found.rank, found.parameters, **moved)


def akaike_weights(criteria: Mapping[str, Criteria]) -> dict[str, float]:
    """From AICc, which tends to AIC as rows grow."""
    values = {name: each.aicc for name, each in criteria.items() if each.aicc is not None}
    if len(values) < 2:
        return {}
    odds = np.exp((min(values.values()) - np.array(list(values.values()))) / 2)
    return dict(zip(values, (odds / odds.sum()).tolist(), strict=True))


def best_by(criterion: str, engines: Mapping[str, Engine]) -> str:
    label, criteria = criterion_label(criterion), list(comparable_criteria(engines).values())
    if len(criteria) < len(engines):
        raise InputError(
            f"{label} needs plain linear models whose likelihoods are all densities or all "
            "probabilities and, with weights, of one family. Choose by a method."
        )
    if criterion in FOR_LEAST_SQUARES:
        if any(each.r2 is None for each in criteria):
            raise InputError(f"{label} needs least squares on one scale. Use aic, aicc or bic.")
        values = _from_residuals(criterion, criteria)
    else:
        # An AICc that is missing alone is infinite, and only rules its own model out.
        values = np.array([getattr(each, criterion) for each in criteria], dtype=float)
        if any(each.aic is None for each in criteria) or np.isnan(values).all():
            raise InputError(f"{label} is undefined for some candidates. Choose by a method.")
    return list(engines)[int(np.nanargmin(values))]


def _from_residuals(criterion: str, criteria: list[Criteria]) -> Floats:
    """Adjusted R² or Cp, up to constants; lower is better."""
    sizes = np.array([each.parameters for each in criteria], dtype=float) - 1
    left = np.maximum(1 - np.array([each.r2 for each in criteria], dtype=float), _EXACT)
    variances = left / (criteria[0].n - sizes)
    return variances if criterion == "adjusted_r2" else left + 2 * variances[sizes.argmax()] * sizes
