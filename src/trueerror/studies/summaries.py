"""The `summary()` of a fit."""

from math import isfinite
from typing import Any

import numpy as np

from trueerror.data.fingerprint import fingerprint
from trueerror.data.formulas.design import Variable
from trueerror.data.formulas.predictors import Predictors
from trueerror.errors import InputError, listing
from trueerror.inference.intervals import quantile
from trueerror.models.base import Engine
from trueerror.models.equation import Equation, definitions, knots_of
from trueerror.results.summary import Coefficient, Summary
from trueerror.studies.scope import scope_of
from trueerror.studies.setup import data_cautions, provenance_of

_ROWS_GLANCED_AT = 50
_MOST_SAVED = 300  # columns


class Summariser:
    """It works when first asked, from the user's own table. A pickle holds only its result."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._glance = self._glanced()

    def _glanced(self) -> str:
        sample = self._engine.sample
        if not isinstance(sample.x, Predictors):
            return ""
        return fingerprint(
            sample.take(np.arange(0, len(sample), -(-len(sample) // _ROWS_GLANCED_AT)))
        )

    def __call__(self) -> Summary | None:
        if self._glanced() != self._glance:
            raise InputError("The data have changed since the fit. Fit the model again.")
        return summary_of(self._engine)

    def __reduce__(self) -> tuple[Any, ...]:
        is_small = (self._engine.final.width or np.inf) <= _MOST_SAVED
        return _Saved, (self() if is_small and self._glanced() == self._glance else None,)


class _Saved:
    def __init__(self, summary: Summary | None) -> None:
        self._summary = summary

    def __call__(self) -> Summary | None:
        return self._summary


def summary_of(engine: Engine) -> Summary | None:
    """Of the model that was chosen on all rows, if it has coefficients."""
    final = engine.final
    if (found := final.equation()) is None:
        return None
    sample, defined = final.sample, dict(definitions(found.design))
    notes = list(found.notes)
    if engine.model.selects and np.isfinite(found.errors).any():
        notes.append("The intervals and p-values ignore the choice of model, so they flatter.")
    if unwritten := [name for name, formula in defined.items() if formula is None]:
        notes.append(
            f"The columns of {listing(unwritten)} have no short formula. For an equation to work "
            "by hand, use rcs() or powers."
        )
    if found.design.factors:
        notes.append("A column such as a[b] is 1 where a is b, and otherwise 0.")
    if found.imputation is not None and (marked := found.imputation.marked):
        filled = ", ".join(f"{name} by {found.imputation.medians[name]:.10g}" for name in marked)
        notes.append(f"Gaps are filled: {filled}. missing(a) is 1 where a has one.")
    lines = [(name, formula) for name, formula in defined.items() if formula is not None]
    return Summary(
        model=repr(engine.model),
        kind=found.kind,
        rows=tuple(_rows(found, sample.settings.level)),
        equation=(*lines, ("lp", _predictor(found, sample.x)), found.prediction),
        level=sample.settings.level,
        ratio_name=found.ratio_name,
        knots=knots_of(found.design),
        baseline=tuple(found.baseline),
        notes=tuple(notes),
        cautions=tuple(data_cautions(final)),
        provenance=provenance_of(engine.sample, scope_of(engine.sample, engine.model)),
    )


def _rows(found: Equation, level: float) -> list[Coefficient]:
    from scipy.special import stdtr

    beta, errors = found.coefficients, found.errors
    half = quantile(found.df, level) * errors
    with np.errstate(all="ignore"):
        p_values = 2 * stdtr(found.df, -np.abs(beta / errors))
        ratios = np.exp([beta, beta - half, beta + half])
    # An intercept is no contrast, and one column of a spline cannot move alone.
    spline = tuple(v.expression.label for v in found.design.variables.values() if _is_basis(v))
    is_ratio = np.array([not any(label in name for label in spline) for name in found.names], bool)
    is_ratio[: found.has_intercept] = False
    ratios[:, ~is_ratio | (not found.ratio_name)] = np.nan
    table = np.vstack([beta, errors, beta - half, beta + half, p_values, ratios]).T
    cells: Any = [[value if isfinite(value) else None for value in row] for row in table.tolist()]
    return [Coefficient(name, *row) for name, row in zip(found.names, cells, strict=True)]


def _is_basis(variable: Variable) -> bool:
    return variable.width > 1 and variable.expression.learns and not variable.levels


def _predictor(found: Equation, x: Predictors) -> str:
    names = [f" * {name}" for name in found.names]
    names[: found.has_intercept] = [""] * found.has_intercept
    pairs = [(found.constant, ""), *zip(found.coefficients, names, strict=True)]
    parts = [
        f"{'-' if value < 0 else '+'} {abs(value):.8g}{name}" for value, name in pairs if value
    ]
    text = " ".join([*parts, *(f"+ {offset.label}" for offset in x.offsets)])
    return ("-" + text[2:] if text.startswith("-") else text[2:]) or "0"
