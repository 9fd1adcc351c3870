"""A numeric matrix that reads the user's arrays where they lie."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Rows, blocks

_PIECE_CELLS = 15_000


class Matrix:
    """Two-dimensional parts side by side, copied only a block of rows at a time."""

    sparse: Any = None

    def __init__(self, parts: Sequence[Floats], length: int) -> None:
        self.parts = [part for part in parts if part.shape[1]]
        self.length = length
        self.width = sum(part.shape[1] for part in self.parts)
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
        if self.by_rows or (len(self.parts) == 1 and isinstance(rows, slice)):
            return self.parts[0][rows]
        return self.fill(rows, self.empty(rows))

    @cached_property
    def columns(self) -> list[Floats]:
        return [column for part in self.parts for column in part.T]


class SparseMatrix(Matrix):
    """For designs that are mostly the zeros of a factor with many levels."""

    def __init__(self, parts: Sequence[Any], length: int) -> None:
        from scipy import sparse

        super().__init__([], length)
        self.sparse = sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
        self.width, self.by_rows = self.sparse.shape[1], True

    def fill(self, rows: Rows, out: Floats) -> Floats:
        out[:] = self[rows]
        return out

    def __getitem__(self, rows: Rows) -> Floats:
        return self.sparse[rows].toarray()
