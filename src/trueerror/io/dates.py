"""The time column, when it is not plain numbers."""

import re
from datetime import datetime

import numpy as np
import pandas as pd

from trueerror.errors import InputError
from trueerror.io.grid import Column
from trueerror.io.missing import blanked
from trueerror.io.options import DATE_ORDERS, option

_ANY_ORDER = ("%Y %m %d", "%Y %m", "%m %Y", "%Y %b %d", "%Y %b", "%b %Y")
_NAMED_MONTH = ("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%d%b%Y")
_ORDERED = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATE_AND_CLOCK = re.compile(r"(.*?)(?:[ T,]+(\d\d?:\d\d.*?) ?([AaPp][Mm])?)?", re.DOTALL)
_LONG_MONTH = re.compile(
    r"(?i)(?<=jan|feb)r?uary|(?<=mar)ch|(?<=apr)il|(?<=jun)e|(?<=jul)y|(?<=aug)ust"
    r"|(?<=sep)t(?:ember)?|(?<=oct)ober|(?<=nov|dec)ember|(?<=\d)(?:st|nd|rd|th)\b"
)
_QUARTER = re.compile(r"(?i)(\d{4}) ?q([1-4])|q([1-4]) ?(\d{4})")


def as_dates(
    column: Column, order: str | None, compact: tuple[int, int] | None = None
) -> pd.Series:
    """Dates without a zone: those that state an offset are given in UTC."""
    codes, distinct = pd.factorize(blanked(column.cells).to_pandas())
    texts = pd.Series(distinct)
    if compact is not None:
        digits, last = compact
        whole = texts.str.removesuffix(".0").str.zfill(digits)  # numbers lose a leading zero
        texts = whole.str[:-last].str.replace(r"(\d\d)", r"\1 ", regex=True) + whole.str[-last:]
    dates = _parse(texts.where(texts.str.match(r"\d{4}-\d\d-\d\d")), "ISO8601")
    rest = texts[dates.isna()].map(_simplify)
    if len(rest):
        readings = {key: _read(rest, key) for key in ([order] if order else DATE_ORDERS)}
        best = max(readings, key=lambda key: readings[key].count())

        def cite(mask: pd.Series) -> str:
            return column.cite(int(np.argmax(codes == mask.idxmax())))

        if readings[best].hasnans:
            raise InputError(
                f"{cite(readings[best].isna())}, which is not a date, or not one like the others. "
                "Write it like 2020-01-31."
            )
        for key, other in readings.items():
            if not other.hasnans and not other.equals(readings[best]):
                raise InputError(
                    f"{cite(other != readings[best])}, which can be read in two ways. Choose with "
                    f"{option('date_order', best)} or {option('date_order', key)}."
                )
        short = readings[best][~rest.str.contains(r"\d{4}")].dt.year
        if short.max() - short.min() > 60:  # 68 is read as 2068, and 69 as 1969
            raise InputError(f"{cite(short == short.max())}. Write the years with four digits.")
        dates = dates.fillna(readings[best])
    return dates.reindex(codes).reset_index(drop=True)


def _simplify(text: str) -> str:
    """A date with spaces between its parts, short month names and quarters as months."""
    parts = _DATE_AND_CLOCK.fullmatch(text)
    assert parts is not None
    date = " ".join(re.findall(r"[^-/., ]+", _LONG_MONTH.sub("", parts[1])))
    if quarter := _QUARTER.fullmatch(date):
        date = f"{quarter[1] or quarter[4]} {3 * int(quarter[2] or quarter[3]) - 2}"
    return " ".join(filter(None, (date, parts[2], parts[3])))


def _read(texts: pd.Series, order: str) -> pd.Series:
    """The dates, read form by form until a text fits none."""
    days = (*_ORDERED[order], *_ANY_ORDER, *_NAMED_MONTH)
    forms = [day + clock for day in days for clock in _CLOCKS]
    dates = pd.Series(pd.NaT, texts.index, dtype="datetime64[us]")
    while len(left := texts[dates.isna()]):
        form = next((form for form in forms if _fits(left.iloc[0], form)), None)
        if form is None:
            break
        forms.remove(form)
        dates = dates.fillna(_parse(left.where(left.str.contains(r"\d")), form))  # not "now"
    return dates


def _fits(text: str, form: str) -> bool:
    try:
        datetime.strptime(text, form)
    except ValueError:
        return False
    return True


def _parse(texts: pd.Series, form: str) -> pd.Series:
    dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).dt.as_unit("us")
