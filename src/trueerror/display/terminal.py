"""A page as plain text."""

import textwrap
import unicodedata
from collections.abc import Sequence

from trueerror.display.grid import grid
from trueerror.display.page import Page, PageTable
from trueerror.display.text import inert, one_line
from trueerror.errors import Caution

__all__ = ["inert", "render"]

_WIDTH = 88
_INDENT = "  "
_GAP = "  "


def render(page: Page) -> str:
    blocks = [
        _wrap(page.title) + _wrap(page.answer),
        _facts(page.facts),
        *map(_table, page.tables),
        [line for note in page.notes for line in _wrap(note)],
        [line for caution in page.cautions for line in _caution(caution)],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _facts(facts: Sequence[tuple[str, str]]) -> list[str]:
    width = max((_width(one_line(name)) for name, _ in facts), default=0)
    lines = []
    for name, value in facts:
        lead = _INDENT + _pad(one_line(name), width) + _GAP
        lines += _wrap(value, lead, " " * _width(lead))
    return lines


def _table(table: PageTable) -> list[str]:
    cells = grid(table)
    rows = [cells.header, *cells.rows] if any(cells.header) else cells.rows
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    body = [(_INDENT + _GAP.join(map(_pad, row, widths, cells.numeric))).rstrip() for row in rows]
    return _wrap(table.title) + body + _wrap(table.note, _INDENT, _INDENT)


def _caution(caution: Caution) -> list[str]:
    problem = _wrap(f"Caution [{caution.code}]: {caution.message}", "", _INDENT)
    return problem + _wrap(caution.remedy, _INDENT + "Remedy: ", _INDENT)


def _wrap(text: str, first: str = "", rest: str = "") -> list[str]:
    # Names and options stay whole, so that they can be copied.
    return textwrap.wrap(
        one_line(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _pad(text: str, width: int, right: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding


def _width(text: str) -> int:
    """Terminal columns: two for an East Asian character, none for a combining accent."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )
