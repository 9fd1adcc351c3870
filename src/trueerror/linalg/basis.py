"""A design's columns, shifted so that their products lose few digits."""

from functools import cached_property

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Rows, blocks
from trueerror.data.matrix import Matrix
from trueerror.execution.threads import each_of, sum_of

_ROWS_FOR_SHIFT = 128
# Columns within this many standard deviations of zero lose under three digits if the shift is
# taken off their predictions instead, which spares a copy of the rows.
_NEAR_ZERO = 1_000
_KEPT_CELLS = 2 * BATCH_CELLS


class Basis:
    """Blocks of [1, X − shift, y − centre]; the ones and shifts only with an intercept.

    A basis derived from another has that one's `centre`, and `back` maps its coefficients to the
    other's. `null` then holds, as columns, the directions that the rows cannot tell apart.
    """

    def __init__(self, matrix: Matrix, intercept: bool, y: Floats, weights: Floats | None) -> None:
        self.matrix, self.intercept, self.y, self.prior_weights = matrix, intercept, y, weights
        self.length, self.width = matrix.length, matrix.width + intercept
        self.shift, self.centre = np.zeros(matrix.width), 0.0
        self.back: Floats | None = None
        self.null = np.empty((self.width, 0))
        self.redundant: list[int] = []
        self.is_far = False
        if intercept:
            # Any value near the mean will do.
            some = slice(None, None, -(-self.length // _ROWS_FOR_SHIFT))
            rows = matrix[some]
            offsets = rows - rows[0]  # so that a constant column becomes exactly zero
            drift = offsets.sum(axis=0) / len(rows)
            variances = np.einsum("np,np->p", offsets, offsets) / len(rows) - drift**2
            self.shift, self.centre = rows[0] + drift, float(y[some].sum()) / len(rows)
            self.is_far = not (self.shift**2 <= _NEAR_ZERO**2 * variances).all()

    @cached_property
    def weights(self) -> Floats:
        return np.ones(self.length) if self.prior_weights is None else self.prior_weights

    def slices(self) -> list[slice]:
        return list(blocks(self.length, self.width, least=4 * self.width))

    def block(self, rows: Rows) -> Floats:
        block = self.matrix.empty(rows, extra=self.intercept + 1)
        self.matrix.fill(rows, block[:, int(self.intercept) : -1])
        block[:, -1] = self.y[rows]
        if self.intercept:
            block[:, 0] = 1
            block -= self._origin
        elif self.centre:
            block[:, -1] -= self.centre
        return block

    @cached_property
    def _origin(self) -> Floats:
        return np.concatenate([[0], self.shift, [self.centre]])

    def weighted(self, rows: Rows) -> Floats:
        block = self.block(rows)
        if self.prior_weights is not None:
            block *= np.sqrt(self.prior_weights[rows])[:, None]
        return block

    def columns(self, rows: Rows = slice(None)) -> Floats:
        """A block without y, not to be written to. All rows are kept if they are few."""
        is_small = self.length * self.width <= _KEPT_CELLS or self.length <= self.width
        return self._kept[rows] if is_small else self.block(rows)[:, :-1]

    @cached_property
    def _kept(self) -> Floats:
        return self.block(slice(None))[:, :-1]

    @cached_property
    def _squares(self) -> Floats:
        return np.square(self.columns())

    @cached_property
    def gram(self) -> Floats:
        """Of the weighted blocks, y included."""
        limits.require_solvable(self.matrix.width)
        return sum_of(lambda rows: gram_of(self.weighted(rows)), self.slices())

    def products(self, weights: Floats) -> Floats:
        """XᵀWX for other weights, without y."""
        limits.require_solvable(self.matrix.width)
        roots = np.sqrt(weights)[:, None]
        return sum_of(lambda rows: gram_of(self.columns(rows) * roots[rows]), self.slices())

    def sums(self, values: Floats) -> Floats:
        """Each column times `values`, one a row on their last axis."""
        return sum_of(lambda rows: values[..., rows] @ self.columns(rows), self.slices())

    def variances_under(self, weights: Floats) -> Floats:
        """Of the matrix's columns, for weights on the last axis. It needs an intercept."""

        def moments(rows: slice) -> Floats:
            columns, own = self.columns(rows), weights[..., rows]
            squares = self._squares if len(columns) == self.length else np.square(columns)
            return np.array([own @ columns, own @ squares])

        return variances_from(*sum_of(moments, self.slices()))

    @property
    def magnitudes(self) -> Floats:
        """About the columns' norms before the shift, which set the size of their rounding."""
        squares = self.gram.diagonal()[:-1].copy()
        squares[int(self.intercept) :] += self.shift**2 * self.gram[0, 0]
        return np.sqrt(np.where(squares > 0, squares, 1.0))

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.prior_weights))

    @cached_property
    def _variances(self) -> Floats:
        if not self.intercept:
            return Basis(self.matrix, True, self.y, self.prior_weights)._variances
        if self.width > self.length or self.matrix.stored < self.matrix.width:
            return self.variances_under(self.weights)
        return variances_from(self.gram[0, :-1], self.gram.diagonal()[:-1])

    @property
    def is_constant(self) -> Bools:
        return self._variances <= 0

    @property
    def variances(self) -> Floats:
        """Of the matrix's columns. A constant one has 1, so that standardising leaves it be."""
        return np.where(self.is_constant, 1.0, self._variances)

    def derived(self, back: Floats) -> "Basis":
        columns = np.empty((self.length, back.shape[1]))
        each_of(lambda r: np.matmul(self.block(r)[:, :-1], back, out=columns[r]), self.slices())
        basis = Basis(Matrix([columns], self.length), False, self.y, self.prior_weights)
        basis.back, basis.centre = back, self.centre
        return basis

    def times(self, rows: Rows, coefficients: Floats) -> Floats:
        """For coefficients as rows, the product of each with these rows."""
        slopes = coefficients[:, int(self.intercept) :]
        products = self.matrix.times(rows, slopes, self.shift if self.is_far else None)
        if self.intercept:
            products += (coefficients[:, 0] - (0 if self.is_far else slopes @ self.shift))[:, None]
        return products

    def predict(self, coefficients: Floats) -> Floats:
        """The same for all rows, with the centre put back."""
        matrix = self.matrix
        predictions = np.empty((len(coefficients), matrix.length))

        def fill(rows: slice) -> None:
            np.add(self.times(rows, coefficients), self.centre, out=predictions[:, rows])

        each_of(fill, blocks(matrix.length, max(matrix.stored, len(coefficients)), least=256))
        return predictions


def gram_of(block: Floats) -> Floats:
    return block.T @ block


def variances_from(sums: Floats, squares: Floats) -> Floats:
    """From weighted sums of a basis's columns and of their squares, the ones coming first."""
    return squares[..., 1:] / sums[..., :1] - (sums[..., 1:] / sums[..., :1]) ** 2
