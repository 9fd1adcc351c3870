"""What a column's type means to a formula: dates, names and categories."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import trueerror as te
from tests.tables import cautions, loo, table
from trueerror.data.table import Table

DATA = table()[["y", "x"]]
DAYS = 18_262 + 7 * np.random.default_rng(0).permutation(len(DATA))
DATES = pd.Series(pd.to_datetime(DAYS, unit="D"))
FORMS = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_date_text_is_days(form, kind):
    dated = kind(DATA.assign(day=DATES.dt.strftime(form)))
    assert Table(dated).dates == {"day"}
    fitted, plain = te.fit("y ~ .", dated), te.fit("y ~ .", DATA.assign(day=DAYS))
    assert fitted.coefficients == pytest.approx(plain.coefficients)
    row = int(np.argmax((DATES.dt.day <= 12) & (DATES.dt.day != DATES.dt.month)))
    assert fitted.predict(dated[row : row + 1]) == pytest.approx(fitted.predict(dated)[row])


@pytest.mark.parametrize(
    "cells",
    [
        ["03/04/2020", "05/06/2020"],
        ["2020-01-31", "soon"],
        ["2020-01-31", 7],
        ["1.2.10", "1.13.20"],
        ["10-19", "20-29"],
        pd.Categorical(["2020-01-31", "2020-02-01"]),
    ],
)
def test_other_text_is_not_dates(cells):
    assert Table(pd.DataFrame({"a": cells})).dates == set()


def test_dates_may_be_missing():
    days = DATES.dt.strftime("%Y-%m-%d").mask(DATA.index == 0)
    assert cautions(loo("y ~ .", DATA.assign(day=days)))["missing_rows"].rows == (0,)


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 2 parses no date after 2262")
def test_dates_may_be_far_off():
    far = DATA.assign(day=DATES.dt.strftime("%Y-%m-%d").mask(DATA.index == 0, "9999-12-31"))
    assert te.fit("y ~ day", far).predict(far) == pytest.approx(
        np.polyval(np.polyfit(x := [2_932_896, *DAYS[1:]], DATA.y, 1), x)
    )


@pytest.mark.parametrize("days", [DATES, DATES.dt.strftime("%d/%m/%Y")], ids=["dates", "text"])
def test_dates_compare_with_a_date_in_quotes(days):
    found = loo("y ~ I(day > '2020-06-01')", DATA.assign(day=days))
    assert found.value == pytest.approx(loo("y ~ a", DATA.assign(a=DATES > "2020-06-01")).value)


def test_date_text_orders_the_rows():
    written, plain = (
        te.estimate("y ~ x", DATA, time=days) for days in (DATES.dt.strftime("%d/%m/%Y"), DAYS)
    )
    assert written.value == plain.value


def test_the_dot_leaves_out_names_and_says_so():
    names = [f"Ann {max(row, 1)}" for row in range(len(DATA))]
    pairs = [f"pair {row // 2}" for row in range(len(DATA))]
    data = DATA.assign(name=names, pair=pairs, note=np.nan)
    found = loo("y ~ .", data)
    assert found.value == pytest.approx(loo("y ~ x + pair", data).value)
    assert cautions(found)["naming_columns"].columns == ("name",)
    assert cautions(found)["empty_columns"].columns == ("note",)
    assert "name" in te.fit(te.linear("y ~ . + name", ridge=1), data).terms


@pytest.mark.parametrize(
    ("convert", "event"),
    [
        (lambda data: pl.from_pandas(data).cast({"y": pl.Categorical}), "well"),
        (lambda data: pa.table({"x": data.x, "y": pa.array(data.y).dictionary_encode()}), "well"),
        (lambda data: pl.from_pandas(data).cast({"y": pl.Enum(["well", "ill"])}), "ill"),
    ],
)
@pytest.mark.parametrize("ascending", [True, False])
def test_the_event_does_not_follow_the_rows_order(convert, event, ascending):
    data = DATA.assign(y=np.where(DATA.y > DATA.y.median(), "well", "ill"))
    data = data.sort_values("y", ascending=ascending, ignore_index=True)
    model = te.linear("y ~ x", "binomial")
    expected = te.fit(model, data, positive=event).coefficients
    assert te.fit(model, convert(data)).coefficients == pytest.approx(expected)


def test_large_integers_beside_a_null_stay_apart():
    data = DATA.assign(y=DATA.y.mask(DATA.index == 0), unit=DATA.index // 4)
    units = pl.Series("unit", [None, *(2**60 + data.unit[1:])])
    found = te.estimate("y ~ x", pl.from_pandas(data).with_columns(units), group="unit")
    assert found.value == pytest.approx(te.estimate("y ~ x", data, group="unit").value)
