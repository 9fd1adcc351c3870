"""A table's cells as text, ready to be laid out."""

from dataclasses import dataclass

from trueerror.display.numbers import show_together
from trueerror.display.page import PageTable
from trueerror.display.text import one_line


@dataclass(frozen=True)
class Grid:
    """`numeric` says of each column whether it holds a number, and so aligns right."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]


def grid(table: PageTable) -> Grid:
    header = table.header or [""] * max(map(len, table.rows), default=0)
    columns = list(zip(header, *table.rows, strict=True))
    shown = [map(one_line, show_together(column[1:])) for column in columns]
    return Grid(
        header=[one_line(heading) for heading in header],
        rows=[list(row) for row in zip(*shown, strict=True)],
        numeric=[any(not isinstance(cell, str | None) for cell in column) for column in columns],
    )
