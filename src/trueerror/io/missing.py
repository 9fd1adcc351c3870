"""The spellings of a missing value."""

import pyarrow as pa
import pyarrow.compute as pc

from trueerror.io.cells import trim

_ALWAYS = frozenset({"", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", r"\n"})
_MARKS = frozenset({"-", "--", "–", "—", "−", ".", "..", "?"})
SPELLINGS = _ALWAYS | _MARKS | {"na", "nan", "nat", "none", "missing"}


def blanked(cells: pa.Array) -> pa.Array:
    """Trimmed cells of numbers or dates, with null for each spelling of missing."""
    cells = trim(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(SPELLINGS)), None, cells)


def among_levels(levels: pa.Array) -> pa.Array:
    """Which distinct values of a text column mean missing. Its other values give the context."""
    lower = pc.ascii_lower(levels)
    others = levels.filter(pc.invert(pc.is_in(lower, pa.array(SPELLINGS))))
    signs = pc.any(pc.match_substring_regex(others, r"^[+±]+$")).as_py()
    codes = pc.all(pc.match_substring_regex(others, r"^[A-Z]{2}$")).as_py()
    # "Na" is sodium and "Nan" a name, so these match by case.
    exact = ["na", "NaN", "nan", "NAN", "NaT", *([] if codes else ["NA"])]
    anycase = _ALWAYS if signs else _ALWAYS | _MARKS
    return pc.or_(pc.is_in(lower, pa.array(anycase)), pc.is_in(levels, pa.array(exact)))
