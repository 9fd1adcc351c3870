"""The functions that a formula may call.

A learned function takes a `state` first. It fills an empty one from the rows it is given, and
otherwise uses what the state holds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.formulas.rcs import rcs
from trueerror.data.settings import require_count

State = dict[str, Any]


def _log(x: Floats, base: float = np.e) -> Floats:
    return np.log(x) / np.log(base)


def truth(x: Floats) -> Floats:
    """1 where x is not zero, else 0; NaN stays NaN."""
    return np.abs(np.sign(x))


def _where(test: Floats, yes: Any, no: Any) -> Any:
    if np.isnan(test).any():
        raise ValueError("its test is undefined in some rows")
    return np.where(test, yes, no)


def _of_one(function: Callable[..., Any]) -> Callable[..., Any]:
    # A NumPy function would write its result into a second argument.
    return lambda x: function(x)


_UNARY = "log2 log10 log1p exp expm1 sqrt cbrt square abs sign floor ceil sin cos tan tanh arcsinh"
PLAIN: dict[str, Callable[..., Any]] = {
    **{name: _of_one(getattr(np, name)) for name in _UNARY.split()},
    "I": lambda x: x,
    "log": _log,
    "round": lambda x, digits=0: np.round(x, digits),
    "power": lambda x, exponent: np.float_power(x, exponent),
    "minimum": lambda a, b: np.minimum(a, b),
    "maximum": lambda a, b: np.maximum(a, b),
    "clip": lambda x, low, high: np.clip(x, low, high),
    "where": _where,
}


def _statistic(function: Callable[[Floats], Any]) -> Callable[[State, Floats], Any]:
    def learned(state: State, x: Floats) -> Any:
        if not state:
            state["value"] = function(x)
        return state["value"]

    return learned


def _scale(state: State, x: Floats) -> Floats:
    if not state:
        state.update(mean=x.mean(), sd=x.std(ddof=1) if np.ptp(x) else 1.0)
    return (x - state["mean"]) / state["sd"]


def _poly(state: State, x: Floats, degree: int = 1, raw: bool = False) -> Floats:
    """R's orthonormal polynomials, by the Arnoldi recurrence."""
    require_count("The degree of poly", degree, least=1, most=limits.DEGREE)
    if raw:
        return x[:, None] ** np.arange(1, degree + 1)
    learning = not state
    if learning:
        state.update(mean=x.mean(), first=len(x) ** -0.5, steps=[])
    centred = x - state["mean"]
    powers = np.empty((degree + 1, len(x)))
    powers[0] = state["first"]
    for k in range(degree):
        raised = centred * powers[k]
        overlap = powers[: k + 1] @ raised if learning else state["steps"][k][0]
        rest = raised - overlap @ powers[: k + 1]
        if learning:
            # Past the number of distinct values only rounding error is left: a column of zeros.
            size = np.linalg.norm(rest)
            state["steps"].append(
                (overlap, size if size > 1e-10 * np.linalg.norm(raised) else np.inf)
            )
        powers[k + 1] = rest / state["steps"][k][1]
    return powers[1:].T


def _spline(name: str, state: State, x: Floats, df: int | None, **options: Any) -> Floats:
    from formulaic.transforms import TRANSFORMS

    if df is not None:
        require_count(f"The df of {name}", df, least=1, most=limits.SPLINE_COLUMNS)
    transform: Any = TRANSFORMS[name]
    return np.array(list(transform(x, df=df, _state=state, **options).values())).T


def _bs(
    state: State,
    x: Floats,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    **bounds: Any,
) -> Floats:
    require_count("The degree of bs", degree, least=0, most=limits.DEGREE)
    knots = None if knots is None else sorted(np.ravel(knots))
    options = {"extrapolation": "extend", **bounds}
    return _spline("bs", state, x, df, knots=knots, degree=degree, **options)


def _ns(state: State, x: Floats, df: int = 1, knots: Any = None) -> Floats:
    """R's natural splines: df − 1 knots at quantiles of the rows, and no constant."""
    from scipy.interpolate import CubicSpline

    require_count("The df of ns", df, least=1, most=limits.SPLINE_COLUMNS)
    if not state:
        inner = np.quantile(x, np.arange(1, df) / df) if knots is None else np.ravel(knots)
        state["knots"] = np.unique([x.min(), *inner.clip(x.min(), x.max()), x.max()])
    nodes = state["knots"]
    if len(nodes) == 1:
        return np.zeros((len(x), 1))
    # Each column is 1 at its own knot and 0 at the others, and straight beyond the ends.
    spline = CubicSpline(nodes, np.eye(len(nodes))[:, 1:], bc_type="natural")
    inside = x.clip(nodes[0], nodes[-1])
    return spline(inside) + spline(inside, 1) * (x - inside)[:, None]


LEARNED: dict[str, Callable[..., Any]] = {
    "center": lambda state, x: x - _statistic(np.mean)(state, x),
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
    "rcs": rcs,
    "cr": lambda state, x, df=None, **options: _spline("cr", state, x, df, **options),
    "cc": lambda state, x, df=None, **options: _spline("cc", state, x, df, **options),
    "mean": _statistic(np.mean),
    "median": _statistic(np.median),
    "sd": _statistic(lambda x: x.std(ddof=1)),
    "min": _statistic(np.min),
    "max": _statistic(np.max),
}

# Together with a constant, these span the same columns whichever rows they learn from.
AFFINE = ("center", "scale", "poly")

# R's spellings, and formulaic's.
SYNONYMS = {
    "strat": "strata",
    "factor": "C",
    "as.factor": "C",
    "ifelse": "where",
    "pmin": "minimum",
    "pmax": "maximum",
    "ceiling": "ceil",
    "asinh": "arcsinh",
    "standardize": "scale",
}
