"""A numeric matrix that reads the user's arrays where they lie."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Rows, blocks

_PIECE_CELLS = 15_000


class Matrix:
    """Two-dimensional parts side by side, copied only a block of rows at a time. `stored` counts
    the numbers that a row holds."""

    def __init__(self, parts: Sequence[Floats], length: int) -> None:
        self.parts = [part for part in parts if part.shape[1]]
        self.length = length
        self.width = self.stored = sum(part.shape[1] for part in self.parts)
        self.by_rows = len(self.parts) == 1 and self.width > 1 and self.parts[0].flags.c_contiguous

    def empty(self, rows: Rows, extra: int = 0) -> Floats:
        """Room for these rows, laid out so that filling it reads memory in order."""
        count = len(range(self.length)[rows]) if isinstance(rows, slice) else len(rows)
        return np.empty((count, self.width + extra), order="C" if self.by_rows else "F")

    def fill(self, rows: Rows, out: Floats) -> Floats:
        start = 0
        for part in self.parts:
            stop = start + part.shape[1]
            if isinstance(rows, slice):
                out[:, start:stop] = part[rows]
            elif part.flags.f_contiguous and out.flags.f_contiguous:
                part.T.take(rows, axis=1, out=out.T[start:stop], mode="clip")
            else:  # in small pieces, whose copies the allocator reuses
                for piece in blocks(len(rows), part.shape[1], _PIECE_CELLS):
                    taken = part.take(rows[piece], axis=0) if self.by_rows else part[rows[piece]]
                    out[piece, start:stop] = taken
            start = stop
        return out

    def __getitem__(self, rows: Rows) -> Floats:
        if len(self.parts) == 1 and isinstance(rows, slice):
            return self.parts[0][rows]
        if self.by_rows and not isinstance(rows, slice):
            return self.parts[0].take(rows, axis=0)
        return self.fill(rows, self.empty(rows))

    def times(self, rows: Rows, slopes: Floats, shift: Floats | None) -> Floats:
        """For slopes as rows, the product of each with these rows, less any `shift`."""
        return slopes @ (self[rows] if shift is None else self[rows] - shift).T

    @cached_property
    def columns(self) -> list[Floats]:
        return [column for part in self.parts for column in part.T]


class SparseMatrix(Matrix):
    """For designs that are mostly the zeros of factors with many levels. `dummies` are their
    sparse parts, each with its span; the other columns are `numbers`, at `places`."""

    def __init__(self, parts: Sequence[Any], length: int) -> None:
        super().__init__([], length)
        ends = [0, *accumulate(part.shape[1] for part in parts)]
        spanned = list(zip((slice(*pair) for pair in pairwise(ends)), parts, strict=True))
        self.dummies = [(span, part) for span, part in spanned if hasattr(part, "tocsr")]
        self.numbers = Matrix([part for part in parts if not hasattr(part, "tocsr")], length)
        self.places = np.delete(np.arange(ends[-1]), np.r_[*(span for span, _ in self.dummies)])
        self.width, self.stored = ends[-1], self.numbers.width + len(self.dummies)
        self.by_rows = True

    def fill(self, rows: Rows, out: Floats) -> Floats:
        out[:, self.places] = self.numbers[rows]
        for span, part in self.dummies:
            out[:, span] = part[rows].toarray()
        return out

    def __getitem__(self, rows: Rows) -> Floats:
        return self.fill(rows, self.empty(rows))

    def times(self, rows: Rows, slopes: Floats, shift: Floats | None) -> Floats:
        own = None if shift is None else shift[self.places]
        products = self.numbers.times(rows, slopes[:, self.places], own)
        is_whole = isinstance(rows, slice) and rows.indices(self.length) == (0, self.length, 1)
        for span, part in self.dummies:
            products += ((part if is_whole else part[rows]) @ slopes[:, span].T).T
            if shift is not None:
                products -= (slopes[:, span] @ shift[span])[:, None]
        return products
