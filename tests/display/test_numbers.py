import math

import pytest

from trueerror.display import markdown
from trueerror.display.numbers import show_together, span
from trueerror.display.page import Page, PageTable


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ([-3.1e-15, 2.0], ["0", "2.000"]),
        ([-3.1e-15, 2e-14], ["-3.10e-15", "2.00e-14"]),
        ([1e-9, 2.0], ["1.00e-09", "2.000"]),
        ([0.5, 1e20], ["0.5000", "1.00e+20"]),
        ([1e-20, math.inf, math.nan, None, "a", 7], ["1.00e-20", "inf", "–", "–", "a", "7"]),
    ],
)
def test_rounding_error_reads_as_zero_beside_ordinary_numbers(cells, shown):
    assert show_together(cells) == shown


def test_tables_and_intervals_hide_rounding_error():
    table = PageTable("", ("term", "value"), [("Intercept", -3.1e-15), ("x", 2.0)])
    assert "| Intercept | 0 |" in markdown.render(Page("", "", tables=[table]))
    assert span(-1e-17, 0.25) == "0 to 0.2500"
