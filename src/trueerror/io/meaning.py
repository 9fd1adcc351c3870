"""What a column of cells means: text, numbers, dates or levels."""

from dataclasses import dataclass

import pandas as pd
import pyarrow.compute as pc

from trueerror.data.dates import DATE_ORDERS, DateError, parse_dates
from trueerror.data.times import compact_digits
from trueerror.errors import InputError
from trueerror.io.grid import SAMPLE, Column
from trueerror.io.levels import as_levels, verbatim
from trueerror.io.missing import blanked
from trueerror.io.numbers import Marks, as_numbers, bare_numbers
from trueerror.io.options import option
from trueerror.io.workbook import refuse_uncalculated

_DATE_LIKE = r"^\d{1,4}[-/. ]\d\d?[-/. ]\d{1,4}\b|^\d\d?[-/ ]?[A-Za-z]{3,9}[-/ ]?\d{2,4}\b"
_MONTH_LIKE = r"^(0?[1-9]|1[0-2])\.(19|20)\d\d$"


@dataclass(frozen=True)
class Reading:
    time: str | None
    text: frozenset[str]
    marks: Marks
    date_order: str | None

    def of(self, column: Column) -> pd.Series:
        refuse_uncalculated(column)
        if column.name in self.text:
            return verbatim(column.cells)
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
    column: Column, order: str | None, compact: tuple[int, int] | None = None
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
