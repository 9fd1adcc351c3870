"""R², the F test and the information criteria of one fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.errors import Caution
from trueerror.models.base import Engine, FitSummary
from trueerror.results.criteria import Criteria


def information(name: str, deviance: Any, parameters: Any, rows: Any) -> Any:
    """AIC, AICc or BIC from −2 log-likelihood, for numbers or arrays. AICc may be infinite."""
    if name == "bic":
        return deviance + parameters * np.log(rows)
    if name == "aic":
        return deviance + 2 * parameters
    df = np.asarray(rows - parameters - 1, dtype=float)
    return np.where(df > 0, deviance + 2 * parameters * rows / np.maximum(df, 1e-300), np.inf)


def criteria_of(engine: Engine) -> Criteria:
    sample, fit = engine.sample, engine.final.summary()
    rows, y, weights = len(sample), sample.y, sample.weights
    found = Criteria(rows) if fit is None else _from_likelihood(fit, rows)
    if not (sample.output == "number" if fit is None else fit.is_least_squares):
        return found
    left = float(weights @ (y - engine.training.scores) ** 2)
    unexplained = left / float(weights @ (y - np.average(y, weights=weights)) ** 2)
    if fit is None:
        return replace(found, r2=1 - unexplained)
    df_resid = max(rows - fit.df, 1e-9)
    return replace(
        found,
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * (rows - 1) / df_resid,
        f_pvalue=fit.f_pvalue,
        gcv=left / float(weights.sum()) * (rows / df_resid) ** 2,
    )


def _from_likelihood(fit: FitSummary, rows: int) -> Criteria:
    found = Criteria(rows, fit.rank, fit.parameters, log_likelihood=fit.log_likelihood)
    if fit.log_likelihood is None:
        message = f"There is no AIC or BIC: {fit.why_no_likelihood}."
        caution = Caution("no_likelihood", message, quiet=True)
        return replace(found, cautions=(caution,))
    values: dict[str, Any] = {
        name: float(
            information(name, -2 * fit.log_likelihood, fit.parameters, fit.observations or rows)
        )
        for name in ("aic", "aicc", "bic")
    }
    return replace(found, **{name: value for name, value in values.items() if np.isfinite(value)})
