"""`read`: from a path to a data frame."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from trueerror.errors import InputError, unknown
from trueerror.io import delimited, layout, missing, parquet, source, workbook
from trueerror.io.cells import RawColumn, RawTable
from trueerror.io.meaning import Interpreter
from trueerror.io.numbers import Marks
from trueerror.io.options import ReadOptions

Wanted = Iterable[str] | Callable[[list[str]], Iterable[str]] | None

_ROWS_WORTH_THREADS = 20_000
_ZIP = b"PK\x03\x04"


def read(
    path: str | Path,
    *,
    columns: Wanted = None,
    time: str | None = None,
    text: Iterable[str] = (),
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | bool | None = None,
    skip: Iterable[int] = (),
    keep_totals: bool = False,
    spare: bool = False,
    na: Iterable[str | float] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table from delimited text, gzip, xlsx, or Parquet in a file or a folder of parts.

    "-" is standard input.

    What the file leaves ambiguous raises an `InputError` that names the option to settle it.

    Args:
        columns: The names to return, or a function from all the names to those. Faults in other
            columns are ignored. The `time` and `text` columns are always returned.
        time: A column of dates or numbers.
        text: Columns to keep as written, such as identifiers.
        sheet: A workbook's sheet, by name or by number from 1.
        delimiter: The character between cells.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy", "mdy" or "ymd".
        header: The line that holds the column names, from 1. False if there are none, which
            gives x0, x1…; True if there are, though they look like data.
        skip: Lines to leave out, from 1.
        keep_totals: Keep rows that look like totals.
        spare: Beside `columns`, return every other column that has no fault.
        na: Further values that mean missing, such as [-200]. Without any, a number that looks like
            such a code is refused; [] keeps it.
        encoding: Of text that is not UTF-8, UTF-16 or Windows-1252, such as "cp1251".
    """
    delimiter = {"tab": "\t", r"\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    options = ReadOptions(delimiter, decimal, date_order, header, frozenset(_several(skip)))
    text, absent = _several(text), [] if na is None else _several(na)
    roles = text if time is None else [time, *text]
    interpreter = Interpreter(
        time, frozenset(text), Marks(decimal), date_order, tuple(map(str, absent))
    )
    choose = partial(_choose, columns, roles, spare)
    location = Path(path).expanduser()
    try:
        data = location if str(path) != "-" and location.is_dir() else source.load(path)
        if sheet is not None and (isinstance(data, Path) or data[:4] != _ZIP):
            raise InputError(f"{str(path)!r} is not an xlsx workbook, so it has no sheets.")
        if isinstance(data, Path) or data[:4] == data[-4:] == b"PAR1":
            if options.header_line or header is False or options.skip:
                raise InputError("A Parquet file has no lines, so header and skip do not apply.")
            parts = parquet.Parts(data)
            used, spares = choose(parts.names)
            values = parts.load([*used, *spares], replace(interpreter, marks=Marks(".")))
            frame = _frame(values, used, spares, parts.length)
        else:
            if data[:4] == _ZIP:
                table = workbook.split(data, sheet, options)
            else:
                data = source.as_utf8(data, encoding)
                table = delimited.split(data, options)
            del data
            table = table.without_empty_rows(options.skip)
            frame, used = _interpret(table, choose, interpreter, options.skip, keep_totals)
    except MemoryError:
        raise InputError(f"There is not enough memory to read {str(path)!r}.") from None
    if na is None or (absent and not missing.numbers_among(absent)):
        missing.refuse_sentinels(frame, (name for name in used if name != time))
    frame = missing.with_gaps(frame, absent, kept=text)
    if str(path) != "-":  # so that a result made from it is never saved over it
        frame.attrs["source"] = str(location.absolute())
    return frame


def _several(items: Any) -> list[Any]:
    """A lone name or number is a list of one."""
    return [items] if isinstance(items, str | int | float) else list(items)


def _choose(
    columns: Wanted, roles: list[str], spare: bool, names: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that must be read, and those that are read if they can be."""
    wanted = names if columns is None else columns(list(names)) if callable(columns) else columns
    used, counts = dict.fromkeys([*_several(wanted), *roles]), Counter(names)
    for name in used:
        if not counts[name]:
            raise unknown("column", name, names)
        if counts[name] > 1:
            raise InputError(f"{counts[name]} columns are named {name!r}. Give each its own name.")
    return list(used), [name for name in names if spare and name not in used and counts[name] == 1]


def _interpret(
    table: RawTable,
    choose: Callable[[list[str]], tuple[list[str], list[str]]],
    interpreter: Interpreter,
    skip: frozenset[int],
    keep_totals: bool,
) -> tuple[pd.DataFrame, list[str]]:
    if not len(table.lines):
        raise InputError("The file has column names but no rows.")
    layout.refuse_repeated_header(table, skip)
    if not keep_totals:
        layout.refuse_labelled_totals(table, skip)
    named = layout.named_columns(table)
    used, spares = choose([name for name, _ in named])
    places = dict(named)
    interpreter = replace(interpreter, marks=replace(interpreter.marks, table=table))

    def values(name: str) -> pd.Series:
        return interpreter.of(RawColumn(name, table.columns[places[name]], table.lines, table.unit))

    frame = _frame(values, used, spares, len(table.lines))
    if not keep_totals:
        layout.refuse_sums(table, frame, skip)
    return frame, used


def _frame(
    values: Callable[[str], pd.Series], used: list[str], spares: list[str], length: int
) -> pd.DataFrame:
    def if_sound(name: str) -> pd.Series | None:
        with suppress(InputError):
            return values(name)
        return None

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if length > _ROWS_WORTH_THREADS else map
        found = zip([*used, *spares], [*each(values, used), *each(if_sound, spares)], strict=True)
        # Without their indexes, which pandas would copy each column to align.
        series = {name: column.array for name, column in found if column is not None}
    return pd.DataFrame(series, index=pd.RangeIndex(length), copy=False)
