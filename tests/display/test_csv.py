import csv
import io

import numpy as np
import pytest

from trueerror.display.csv import render
from trueerror.display.page import PageTable


def read_back(header, row):
    return list(csv.reader(io.StringIO(render(PageTable("", header, [row])), newline="")))


def test_values_survive_whole():
    row = [np.float64(0.1) + 0.2, -1e-300, "-2.5", None, np.nan, 'a,"b"\nc']
    expected = ["0.30000000000000004", "-1e-300", "-2.5", "", "", 'a,"b"\nc']
    assert read_back(list("abcdef"), row)[1] == expected


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t1", "\r=1"])
def test_formulas_are_marked_as_text(formula):
    assert read_back([formula], [formula]) == [[f"'{formula}"]] * 2
