"""A table's cells as text, ready to be laid out."""

from dataclasses import dataclass

from trueerror.display.numbers import show
from trueerror.display.page import Table
from trueerror.display.text import one_line


@dataclass(frozen=True)
class Grid:
    """`numeric` says of each column whether it holds a number, and so aligns right."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]


def grid(table: Table) -> Grid:
    header = table.header or [""] * max(map(len, table.rows), default=0)
    columns = zip(header, *table.rows, strict=True)
    return Grid(
        header=[one_line(heading) for heading in header],
        rows=[[one_line(show(cell)) for cell in row] for row in table.rows],
        numeric=[any(not isinstance(cell, str | None) for cell in column) for column in columns],
    )
