"""Numbers as people read them."""

import math
from collections.abc import Sequence
from numbers import Integral

from trueerror.display.page import Cell

_ROUNDING = 1e-13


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


def show_together(cells: Sequence[Cell]) -> list[str]:
    """Cells that stand side by side. What is only rounding error beside the largest reads as 0."""
    sizes = [abs(cell) if isinstance(cell, float) else math.nan for cell in cells]
    # Beside a huge number, ordinary ones are still themselves.
    noise = _ROUNDING * min(max(filter(math.isfinite, sizes), default=0), 1e3)
    return ["0" if size < noise else show(cell) for cell, size in zip(cells, sizes, strict=True)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(low: Cell, high: Cell) -> str:
    return "" if low is None else " to ".join(show_together([low, high]))
