"""Columns of text, and of true and false."""

import unicodedata
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.io import missing
from trueerror.io.grid import trim

_ANSWERS = {"yes", "no", "y", "n", "true", "false"}
_STYLES = (str.lower, str.title, str.upper, str.capitalize)


def verbatim(cells: pa.ChunkedArray) -> pd.Series:
    cells = trim(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells).to_pandas()


def as_levels(cells: pa.ChunkedArray) -> pd.Series:
    coded = cells.combine_chunks().dictionary_encode()
    levels = trim(coded.dictionary)
    levels = pc.if_else(missing.among_levels(levels), None, levels)
    lower = pc.utf8_lower(levels)
    if pc.all(pc.is_in(lower, pa.array(["true", "false"]))).as_py():
        return pc.equal(lower, "true").take(coded.indices).to_pandas()
    distinct = len(lower.drop_null().unique()) == len(levels) - levels.null_count
    if len(levels) < 20 or not distinct or not pc.all(pc.string_is_ascii(levels)).as_py():
        counts = np.bincount(coded.indices.to_numpy()).tolist()
        levels = pa.array(_unify(levels.to_pylist(), counts), pa.string())
    if levels.equals(coded.dictionary):
        return cells.to_pandas()
    return levels.take(coded.indices).to_pandas()


def _unify(levels: list[str | None], counts: list[int]) -> list[str | None]:
    """Each level in the commonest of the spellings that differ from it by case alone."""
    levels = [
        level and unicodedata.normalize("NFC", level).replace("\xa0", " ") for level in levels
    ]
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for level, count in zip(levels, counts, strict=True):
        if level:
            groups[level.lower()][level] += count
    if groups.keys() <= _ANSWERS:  # one style for all, so that "no" still sorts before "yes"
        style = max(_STYLES, key=lambda s: sum(group[s(key)] for key, group in groups.items()))
        return [level and style(level) for level in levels]
    usual = {
        key: group.most_common(1)[0][0]
        for key, group in groups.items()
        if len(group) > 1 and (_is_word(key) or key == "no")
    }
    return [level and usual.get(level.lower(), level) for level in levels]


def _is_word(level: str) -> bool:
    """Case matters in codes, such as the genotypes Aa and aa or the keys x7Q and X7q."""
    letters = set(filter(str.isalpha, level))
    return len(letters) > 2 and not any(map(str.isdigit, level))
