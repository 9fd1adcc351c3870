"""A design's columns, arranged so that their Gram matrix loses few digits."""

from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Bools, Floats, Rows, blocks
from trueerror.data.matrix import Matrix

WELL_CONDITIONED = 1e5  # a Gram matrix of this condition number leaves eleven digits
# A column is redundant if rounding its inputs at about 15 digits could account for what it adds.
_REDUNDANT = 1e-13
_ROWS_FOR_SHIFT = 128
# Columns within this many standard deviations of zero lose under three digits if the shift is
# applied to their products instead, which spares a pass over the rows.
_NEAR_ZERO = 25


class Basis:
    """Blocks of [1, X − shift, y − centre]; the ones and shifts only with an intercept.

    A basis derived from another has that one's `centre`, and `back` maps its coefficients to the
    other's. `null` then holds, as columns, the directions that the rows cannot tell apart.
    """

    def __init__(self, matrix: Matrix, intercept: bool, y: Floats, weights: Floats | None) -> None:
        self.matrix, self.intercept, self.y, self.weights = matrix, intercept, y, weights
        self.length, self.width = matrix.length, matrix.width + intercept
        self.shift, self.centre = np.zeros(matrix.width), 0.0
        self.back: Floats | None = None
        self.null = np.empty((self.width, 0))
        self.redundant: list[int] = []
        self.defers_shift = False
        if intercept:
            # Any value near the mean will do.
            some = slice(None, None, max(1, self.length // _ROWS_FOR_SHIFT))
            rows = matrix[some]
            offsets = rows - rows[0]  # so that a constant column becomes exactly zero
            drift = offsets.sum(axis=0) / len(rows)
            variances = np.einsum("np,np->p", offsets, offsets) / len(rows) - drift**2
            self.shift, self.centre = rows[0] + drift, float(y[some].sum()) / len(rows)
            self.defers_shift = bool((self.shift**2 <= _NEAR_ZERO**2 * variances).all())

    def on(self, matrix: Matrix) -> "Basis":
        """The same columns for other rows."""
        other = Basis(matrix, False, np.zeros(matrix.length), None)
        other.intercept, other.width = self.intercept, self.width
        other.shift, other.centre, other.defers_shift = self.shift, self.centre, self.defers_shift
        return other

    def slices(self) -> list[slice]:
        return list(blocks(self.length, self.width, least=4 * self.width))

    def block(self, rows: Rows, shifted: bool = True) -> Floats:
        block = self.matrix.empty(rows, extra=self.intercept + 1)
        columns = self.matrix.fill(rows, block[:, int(self.intercept) : -1])
        if self.intercept:
            block[:, 0] = 1
            if shifted:
                columns -= self.shift
        np.subtract(self.y[rows], self.centre, out=block[:, -1])
        return block

    def weighted(self, rows: Rows, shifted: bool = True) -> Floats:
        block = self.block(rows, shifted)
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows])[:, None]
        return block

    def for_products(self, rows: Rows) -> Any:
        """A weighted block, perhaps sparse, whose Gram matrices must go through `finished`."""
        if not self.is_sparse:
            return self.weighted(rows, shifted=not self.defers_shift)
        return self._sparse_block[rows]

    def finished(self, grams: Floats) -> Floats:
        if self.defers_shift:
            grams[..., 1:-1, :] -= self.shift[:, None] * grams[..., :1, :]
            grams[..., :, 1:-1] -= self.shift * grams[..., :, :1]
        return grams

    @property
    def is_sparse(self) -> bool:
        return self.matrix.sparse is not None and (self.defers_shift or not self.intercept)

    @cached_property
    def _sparse_block(self) -> Any:
        from scipy import sparse

        parts = [np.ones((self.length, 1))] * self.intercept + [
            self.matrix.sparse,
            (self.y - self.centre)[:, None],
        ]
        block = sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
        return block if self.weights is None else sparse.diags_array(np.sqrt(self.weights)) @ block

    @cached_property
    def gram(self) -> Floats:
        limits.require_solvable(self.matrix.width)
        parts = [slice(None)] if self.is_sparse else self.slices()
        return self.finished(np.asarray(sum(gram_of(self.for_products(rows)) for rows in parts)))

    @cached_property
    def is_well_conditioned(self) -> bool:
        if self.width >= self.length:
            return False
        gram = self.gram[:-1, :-1]
        varied = (np.sqrt(gram.diagonal()) > 1e-9 * self.magnitudes).all()
        return bool(varied) and condition(gram) < WELL_CONDITIONED

    @property
    def magnitudes(self) -> Floats:
        """About the columns' norms before the shift, which set the size of their rounding."""
        squares = self.gram.diagonal()[:-1].copy()
        squares[int(self.intercept) :] += self.shift**2 * self.gram[0, 0]
        return np.sqrt(np.where(squares > 0, squares, 1.0))

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def _variances(self) -> Floats:
        weights = np.ones(self.length) if self.weights is None else self.weights
        shares, first = weights / weights.sum(), self.matrix[:1]
        origin = self.shift if self.intercept else first
        sums = np.zeros((2, self.matrix.width))
        for rows in self.slices():
            offsets = self.matrix[rows] - origin
            sums += shares[rows] @ offsets, shares[rows] @ np.square(offsets)
        return sums[1] - sums[0] ** 2

    @property
    def is_constant(self) -> Bools:
        return self._variances <= 0

    @property
    def variances(self) -> Floats:
        """Of the matrix's columns. A constant one has 1, so that standardising leaves it be."""
        return np.where(self.is_constant, 1.0, self._variances)

    @cached_property
    def conditioned(self) -> "Basis":
        """This basis if it is safe, or else orthonormal columns that span the same space."""
        if self.is_well_conditioned:
            return self
        sizes, triangle = self.magnitudes, np.empty((0, self.width))
        for rows in self.slices():
            stacked = np.vstack([triangle, self.weighted(rows)[:, :-1]])
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        back, null, redundant = _orthonormalised(triangle / sizes)
        derived = self.derived(back / sizes[:, None])
        derived.null, derived.redundant = null / sizes[:, None], redundant
        return derived

    def rotated(self, scales: Floats, penalty: float) -> "Basis":
        """The principal axes of the columns divided by `scales`: at most one a row. A ridge
        penalty is the same on them as on the scaled columns."""
        free = int(self.intercept)
        scaled = self.block(slice(None))[:, free:-1] / scales
        if self.length < self.width and np.vdot(scaled, scaled) < 1e7 * penalty:
            # The rows' own Gram matrix is far smaller, and its rounding is lost in the penalty.
            squares, directions = np.linalg.eigh(scaled @ scaled.T)
            used = squares > 1e-14 * squares[-1]
            axes = (directions[:, used] / np.sqrt(squares[used])).T @ scaled
        else:
            _, sizes, axes = np.linalg.svd(scaled, full_matrices=False)
            axes = axes[sizes > 1e-15 * sizes[0]]
        back = np.eye(self.width, free + len(axes))
        back[free:, free:] = axes.T / scales[:, None]
        return self.derived(back)

    def derived(self, back: Floats) -> "Basis":
        columns = np.empty((self.length, back.shape[1]))
        for rows in self.slices():
            columns[rows] = self.block(rows)[:, :-1] @ back
        basis = Basis(Matrix([columns], self.length), False, self.y, self.weights)
        basis.back, basis.centre = back, self.centre
        return basis

    def times(self, rows: Rows, coefficients: Floats, centre: float | None = None) -> Floats:
        """For coefficients as rows, the predictions of each for these rows."""
        slopes, level = (
            coefficients[:, int(self.intercept) :],
            self.centre if centre is None else centre,
        )
        columns = self.matrix.sparse[rows] if self.is_sparse else self.matrix[rows]
        if self.intercept and not self.defers_shift:
            columns = columns - self.shift
        predictions = slopes @ columns.T
        if self.intercept:
            deferred = slopes @ self.shift if self.defers_shift else 0
            predictions += (coefficients[:, 0] - deferred + level)[:, None]
        elif level:
            predictions += level
        return predictions

    def predict(self, coefficients: Floats) -> Floats:
        parts = [self.times(rows, coefficients) for rows in self.slices()]
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def gram_of(block: Any) -> Floats:
    product = block.T @ block
    return product if isinstance(product, np.ndarray) else product.toarray()


def condition(gram: Floats) -> float:
    """The condition number once the diagonal is scaled to ones."""
    if not len(gram):
        return 1.0
    norms = np.sqrt(gram.diagonal())
    spectrum = np.linalg.eigvalsh(gram / np.outer(norms, norms))
    return float(spectrum[-1] / spectrum[0]) if spectrum[0] > 0 else np.inf


def _orthonormalised(columns: Floats) -> tuple[Floats, Floats, list[int]]:
    """Gram–Schmidt in the formula's order, so that of two equal columns the later is redundant."""
    height, width = columns.shape
    axes, recipes = np.zeros((height, height)), np.zeros((height, width))
    null, redundant, rank = [], [], 0
    for position, rest in enumerate(columns.T.copy()):
        recipe = np.eye(1, width, position)[0]
        for _ in range(2):  # the second pass removes the first one's rounding error
            overlap = axes[:rank] @ rest
            rest, recipe = rest - overlap @ axes[:rank], recipe - overlap @ recipes[:rank]
        size = np.linalg.norm(rest)
        if rank < height and size > _REDUNDANT * np.linalg.norm(recipe):
            axes[rank], recipes[rank] = rest / size, recipe / size
            rank += 1
        else:
            null.append(recipe)
            redundant.append(position)
    return recipes[:rank].T, np.reshape(null, (-1, width)).T, redundant
