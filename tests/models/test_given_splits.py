"""Splitters and listed splits act as they do in `cross_val_predict`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.models.fitting import FRAME, X, Y
from tests.tables import sample_of
from trueerror.splits.given import given_folds

TABLE = FRAME.assign(y=Y)
ROWS = np.arange(120)


class Blocks:
    """Tests the rows below, and then above, 0.5 in one column."""

    def __init__(self, column):
        self.column = column

    def split(self, x, y=None, groups=None):
        assert np.shape(x)[1] == 4
        low = (
            np.asarray(x[self.column] if isinstance(self.column, str) else x[:, self.column]) < 0.5
        )
        yield np.flatnonzero(low), np.flatnonzero(~low)
        yield np.flatnonzero(~low), np.flatnonzero(low)

    def get_n_splits(self, x=None, y=None, groups=None):
        return 2


@pytest.mark.parametrize(("x", "column"), [(X, 1), (FRAME, "b")])
def test_a_splitter_reads_the_predictors(x, column):
    model, blocks = KNeighborsRegressor(), Blocks(column)
    expected = np.mean((cross_val_predict(model, x, Y, cv=blocks) - Y) ** 2)
    found = te.estimate(model, x, Y, method=te.CrossValidation(blocks))
    assert found.value == pytest.approx(expected)


@pytest.mark.parametrize(("target", "y"), [("y", Y), ("exp(y)", np.exp(Y))])
def test_under_a_formula_it_reads_all_but_the_target_in_the_rows_used(target, y):
    table, used = TABLE.assign(a=TABLE.a.mask(ROWS % 7 == 0))[list("yabcd")], ROWS % 7 > 0
    splits = list(Blocks("b").split(FRAME[used]))
    predicted = cross_val_predict(LinearRegression(), X[used, :1], y[used], cv=splits)
    found = te.estimate(f"{target} ~ a", table, method=te.CrossValidation(Blocks("b")))
    assert found.value == pytest.approx(np.mean((predicted - y[used]) ** 2))


def test_a_splitter_needs_no_predictors():
    y = np.sin(np.arange(4_000))
    found = te.estimate("y ~ 1", pl.DataFrame({"y": y}), method=te.CrossValidation(KFold(2)))
    halves = y.reshape(2, -1)
    assert found.value == pytest.approx(np.mean((halves - halves.mean(axis=1)[::-1, None]) ** 2))


@pytest.mark.parametrize("options", [{}, {"group": ROWS}])
def test_an_inner_splitter_reads_what_reaches_its_search(options):
    search = GridSearchCV(Ridge(), {"alpha": np.logspace(-1, 3, 30)}, cv=Blocks(1))
    model, folds = make_pipeline(StandardScaler(), search), KFold(3)
    expected = np.mean((cross_val_predict(model, X, Y, cv=folds) - Y) ** 2)
    found = te.estimate(model, X, Y, method=te.CrossValidation(folds), **options)
    assert found.value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("kind", [list, iter])
def test_pairs_are_positions_in_the_input(kind):
    pairs = list(ShuffleSplit(3, test_size=0.25, random_state=0).split(X))
    model, errors = RandomForestRegressor(3, random_state=0), []
    y = np.where(ROWS % 9 == 0, np.nan, Y)
    for pair in pairs:
        train, test = (side[side % 9 > 0] for side in pair)
        errors += [*model.fit(X[train], Y[train]).predict(X[test]) - Y[test]]
    method = te.CrossValidation(kind(pairs))
    found = [te.estimate(model, FRAME.set_axis(-ROWS), y, method=method).value for _ in range(2)]
    assert_allclose(found, np.mean(np.square(errors)))


@given(st.lists(st.integers(0, 3), min_size=8, max_size=8), st.permutations(range(8)))
def test_pairs_carry_every_copy_of_a_counted_row(counts, order):
    counts = np.array(counts) + np.isin(range(8), [order[0], order[-1]])
    sample = sample_of("y ~ a", TABLE[:8], counts=counts)
    plan = given_folds(sample, [(order[:5], np.isin(range(8), order[5:]))])
    assert sample.ids[plan.train(0)].tolist() == np.repeat(order[:5], counts[order[:5]]).tolist()
    assert sorted([*plan.train(0), *plan.rows]) == list(range(counts.sum()))


@pytest.mark.parametrize(
    ("pair", "options", "message"),
    [
        ((ROWS[:61], ROWS[60:]), {}, "a row on both sides"),
        ((ROWS[:60], ROWS[60:]), {"group": ROWS % 7}, "a group on both sides"),
        ((ROWS[:60], ROWS[60:]), {"time": -ROWS}, "not earlier"),
        ((ROWS[:60], [120]), {}, "positions in the data"),
        ((ROWS[:60], pd.Index(["a"])), {}, "positions in the data"),
        ((ROWS[:60], ROWS[60:90], ROWS[90:]), {}, "must be a pair"),
        (([], ROWS), {}, "no rows to train on"),
    ],
)
def test_unsound_pairs_are_refused(pair, options, message):
    with pytest.raises(te.InputError, match=message):
        te.estimate("y ~ a", TABLE, method=te.CrossValidation([pair]), **options)
