"""Numbers as people read them."""

import math
from numbers import Integral

from trueerror.display.page import Cell


def show(cell: Cell) -> str:
    """A cell as text: four significant digits, and a dash where there is no value."""
    if isinstance(cell, str):
        return cell
    if cell is None or math.isnan(cell):
        return "–"
    if isinstance(cell, Integral):
        return f"{cell:,}"
    if cell == 0:
        return "0"
    if 999.95 <= abs(cell) < 1e10:
        return f"{cell:,.0f}"
    return f"{cell:#.4g}" if 1e-4 <= abs(cell) < 1e10 else f"{cell:.2e}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(low: Cell, high: Cell) -> str:
    return "" if low is None else f"{show(low)} to {show(high)}"
