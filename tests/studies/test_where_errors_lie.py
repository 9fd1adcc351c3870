"""Held-out predictions, subgroups, bounds and importance, against plain refitting."""

import pickle
from math import ceil

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from sklearn import metrics as sk
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TunedThresholdClassifierCV, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from statsmodels.stats.meta_analysis import combine_effects

import trueerror as te
from tests.tables import loo, sample_of, table
from trueerror.splits import draws

DATA, NEW = table(120).assign(y=lambda d: d.y + 1), table(30, seed=1)
X, LOGISTIC = DATA[["x", "z"]], te.linear("event ~ x + z", "binomial")


def test_predictions_are_those_of_refitting_at_the_inputs_own_positions():
    data = DATA.assign(y=DATA.y.mask(DATA.index == 3))
    found = te.estimate("y ~ x + z", data, method=te.CrossValidation(KFold(4))).predictions
    kept = data.dropna()
    wanted = cross_val_predict(LinearRegression(), kept[["x", "z"]], kept.y, cv=KFold(4))
    assert list(found) == ["row", "repeat", "split", "actual", "predicted"]
    assert found.row.tolist() == kept.index.tolist()
    np.testing.assert_allclose(found[["actual", "predicted"]], np.column_stack([kept.y, wanted]))


def test_the_headline_is_made_of_its_predictions():
    report = te.assess(GaussianNB(), X, DATA.h, metrics="f1", positive="u")
    by_repeat = report.predictions.groupby("repeat")
    each = [sk.f1_score(part.actual, part.label, pos_label="u") for _, part in by_repeat]
    assert len(each) == 5
    assert report.headline.value == pytest.approx(np.mean(each))
    assert pickle.loads(pickle.dumps(report)).predictions.equals(report.predictions)


def test_predictions_in_time_point_to_the_input_and_several_classes_have_a_column_each():
    later = te.assess("y ~ x", DATA, time="day").predictions
    assert later.actual.tolist() == DATA.y[later.row].tolist()
    assert DATA.day[later.row].min() == 30
    found = te.estimate(GaussianNB(), X, DATA.g, effort="quick")
    frame = found.predictions
    assert frame.predicted.tolist() == frame[["a", "b", "c"]].idxmax(axis=1).tolist()
    assert found.value == pytest.approx(sk.brier_score_loss(frame.actual, frame[["a", "b", "c"]]))


def test_a_seal_and_a_bootstrap_keep_no_predictions(tmp_path):
    look = te.seal(DATA[["y", "x"]], tmp_path / "test.seal").score("y ~ x")
    for result in (look, te.estimate("y ~ x", DATA, method=te.Bootstrap(resamples=9))):
        with pytest.raises(te.InputError, match="not kept"):
            _ = result.predictions
    assert "worst_rows" not in look.to_dict()


def test_the_worst_rows_are_listed():
    report = te.assess("y ~ x", DATA.assign(y=DATA.y + 30 * (DATA.index == 17)))
    assert "data rows 18, " in repr(report)
    assert report.to_dict()["worst_rows"][0]["row"] == 17


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"group": "unit"}, {"time": "day"}])
def test_by_scores_each_levels_own_predictions(options):
    data = DATA.assign(g=DATA.g.mask(DATA.index % 7 == 0))
    report = te.assess("y ~ x", data, by="g", **options)
    assert report.headline.value == te.assess("y ~ x", data, **options).headline.value
    held = report.predictions.join(data[["g", "w"]].fillna("(missing)"), on="row")
    for level, rows, value, low, high in report.by.itertuples(index=False):
        own = held[held.g == level]
        weights = own.w if "weights" in options else None
        assert value == pytest.approx(
            sk.mean_squared_error(own.actual, own.predicted, sample_weight=weights)
        )
        assert rows == len(own)
        assert low < value < high
    assert report.by.level.tolist() == ["a", "b", "c", "(missing)"]


def test_by_in_score_is_the_score_of_each_level():
    risk = 1 / (1 + np.exp(-DATA.x))
    found = te.score(DATA.event, risk, metrics="auc", by=DATA.h).by.set_index("level")
    for level in "uv":
        alone = te.score(DATA.event[DATA.h == level], risk[DATA.h == level], metrics="auc").headline
        assert found.loc[level].tolist() == pytest.approx([60, alone.value, alone.low, alone.high])


def test_a_level_of_one_class_has_no_auc_and_says_why():
    report = te.assess(LOGISTIC, DATA, metrics="auc", by=DATA.event, effort="quick")
    assert report.by.value.isna().all()
    assert "There is none in 2 levels" in repr(report)


def test_leaving_out_each_centre_gives_a_random_effects_summary():
    data = table(720).assign(y=lambda d: d.x + (d.y - d.x) * (1 + d.unit / 6))
    report = te.assess("y ~ x", data, group="unit", by="unit")
    alone = data[data.unit == 0]
    predicted = smf.ols("y ~ x", data[data.unit != 0]).fit().predict(alone)
    assert report.by.value[0] == pytest.approx(sk.mean_squared_error(alone.y, predicted))
    logs = np.log(report.by[["low", "value"]].to_numpy())
    theirs = combine_effects(logs[:, 1], (np.diff(logs)[:, 0] / 1.959964) ** 2, method_re="pm")
    assert report.pooled["value"] == pytest.approx(np.exp(theirs.mean_effect_re), rel=1e-3)
    spread = 2.228139 * (theirs.tau2 + theirs.sd_eff_w_re**2) ** 0.5  # t with 10 df
    assert report.pooled["new_high"] == pytest.approx(
        np.exp(theirs.mean_effect_re + spread), rel=1e-3
    )


def test_the_error_bound_is_an_order_statistic_and_leads_with_the_rmse():
    report = te.assess("y ~ x + z", DATA)
    errors = np.sort((report.predictions.actual - report.predictions.predicted).abs())
    assert report.error_bound == errors[ceil(0.9 * 121) - 1]
    assert f"RMSE is {report.headline.value**0.5:.4g}, and 9 in 10" in report.page().answer
    assert te.assess("y ~ x", DATA.head(8)).error_bound is None
    assert te.assess(LOGISTIC, DATA, effort="quick").error_bound is None


def by_refitting(fit, folds, level=0.9):
    """Jackknife+ and CV+, as Barber and others define them."""
    centres, errors = np.empty((len(DATA), len(NEW))), np.empty((len(DATA), 1))
    for fold in np.unique(folds):
        out, predict = folds == fold, fit(DATA[folds != fold])
        centres[out], errors[out, 0] = predict(NEW), np.abs(DATA.y[out] - predict(DATA[out]))
    rank = ceil(level * (len(DATA) + 1))
    return np.sort(centres - errors, axis=0)[-rank], np.sort(centres + errors, axis=0)[rank - 1]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y ~ x + z", {}),
        ("y ~ x + z", {"weights": "w"}),
        ("y ~ poly(far, 3) + g", {}),
        (te.linear("y ~ x + z", ridge=9), {}),
        (te.linear("y ~ x + offset(log(exposure))", "gamma"), {}),
    ],
)
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_linear_intervals_are_jackknife_plus(model, options, level):
    wanted = by_refitting(
        lambda rows: te.fit(model, rows, **options).predict, np.arange(120), level
    )
    found = te.fit(model, DATA, **options).predict_interval(NEW, level)
    np.testing.assert_allclose(found, wanted, rtol=1e-6)


@pytest.mark.parametrize("estimator", [LinearRegression(), KNeighborsRegressor()])
def test_an_estimators_intervals_are_jackknife_plus_or_cv_plus(estimator):
    folds = draws.shuffled_folds(sample_of("y ~ x", DATA), 10).split
    folds = np.arange(120) if isinstance(estimator, LinearRegression) else folds
    wanted = by_refitting(lambda rows: te.fit(estimator, rows[["x", "z"]], rows.y).predict, folds)
    found = te.fit(estimator, X, DATA.y).predict_interval(pl.from_pandas(NEW[["z", "x"]]))
    np.testing.assert_allclose(found, wanted)


def test_intervals_for_new_groups_are_wider_and_a_gap_gives_none():
    visits, model = te.example("visits"), KNeighborsRegressor(3)
    widths = [
        np.ptp(te.fit(model, visits, "response", group=g).predict_interval(visits), axis=0).mean()
        for g in ("patient", False)
    ]
    assert widths[0] > 1.3 * widths[1]
    with pytest.raises(te.InputError, match=r"too narrow.*group='patient'"):
        te.fit(model, visits, "response").predict_interval(visits)
    low, high = te.fit("y ~ x", DATA, time="day").predict_interval(pd.DataFrame({"x": [0, None]}))
    assert low[0] < 4 < high[0]
    assert np.isnan([low[1], high[1]]).all()


def test_intervals_are_refused_where_they_would_be_wrong():
    x = X.to_numpy().copy()
    changed = te.fit(KNeighborsRegressor(), x, DATA.y)
    x *= 2
    for fitted, rows, level, message in (
        (changed, x, 0.9, "have changed"),
        (te.fit(LOGISTIC, DATA), NEW, 0.9, "for a quantity"),
        (te.fit("y ~ x", DATA), NEW, 0.999, "too few"),
        (pickle.loads(pickle.dumps(te.fit("y ~ x", DATA))), NEW, 0.9, "does not keep"),
    ):
        with pytest.raises(te.InputError, match=message):
            fitted.predict_interval(rows, level)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"group": "unit"}, {"time": "day"}])
@pytest.mark.parametrize("metric", ["mse", "r2"])
def test_importance_is_the_error_without_each_term(metric, options):
    def error(terms):
        return te.estimate(f"y ~ {terms}", DATA, metric=metric, **options).value

    full = "x * g + poly(far, 2)"
    without = {"x": "g + poly(far, 2)", "g": "x + poly(far, 2)", "poly(far, 2)": "x * g"}
    without["x:g"] = "x + g + poly(far, 2)"
    sign = 1 if metric == "mse" else -1
    found = te.importance(f"y ~ {full}", DATA, metric=metric, **options).table().set_index("term")
    assert found.value.to_dict() == pytest.approx(
        {t: sign * (error(rest) - error(full)) for t, rest in without.items()}
    )
    assert ((found.low < found.value) & (found.value < found.high)).all()
    assert found.value.is_monotonic_decreasing


def test_importance_of_estimators_functions_and_procedures():
    def line(train):
        return smf.ols("y ~ x + z", train).fit().predict

    data, quick = DATA[["y", "x", "z"]], {"effort": "quick"}
    named = make_pipeline(make_column_transformer(("passthrough", ["x", "z"])), LinearRegression())
    ten = [
        te.estimate(f"y ~ {terms}", data, method=te.CrossValidation()).value
        for terms in ("x + z", "z", "x")
    ]
    for model in (named, line):
        found = te.importance(model, data, "y", **quick).table().set_index("term").value
        assert found.to_dict() == pytest.approx({"x": ten[1] - ten[0], "z": ten[2] - ten[0]})
    alone = te.importance(LinearRegression(), data[["x"]], data.y).terms[0]
    assert alone.value == pytest.approx(loo("y ~ 1", data).value - loo("y ~ x", data).value)
    for model in (te.stepwise("y ~ x + w"), te.best_of(["y ~ x", "y ~ x + w"]), te.preset("tree")):
        assert te.importance(model, table(300)[["y", "x", "w"]], "y", **quick).terms[0].term == "x"


def test_compare_takes_several_metrics_and_says_which_way_is_better():
    models = {"real": LOGISTIC, "noise": te.linear("event ~ w", "binomial")}
    method = te.CrossValidation(KFold(4))
    found = te.compare(models, DATA, metrics=["auc", "f1", "brier"], method=method)
    for row in found.table().itertuples():
        wanted = [
            te.estimate(models[row.model], DATA, metric=m, method=method).value
            for m in ("auc", "f1", "brier")
        ]
        assert [row.value, row.f1, row.brier] == pytest.approx(wanted)
    assert "higher is better" in repr(found)


def test_best_of_picks_by_its_metric():
    data = table(400).assign(event=lambda d: d.event * (d.x > 0.3))
    candidates = {
        "plain": LogisticRegression(),
        "balanced": LogisticRegression(class_weight="balanced"),
    }
    picks = [
        te.fit(te.best_of(candidates, metric=m), data[["x"]], data.event).name
        for m in (None, "recall")
    ]
    assert picks == ["plain", "balanced"]


def test_a_tuned_threshold_is_paid_for():
    model = TunedThresholdClassifierCV(GaussianNB(), scoring="f1", cv=KFold(3), thresholds=10)
    found = te.estimate(model, X, DATA.event, method=te.CrossValidation(KFold(3)), metric="f1")
    assert found.value == pytest.approx(
        sk.f1_score(DATA.event, cross_val_predict(model, X, DATA.event, cv=KFold(3)))
    )


def test_the_report_for_classes_counts_its_own_predictions():
    report = te.assess(LOGISTIC, DATA, metrics=te.metric("recall", threshold=0.3), effort="quick")
    first = report.predictions.query("repeat == 0")
    record, page = report.to_dict(), report.page()
    assert record["events"] == DATA.event.sum()
    assert (
        record["confusion"]["counts"]
        == sk.confusion_matrix(first.actual, first.predicted >= 0.3).tolist()
    )
    roc = next(chart for chart in page.charts if chart.title == "ROC curve").series[-1]
    assert sk.auc(roc.x, roc.y) == pytest.approx(sk.roc_auc_score(first.actual, first.predicted))
    assert "Confusion" not in repr(report)
    assert "Confusion" in report._repr_html_()


def test_a_transformed_target_has_both_scales():
    found = te.assess("log(amount) ~ x + z", DATA).to_dict()["original_scale"]
    rivals = te.compare(["log(amount) ~ x + z", "amount ~ 1"], DATA, metric="rmse")
    assert found["value"] == pytest.approx(rivals.candidates[0].value, rel=0.01)
    assert found["low"] < found["value"] < found["high"]
