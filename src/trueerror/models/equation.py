"""What an engine states of its fit's coefficients, and how a design's columns are computed."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.formulas.design import Design, Variable
from trueerror.data.formulas.expression import Expression, column
from trueerror.data.imputation import Imputation
from trueerror.data.sample import Sample


@dataclass(frozen=True)
class Equation:
    """`names` label the `coefficients`, the intercept's first. An error is NaN where there is none.
    The linear predictor has a `constant` besides; `prediction` is a name, and a formula in it."""

    kind: str
    names: list[str]
    coefficients: Floats
    errors: Floats
    design: Design
    imputation: Imputation | None
    prediction: tuple[str, str]
    has_intercept: bool = False
    constant: float = 0.0
    df: float = np.inf
    ratio_name: str = ""
    baseline: list[tuple[str, float, float]] = field(default_factory=list)
    notes: tuple[str, ...] = ()


def error_notes(sample: Sample, penalised: bool, robust: bool) -> tuple[str, ...]:
    if penalised:
        return ("Ridge biases the coefficients, so they have no standard errors.",)
    why = "the weights" if sample.settings.group is None else "the groups"
    notes = [f"The standard errors are robust ones, which allow for {why}."] * robust
    if sample.settings.time is not None:
        notes.append("The standard errors take no account of dependence in time.")
    return tuple(notes)


def sandwich(sample: Sample, scores: Floats) -> Floats:
    """The covariance of the sum of these rows of scores, each group's being summed first."""
    if sample.settings.group is not None:
        sums = np.zeros((sample.units, scores.shape[1]))
        np.add.at(sums, sample.unit_codes, scores)
        scores = sums
    return scores.T @ scores


def knots_of(design: Design) -> dict[str, list[float]]:
    states = ((v.expression.label, s) for v in design.variables.values() for s in v.state.values())
    return {
        label: np.unique(state[key]).astype(float).tolist()
        for label, state in states
        for key in ("rcs", "knots")
        if key in state
    }


def definitions(design: Design) -> Iterator[tuple[str, str | None]]:
    """A formula for each column that was learned from the rows; None where it has no short one."""
    for variable in design.variables.values():
        if variable.expression.learns:
            yield from _defined(variable)


def _defined(variable: Variable) -> Iterator[tuple[str, str | None]]:
    expression, states = variable.expression, list(variable.state.values())
    name = expression.function if len(states) == 1 else None
    if name == "rcs":
        yield from zip(
            variable.names(False), _rcs(_argument(expression), states[0]["rcs"]), strict=True
        )
    elif name in ("scale", "center"):
        mean, spread = states[0]["mean" if name == "scale" else "value"], states[0].get("sd", 1)
        yield expression.label, f"({_less(_argument(expression), mean)}) / {spread:.10g}"
    elif name == "poly" and not states[0]:  # raw powers
        powers = (f"{_argument(expression)}^{k + 1}" for k in range(variable.width))
        yield from zip(variable.names(False), powers, strict=True)
    else:
        yield expression.label, None


def _argument(call: Expression) -> str:
    assert isinstance(call.tree, ast.Call)
    code = ast.unparse(first := call.tree.args[0]).replace(" ** ", "^")
    text = re.sub(r"\b_(\d+)\b", lambda found: column(call.columns[int(found[1])]).written, code)
    return text if isinstance(first, ast.Name | ast.Call) else f"({text})"


def _less(x: str, number: float) -> str:
    return f"{x} {'-' if number >= 0 else '+'} {abs(number):.10g}"


def _rcs(x: str, knots: Floats) -> Iterator[str]:
    yield x
    for knot in knots[:-2]:
        gap, cubes = (
            knots[-1] - knots[-2],
            [f"max({_less(x, k)}, 0)^3" for k in (knot, *knots[-2:])],
        )
        yield (
            f"({cubes[0]} - {(knots[-1] - knot) / gap:.10g} * {cubes[1]} + "
            f"{(knots[-2] - knot) / gap:.10g} * {cubes[2]}) / {(knots[-1] - knots[0]) ** 2:.10g}"
        )
