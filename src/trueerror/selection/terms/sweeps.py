"""Least-squares submodels by the sweep operator.

Sweeping columns S of the Gram matrix of [X, y] leaves −(XₛᵀXₛ)⁻¹ in their block, their
coefficients in the last column, and the residual sum of squares in the corner.
"""

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.linalg.grams import inverses_of
from trueerror.models.families import FAMILIES
from trueerror.selection.terms.submodels import Fits, Layout, Submodels, flipped


def sweep(swept: Floats, columns: Ints, adding: Bools, floors: Floats) -> Bools:
    """Toggles one column of each matrix in place. Says which pivots were above their floor."""
    each = np.arange(len(swept))
    line = swept[each, columns]
    pivots = line[each, columns]
    sound = np.where(adding, pivots > floors, pivots < 0)
    pivots = np.where(sound, pivots, np.inf)
    swept -= line[:, :, None] * (line / pivots[:, None])[:, None, :]
    swept[each, columns] = swept[each, :, columns] = line / np.abs(pivots[:, None])
    swept[each, columns, columns] = -1 / pivots
    return sound


def sweep_terms(
    fits: Fits, which: Ints, terms: Ints, layout: Layout, floors: Floats
) -> tuple[Floats, Bools]:
    """The matrices `which` with one term toggled in each, and which stayed sound."""
    swept, adding = fits.swept[which], ~fits.included[which, terms]
    sound = np.ones(len(swept), dtype=bool)
    for step in range(layout.widths[terms].max(initial=0)):
        wide = layout.widths[terms] > step
        columns = layout.starts[terms[wide]] + step
        if wide.all():
            sound &= sweep(swept, columns, adding, floors[columns])
        else:
            some = swept[wide]
            sound[wide] &= sweep(some, columns, adding[wide], floors[columns])
            swept[wide] = some
    return swept, sound


def swept_on(
    grams: Floats, sides: Floats, totals: Floats, columns: Bools, floors: Floats
) -> tuple[Floats, Bools]:
    """The matrices swept on `columns` in one go, and which were sound. One row of `grams` and of
    `columns` may serve all."""
    size = sides.shape[1]
    inside = columns[:, :, None] & columns[:, None, :]
    blocks = np.where(inside, grams, np.eye(size))
    # The nudge lets a singular block be inverted, and shows as a huge diagonal.
    inverses = inverses_of(blocks * (1 + 2e-15 * np.eye(size)) + np.diag(1e-11 * floors)) * inside
    diagonal = inverses.diagonal(axis1=1, axis2=2)
    sound = (((diagonal > 0) & (diagonal * floors < 1)) | ~columns).all(axis=1)
    inverses[~sound] = 0
    swept = np.empty((len(sides), size + 1, size + 1))
    coefficients = (inverses @ sides[:, :, None])[..., 0]
    if columns.all():
        swept[:, :-1, :-1], edge = -inverses, coefficients
    else:
        slopes = inverses @ grams * ~columns[:, None, :]
        outside = ~columns[:, :, None] & ~columns[:, None, :]
        swept[:, :-1, :-1] = (grams - grams @ slopes) * outside + slopes + slopes.mT - inverses
        edge = np.where(columns, coefficients, sides - (grams @ coefficients[:, :, None])[..., 0])
    swept[:, -1, :-1] = swept[:, :-1, -1] = edge
    swept[:, -1, -1] = totals - np.vecdot(coefficients, sides)
    return swept, np.broadcast_to(sound, len(sides))


def inverses_in(swept: Floats, columns: Bools) -> Floats:
    """The inverse of each block of swept columns, with zeros round it."""
    return -swept[:, :-1, :-1] * (columns[:, :, None] & columns[:, None, :])


def changes(fits: Fits, layout: Layout, floors: Floats) -> tuple[Floats, Bools]:
    """What toggling each term adds to the corner, and where a term is too nearly redundant to
    say."""
    swept, found = fits.swept, np.zeros(fits.included.shape)
    doubtful = np.zeros(found.shape, dtype=bool)
    for width in np.unique(layout.widths[layout.widths > 0]):
        terms = np.flatnonzero(layout.widths == width)
        columns = layout.starts[terms, None] + np.arange(width)
        signs, edges = np.where(fits.included[:, terms], -1.0, 1.0), swept[:, -1, columns]
        blocks = signs[..., None, None] * swept[:, columns[:, :, None], columns[:, None, :]]
        if width == 1:
            sizes, along = blocks[..., 0], edges
        else:
            norms = np.where(signs[..., None] > 0, floors[columns] ** -0.5, floors[columns] ** 0.5)
            sizes, axes = np.linalg.eigh(blocks * norms[..., :, None] * norms[..., None, :])
            along = ((edges * norms)[..., None, :] @ axes)[..., 0, :]
        least = floors[columns] if width == 1 else 1
        small = sizes <= np.where(signs[..., None] > 0, least, 0)
        found[:, terms] = -signs * (along**2 / np.where(small, np.inf, sizes)).sum(axis=-1)
        # A term that adds nothing at all is simply never worth adding.
        void = (np.abs(sizes) <= 1e-4 * least).all(axis=-1) & ~fits.included[:, terms]
        doubtful[:, terms] = small.any(axis=-1) & ~void
    return found, doubtful


class Swept(Submodels):
    """`grams` are of X alone, one a training set or one for all; `sides` are Xᵀy and `totals` yᵀy.
    A column must keep more than its floor of its sum of squares when others are swept out."""

    def __init__(
        self,
        layout: Layout,
        grams: Floats,
        sides: Floats,
        totals: Floats,
        floors: Floats,
        rows: Floats,
        distinct: Floats,
    ) -> None:
        super().__init__(
            layout, FAMILIES["gaussian"], rows, distinct, np.broadcast_to(grams[:, 0, 0], len(rows))
        )
        self.grams, self.sides, self.totals, self.floors = grams, sides, totals, floors

    @property
    def null_deviance(self) -> Floats:
        return self.totals - self.sides[:, 0] ** 2 / self.total_weight

    def _fits(self, origin: Ints, included: Bools, swept: Floats) -> Fits:
        columns = self.layout.columns(included)
        return Fits(
            origin,
            included,
            self._floored(origin, swept[:, -1, -1]),
            columns.sum(axis=1),
            swept[:, -1, :-1] * columns,
            swept,
        )

    def _floored(self, origin: Ints, squares: Floats) -> Floats:
        """Below this, what is left is rounding error, and all exact fits tie."""
        return np.maximum(squares.T, 1e-11 * self.totals[origin]).T

    def start(self, terms: Bools) -> Fits:
        swept, sound = swept_on(
            self.grams, self.sides, self.totals, self.layout.columns(terms[:1]), self.floors
        )
        self.sound &= sound
        return self._fits(np.arange(len(terms)), terms, swept)

    def toggled(self, fits: Fits, which: Ints, terms: Ints) -> Fits:
        swept, sound = sweep_terms(fits, which, terms, self.layout, self.floors)
        origin = fits.origin[which]
        self.sound[origin[~sound]] = False
        return self._fits(origin, flipped(fits, which, terms), swept)

    def bounds(self, fits: Fits) -> tuple[Floats, Floats]:
        found, doubtful = changes(fits, self.layout, self.floors)
        self.sound[fits.origin[doubtful.any(axis=1)]] = False
        exact = self._floored(fits.origin, fits.swept[:, -1:, -1] + found)
        return exact, exact

    def tests(self) -> tuple[Floats, Floats]:
        full, widths = self.full, self.layout.widths
        variances = full.deviance / np.maximum(self.rows - full.rank, 1)
        found = changes(full, self.layout, self.floors)[0]
        return found / np.maximum(widths, 1) / variances[:, None], np.broadcast_to(
            widths, found.shape
        )

    def keeping(self, included: Bools) -> Fits:
        """Solves each subset afresh, which costs less than many sweeps. `swept` holds only the
        diagonal of each inverse."""
        columns, origin = (
            self.layout.columns(included & self.sound[:, None]),
            np.arange(len(included)),
        )
        rank = columns.sum(axis=1)
        coefficients, diagonals = np.zeros((2, *columns.shape))
        for size in np.unique(rank[self.sound]):
            alike = np.flatnonzero((rank == size) & self.sound)[:, None]
            kept = np.nonzero(columns[alike[:, 0]])[1].reshape(-1, size)
            inverses = np.linalg.inv(
                self.grams[alike[..., None] % len(self.grams), kept[:, :, None], kept[:, None, :]]
            )
            coefficients[alike, kept] = (inverses @ self.sides[alike, kept][..., None])[..., 0]
            diagonals[alike, kept] = inverses.diagonal(axis1=1, axis2=2)
        squares = self._floored(origin, self.totals - np.vecdot(coefficients, self.sides))
        return Fits(origin, included, squares, rank, coefficients, diagonals)
