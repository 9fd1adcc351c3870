import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from trueerror.errors import InputError

quick = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@quick
@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(".,"))
def test_floats_come_back_exactly(column, values, mark):
    cells = [repr(value).replace(".", mark) for value in values]
    assert column(cells, decimal=mark, header=1, keep_totals=True) == values


@quick
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_are_right_or_refused(column, thousandths, marks):
    values = [count / 1000 for count in thousandths]
    style = str.maketrans(",.", marks)
    cells = [f"{value:,}".removesuffix(".0").translate(style) for value in values]
    assert column(cells, decimal=marks[1], keep_totals=True) == values
    with suppress(InputError):
        assert column(cells) == values


@quick
@given(st.lists(st.text('ab,;|\t"\né ', max_size=6), min_size=1), st.sampled_from(",;|\t"))
def test_awkward_text_survives_quoting(load, texts, delimiter):
    texts = [f"<{text}>" for text in texts]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("n", "note"), *enumerate(texts)])
    assert load(content.getvalue(), text=["note"], keep_totals=True)["note"].tolist() == texts


@quick
@given(st.text('1.,;"\n\r -%$aé', max_size=40), st.sampled_from([None, "a"]))
def test_any_text_gives_a_table_or_an_input_error(load, text, time):
    with suppress(InputError):
        assert len(load("a,b\n" + text, time=time))


@quick
@given(st.text("aöЖ€中", min_size=1), st.sampled_from(["charset=cp1252", "coding: utf-16", ""]))
def test_utf8_is_always_utf8(load, word, note):
    assert load(f"a,b,n\n{word},{note},1\n", text=["a"])["a"][0] == word


@quick
@given(st.lists(st.tuples(st.integers(1, 5), st.floats(-1e6, 1e6)), min_size=2, max_size=6))
def test_any_runs_of_spaces_part_the_columns(load, cells):
    line = "".join(f"{' ' * gap}{value:.4f}" for gap, value in cells)
    frame = load(f"{line}\n" * 3, header=False, keep_totals=True)
    assert frame.iloc[2].tolist() == [round(value, 4) for _, value in cells]


def test_a_file_of_several_blocks(load):
    rng = np.random.default_rng(0)
    rows = 150_000
    table = pd.DataFrame({"x": rng.normal(size=rows), "n": rng.integers(-9, 10**12, rows)})
    table.loc[rows - 5, "x"] = np.nan
    content = table.to_csv(index=False, sep=";", decimal=",")
    assert_frame_equal(load(content), table, check_exact=True)
