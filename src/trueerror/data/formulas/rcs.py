"""Harrell's restricted cubic spline, with the knots and the basis of R's rms."""

from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.settings import require_count

_MUCH_TIED = 0.05
_FEW_ROWS = 100


def rcs(state: dict[str, Any], x: Floats, knots: Any = 5) -> Floats:
    """`knots` is their number, or their places. With fewer than three, it is x alone."""
    if not state:
        if not np.ndim(knots):
            require_count("The number of knots of rcs", knots, 3, limits.SPLINE_COLUMNS)
        elif len(set(knots)) < 3:
            raise ValueError("it takes at least three knots")
        state["rcs"] = np.unique(knots if np.ndim(knots) else _placed(np.sort(x), knots)) + 0.0
    if len(k := state["rcs"]) < 3:
        return x[:, None]
    cubes = np.maximum(x[:, None] - k, 0) ** 3 / (k[-1] - k[0]) ** 2
    ends = cubes[:, -1:] * (k[-2] - k[:-2]) - cubes[:, -2:-1] * (k[-1] - k[:-2])
    return np.column_stack([x, cubes[:, :-2] + ends / (k[-1] - k[-2])])


def _placed(x: Floats, count: int) -> Floats:
    """At quantiles of the sorted values. If many are tied at an end alone, a knot goes next to
    them; among few rows, the outer knots are the fifth from each end."""
    values, ties = np.unique(x, return_counts=True)
    if len(values) - 2 <= count:
        return values[1:-1]
    outer, shares = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025, ties / len(x)
    first, last = (shares[[0, -1]] >= _MUCH_TIED) & (shares[1:-1].max() < _MUCH_TIED)
    ends = values[[1, -2]][[first, last]]
    x = x[(x > values[1] if first else True) & (x < values[-2] if last else True)].ravel()
    if (count := count - len(ends)) == 1:
        return np.append(ends, np.median(x))
    knots = np.quantile(x, np.linspace(0.5 if count == 2 else outer, 1 - outer, count))
    if len(np.unique(knots)) < min(count, 3):
        knots = np.quantile(x, np.linspace(outer, 1 - outer, 2 * count))
        if first and len(np.unique(knots)) < 3:
            middle = ends.mean() if last else np.median(x)
            knots = np.sort([ends[0], middle, ends[1] if last else np.quantile(x, 1 - outer)])
    if 5 <= len(x) < _FEW_ROWS:
        knots[0] = knots[0] if first else x[4]
        knots[min(count, len(knots)) - 1] = knots[min(count, len(knots)) - 1] if last else x[-5]
    return np.append(ends, knots)
