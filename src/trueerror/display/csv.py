"""A table as CSV, at full precision."""

import csv
import io
import math
import re

from trueerror.display.page import Cell, PageTable

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def render(table: PageTable) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(field, row) for row in (table.header, *table.rows))
    return text.getvalue()


def field(cell: Cell) -> Cell:
    if isinstance(cell, str):
        # A leading apostrophe stops a spreadsheet from running the cell as a formula.
        return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
    return None if cell is None or math.isnan(cell) else cell
