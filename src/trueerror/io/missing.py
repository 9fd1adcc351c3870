"""The spellings of a missing value, and the numbers that stand for one."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.data.arrays import Floats
from trueerror.errors import InputError, listing
from trueerror.io.cells import trim

_ALWAYS = frozenset({"", "n/a", "n.a.", "#n/a", "#na", "#null!", "<na>", "null", "(null)", r"\n"})
_MARKS = frozenset({"-", "--", "–", "—", "−", ".", "..", "?"})
SPELLINGS = _ALWAYS | _MARKS | {"na", "nan", "nat", "none", "missing"}
_NINES = re.compile(r"-?99+(\.9+)?|-9|-999\.25")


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


def with_gaps(frame: pd.DataFrame, na: Sequence[str | float], kept: Iterable[str]) -> pd.DataFrame:
    """With the user's own spellings missing, but in the `kept` columns. -200 is also -200.0."""
    values = [*na, *numbers_among(na)]
    for name in frame.columns.difference(list(kept)) if na else ():
        if frame[name].dtype.kind in "ifO" and (gaps := frame[name].isin(values)).any():
            frame[name] = frame[name].mask(gaps)
    return frame


def numbers_among(na: Sequence[str | float]) -> list[float]:
    return pd.to_numeric(pd.Series(na, dtype=object), errors="coerce").dropna().tolist()


def refuse_sentinels(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Stop a code for missing, such as -999, from passing as a measurement."""
    found = [
        (name, code)
        for name in names
        if frame[name].dtype.kind in "if"
        for code in _sentinels(frame[name].to_numpy())
    ]
    if not found:
        return
    name, code = found[0]
    others = list(dict.fromkeys(other for other, _ in found if other != name))
    codes = [f"{each:.17g}" if each % 1 == 0 else str(each) for _, each in found]
    codes = list(dict.fromkeys(codes))
    raise InputError(
        f"Column {name!r} has {code:g} in {(frame[name] == code).sum():,} of {len(frame):,} rows, "
        "far from its other values, like a code for missing."
        + (f" Likewise {listing(others)}." if others else "")
        + f" Read as missing with na=[{', '.join(codes)}] (--na {' --na '.join(codes)}), or keep "
        "the values with na=[] (--na '')."
    )


def _sentinels(values: Floats) -> Iterator[float]:
    """The least or the greatest value, if it repeats, looks chosen, and lies far from the rest."""
    for code in {float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}:
        is_nines = bool(_NINES.fullmatch(f"{code:.6g}"))
        if not (is_nines or (code.is_integer() and abs(code) >= 50)):
            continue
        if np.count_nonzero(values == code) < 3:
            continue
        rest = values[(values != code) & np.isfinite(values)].astype(float)
        if len(np.unique(rest[:10_000])) < (2 if is_nines else 10):
            continue
        low, first, third, high = np.quantile(rest, [0, 0.25, 0.75, 1])
        gap = max(low - code, code - high)
        if code < 0 <= low:  # no other value has its sign
            is_far = gap > (third - first) / 2
        else:
            is_far = gap > (high - low) * (2 if is_nines or code < 0 else 10)
        if is_far:
            yield code
