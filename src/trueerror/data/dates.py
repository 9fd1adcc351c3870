"""Dates that are written as text."""

import re
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import infer_dtype

DATE_ORDERS = ("dmy", "mdy", "ymd")

_ANY_ORDER = ("%Y %m %d", "%Y %m", "%m %Y", "%Y %b %d", "%Y %b", "%b %Y", "%b %y")
_NAMED_MONTH = ("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%d%b%Y")
_ORDERED = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATE_AND_CLOCK = re.compile(r"(.*?)(?:[ T,]+(\d\d?:\d\d.*?) ?([AaPp][Mm])?)?", re.DOTALL)
_LONG_MONTH = re.compile(
    r"(?i)(?<=jan|feb)r?uary|(?<=mar)ch|(?<=apr)il|(?<=jun)e|(?<=jul)y|(?<=aug)ust"
    r"|(?<=sep)t(?:ember)?|(?<=oct)ober|(?<=nov|dec)ember|(?<=\d)(?:st|nd|rd|th)\b"
)
_QUARTER = re.compile(r"(?i)(\d{4}) ?q([1-4])|q([1-4]) ?(\d{4})")
_WHOLE_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-.]\d\d?[-.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[-/ ]?[A-Za-z]{3,9}[-/ ]?\d\d|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)


class DateError(ValueError):
    """`text` is no certain date. `orders` are two that read it differently, if that is why."""

    def __init__(self, text: str, reason: str, orders: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.text, self.orders = text, orders


class Dates(NamedTuple):
    """`values` have no zone: those that state an offset are in UTC. Each of `orders` gives them."""

    values: pd.Series
    orders: tuple[str, ...]


def holds_dates(values: Any) -> bool:
    """Whether a column's own type is a date, a moment or a period."""
    return values.dtype.kind == "M" or infer_dtype(values) in ("datetime", "date", "period")


def dates_in(values: Any, orders: tuple[str, ...] = DATE_ORDERS) -> Dates | None:
    """A column as dates, if it is text that gives a certain day in every row that has a value."""
    if values.dtype.kind not in "OU" or isinstance(values.dtype, pd.CategoricalDtype):
        return None
    series = pd.Series(values)
    example = series.iloc[series.notna().to_numpy().argmax()]
    if not isinstance(example, str) or not _WHOLE_DATE.match(example):
        return None
    try:
        return parse_dates(series, orders) if infer_dtype(series) == "string" else None
    except DateError:
        return None


def parse_dates(column: pd.Series, orders: tuple[str, ...] = DATE_ORDERS) -> Dates:
    """Text as dates, in whichever of these orders of day, month and year fits throughout."""
    codes, distinct = pd.factorize(column)
    texts = pd.Series(distinct, dtype=object)
    dates = _parse(texts.where(texts.str.match(r"\d{4}-\d\d-\d\d")), "ISO8601")
    rest = texts[dates.isna()].map(_simplify)
    if len(rest):
        readings = {order: _read(rest, order) for order in orders}
        best = max(readings, key=lambda order: readings[order].count())
        found = readings[best]
        if found.hasnans:
            reason = "is not a date, or not one like the others. Write it like 2020-01-31"
            raise DateError(texts[found.isna().idxmax()], reason)
        orders = tuple(order for order in orders if not readings[order].hasnans)
        for order in orders:
            if (differ := readings[order] != found).any():
                raise DateError(texts[differ.idxmax()], "can be read in two ways", (best, order))
        if (doubtful := _doubtful_year(rest, found)) is not None:
            raise DateError(texts[doubtful], "leaves its year in doubt. Write years in four digits")
        dates = dates.fillna(found)
    return Dates(dates.reindex(codes).reset_index(drop=True), orders)


def _doubtful_year(texts: pd.Series, dates: pd.Series) -> int | None:
    years = dates[~texts.str.contains(r"\d{4}")].dt.year
    if years.max() - years.min() > 60:  # 68 is read as 2068, and 69 as 1969
        return int(years.idxmax())
    # Jan-12 may be a day with no year. Such days, taken for years, would not stay in order.
    months = dates[texts.str.fullmatch(r"[A-Za-z]{3} \d\d")]
    in_order = months.is_monotonic_increasing or months.is_monotonic_decreasing
    return None if in_order or (months.dt.year % 100 > 31).any() else int(months.index[0])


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
