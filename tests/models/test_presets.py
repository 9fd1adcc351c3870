import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.models.fitting import (
    FRAME,
    MIXED,
    SPLITS,
    THREE,
    TWO,
    WEIGHTS,
    X,
    Y,
    engine_of,
    held_out,
)
from trueerror.data.columns import Columns
from trueerror.data.table import Table
from trueerror.models.presets.encoding import Encoding
from trueerror.models.presets.learners import Neighbours, TunedRegressor
from trueerror.models.presets.model import NAMES

ROWS = np.arange(120)
MESSY = MIXED.assign(town=MIXED.town.mask(ROWS % 9 == 0))
GAPPY = MIXED.drop(columns="town")
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS, "D")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("y", "role"), [(Y, "time"), (X[:, 3] > -1, "time"), (THREE, "group")])
def test_each_preset_learns_each_kind_of_target(name, y, role):
    table, roles = MESSY.assign(y=y, k=ROWS // 4, w=WEIGHTS), {role: "k", "weights": "w"}
    found = te.estimate(te.preset(name), table, "y", method=te.Training(), **roles)
    chance = Y.var() if y is Y else 2 / 3 if y is THREE else 0.25
    assert found.metric == ("mse" if y is Y else "brier") and found.value < 0.9 * chance


@pytest.mark.parametrize(
    ("model", "last"),
    [
        (te.preset("linear"), LinearRegression()),
        (te.preset("ridge").varied("alpha", 30), Ridge(30)),
        (te.preset("knn").varied("k", 7), KNeighborsRegressor(7)),
        (
            te.preset("forest").varied("n_estimators", 3),
            RandomForestRegressor(3, min_samples_leaf=3, max_features=0.5, random_state=0),
        ),
    ],
)
def test_a_preset_equals_the_pipeline_that_it_stands_for(model, last):
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    pipeline = make_pipeline(imputer, StandardScaler(), last)
    expected = cross_val_predict(pipeline, GAPPY, Y, cv=SPLITS)
    assert_allclose(held_out(engine_of(model, GAPPY, Y)), expected)
    fitted, expected = te.fit(model, GAPPY, Y), pipeline.fit(GAPPY, Y).predict(GAPPY)
    for rows in (GAPPY[list("dcba")], GAPPY.to_numpy(), pl.from_pandas(GAPPY)):
        assert_allclose(fitted.predict(rows), expected)


def test_the_target_decides_between_classifier_and_regressor():
    y = 1 + (TWO == "yes")
    for family, own in [(None, "binomial"), ("gaussian", "gaussian")]:
        found, expected = (
            te.estimate(model, FRAME, y)
            for model in (te.preset("linear", family), te.linear(family=own))
        )
        assert (found.metric, found.value) == (expected.metric, expected.value)
    assert set(te.fit(te.preset("tree"), MESSY, THREE).predict(MESSY)) == set(THREE)


@pytest.mark.parametrize("dates", [DAYS, DAYS.strftime("%d/%m/%Y"), DAYS.date])
def test_dates_are_days_and_names_are_left_out(dates):
    y, model = ROWS / 10 + X[:, 0], te.preset("ridge")
    table = pd.DataFrame({"day": dates, "who": [f"p{k}" for k in ROWS], "none": np.nan})
    expected = te.fit(model, ROWS, y).predict(ROWS)
    assert_allclose(te.fit(model, table, y).predict(table[["day"]][:5]), expected[:5])
    cautions = te.estimate(model, table, y, method=te.Training()).cautions
    assert [caution.columns for caution in cautions] == [("none",), ("who",)]
    with pytest.raises(te.InputError, match=r"no predictors\. Left out 'who'"):
        te.fit(model, table[["who"]], y)


def test_a_new_row_may_lack_every_value():
    fitted, row = te.fit(te.preset("ridge"), MESSY, Y), MESSY[:1]
    assert row.town.isna().all()
    assert_allclose(fitted.predict(row.assign(town=np.nan)), fitted.predict(MESSY)[:1])


def test_presets_serve_in_every_verb(tmp_path):
    ridge, knn, table = te.preset("ridge"), te.preset("knn"), MESSY.assign(y=Y)
    quick = {"effort": "quick"}
    assert te.assess(ridge, table, "y", **quick).model == "ridge"
    assert te.compare([ridge, "y ~ c"], table, **quick).best == "ridge"
    assert te.fit(te.best_of([knn.varied("k", 1), ridge]), table, "y").name == "ridge"
    assert te.curve(knn, table, "y", over={"k": [1, 10]}, **quick).best == 10
    assert te.audit(ridge, table, "y", shuffles=19, **quick).p_value == 0.05
    assert te.learning_curve(ridge, table, "y", sizes=[30, 90], **quick).values[-1] < Y.var()
    assert te.criteria(ridge, table, "y").r2 > 0.3
    assert te.seal(table, tmp_path / "seal").score(ridge, "y").headline.value < Y.var()
    with pytest.raises(te.InputError, match=r"^depth = 1: There is no setting"):
        te.curve(knn, table, "y", over={"depth": [1, 2]})


def test_the_encoding_learns_only_from_its_training_rows():
    train = {"a": [1, 3, np.nan, 8], "t": ["p", "p", "p", None], "flat": [0.1 + 0.2, 0.3] * 2}
    new = {"flat": [5.0], "a": [np.nan], "t": ["unseen"]}
    train, new = (Columns.read(Table(rows), list(rows)) for rows in (train, new))
    expected = [(3 - 3.75) / np.std([1, 3, 3, 8]), 0, 3**0.5, 0, 0]
    assert_allclose(Encoding(train).apply(new)[0], expected)


def test_neighbours_and_tuning_equal_scikit_learns():
    assert_allclose(Neighbours(999).fit(X, Y, WEIGHTS).predict(X), np.average(Y, weights=WEIGHTS))
    alphas, cv = np.logspace(-1, 3, 15), KFold(4)
    errors = [np.sum((cross_val_predict(Ridge(a), X, Y, cv=cv) - Y) ** 2) for a in alphas]
    tuned = TunedRegressor(Ridge(), "alpha", alphas, cv).fit(X, Y)
    assert tuned.estimator_.alpha == alphas[np.argmin(errors)]
