"""Newton's method for many training sets at once, each from nothing, with one factor absorbed.

Under separation a fit has no optimum to start near, and where it stops depends on its path. These
are the steps of `Likelihood.solve`, which no change of basis alters, so they stop where it does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.linalg.grams import are_sound, inverses_of, pair_products, weighted_grams
from trueerror.linalg.newton import SETTLED, STEPS, Likelihood, drifts

_RANK = 1e-7  # of a column's length, what must be left of it within the levels
_NUDGE = 1e-14
_HALVINGS = 30


@dataclass(frozen=True)
class Fits:
    """For each training set: η less the offset for all rows, and its last move; the slopes of
    `Absorbed.within`; and whether it converged and met separation."""

    eta: Floats
    last: Floats
    slopes: Floats
    converged: Bools
    separated: Bools


class Absorbed:
    """A design that spans each level's indicator. `within` is an orthonormal basis of what its
    columns add to those, and `whole` the same combinations with the levels' means left in."""

    def __init__(self, columns: Floats, codes: Ints) -> None:
        from scipy import sparse

        rows, self.codes, self.count = len(codes), codes, int(codes.max()) + 1
        self._levels = sparse.csr_array((np.ones(rows), (codes, np.arange(rows))))
        columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        means = self._levels @ columns / np.bincount(codes)[:, None]
        left, sizes, right = np.linalg.svd(columns - means[codes], full_matrices=False)
        kept = sizes > _RANK
        self.within, self.whole = left[:, kept], columns @ (right[kept].T / sizes[kept])
        self.width = self.within.shape[1]
        self._products = pair_products(self.within)
        places = (codes * self.width)[:, None] + np.arange(self.width)
        cells = places.ravel(), np.repeat(np.arange(rows), self.width)
        shape = self.count * self.width, rows
        self._borders: Any = sparse.csr_array((self.within.ravel(), cells), shape)
        if self.count <= 8:  # BLAS is that many times faster
            self._levels, self._borders = self._levels.toarray(), self._borders.toarray()

    def by_level(self, values: Floats) -> Floats:
        return (self._levels @ values.T).T

    def _eliminated(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each level's inverse weight and its means of the columns, and the columns' own matrix."""
        totals = self.by_level(weights)
        inverses = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
        borders = (self._borders @ weights.T).T.reshape(len(weights), self.count, self.width)
        means, grams = (
            borders * inverses[..., None],
            weighted_grams(self.within, weights, self._products),
        )
        reduced = grams - borders.mT @ means
        reduced += _NUDGE * grams * np.eye(self.width)
        return inverses, means, reduced

    def keep_rank(self, weights: Floats, full: Floats) -> Bools:
        return are_sound(self._eliminated(weights)[2], self._eliminated(full[None])[2][0])

    def step(self, scores: Floats, curvatures: Floats) -> tuple[Floats, Floats]:
        """The change in η, and in the slopes."""
        inverses, means, reduced = self._eliminated(curvatures)
        of_levels = self.by_level(scores)
        sides = scores @ self.within - (of_levels[:, None] @ means)[:, 0]
        try:
            slopes = np.linalg.solve(reduced, sides[..., None])
        except np.linalg.LinAlgError:
            slopes = inverses_of(reduced) @ sides[..., None]
        effects = inverses * of_levels - (means @ slopes)[..., 0]
        return effects[:, self.codes] + slopes[..., 0] @ self.within.T, slopes[..., 0]


def solve_each(likelihood: Likelihood, design: Absorbed, weights: Floats) -> Fits:
    """`weights` are sets by rows."""
    loss, y, count = likelihood.loss, likelihood.y, len(weights)
    offset = np.zeros(len(y)) if likelihood.offset is None else likelihood.offset
    totals, trains = weights.sum(axis=1), weights > 0
    eta, last = np.zeros((2, *weights.shape))
    converged, separated = np.zeros((2, count), dtype=bool)
    fits = Fits(eta, last, np.zeros((count, design.width)), converged, separated)
    settled = SETTLED * np.array(
        [loss.scale(y[used], own[used]) for own, used in zip(weights, trains, strict=True)]
    )

    def predictor(eta: Floats, trains: Bools) -> Floats:
        return np.where(trains, eta + offset, 1)  # which every link allows

    with np.errstate(all="ignore"):
        starts = np.concatenate([loss.start(mean) for mean in weights @ y / totals])
        fits.eta[:] = (starts - weights @ offset / totals)[:, None]
        active, at = np.arange(count), predictor(fits.eta, trains)
        costs = np.vecdot(weights, loss.cost(y, at))
        for _ in range(STEPS):
            scores = weights * loss.score(y, at)
            moves, slopes = design.step(scores, weights * loss.curvature(y, at))
            gains, own = np.vecdot(moves, scores), moves * trains
            done, enough, sizes = (
                gains < settled[active],
                costs + 1e-12 * np.abs(costs),
                np.ones(len(active)),
            )
            costs = np.vecdot(weights, loss.cost(y, at + own))
            for _ in range(_HALVINGS):
                if not len(worse := np.flatnonzero(~done & ~(costs <= enough))):
                    break
                sizes[worse] /= 2
                costs[worse] = np.vecdot(
                    weights[worse], loss.cost(y, at[worse] + sizes[worse, None] * own[worse])
                )
            fits.last[active[done]] = moves[done]
            fits.separated[active[done]] = drifts(at[done], own[done])
            # Rounding can spoil a step along which there is next to no curvature.
            sizes[done & fits.separated[active] & ~(costs <= enough)] = 0
            fits.eta[active] += sizes[:, None] * moves
            fits.slopes[active] += sizes[:, None] * slopes
            fits.converged[active] = done & (gains > -settled[active])
            at += sizes[:, None] * own
            if not (going := ~done & (costs <= enough)).all():
                active, at, weights, trains, costs = (
                    each[going] for each in (active, at, weights, trains, costs)
                )
            if not len(active):
                break
    return fits
