"""`read`: from a path to a data frame."""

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
from trueerror.io import delimited, layout, parquet, source, workbook
from trueerror.io.cells import RawColumn, RawTable
from trueerror.io.layout import named_columns, refuse_duplicates
from trueerror.io.meaning import Interpreter
from trueerror.io.numbers import Marks
from trueerror.io.options import ReadOptions

Wanted = Iterable[str] | Callable[[list[str]], Iterable[str]] | None

_ROWS_WORTH_THREADS = 20_000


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
    header: int | None = None,
    skip: Iterable[int] = (),
    keep_totals: bool = False,
    spare: bool = False,
) -> pd.DataFrame:
    """Read a table from delimited text, gzip, xlsx or Parquet. "-" is standard input.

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
        header: The line that holds the column names, from 1.
        skip: Lines to leave out, from 1.
        keep_totals: Keep rows that look like totals.
        spare: Beside `columns`, return every other column that has no fault.
    """
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    options = ReadOptions(delimiter, decimal, date_order, header, frozenset(_several(skip)))
    text = _several(text)
    choose = partial(_choose, columns, text if time is None else [time, *text])
    interpreter = Interpreter(time, frozenset(text), Marks(decimal), date_order)
    try:
        data = source.load(path)
        if data[:4] == b"PK\x03\x04":
            table = workbook.split(data, sheet, options)
        elif sheet is not None:
            raise InputError(f"{str(path)!r} is not an xlsx workbook, so it has no sheets.")
        elif data[:4] == data[-4:] == b"PAR1":
            if options.header or options.skip:
                raise InputError("A Parquet file has no lines, so header and skip do not apply.")
            return _from(
                path, parquet.read(data, choose, replace(interpreter, marks=Marks(".")), spare)
            )
        else:
            data = source.as_utf8(data)
            table = delimited.split(data, options)
        del data
        table = table.without_empty_rows(options.skip)
        if not len(table.lines):
            raise InputError("The file has column names but no rows.")
        layout.refuse_repeated_header(table, options.skip)
        if not keep_totals:
            layout.refuse_labelled_totals(table, options.skip)
        frame = _interpret(table, choose, replace(interpreter, marks=Marks(decimal, table)), spare)
        if not keep_totals:
            layout.refuse_sums(table, frame, options.skip)
    except MemoryError:
        raise InputError(f"There is not enough memory to read {str(path)!r}.") from None
    return _from(path, frame)


def _from(path: str | Path, frame: pd.DataFrame) -> pd.DataFrame:
    """Notes the file, so that a result made from it is never saved over it."""
    if str(path) != "-":
        frame.attrs["source"] = str(Path(path).expanduser().absolute())
    return frame


def _several(items: Any) -> list[Any]:
    """A lone name or number is a list of one."""
    return [items] if isinstance(items, str | int) else list(items)


def _choose(columns: Wanted, also: list[str], names: list[str]) -> list[str]:
    wanted = names if columns is None else columns(list(names)) if callable(columns) else columns
    used = list(dict.fromkeys([*_several(wanted), *also]))
    known = set(names)
    for name in used:
        if name not in known:
            raise unknown("column", name, names)
    refuse_duplicates(names, used)
    return used


def _interpret(
    table: RawTable, choose: Callable[[list[str]], list[str]], interpreter: Interpreter, spare: bool
) -> pd.DataFrame:
    named = named_columns(table)
    used = choose([name for name, _ in named])
    places = dict(named)

    others = set(places).difference(used) if spare else set()
    names = used + [name for name in places if name in others]

    def values(name: str) -> pd.Series | None:
        with suppress(*[InputError] * (name in others)):
            return interpreter.of(
                RawColumn(name, table.columns[places[name]], table.lines, table.unit)
            )
        return None

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if len(table.lines) > _ROWS_WORTH_THREADS else map
        found = zip(names, each(values, names), strict=True)
        # Without their indexes, which pandas would copy each column to align.
        series = {name: column.array for name, column in found if column is not None}
    return pd.DataFrame(series, index=pd.RangeIndex(len(table.lines)), copy=False)
