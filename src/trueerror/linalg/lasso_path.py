"""A convex cost with an elastic-net penalty, minimised along a path of falling penalties.

A stretch of penalties is solved at once by proximal Newton steps that share a Hessian, on a working
set of columns. One product then checks the whole stretch against the other columns.
"""

from typing import Any, Protocol

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.errors import FitError
from trueerror.linalg.active_set import penalised_minima

EXACT = 1e-19  # a step's squared length, beside that of the first column's own step
_STRETCH = 12
_FEW_COLUMNS = 64  # screening these would cost more than it saves
_STEPS = 200
_CONSTANT = 1e-11  # of a column's mean square


class Cost(Protocol):
    """A function of η, which has a value for each row on its last axis."""

    @property
    def is_quadratic(self) -> bool: ...

    def value(self, eta: Floats) -> float: ...

    def scores(self, eta: Floats) -> Floats:
        """Minus the slopes."""

    def hessian(self, columns: Any, eta: Floats) -> Floats:
        """In the coefficients of `columns`, which lie as rows."""


def scales_from(means: Floats, squares: Floats, intercept: bool) -> Floats:
    """The columns' standard deviations, as `penalised_minima` takes them."""
    variances = squares - means**2
    scales = np.sqrt(np.where(variances > _CONSTANT * squares, variances, np.inf))
    scales[..., : int(intercept)] = 0
    return scales


class NewtonPath:
    """`columns`, dense or sparse, lie as rows and cover more than the `rows` of the cost. `null` is
    the minimum with only the free columns, and `curvature` the cost's there, along a constant."""

    def __init__(
        self, cost: Cost, columns: Any, rows: Ints, scales: Floats, null: Floats, curvature: float
    ) -> None:
        self._cost, self._columns, self._rows = cost, columns, rows
        self._scales, self._null, self.curvature = scales, null, curvature
        free = np.flatnonzero(scales == 0)
        self._null_slopes = self._slopes(null[None, free] @ self._own(free))[0]
        self.steepest = float(self._null_slopes.max(initial=0))

    def _own(self, working: Ints) -> Any:
        columns = self._columns if len(working) == len(self._scales) else self._columns[working]
        is_dense = isinstance(columns, np.ndarray)
        return columns.take(self._rows, axis=1) if is_dense else columns[:, self._rows]

    def _slopes(self, eta: Floats) -> Floats:
        """Their sizes, for the standardised columns."""
        scores = np.zeros((len(eta), self._columns.shape[1]))
        scores[:, self._rows] = self._cost.scores(eta)
        scores *= np.bincount(self._rows, minlength=scores.shape[1])  # a row's copies score alike
        slopes = np.abs(scores @ self._columns.T)
        slopes /= np.where(self._scales > 0, self._scales, np.inf)
        return slopes

    def minima(self, penalties: Floats, mix: float, tolerance: float = EXACT) -> Floats:
        """A row of coefficients for each penalty."""
        l1, l2, width = mix * penalties, (1 - mix) * penalties, len(self._scales)
        found = np.tile(self._null, (len(penalties), 1))
        done, size = int((l1 >= self.steepest * (1 - 1e-10)).sum()), _STRETCH
        beta, slopes, working = self._null, self._null_slopes, np.arange(width)
        used = self._scales == 0
        own: Any = self._own(working) if width <= _FEW_COLUMNS else None
        while done < len(penalties):
            part = slice(done, done + size)
            if width > _FEW_COLUMNS:
                working = _screened(used, slopes, l1[part][-1])
                own = self._own(working)
            least = tolerance * self.steepest**2 / self.curvature
            solved = self._newton(own, working, beta[working], l1[part], l2[part], least)
            if solved is None:
                size = len(l1[part]) // 2
                continue
            if len(working) < width:
                each = self._slopes(solved @ own)
                excess = each > l1[part, None] + 1e-10 * self.steepest
                excess[:, working] = False
                solved = solved[: np.append(excess.any(axis=1), True).argmax()]
                slopes = each[min(len(solved), len(each) - 1)]
            if not len(solved):  # the set only grows until a penalty is solved, so this ends
                used[working] = True
                continue
            found[done : done + len(solved), working] = solved
            done, size = done + len(solved), min(size + 1, _STRETCH)
            beta = found[done - 1]
            used = (beta != 0) | (self._scales == 0)
        return found

    def _newton(
        self, own: Any, working: Ints, start: Floats, l1: Floats, l2: Floats, least: float
    ) -> Floats | None:
        """None if one Hessian cannot serve so many penalties. A single one always converges."""
        cost, scales = self._cost, self._scales[working]
        betas, last, is_stale = start[None], np.inf, True
        for _ in range(_STEPS):
            with np.errstate(all="ignore"):
                eta = betas @ own
                if is_stale:
                    hessian = np.ascontiguousarray(cost.hessian(own, eta[len(eta) // 2]))
                sides = np.ascontiguousarray(cost.scores(eta) @ own.T + betas @ hessian)
                moved = penalised_minima(hessian, sides, scales, l1, l2, betas[0])
                steps = moved - betas
                length = np.vecdot(steps @ hessian, steps).max()
            # Steps shrink steadily, so the last two foretell the next.
            if cost.is_quadratic or length * (4 * length / last if last < np.inf else 1) <= least:
                return moved
            if len(l1) == 1:
                moved = betas + steps * self._share(own, scales, betas[0], steps[0], l1[0], l2[0])
                if last <= length < 1e8 * least:  # only rounding is left
                    return moved
            elif not length < last / 4:
                return None
            betas, last, is_stale = moved, length, len(l1) == 1 or length > last / 30
        raise FitError("The lasso did not converge. Use a larger penalty.")

    def _share(
        self, own: Any, scales: Floats, beta: Floats, step: Floats, l1: float, l2: float
    ) -> float:
        """Of a step, that does not climb."""

        def objective(share: float) -> float:
            moved = beta + share * step
            sizes = np.abs(moved[moved != 0] * scales[moved != 0])
            with np.errstate(all="ignore"):
                return self._cost.value(moved @ own) + l1 * sizes.sum() + l2 * sizes @ sizes / 2

        now = objective(0)
        shares = (0.5**halvings for halvings in range(60))
        return next((s for s in shares if objective(s) <= now + 1e-13 * abs(now)), 0.0)


def _screened(used: Bools, slopes: Floats, l1: float) -> Ints:
    """The columns in use, and the steepest others. As in the strong rule, a slope far below the
    penalty is unlikely to reach it."""
    others, own = np.flatnonzero((slopes > 0.8 * l1) & ~used), np.flatnonzero(used)
    steepest = others[np.argsort(-slopes[others], kind="stable")[: _FEW_COLUMNS + len(own)]]
    limits.require_solvable(len(own) + len(steepest))
    return np.sort(np.append(own, steepest))
