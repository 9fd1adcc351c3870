"""Forecasts equal those of plain refitting and recursion, and never see past their origin."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from tests.forecasts.panels import by_loop, forecasts_of, least_squares, panel

ROLES = {"time": "t", "series": "shop"}
FORMULA = "y ~ x + lag(y, 1) + lag(y, 3)"


def plain(row, past):
    return [row.x, past[1], past[3]]


def refitted(estimator):
    def fit(x, y):
        estimator.fit(x, y)
        return lambda row: estimator.predict([row])[0]

    return fit


def by_function(train):
    names = ["x", "lag(y, 1)", "lag(y, 3)"]
    predict = least_squares(train[names].to_numpy(), train.y.to_numpy())
    return lambda rows: predict(rows[names].to_numpy())


def found(model, data, method, **roles):
    target = "y" if "~" not in repr(model) else None
    return forecasts_of(te.estimate(model, data, target, method=method, **(roles or ROLES)))


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize(
    ("method", "origins"),
    [
        (te.Forward(20), range(19, 39)),
        (te.Forward(20, 6), [19, 25, 31, 37]),
        (te.Forward(20, 5, step=1), range(19, 35)),
        (te.Forward(20, 4, gap=2, step=3), [19, 22, 25, 28, 31, 34]),
        (te.Forward(20, 3, step=7, window=10), [19, 26, 33]),
    ],
)
def test_a_formula_equals_the_loop(method, origins, ragged):
    data = panel(ragged=ragged)
    loop = by_loop(data, plain, (1, 3), origins, method.horizon, method.gap, method.window)
    assert found(FORMULA, data, method) == pytest.approx(loop, rel=1e-10)


TREE = DecisionTreeRegressor(max_depth=2, random_state=0)
RIDGE = make_pipeline(StandardScaler(), Ridge(5))


@pytest.mark.parametrize(
    ("model", "features", "fit"),
    [
        (te.lagged(LinearRegression(), [1, 3]), plain, least_squares),
        (te.lagged(by_function, [3, 1]), plain, least_squares),
        (te.lagged(te.preset("linear"), [1, 3]), plain, least_squares),
        (te.lagged(TREE, [1, 3]), plain, refitted(TREE)),
        (te.lagged(RIDGE, [1, 3]), plain, refitted(RIDGE)),
        (te.linear(FORMULA, ridge=5), plain, refitted(RIDGE)),
        ("y ~ . + lag(y) + lag(lag(y, 2))", plain, least_squares),
        (
            "y ~ lag(y, 1)^2 + x:lag(log(y), 3) + C(shop == 's0')",
            lambda r, past: [past[1] ** 2, r.x * np.log(past[3]), r.shop == "s0"],
            least_squares,
        ),
        (
            "y ~ lag(y, 3) + offset(lag(y, 1))",
            lambda r, past: [past[1], past[3]],
            lambda x, y: lambda row: row[0] + least_squares(x[:, 1], y - x[:, 0])(row[1:]),
        ),
    ],
)
def test_every_kind_of_model_equals_the_loop(model, features, fit):
    data = panel(ragged=True)
    loop = by_loop(data, features, (1, 3), [19, 24, 29, 34], 5, fit=fit)
    assert found(model, data, te.Forward(20, 5)) == pytest.approx(loop, rel=1e-8)


@pytest.mark.parametrize("level", [0, 1e7])
def test_many_series_that_start_late_equal_the_loop(level):
    data = panel(series=400, times=12).sort_values(["shop", "t"])
    data = data[(data.shop > "s2") | (data.t > 2)].reset_index(drop=True)
    loop = by_loop(data, plain, (1, 3), [7, 8], 3)
    got = found(FORMULA, data.assign(y=data.y + level), te.Forward(8, 3, step=1))
    assert {key: value - level for key, value in got.items()} == pytest.approx(loop, rel=1e-8)


def test_a_transformed_target_feeds_its_own_scale():
    data, method = panel(), te.Forward(20, 5)
    loop = by_loop(data.assign(y=np.log(data.y)), plain, (1, 3), [19, 24, 29, 34], 5)
    formula = "log(y) ~ x + lag(log(y), 1) + log(lag(y, 3))"
    assert found(formula, data, method) == pytest.approx(loop, rel=1e-10)


def test_holdouts_and_given_folds_recur_too():
    data = panel(series=1).sort_values("t", ignore_index=True)
    loop = by_loop(data, plain, (1, 3), [29], 10)
    assert found(FORMULA, data, te.Holdout(10), time="t") == pytest.approx(loop)
    folds = te.CrossValidation(TimeSeriesSplit(2, test_size=4, gap=1))
    loop = by_loop(data, plain, (1, 3), [30, 34], 4, gap=1)
    assert found(FORMULA, data, folds, time="t") == pytest.approx(loop)


def test_other_tables_and_times_in_parts_give_the_same():
    data, method = panel(), te.Forward(20, 5)
    expected = pytest.approx(found(FORMULA, data, method))
    assert found(FORMULA, pl.from_pandas(data), method) == expected
    for order in (["shop", "t"], ["t", "shop"]):
        moved = data.sort_values(order)
        rows = found(FORMULA, moved, method)
        assert {(moved.index[row], k): value for (row, k), value in rows.items()} == expected
    names = pd.date_range("2000", periods=12, freq="MS").strftime("%b").to_numpy()
    parts = data.assign(year=2000 + data.t // 12, month=names[data.t % 12], odd=data.shop == "s1")
    roles = {"time": ["year", "month"], "series": ["odd", "shop"]}
    assert found(FORMULA, parts, method, **roles) == expected
    arrays = {"time": data.t.to_numpy(), "series": data.shop.to_numpy()}
    model, x = te.lagged(Ridge(1e-9, solver="svd"), [1, 3]), data[["x"]].to_numpy()
    assert (
        forecasts_of(te.estimate(model, x, data.y.to_numpy(), method=method, **arrays)) == expected
    )


def test_another_columns_lag_is_read_as_it_is():
    data = panel().sort_values("t")
    made = data.assign(before=data.groupby("shop").x.shift(2))
    method = te.Forward(20, 5)
    assert found("y ~ lag(x, 2)", data, method) == pytest.approx(found("y ~ before", made, method))


MODELS = [
    FORMULA,
    te.linear(FORMULA, family="gamma", link="log"),
    te.linear(FORMULA, missing="impute"),
    "y ~ ns(lag(y, 1), 2) + lag(x, 1)",
    te.stepwise(FORMULA),
    te.lasso(FORMULA),
    FORMULA + " + (1 | shop)",
    te.best_of([FORMULA, "log(y) ~ lag(log(y), 2)", "y ~ x"]),
    te.lagged(TREE, [1, 2]),
    te.lagged(GridSearchCV(Ridge(), {"alpha": [0.1, 30]}, cv=2), [1, 2]),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda each: repr(each)[:40])
@settings(max_examples=4)
@given(st.integers(0, 99), st.integers(22, 30), st.integers(1, 5), st.integers(0, 2), st.booleans())
def test_no_forecast_changes_with_the_target_after_its_origin(
    model, seed, start, horizon, gap, holes
):
    data = panel(seed=seed, ragged=holes)
    noise = np.random.default_rng(seed).uniform(1, 3, len(data))
    changed = data.assign(y=data.y * np.where(data.t >= start, noise, 1))
    method = te.Forward(start, horizon, gap, step=9)
    target = "y" if "Regressor" in repr(model) or "Search" in repr(model) else None
    before, after = (
        te.estimate(model, each, target, method=method, **ROLES).predictions.query("split == 0")
        for each in (data, changed)
    )
    assert len(before) and not np.allclose(before.actual, after.actual)
    np.testing.assert_allclose(before.predicted, after.predicted, rtol=1e-7)


def test_classes_feed_on_the_likeliest():
    data = panel(series=6).assign(y=lambda d: np.where(d.y > 20, "yes", "no"))
    model = te.linear("y ~ x + lag(y, 1)", family="binomial")
    got = te.estimate(model, data, method=te.Forward(36, 4), **ROLES).predictions
    fit, later = te.fit(model, data[data.t < 36], **ROLES), data[data.t >= 36]
    np.testing.assert_allclose(fit.predict(later), got.predicted, rtol=1e-7)
    level, slope, after_yes = fit.coefficients.values()
    for _, rows in later.assign(p=got.predicted.to_numpy()).sort_values("t").groupby("shop"):
        was = data.query("t == 35").set_index("shop").y[rows.shop.iloc[0]] == "yes"
        for row in rows.itertuples():
            assert row.p == pytest.approx(
                1 / (1 + np.exp(-level - slope * row.x - after_yes * was))
            )
            was = row.p > 0.5


@pytest.mark.parametrize("model", [FORMULA, te.lagged(LinearRegression(), [1, 3])], ids=repr)
def test_a_fit_forecasts_the_rows_that_follow_its_data(model):
    data = panel()
    loop = by_loop(data, plain, (1, 3), [33], 6)
    later, unknown = data[data.t > 33], data.assign(y=data.y.where(data.t <= 33))
    fit = pickle.loads(pickle.dumps(te.fit(model, unknown, "y", **ROLES)))
    expected = [loop[row, t - 33] for row, t in later.t.items()]
    for rows in (later, later.drop(columns="y"), later.assign(y=0.0)):
        np.testing.assert_allclose(fit.predict(rows), expected)
    assert np.isnan(fit.predict(later.assign(shop="new " + later.shop))).all()
    with pytest.raises(te.InputError, match="not later than the data"):
        fit.predict(data)
    with pytest.raises(te.InputError, match="skip some times"):
        fit.predict(later[later.t > 34])


def test_a_prediction_interval_is_for_the_next_time_alone():
    data = panel()
    fit = te.fit(FORMULA, data[data.t < 38], **ROLES)
    low, high = fit.predict_interval(data[data.t == 38])
    np.testing.assert_allclose((low + high) / 2, fit.predict(data[data.t == 38]))
    with pytest.raises(te.InputError, match="next time alone"):
        fit.predict_interval(data[data.t >= 38])
