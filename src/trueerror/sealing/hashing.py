"""Hashes of keys and rows. They decide the sides, so they must never change.

They depend on values alone: not on a column's type, the columns' order or a library's version.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueerror.data.arrays import Floats, blocks

Hashes = NDArray[np.uint64]


def mix(values: Hashes) -> Hashes:
    """SplitMix64's output function."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    values ^= values >> np.uint64(31)
    return values


def uniform(hashes: Hashes, seed: int) -> Floats:
    """A number from 0 up to 1 for each hash."""
    return (mix(hashes ^ mix(np.array([seed % 2**64], np.uint64))) >> np.uint64(11)) / 2.0**53


def is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in tests)


def as_text(column: Any) -> Any:
    """Values as a file would spell them, so that 7, 7.0, "7" and "7.0" are one key."""
    column = _decoded(column)
    if is_text(column.type):
        text = pc.ascii_trim_whitespace(column.cast(pa.large_string()))
        if pc.any(pc.match_substring(text, ".0")).as_py():
            text = pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
    elif pa.types.is_integer(column.type):
        text = column.cast(pa.large_string())
    else:
        text = pa.array(map(_spelled, column.to_pylist()), pa.large_string())
    text = text.fill_null("")
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _decoded(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _spelled(value: Any) -> str:
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def text_hashes(text: Any) -> Hashes:
    """The sum of a hash of each UTF-8 byte with its place, which NumPy can do for all at once."""
    _, offsets, data = text.buffers()
    offsets = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    data, hashes = np.frombuffer(data or b"", np.uint8), np.empty(len(text), np.uint64)
    for block in blocks(len(text), 8 * (len(data) // max(len(text), 1) + 1)):
        ends = offsets[block.start : block.stop + 1]
        places = np.arange(ends[0], ends[-1]) - np.repeat(ends[:-1], np.diff(ends))
        sums = np.zeros(len(places) + 1, np.uint64)
        np.cumsum(mix((256 * places + data[ends[0] : ends[-1]]).view(np.uint64)), out=sums[1:])
        hashes[block] = np.diff(sums[ends - ends[0]])
    return hashes


def row_hashes(rows: Any, names: Iterable[str], rounded: bool = False) -> Hashes:
    """Of the content of these columns. If `rounded`, numbers count to about seven digits."""
    total = np.zeros(len(rows), np.uint64)
    for name in names:
        cells = _cell_hashes(rows[name], rounded)
        salt = text_hashes(pa.array([name], pa.large_string()))
        for block in blocks(len(rows), 8):
            total[block] += mix(cells[block] ^ salt)
    return total


def _cell_hashes(column: Any, rounded: bool) -> Hashes:
    column = _decoded(column)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    if not is_number(column.type):
        return text_hashes(as_text(column))
    numbers = column.cast(pa.float64(), safe=False).to_numpy() + 0.0  # -0.0 becomes 0.0
    if rounded:
        with np.errstate(over="ignore"):
            numbers = numbers.astype(np.float32).astype(float)
    bits = numbers.view(np.uint64)
    bits[np.isnan(numbers)] = 0x7FF8 << 48
    return bits
