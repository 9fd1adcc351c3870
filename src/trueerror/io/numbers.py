"""Columns of numbers, however they are dressed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from trueerror.errors import InputError
from trueerror.io.cells import SAMPLE, RawColumn, RawTable, first, raw
from trueerror.io.missing import blanked
from trueerror.io.options import option

_OTHER = {".": ",", ",": "."}
_GAP = " \xa0\u2009\u202f"
_SYMBOL = r"(?:[A-Z]{0,2}\$|\p{Sc}|%|USD|EUR|GBP|CHF|JPY)"
_NUMBER_LIKE = rf"^[-+−(]?{_SYMBOL}?[{_GAP}]*[-+−(]?[.,]?\d[\d.,'’{_GAP}]*(?:[eE][-+]?\d+)?"
_NO_DIGITS = r"^[-+]?(?i:inf|infinity)$|^#[A-Z/0]+[!?]$"  # infinity, or a spreadsheet's error
_EXACT_INTEGERS = 2**53


@dataclass
class Marks:
    """What is known of the decimal mark from outside a column."""

    given: str | None
    table: RawTable | None = None

    def candidates(self, cells: pa.ChunkedArray) -> str:
        if self.given:
            return self.given
        in_workbook = self.table is not None and self.table.delimiter is None
        # A workbook's true numbers are written with points, which never group thousands.
        return "." if in_workbook and _has(cells, ".") else ".,"

    def settle(self, mark: str) -> str | None:
        """The decimal mark, given cells like 1.234 or 1,234 that are written with `mark`."""
        delimiter = self.table.delimiter if self.table else None
        if mark == "." and delimiter != ";":
            if "," not in self._proven:
                return "."
            if delimiter == ",":
                return "." if "." in self._proven else None
        return next(iter(self._proven)) if len(self._proven) == 1 else None

    @cached_property
    def _proven(self) -> set[str]:
        """The marks under which alone the top of some column reads as numbers."""
        proven = set()
        for column in self.table.columns if self.table else ():
            cells = _undress(blanked(column[:SAMPLE]))
            fits = [mark for mark in ".," if pc.all(_valid(cells, mark)).as_py()]
            if len(fits) == 1:
                proven.add(fits[0])
        return proven


def as_numbers(column: RawColumn, marks: Marks) -> pd.Series | None:
    """The column as numbers, or None if it is not meant to be numbers."""
    cells = column.cells
    if not _has_digits(cells):
        distinct = blanked(cells.unique())
        if distinct.null_count == len(distinct):
            return pd.Series(np.full(len(cells), np.nan))
        return None
    cells = blanked(cells)
    if (numbers := bare_numbers(cells, marks)) is not None:
        return numbers
    distinct, counts = cells.drop_null().value_counts().flatten()
    alike = pc.match_substring_regex(
        distinct, rf"{_NUMBER_LIKE}\)?(?:{_SYMBOL})?[)-]?$|{_NO_DIGITS}"
    )
    if 2 * counts.filter(alike).to_numpy().sum() >= counts.to_numpy().sum():
        return _dressed(column, cells, marks)
    _refuse_units(column, cells, distinct)
    return None


def _has_digits(cells: pa.ChunkedArray) -> bool:
    return any((raw(chunk) - ord("0") < 10).any() for chunk in cells.chunks)


def bare_numbers(cells: pa.ChunkedArray, marks: Marks) -> pd.Series | None:
    """The fast way, for cells that hold digits, a sign and a decimal mark and nothing else."""
    for mark in marks.given or ".,":
        try:
            numbers = _convert(cells, mark)
        except pa.ArrowInvalid:
            continue
        if marks.given or numbers.dtype.kind != "f" or not _may_be_thousands(cells, mark):
            return numbers
        return numbers if marks.settle(mark) == mark else None
    return None


def _may_be_thousands(cells: pa.ChunkedArray, mark: str) -> bool:
    pattern = rf"^[-+]?(?:[1-9]\d{{0,2}}[{mark}]\d{{3}}|\d+)$"
    parts = (cells[:SAMPLE], cells)
    fits = all(pc.all(pc.match_substring_regex(p, pattern), min_count=0).as_py() for p in parts)
    return fits and _has(cells, mark)


def _dressed(column: RawColumn, cells: pa.ChunkedArray, marks: Marks) -> pd.Series:
    """Numbers with symbols or grouped digits. Any cell that is not one is an error."""
    bare = _undress(cells)
    valid = {mark: _valid(bare, mark) for mark in marks.candidates(bare)}
    fits = [mark for mark in valid if pc.all(valid[mark]).as_py()]
    if not fits:
        row = first(pc.invert(max(valid.values(), key=lambda mask: pc.sum(mask).as_py())))
        has_comma = not marks.given and "," in bare[row].as_py()
        hint = f" If commas mark decimals, pass {option('decimal', ',')}." if has_comma else ""
        raise InputError(
            f"{column.cite(row)}, which is not a number like the others. Mend it, leave it out "
            f"with {option('skip', [int(column.lines[row])])}, or read the column as text with "
            f"{option('text', [column.name])}.{hint}"
        )
    mark = fits[0]
    if len(fits) > 1 and (row := first(pc.match_substring_regex(bare, "[.,]"))) >= 0:
        settled = marks.settle("." if "." in bare[row].as_py() else ",")
        if settled is None:
            raise InputError(
                f"{column.cite(row)}, which could be thousands or decimals. Name the decimal mark "
                f"with {option('decimal', '.')} or {option('decimal', ',')}."
            )
        mark = settled
    bare = pc.replace_substring_regex(bare, f"[{_OTHER[mark]}'’{_GAP}]", "")
    if _shared_symbol(column, cells, bare) == "%":
        # Moving the exponent rounds once; dividing by 100 would round twice.
        plain = pc.match_substring_regex(bare, r"^[^a-zA-Z]+$")
        shifted = pc.if_else(plain, pc.binary_join_element_wise(bare, "e-2", ""), bare)
        return _convert(shifted, mark) / np.where(plain.fill_null(True).to_numpy(), 1, 100)
    return _convert(bare, mark)


def _undress(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without currency or percent signs, and with any minus in front."""
    for pattern, replacement in (
        (rf"^([-+−(]?){_SYMBOL}[{_GAP}]*", r"\1"),
        (rf"[{_GAP}]*{_SYMBOL}(\)?)$", r"\1"),
        (r"^(?:\((.+)\)|(.+)-|−(.+))$", r"-\1\2\3"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _valid(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    group = f"[{_OTHER[mark]}'’{_GAP}]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{lakhs})"
    number = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    return pc.match_substring_regex(cells, rf"(?i)^[-+]?(?:{number}|inf|infinity)$")


def _shared_symbol(column: RawColumn, cells: pa.ChunkedArray, bare: pa.ChunkedArray) -> str | None:
    """The column's one currency or percent sign. A currency may be left off; a percent not."""
    symbols = pc.struct_field(pc.extract_regex(cells, f"(?P<symbol>{_SYMBOL})"), 0)
    if (at := first(symbols.is_valid())) < 0:
        return None
    symbol: str = symbols[at].as_py()
    if symbol == "%":
        nonzero = pc.match_substring_regex(bare, "[1-9]")
        symbols = pc.if_else(nonzero, symbols.fill_null(""), None)
    if (row := first(pc.not_equal(symbols, symbol))) >= 0:
        raise InputError(
            f"{column.cite(row)}, but {cells[at].as_py()!r} in {column.unit} {column.lines[at]}. "
            "Write the whole column in one unit."
        )
    return symbol


def _refuse_units(column: RawColumn, cells: pa.ChunkedArray, distinct: pa.Array) -> None:
    """Stop measurements such as 12 kg from becoming a factor."""
    pattern = rf"{_NUMBER_LIKE}[{_GAP}]*(?P<unit>[\pL°][\pL\pN°/.]{{0,9}})$"
    units = pc.struct_field(pc.extract_regex(distinct, pattern), 0)
    commonest = max(units.drop_null().value_counts().field(1).to_pylist(), default=0)
    if commonest > 2 and 2 * commonest >= len(distinct):
        raise InputError(
            f"{column.cite(first(pc.match_substring_regex(cells, pattern)))}: a number with a "
            f"unit. Remove the units, or read it as text with {option('text', [column.name])}."
        )


def _has(cells: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _convert(cells: pa.ChunkedArray, mark: str) -> pd.Series:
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
