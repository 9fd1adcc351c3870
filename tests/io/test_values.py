from datetime import datetime
from math import inf

import pytest

from trueerror.errors import InputError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-1,000,000", "7"], [1234.5, -1e6, 7]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1 234,5", "1\xa0000", "2\u202f000"], [1234.5, 1000, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1 234 567", "2 000 000"], [1234567, 2000000]),
        (["$1,200.50", "-$3", "$-4", "($5)", "6"], [1200.5, -3, -4, -5, 6]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.3%", "7 %", "0", "-1e1%"], [0.123, 0.07, 0, -0.1]),
        (["−3", "4-", "(5)", "+6"], [-3, -4, -5, 6]),
        (["1E3", "1,5e-2"], [1000, 0.015]),
        (["1", "inf", "-Infinity"], [1, inf, -inf]),
        (["9007199254740993", "-1"], [9007199254740993, -1]),
        (["9007199254740993", ""], ["9007199254740993", None]),
        (["123456789012345678901", "1"], ["123456789012345678901", "1"]),
        (["", "NA"], [None, None]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cell", ["", "NA", "n/a", "#N/A", "null", "-", ".", "NaN", "None", "?", "#NULL!"]
)
def test_missing_number(column, cell):
    assert column(["1.5", cell, "2"]) == [1.5, None, 2]
    assert column(["1,5", cell, "2"]) == [1.5, None, 2]


@pytest.mark.parametrize("cell", ["3o", "1.2.3", "2,5", "<5", "0x1F", "#DIV/0!", "12%", "1,23.4"])
@pytest.mark.parametrize("rows", [3, 500])
def test_a_mistyped_cell_is_named(column, cell, rows):
    with pytest.raises(InputError) as caught:
        column(["1.5"] * rows + [cell, "2.5"])
    assert f"{cell!r} in line {rows + 2}" in str(caught.value)


@pytest.mark.parametrize(
    "cells", [["$1", "€2"], ["1 kg", "2 kg", "3 kg"], ["1", "2", "0x10"], ["1", "#REF!", "#REF!"]]
)
def test_numbers_never_become_a_factor(column, cells):
    with pytest.raises(InputError, match="line"):
        column(cells)
    assert column(cells, text=["x"]) == cells


@pytest.mark.parametrize(("cell", "between"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_thousands_or_decimals(column, cell, between):
    with pytest.raises(InputError, match=r"line 3.*--decimal"):
        column(["5", cell], between)
    assert column(["5", cell], between, decimal=cell[1]) == [5, 1.234]
    assert column(["5", cell], between, decimal=".,".replace(cell[1], "")) == [5, 1234]


def test_other_columns_show_the_decimal_mark(load):
    assert load("a,b\n1.234,2\n")["a"][0] == 1.234
    assert load('a,b\n"1,234",2.5\n')["a"][0] == 1234
    assert load("a;b\n1,234;2,5\n")["a"][0] == 1.234
    assert load("a;b\n1.234;2,5\n")["a"][0] == 1234


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["yes", "Yes", "YES", "No", "no", "yes"], ["yes", "yes", "yes", "no", "no", "yes"]),
        (["Yes", "no", "Yes"], ["Yes", "No", "Yes"]),
        (["Male", "male ", "Male", "Female"], ["Male", "Male", "Male", "Female"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["true", "", "FALSE", "true"], ["true", None, "false", "true"]),
        (["red", "NA", "n/a", "-", ".", "null", ""], ["red", *[None] * 6]),
        (["None", "Mild", "Na"], ["None", "Mild", "Na"]),
        (["+", "-", "++"], ["+", "-", "++"]),
        (["EU", "NA", ""], ["EU", "NA", None]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["<25", "25-29", "30-35"], ["<25", "25-29", "30-35"]),
        (["31.01.2020", "01.02.2020"], ["31.01.2020", "01.02.2020"]),
    ],
)
def test_levels(column, cells, values):
    assert column(cells) == values


def test_types(load):
    frame = load("a,b,c,d\n1,1,1.0,true\n2,,2.0,FALSE\n")
    assert frame.dtypes.tolist() == ["int64", "float64", "float64", "bool"]


def test_text_stays_as_written(column):
    assert column(["007", "7", "NA", ""], text="x") == ["007", "7", "NA", None]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y"),
        *("%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M"),
        "%m/%d/%Y %I:%M:%S %p",
    ],
)
def test_dates(column, form):
    dates = [datetime(2020, 3, 4), datetime(2021, 9, 30)]
    assert column([*(date.strftime(form) for date in dates), "NA"], time="x") == [*dates, None]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2020-04", datetime(2020, 4, 1)),
        ("04.2020", datetime(2020, 4, 1)),
        ("April 2020", datetime(2020, 4, 1)),
        ("Apr-85", datetime(1985, 4, 1)),
        ("2020Q2", datetime(2020, 4, 1)),
        ("1st Sept 2020 3:05 pm", datetime(2020, 9, 1, 15, 5)),
        ("2020-04-01T12:00+02:00", datetime(2020, 4, 1, 10)),
        ("1999.5", 1999.5),
    ],
)
def test_other_times(column, cell, value):
    assert column([cell], time="x") == [value]


def test_a_month_and_two_digits_are_years_unless_they_may_be_days(column):
    months = column(["Dec-49", "Jan-49", "Jan-50"], time="x")
    assert months[1] < months[0] < months[2]
    assert column(["Dec-09", "Jan-10"], time="x") == [datetime(2009, 12, 1), datetime(2010, 1, 1)]
    with pytest.raises(InputError, match=r"'Jan-30' in line 2.*four digits"):
        column(["Jan-30", "Jan-31", "Feb-01"], time="x")


def test_day_or_month_first(column):
    cells = ["01/01/2020", "03/04/2020"]
    with pytest.raises(InputError, match=r"'03/04/2020' in line 3.*--date-order dmy"):
        column(cells, time="x")
    assert column(cells, time="x", date_order="dmy")[1] == datetime(2020, 4, 3)
    assert column(cells, time="x", date_order="mdy")[1] == datetime(2020, 3, 4)


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-01-31", "2020-02-31"],
        ["2020-01-31", "today"],
        ["31/01/2020", "01/31/2020"],
        ["1/31/75", "1/31/65"],
    ],
)
def test_a_doubtful_date_is_named(column, cells):
    with pytest.raises(InputError, match="line 3"):
        column(cells, time="x")


@pytest.mark.parametrize(
    "cells",
    [
        ["31122019", "01022020"],
        ["31122019", "1022020"],
        ["12312019", "02012020"],
        ["123119", "020120"],
    ],
)
def test_compact_dates(column, cells):
    assert column(cells, time="x") == [datetime(2019, 12, 31), datetime(2020, 2, 1)]


def test_other_compact_times(column):
    assert column(["122019", "12020"], time="x") == [datetime(2019, 12, 1), datetime(2020, 1, 1)]
    assert column(["991231", "000201"], time="x") == [datetime(1999, 12, 31), datetime(2000, 2, 1)]
    with pytest.raises(InputError, match=r"'01022020' in line 2.*two ways"):
        column(["01022020", "03042020"], time="x")
    assert column(["151299", "150100"], time="x") == [datetime(1999, 12, 15), datetime(2000, 1, 15)]
    weeks, seconds = [201001, 201035, 201101], [100100, 100154, 100200]
    for numbers in (
        weeks,
        seconds,
        [20191231, 20200201],
        [201012, 201101],
        [41950, 42050],
        [100000, 100001],
    ):
        assert column(numbers, time="x") == numbers
