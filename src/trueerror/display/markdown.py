"""A page as Markdown, without its charts."""

import re
from collections.abc import Iterable, Sequence

from trueerror.display.grid import grid
from trueerror.display.page import Page, PageTable
from trueerror.display.text import one_line
from trueerror.errors import Caution

_INLINE_MARKUP = re.compile(
    r"[\\`*\[\]|$#]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore, unless inside a word
    r"|(?<! )~|~(?! )"  # a tilde, unless it stands alone as in a formula
    r"|:(?=//)|(?<=www)\."  # a bare link
)
_BLOCK_MARKUP = re.compile(r"^(?=[-+>])|^\d+(?=[.)](?: |$))")


def render(page: Page) -> str:
    blocks = [
        f"# {_inline(page.title)}",
        _paragraph(page.answer),
        _facts(page.facts),
        _section("Cautions", "\n".join(map(_caution, page.cautions))),
        *map(_table, (*page.tables, *page.more_tables)),
        _section("Notes", _join(map(_paragraph, page.notes))),
        _section("Methods", _paragraph(page.methods)),
        _section("Provenance", _facts(page.provenance)),
    ]
    return _join(blocks) + "\n"


def _section(title: str, body: str) -> str:
    return f"## {_inline(title)}\n\n{body}" if title and body else body


def _facts(facts: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"- **{_inline(name)}:** {_inline(value)}" for name, value in facts)


def _caution(caution: Caution) -> str:
    remedy = f" *Remedy:* {_inline(caution.remedy)}" if caution.remedy else ""
    return f"- **{_inline(caution.code)}:** {_inline(caution.message)}{remedy}"


def _table(table: PageTable) -> str:
    cells = grid(table)
    rule = ["---:" if numeric else ":---" for numeric in cells.numeric]
    rows = (f"| {' | '.join(map(_inline, row))} |" for row in (cells.header, rule, *cells.rows))
    return _section(table.title, _join(["\n".join(rows), _paragraph(table.note)]))


def _join(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _paragraph(text: str) -> str:
    return _BLOCK_MARKUP.sub(r"\g<0>\\", _inline(text))


def _inline(text: str) -> str:
    # Entities, because not every dialect lets a backslash disarm HTML.
    text = one_line(text).strip().replace("&", "&amp;").replace("<", "&lt;")
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)
