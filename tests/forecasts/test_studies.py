"""The verbs on forecasts: their tables, baselines, intervals and refusals."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from typer.testing import CliRunner

import trueerror as te
from tests.forecasts.panels import by_loop, panel
from trueerror.cli.app import app

ROLES = {"time": "t", "series": "shop"}
FORMULA = "y ~ x + lag(y, 1)"


def codes(result):
    return {caution.code for caution in result.cautions}


def test_the_table_by_horizon_and_the_baselines_equal_a_loop():
    data, method = panel(times=60), te.Forward(30, 6, step=2)
    report = te.assess(FORMULA, data, metrics=["mae", "mase"], methods=method, season=4, **ROLES)
    loop = by_loop(data, lambda r, past: [r.x, past[1]], (1,), range(29, 54, 2), 6)
    wide, errors = data.pivot(index="t", columns="shop", values="y"), []
    for (row, ahead), forecast in loop.items():
        t, y = data.t[row], wide[data.shop[row]]
        naive = y[t - ahead], y[t - 4 * -(-ahead // 4)]
        scale = y[: t - ahead + 1].diff(4).abs().mean()
        errors.append([ahead, *np.abs(y[t] - np.array([forecast, *naive])), scale])
    names = ["value", "last_value", "season_ago"]
    errors = pd.DataFrame(errors, columns=["horizon", *names, "scale"])
    table = report.by_horizon.set_index("horizon")
    np.testing.assert_allclose(table[names], errors.groupby("horizon")[names].mean())
    assert (table.low < table.value).all() and (table.value < table.high).all()
    record = report.to_dict()
    totals = [report.headline.value, report.last_value, record["season_ago"]]
    np.testing.assert_allclose(totals, errors[names].mean())
    scaled = [e.value for e in report.estimates if e.metric == "mase"][-1]
    assert scaled == pytest.approx((errors.value / errors.scale).mean())
    assert record["taken_as_known"] == ["x"] and len(record["by_horizon"]) == 6
    assert "up to 6 steps ahead" in str(report) and "Error by horizon" in str(report)


def test_the_mase_of_a_series_is_its_part_of_the_whole():
    report = te.assess(FORMULA, panel(), metrics="mase", by="shop", **ROLES)
    assert report.by.value.mean() == pytest.approx(report.headline.value)


def test_an_estimator_has_subgroups_several_steps_ahead():
    data, method = panel(), te.Forward(20, 3)
    options = {"time": data.t, "by": data.shop, "group": False}
    report = te.assess(LinearRegression(), data[["x"]], data.y, methods=[method], **options)
    rows = report.predictions
    errors = ((rows.actual - rows.predicted) ** 2).groupby(data.shop.to_numpy()[rows.row]).mean()
    np.testing.assert_allclose(report.by.value, errors)


def test_omissions_are_counted():
    data, method = panel(ragged=True), te.Forward(20, 5)
    short = pd.DataFrame({"t": [3], "shop": "brief", "x": 0.0, "y": 1.0})
    result = te.estimate(FORMULA, pd.concat([data, short]), method=method, **ROLES)
    said = {caution.code: caution.message for caution in result.cautions}
    assert "3 rows" in said["missing_lags"] and "all of 1 series" in said["missing_lags"]
    each = te.estimate(FORMULA, data, method=te.Forward(20), **ROLES).predictions
    assert f"{len(each) - len(result.predictions)} of {len(each)} " in said["unreached_rows"]
    assert not codes(te.estimate(FORMULA, panel(), method=method, **ROLES)) - {"no_interval"}


def test_a_horizon_that_the_data_cut_short_is_said_to_be():
    report = te.assess(FORMULA, panel(), methods=te.Forward(32, 12, step=1), **ROLES)
    assert "up to 8 steps" in str(report) and "short_horizon" in codes(report)


def walk(times=150):
    steps = np.random.default_rng(1).normal(size=times)
    return pd.DataFrame({"t": np.arange(times), "y": 100 + np.cumsum(steps + 0.4)})


@pytest.mark.parametrize(
    "make",
    [
        lambda y: y.shift(2),
        lambda y: y.shift(2).fillna(0),
        lambda y: np.sqrt(y.shift(2)).round(3),
        lambda y: y.shift(2).rolling(7).mean(),
        lambda y: y.shift(2).rolling(5).max(),
        lambda y: np.log(y).diff().shift(2),
    ],
)
def test_a_lag_made_by_hand_serves_no_further_than_it_is_known(make, tmp_path):
    data = walk().assign(made=lambda d: make(d.y))
    report = te.assess("y ~ made", data, methods=te.Forward(horizon=2), time="t")
    assert "target_leak" not in codes(report) and not report.to_dict()["taken_as_known"]
    assert "holdout" not in str(te.assess("y ~ made", data, time="t"))
    for method in (te.Forward(horizon=3), te.Forward(gap=2), te.Holdout()):
        with pytest.raises(te.InputError, match=r"'made' is made from 'y'.*lag\(y, 2\)"):
            te.estimate(LinearRegression(), data.dropna(), "y", method=method, time="t")
    with pytest.raises(te.InputError, match="sealed targets"):
        te.seal(data, tmp_path / "s.seal", time="t").score("y ~ made")


@pytest.mark.parametrize("roles", [ROLES, {"time": "t"}, {"time": "t", "group": "shop"}])
def test_a_panels_lag_made_by_hand_is_found_with_or_without_its_series(roles):
    data = panel(series=6).sort_values("t")
    data["made"] = data.groupby("shop").y.shift(1)
    with pytest.raises(te.InputError, match=r"lag\(y, 1\)"):
        te.estimate("y ~ made + x", data, method=te.Forward(horizon=2), **roles)
    assert "one step ahead" in str(te.assess("y ~ made + x", data, **roles))


def test_calendars_and_rare_events_are_not_taken_for_lags():
    t, random = np.arange(200), np.random.default_rng(0)
    known = pd.DataFrame({"t": t, "trend": t, "month": t % 12, "wave": np.sin(t * np.pi / 6)})
    known["rare"] = 1.0 * (random.random(200) < 0.03)
    noise = random.normal(size=200)
    for y in (
        t + 5 * known.wave + 0.01 * noise,
        np.cumsum(noise**2),
        1.0 * (noise > 1.3),
        t % 7 + t,
    ):
        te.estimate("y ~ .", known.assign(y=y), method=te.Forward(horizon=12), time="t")


def test_a_true_lag_is_no_leak_but_a_copy_of_the_target_still_is():
    assert "target_leak" not in codes(te.assess("y ~ lag(y, 1)", walk(), time="t"))
    copied = walk().assign(copy=lambda d: 2 * d.y)
    assert "target_leak" in codes(te.assess("y ~ lag(y, 1) + copy", copied, time="t"))
    changed = walk().assign(change=lambda d: d.y.diff())
    assert "target_leak" in codes(te.assess("y ~ lag(y, 1) + change", changed, time="t"))


def test_compare_and_curve_score_the_same_forecasts_as_estimate():
    data, method = panel(series=8, times=80), te.Forward(40, 4, step=1)
    models = {"own": FORMULA, "none": "y ~ 1", "same": te.lagged(LinearRegression(), 1)}
    ranked = {c.model: c for c in te.compare(models, data, "y", method=method, **ROLES).candidates}
    alone = te.estimate(FORMULA, data, method=method, **ROLES).value
    assert ranked["own"].value == pytest.approx(alone) == ranked["same"].value
    assert ranked["none"].difference_low > 0 and ranked["same"].tied
    curve = te.curve("y ~ x + lag(y, {k})", data, over={"k": [1, 5]}, method=method, **ROLES)
    assert curve.best == 1


def test_a_learning_curve_and_importance_look_one_step_ahead():
    data = panel()
    loop = by_loop(data, lambda r, past: [r.x, past[1]], (1,), range(29, 39), 1, window=10)
    expected = np.mean([(data.y[row] - value) ** 2 for (row, _), value in loop.items()])
    assert te.learning_curve(FORMULA, data, sizes=[30], **ROLES).values[0] == pytest.approx(
        expected
    )
    worth = te.importance(FORMULA, data, **ROLES).table().set_index("term").value
    full, without = (te.estimate(f, data, **ROLES).value for f in (FORMULA, "y ~ lag(y, 1)"))
    assert worth["x"] == pytest.approx(without - full)


def test_only_too_few_stretches_leave_a_forward_without_an_interval():
    data = panel(times=120)
    for method in (te.Forward(10), te.Forward(gap=3), te.Forward(horizon=6, step=1, window=30)):
        assert te.estimate(FORMULA, data, method=method, **ROLES).low is not None
    result = te.estimate(FORMULA, data, method=te.Forward(horizon=30, step=1), **ROLES)
    assert result.low is None and "no_interval" in codes(result)


def test_copies_of_a_series_do_not_narrow_the_interval():
    one, method = panel(series=1, times=120), te.Forward(horizon=4, step=1)
    many = pd.concat([one.assign(shop=k) for k in range(20)])
    alone, shared = (te.estimate(FORMULA, d, method=method, **ROLES) for d in (one, many))
    assert shared.high - shared.low >= 0.9 * (alone.high - alone.low)


DATA = panel()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: te.assess(FORMULA, DATA), "pass time"),
        (lambda: te.assess("y ~ x", DATA, series="shop"), "series goes with"),
        (lambda: te.assess(FORMULA, DATA, time="t"), "name the series"),
        (lambda: te.assess(FORMULA, DATA, time="t", group="shop"), "no group"),
        (lambda: te.assess("y ~ x", pd.concat([DATA, DATA[:1]]), **ROLES), "rows 1 and 121"),
        (lambda: te.assess(FORMULA, DATA.replace("s1", None), **ROLES), "series is missing"),
        (lambda: te.assess("y ~ lag(y, 40)", DATA, **ROLES), "all their lags"),
        (lambda: te.assess("y ~ lag(y, 0)", DATA, **ROLES), "whole number from 1"),
        (lambda: te.assess("y ~ lag(y, -1)", DATA, **ROLES), "whole number from 1"),
        (lambda: te.assess("I(y - lag(y)) ~ x", DATA, **ROLES), "cannot hold a lag"),
        (lambda: te.assess("y ~ lag(z)", DATA, **ROLES), "column 'z'"),
        (
            lambda: te.assess(FORMULA, DATA, methods=te.Forward(horizon=50), **ROLES),
            "Too few times",
        ),
        (lambda: te.assess(FORMULA, DATA, methods=te.Forward(1), **ROLES), "no rows to train"),
        (lambda: te.assess("I(y * x) ~ lag(y)", DATA, methods=te.Forward(20, 2), **ROLES), "back"),
        (lambda: te.assess("y ~ x", DATA, metrics="mase"), "pass time"),
        (lambda: te.score(DATA.y, DATA.x, metrics="mase", time=DATA.t), "origin"),
        (lambda: te.assess("y ~ x", DATA.assign(a=2000), time=["t", "a"]), "year first"),
        (lambda: te.audit(FORMULA, DATA, **ROLES), "own past"),
        (lambda: te.simulate(FORMULA, lambda n, _: walk(n).assign(x=0), rows=30, time="t"), "lag"),
        (lambda: te.lagged(FORMULA, 1), "its own lags"),
        (lambda: te.lagged(LinearRegression(), [0]), "at least 1"),
        (lambda: te.Forward(step=0), "step must"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(te.InputError, match=message):
        call()


def test_a_censored_target_has_no_naive_forecast():
    report = te.assess("Surv(y, t % 3 > 0) ~ x", panel(series=1, times=80), time="t")
    assert report.last_value is None and report.by_horizon is None


def test_one_long_forecast_is_too_little_to_tell_models_apart():
    ranked = te.compare([FORMULA, "y ~ 1"], DATA, method=te.Holdout(), **ROLES).candidates
    assert all(each.low is None and each.difference_low is None for each in ranked)


def test_a_time_as_an_array_goes_with_a_named_series():
    by_name, by_array = (
        te.assess(FORMULA, DATA, time=time, series="shop", season=4) for time in ("t", DATA.t)
    )
    assert by_array.headline.value == by_name.headline.value


def test_the_cache_knows_what_a_forecast_passed_through(tmp_path):
    model, method = te.lagged(SVR(), 1), te.Forward(35, 2, gap=3)
    moved = DATA.assign(x=DATA.x.where(DATA.t != 37, -3 * DATA.x))
    kept, fresh = (
        [te.estimate(model, d, "y", method=method, cache=cache, **ROLES) for d in (DATA, moved)]
        for cache in (tmp_path, None)
    )
    assert [each.value for each in kept] == [each.value for each in fresh]
    assert kept[0].value != kept[1].value and any(tmp_path.iterdir())


def test_the_command_fits_and_forecasts_numbered_series(tmp_path):
    data = DATA.assign(shop=DATA.shop.str[1:])
    past, later = data[data.t < 38], data[data.t >= 38].drop(columns="y")
    past.to_csv(tmp_path / "past.csv", index=False)
    later.to_csv(tmp_path / "later.csv", index=False)
    words = ["fit", str(tmp_path / "past.csv"), FORMULA, "--time", "t", "--series", "shop"]
    assert "lag(y, 1)" in CliRunner().invoke(app, words).stdout
    printed = CliRunner().invoke(app, [*words, "--predict", str(tmp_path / "later.csv")]).stdout
    expected = te.fit(FORMULA, past, **ROLES).predict(later)
    np.testing.assert_allclose(pd.read_csv(StringIO(printed)).predicted, expected)


def test_a_seal_refuses_lags(tmp_path):
    with pytest.raises(te.InputError, match=r"lag\(\)"):
        te.seal(walk(), tmp_path / "s.seal", time="t").score("y ~ lag(y, 1)")


@pytest.mark.parametrize("model", [[FORMULA], ["--target", "y", "--lags", "1..1"]])
def test_the_command_equals_the_library(model, tmp_path):
    parts = DATA.assign(year=2000 + DATA.t // 4, quarter=DATA.t % 4 + 1).drop(columns="t")
    parts.to_csv(file := tmp_path / "data.csv", index=False)
    words = (
        "--time year --time quarter --series shop --horizon 3 --step 2 --window 15 --gap 1 --json"
    )
    printed = CliRunner().invoke(app, ["assess", str(file), *model, *words.split()])
    report = te.assess(FORMULA, DATA, methods=te.Forward(None, 3, 1, 2, 15), **ROLES)
    values = [row["value"] for row in json.loads(printed.stdout)["by_horizon"]]
    np.testing.assert_allclose(values, report.by_horizon.value)
    assert "2 to 4 steps ahead" in str(report)
