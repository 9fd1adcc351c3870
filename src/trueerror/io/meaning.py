"""What a column of cells means: text, numbers, dates or levels."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.data.dates import DATE_ORDERS, DateError, parse_dates
from trueerror.data.times import compact_digits
from trueerror.errors import InputError
from trueerror.io.cells import SAMPLE, RawColumn, trim
from trueerror.io.missing import among_levels, blanked
from trueerror.io.numbers import Marks, as_numbers, bare_numbers
from trueerror.io.options import option
from trueerror.io.workbook import refuse_uncalculated

_DATE_LIKE = r"^\d{1,4}[-/. ]\d\d?[-/. ]\d{1,4}\b|^\d\d?[-/ ]?[A-Za-z]{3,9}[-/ ]?\d{2,4}\b"
_MONTH_LIKE = r"^(0?[1-9]|1[0-2])\.(19|20)\d\d$"
_ANSWERS = {"yes", "no", "y", "n", "true", "false"}
_STYLES = (str.lower, str.title, str.upper, str.capitalize)


@dataclass(frozen=True)
class Interpreter:
    time: str | None
    text: frozenset[str]
    marks: Marks
    date_order: str | None
    na: tuple[str, ...]

    def of(self, column: RawColumn) -> pd.Series:
        refuse_uncalculated(column)
        if column.name in self.text:
            return verbatim(column.cells)
        if self.na:
            absent = pc.is_in(trim(column.cells), pa.array(self.na))
            column = replace(column, cells=pc.if_else(absent, "", column.cells))
        bare = bare_numbers(column.cells, self.marks)
        if bare is not None and column.name != self.time:
            return bare
        # Dates such as 31.01.2020 would otherwise pass for mistyped numbers.
        pattern = f"{_DATE_LIKE}|{_MONTH_LIKE}" if column.name == self.time else _DATE_LIKE
        top = blanked(column.cells[:SAMPLE])
        dated = (pc.mean(pc.match_substring_regex(top, pattern)).as_py() or 0) > 0.5
        numbers = None if dated else as_numbers(column, self.marks) if bare is None else bare
        if column.name != self.time:
            return as_levels(column.cells) if numbers is None else numbers
        if numbers is None:
            return as_dates(column, self.date_order)
        compact = compact_digits(numbers)
        return numbers if compact is None else as_dates(column, self.date_order, compact)


def as_dates(
    column: RawColumn, order: str | None, compact: tuple[int, int] | None = None
) -> pd.Series:
    texts = blanked(column.cells).to_pandas()
    if compact is not None:
        digits, last = compact
        whole = texts.str.removesuffix(".0").str.zfill(digits)  # numbers lose a leading zero
        texts = whole.str[:-last].str.replace(r"(\d\d)", r"\1 ", regex=True) + whole.str[-last:]
    try:
        return parse_dates(texts, (order,) if order else DATE_ORDERS).values
    except DateError as error:
        message = f"{column.cite((texts == error.text).argmax())}, which {error}."
        choices = " or ".join(option("date_order", each) for each in error.orders)
        raise InputError(f"{message} Choose with {choices}." if choices else message) from None


def verbatim(cells: pa.ChunkedArray) -> pd.Series:
    cells = trim(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells).to_pandas()


def as_levels(cells: pa.ChunkedArray) -> pd.Series:
    coded = cells.combine_chunks().dictionary_encode()
    levels = trim(coded.dictionary)
    levels = pc.if_else(among_levels(levels), None, levels)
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
