"""A sheet of an xlsx workbook as cells of text."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow.compute as pc

from trueerror.errors import InputError, listing, unknown
from trueerror.io import limits
from trueerror.io.cells import RawColumn, RawTable, Row, filled, first, gather
from trueerror.io.layout import default_names, find_header, opening
from trueerror.io.options import ReadOptions, option
from trueerror.io.source import Bytes

_UNCALCULATED = "#UNCALCULATED!"
_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+\d+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(<v ?/>|<v>0?</v>)?</c>'
)


def split(data: Bytes, sheet: str | int | None, options: ReadOptions) -> RawTable:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        size = sum(part.file_size for part in archive.infolist())
        limits.check(size, limits.WORKBOOK_BYTES, "bytes once unpacked")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            chosen = _choose(book.worksheets, sheet)
            rows = list(_rows(chosen, options.decimal or ".", _uncalculated(archive, chosen)))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no exception of its own for a bad file
        raise InputError("The file is a zip archive, but not a sound xlsx workbook.") from error
    line, header = find_header(opening(rows, options), options, "row")
    body = [row for row in rows if row[0] > line]
    width = max(len(cells) for number, cells in rows if number >= line)
    limits.check(width * len(body), limits.WORKBOOK_CELLS, "cells")
    header = default_names(width) if options.header is False else header
    return gather(header + [""] * (width - len(header)), body, None)


def _choose(sheets: list[Any], wanted: str | int | None) -> Any:
    if wanted is not None:
        numbers = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known = numbers | {sheet.title: sheet for sheet in sheets}
        if str(wanted) not in known:
            raise unknown("sheet", wanted, (sheet.title for sheet in sheets))
        return known[str(wanted)]
    used = [s for s in sheets if s.sheet_state == "visible" and next(_rows(s, ".", {}), None)]
    if len(used) > 1:
        raise InputError(
            f"The workbook has the sheets {listing(sheet.title for sheet in used)}. "
            f"Choose one, as in {option('sheet', used[0].title)}."
        )
    return (used or sheets)[0]


def _uncalculated(archive: zipfile.ZipFile, sheet: Any) -> dict[int, list[int]]:
    """By row, the columns of formulas that have no result. openpyxl gives them as blanks."""
    from openpyxl.utils import coordinate_to_tuple

    xml = archive.read(sheet._worksheet_path).replace(b"<x:", b"<").replace(b"</x:", b"</")
    # XlsxWriter stores 0 for each result, and asks for a calculation on opening.
    books = (name for name in archive.namelist() if name.endswith("workbook.xml"))
    stale = any(b'fullCalcOnLoad="1"' in archive.read(name) for name in books)
    places = defaultdict(list)
    for cell, attributes, stored in _FORMULA_WITHOUT_VALUE.findall(xml):
        is_empty_text = stored and b't="str"' in attributes
        if stale if stored == b"<v>0</v>" else not is_empty_text:
            row, column = coordinate_to_tuple(cell.decode())
            places[row].append(column - 1)
    return places


def refuse_uncalculated(column: RawColumn) -> None:
    if column.unit == "row" and (row := first(pc.equal(column.cells, _UNCALCULATED))) >= 0:
        raise InputError(
            f"Column {column.name!r} has a formula in row {column.lines[row]} that was never "
            "calculated. Recalculate the workbook in a spreadsheet program, and save it."
        )


def _rows(sheet: Any, decimal: str, uncalculated: Mapping[int, list[int]]) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state a wrong size
    count = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        count += len(values) or 1
        limits.check(count, limits.WORKBOOK_CELLS, "cells")
        cells = [_as_text(value, decimal) for value in values]
        for place in uncalculated.get(number, ()):
            cells[place] = _UNCALCULATED
        if places := filled(cells):
            yield number, cells[: places[-1] + 1]


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return "" if value is None else str(value).removesuffix(" 00:00:00")
