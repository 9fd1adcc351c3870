"""A transform of one column, such as log(y + 1), as steps that can be undone."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Floats

Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Step:
    """One invertible operation, with the size of its derivative."""

    apply: Function
    undo: Function
    slope: Function


def _affine(times: float, plus: float) -> Step:
    return Step(
        lambda u: times * u + plus,
        lambda v: (v - plus) / times,
        lambda u: np.full_like(u, abs(times)),
    )


def _power(k: float) -> Step:
    def undo(v: Floats) -> Floats:
        return v ** (1 / k) if (1 / k).is_integer() else np.sign(v) * np.abs(v) ** (1 / k)

    return Step(lambda u: u**k, undo, lambda u: np.abs(k * u ** (k - 1)))


_LOG = Step(np.log, np.exp, np.reciprocal)
_CALLS = {
    "I": [],
    "log": [_LOG],
    "log2": [_LOG, _affine(1 / np.log(2), 0)],
    "log10": [_LOG, _affine(1 / np.log(10), 0)],
    "log1p": [_affine(1, 1), _LOG],
    "sqrt": [_power(0.5)],
    "cbrt": [_power(1 / 3)],
    "arcsinh": [Step(np.arcsinh, np.sinh, lambda u: (1 + u**2) ** -0.5)],
}


def _constant(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as value):
            return float(value)
        case ast.UnaryOp(ast.USub(), inner) if (size := _constant(inner)) is not None:
            return -size
        case ast.BinOp(left, ast.Div(), right) if (top := _constant(left)) and (
            bottom := _constant(right)
        ):
            return top / bottom
    return None


def steps_of(node: ast.expr | None) -> list[Step]:
    """The operations from the column outwards. A KeyError if one cannot be undone."""
    match node:
        case ast.Name():
            return []
        case ast.Call(ast.Name(name), [inner], []) if name in _CALLS:
            return steps_of(inner) + _CALLS[name]
        case ast.UnaryOp(ast.USub(), inner):
            return [*steps_of(inner), _affine(-1, 0)]
        case ast.BinOp(left, operator, right) if c := _constant(right):
            last = {ast.Add: _affine(1, c), ast.Sub: _affine(1, -c), ast.Mult: _affine(c, 0),
                    ast.Div: _affine(1 / c, 0), ast.Pow: _power(c)}  # fmt: skip
            return [*steps_of(left), last[type(operator)]]
        case ast.BinOp(left, operator, right) if c := _constant(left):
            after = {ast.Add: [_affine(1, c)], ast.Sub: [_affine(-1, c)], ast.Mult: [_affine(c, 0)],
                     ast.Div: [_power(-1.0), _affine(c, 0)]}  # fmt: skip
            return steps_of(right) + after[type(operator)]
    raise KeyError(node)


def undone(steps: Sequence[Step], values: Floats) -> Floats:
    for step in reversed(steps):
        values = step.undo(values)
    return values
