"""From bare digits to integers or correctly rounded floats."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from trueerror.io.grid import SAMPLE, raw

_EXACT_INTEGERS = 2**53


def convert(cells: pa.ChunkedArray, mark: str) -> pd.Series:
    """Integers if all are written so, else floats; text where either would lose digits.

    Raises `ArrowInvalid` if a cell is not a bare number with this decimal mark.
    """
    may_be_whole = True
    if len(cells) > 10 * SAMPLE:
        top = pa.chunked_array([cells[:SAMPLE].to_pylist()], pa.string())
        _cast(top, mark, np.float64)  # a cast that fails is slow, so fail early
        may_be_whole = _whole(top)
    if not (may_be_whole and _whole(cells)):
        return pd.Series(_cast(cells, mark, np.float64), copy=False)
    if not cells.null_count:
        try:
            return pd.Series(_cast(cells, ".", np.int64), copy=False)
        except pa.ArrowInvalid:  # a plus sign, or too many digits
            pass
    floats = _cast(cells, ".", np.float64)
    if (np.abs(floats) >= _EXACT_INTEGERS).any():
        return cells.to_pandas()
    return pd.Series(floats if cells.null_count else floats.astype(np.int64))


def _whole(cells: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "+-")), min_count=0).as_py())


def _cast(cells: pa.ChunkedArray, mark: str, dtype: DTypeLike) -> NDArray[np.generic]:
    """Chunk by chunk, which stays in the cache and gives an array that can be written to."""
    values = np.empty(len(cells), dtype)
    kind = pa.from_numpy_dtype(values.dtype)
    at = 0
    for chunk in cells.chunks:
        pointed = chunk if mark == "." else _swap_marks(chunk)
        values[at : at + len(chunk)] = pointed.cast(kind).to_numpy(zero_copy_only=False)
        at += len(chunk)
    return values


def _swap_marks(cells: pa.Array) -> pa.Array:
    """Commas become points, and points commas so that they fail to parse."""
    text = raw(cells)
    is_mark = (text == ord(",")) | (text == ord("."))
    swapped = text ^ (is_mark * np.uint8(ord(",") ^ ord(".")))
    buffers = [*cells.buffers()[:2], pa.py_buffer(swapped)]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
