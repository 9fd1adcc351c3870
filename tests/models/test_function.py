import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.naive_bayes import GaussianNB

import trueerror as te
from tests.models.fitting import FOLDS, FRAME, THREE, TWO, WEIGHTS, X, Y, engine_of, held_out

GIVEN = te.CrossValidation(FOLDS)
TABLE = FRAME.assign(y=Y, event=(TWO == "yes").astype(int), w=WEIGHTS)


@pytest.mark.parametrize("method", [GIVEN, te.Bootstrap("optimism", 8)])
def test_statsmodels_equals_our_linear_models(method):
    def wls(train):
        return smf.wls("y ~ a + b", train, weights=train.w).fit().predict

    def logit(train):
        return smf.logit("event ~ a", train).fit(disp=0).predict

    for function, target, ours, options in [
        (wls, "y", te.linear("y ~ a + b"), {"weights": "w"}),
        (logit, "event", te.linear("event ~ a", "binomial"), {}),
    ]:
        found = te.estimate(function, TABLE, target, method=method, **options)
        expected = te.estimate(ours, TABLE, method=method, **options)
        assert (found.value, found.metric) == (pytest.approx(expected.value), expected.metric)


TABLES = [TABLE, pl.from_pandas(TABLE), pa.Table.from_pandas(TABLE)]


@pytest.mark.parametrize("table", TABLES)
def test_a_function_gets_its_own_kind_of_table_and_never_the_answers(table):
    def mean(train):
        def predict(rows):
            assert type(train) is type(rows) is type(table)
            assert "y" not in getattr(rows, "column_names", rows.columns)
            return np.full(len(rows), np.asarray(train["y"]).mean())

        return predict

    assert_allclose(held_out(engine_of(mean, table, "y")), [Y[k != FOLDS].mean() for k in FOLDS])
    for new_rows in TABLES:
        assert_allclose(te.fit(mean, table, "y").predict(new_rows), np.full(120, Y.mean()))


def test_sorted_predictions_return_to_their_rows():
    engine = engine_of(lambda train: lambda rows: rows.a.sort_values(), TABLE, "y")
    assert_allclose(held_out(engine), TABLE.a)


@pytest.mark.parametrize(("y", "positive"), [(THREE, None), (TWO, "no")])
@pytest.mark.parametrize("call", ["predict", "predict_proba"])
def test_classes_equal_the_estimators(y, positive, call):
    def bayes(train):
        return getattr(GaussianNB().fit(train.drop(columns="y"), train.y), call)

    metric = "error_rate" if call == "predict" else "brier"
    found, expected = (
        te.estimate(model, X, y, method=GIVEN, metric=metric, positive=positive).value
        for model in (bayes, GaussianNB())
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "y", "message"),
    [
        (lambda train: 1 / 0, Y, "split 1 of 4. ZeroDivisionError"),
        (lambda train: 3, Y, "must return a function"),
        (lambda train: lambda rows: [1.0], Y, r"shape \(1,\) for 30 rows"),
        (lambda train: lambda rows: rows.a * np.nan, Y, "missing or infinite"),
        (lambda train: lambda rows: ["maybe"] * len(rows), TWO, "predicted 'maybe'"),
        (lambda train: lambda rows: rows[["a", "b"]], TWO, "do not add up to one"),
        (
            lambda train: lambda rows: rows.a * 0 + 0.3,
            pd.Series(["case", "control"] * 60),
            "positive=",
        ),
    ],
)
def test_failures_name_their_cause(function, y, message):
    with pytest.raises(te.Error, match=message):
        te.estimate(function, FRAME, y, method=GIVEN)
