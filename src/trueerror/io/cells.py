"""A table's cells as text, each row with the line it came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueerror.io import limits

Row = tuple[int, list[str]]  # a line number, from 1, and its cells

SPACES = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
SAMPLE = 200  # rows that are looked at to make a first guess
_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.int64]
    delimiter: str | None  # None for a workbook

    @property
    def unit(self) -> str:
        return "row" if self.delimiter is None else "line"

    def without_empty_rows(self, skip: frozenset[int]) -> "RawTable":
        empty = np.ones(len(self.lines), dtype=bool)
        for column in self.columns:
            if not empty.any():
                break
            empty &= pc.equal(trim(column), "").to_numpy()
        keep = ~(empty | np.isin(self.lines, list(skip)))
        if keep.all():
            return self
        mask = pa.array(keep)
        return replace(self, columns=[c.filter(mask) for c in self.columns], lines=self.lines[keep])


@dataclass(frozen=True)
class RawColumn:
    name: str
    cells: pa.ChunkedArray
    lines: NDArray[np.int64]
    unit: str

    def cite(self, row: int) -> str:
        """The start of a message about one cell."""
        cell = self.cells[row].as_py().strip(SPACES)[:60]
        return f"Column {self.name!r} has {cell!r} in {self.unit} {self.lines[row]}"


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, SPACES)


def raw(cells: pa.Array) -> NDArray[np.uint8]:
    """The bytes that hold the cells, end to end. A slice shares those of the whole array."""
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)


def first(mask: pa.Array) -> int:
    """The position of the first true value, or -1."""
    return int(pc.index(mask, True).as_py())


def filled(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if cell.strip(SPACES)]


def gather(header: list[str], rows: Iterable[Row], delimiter: str | None) -> RawTable:
    """Rows turned into columns, in batches so that few Python strings are alive at once."""
    width = len(header)
    rows = iter(rows)
    chunks: list[list[pa.Array]] = [[] for _ in header]
    lines: list[int] = []
    while batch := list(islice(rows, max(SAMPLE, _BATCH_CELLS // width))):
        lines += (line for line, _ in batch)
        limits.check(len(lines) * width, limits.CELLS, "cells")
        columns = zip_longest(header, *(cells for _, cells in batch), fillvalue="")
        for chunk, cells in zip(chunks, columns, strict=False):
            chunk.append(pa.array(cells[1:], pa.string()))
    arrays = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    return RawTable(header, arrays, np.array(lines, dtype=np.int64), delimiter)
