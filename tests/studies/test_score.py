import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import trueerror as te


def found(report, name=None):
    return {e.metric: e for e in report.estimates if name in (None, e.method)}


def codes(report):
    return {caution.code for caution in report.cautions}


@pytest.fixture
def events():
    rng = np.random.default_rng(0)
    chances = expit(1.5 * rng.normal(size=200))
    return (rng.random(200) < chances).astype(int), chances


def test_delong_matches_r(reference):
    expected = json.loads((reference / "expected.json").read_text())["delong"]
    pima = pd.read_csv(reference / "data" / "pima.csv")
    model = te.linear("type ~ npreg + glu + bp + skin + bmi + ped + age", family="binomial")
    test = pima[~pima.train]
    predicted = {"model": te.fit(model, pima[pima.train]).predict(test), "glu_alone": test.glu}
    report = te.score(test.type, predicted)
    for name, values in predicted.items():
        for area in (found(report, name)["auc"], found(te.score(test.type, values))["auc"]):
            assert area.value == pytest.approx(expected[name]["auc"], rel=1e-11)
            assert [area.low, area.high] == pytest.approx(expected[name]["ci95"], rel=1e-11)
        assert report.auc_variances[name] == pytest.approx(expected[name]["variance"], rel=1e-11)
    (gap,) = report.differences
    assert (gap.z, gap.p_value) == pytest.approx((expected["paired_z"], expected["paired_p"]))
    assert report.event == "Yes"


@given(st.lists(st.integers(0, 6), min_size=12, max_size=40), st.integers(5, 7))
def test_delong_variance_matches_the_sum_over_pairs(scores, hits):
    scores, y = np.array(scores) + 2.0, np.arange(len(scores)) < hits
    wins = np.sign(scores[y, None] - scores[~y]) / 2 + 0.5
    variance = wins.mean(1).var(ddof=1) / hits + wins.mean(0).var(ddof=1) / (~y).sum()
    report = te.score(y, scores)
    assert report.headline.value == pytest.approx(wins.mean())
    assert report.auc_variances["predictions"] == pytest.approx(variance, abs=1e-14)
    assert 0 <= report.headline.low <= report.headline.value + 1e-12 <= report.headline.high + 2e-12
    assert report.headline.high <= 1


def test_a_perfect_auc_keeps_a_wide_interval():
    area = te.score([0] * 10 + [1] * 10, np.arange(20.0)).headline
    assert (area.value, area.high) == (pytest.approx(1), 1) and 0.7 < area.low < 0.85


def test_weighted_numbers_match_scikit_learn():
    rng = np.random.default_rng(1)
    y, noise, weights = rng.normal(size=80), rng.normal(size=80), rng.random(80)
    report = te.score(y, y + noise, weights=weights)
    for name, oracle in {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }.items():
        estimate = found(report)[name]
        assert estimate.value == pytest.approx(oracle(y, y + noise, sample_weight=weights))
        assert estimate.low < estimate.value < estimate.high
    assert report.baseline == pytest.approx(np.cov(y, aweights=weights, bias=True))
    assert te.score(y, -y, metrics="r2").headline.value == pytest.approx(metrics.r2_score(y, -y))


def test_probabilities_match_scikit_learn(events):
    y, p = events
    line = LogisticRegression(C=1e12, tol=1e-10).fit(np.log(p / (1 - p))[:, None], y)
    assert {name: e.value for name, e in found(te.score(y, p)).items()} == pytest.approx(
        {
            "brier": metrics.brier_score_loss(y, p),
            "log_loss": metrics.log_loss(y, p),
            "auc": metrics.roc_auc_score(y, p),
            "error_rate": 1 - metrics.accuracy_score(y, p > 0.5),
            "calibration_slope": line.coef_[0, 0],
            "calibration_intercept": line.intercept_[0],
            "calibration_in_the_large": brentq(lambda a: np.mean(y - expit(a + logit(p))), -9, 9),
        },
        rel=1e-5,
    )


def test_poisson_deviance_matches_scikit_learn():
    y, means = [0, 1, 0, 3, 2, 5, 1], [0.4, 1.5, 0.2, 2.0, 2.5, 4.0, 0.7]
    deviance = found(te.score(y, means, family="poisson"))["deviance"]
    assert deviance.value == pytest.approx(metrics.mean_poisson_deviance(y, means))


@pytest.mark.parametrize("wrong", [0, 1, 9, 40])
def test_the_error_rate_has_wilsons_interval(wrong):
    actual = np.array(["cat", "dog"] * 20)
    predicted = np.where(np.arange(40) < wrong, np.roll(actual, 1), actual)
    rate = te.score(actual, predicted, level=0.9).headline
    expected = stats.binomtest(wrong, 40).proportion_ci(0.9, "wilson")
    assert (rate.value, rate.low, rate.high) == pytest.approx((wrong / 40, *expected), abs=1e-12)


def test_copies_in_a_group_add_no_certainty():
    y, p = np.random.default_rng(2).normal(size=(2, 40))
    once = te.score(y, p).headline
    copied = te.score(y.repeat(5), p.repeat(5), group=np.arange(40).repeat(5)).headline
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_paired_losses_match_the_paired_t_statistic():
    y, a, b = np.random.default_rng(3).normal(size=(3, 60))
    report = te.score(y, pd.DataFrame({"a": a, "b": b}))
    gaps = {gap.metric: gap for gap in report.differences}
    assert gaps["mse"].z == pytest.approx(stats.ttest_rel((y - a) ** 2, (y - b) ** 2).statistic)
    assert gaps["rmse"].z == pytest.approx(gaps["mse"].z)
    assert te.score(y, {"a": a, "same": a}).differences[0].p_value is None


@pytest.mark.parametrize("labels", [("control", "case"), (1, 2), ("no", "maybe")])
def test_the_event_is_never_guessed(events, labels):
    y, p = events
    actual = np.array(labels)[y]
    with pytest.raises(te.InputError, match="positive"):
        te.score(actual, p)
    report = te.score(actual, p, positive=labels[1], metrics="auc")
    assert report.event == labels[1]
    assert report.headline.value == pytest.approx(metrics.roc_auc_score(y, p))


def test_a_reversed_score_is_not_flipped(events):
    y, p = events
    report = te.score(y, 1 - p, metrics="auc")
    assert report.headline.value == pytest.approx(1 - metrics.roc_auc_score(y, p))
    assert "reversed" in codes(report)


def test_sure_and_wrong_predictions_are_scored():
    y, p = [0, 0, 0, 1, 1, 1], [1.0, 0.2, 0.1, 0.0, 0.8, 0.9]
    report = te.score(y, p)
    assert found(report)["auc"].value == pytest.approx(metrics.roc_auc_score(y, p))
    assert found(report)["log_loss"].value == pytest.approx(metrics.log_loss(y, p))
    assert report.to_dict()["rows"] == {"read": 6, "used": 6}


def test_missing_rows_are_counted_and_left_out_of_every_column():
    y, a, b = np.random.default_rng(4).normal(size=(3, 30))
    y[0], b[5] = np.nan, np.nan
    report = te.score(pl.Series("y", y), pl.DataFrame({"a": a, "b": b}))
    assert report.headline.value == pytest.approx(np.delete((y - a) ** 2, [0, 5]).mean())
    assert [c.rows for c in report.cautions if c.code == "missing_rows"] == [(0, 5)]


def test_rows_keep_their_predictions_when_sorted_by_time():
    rng = np.random.default_rng(5)
    y, p = rng.normal(size=(2, 50))
    assert te.score(y, p, time=rng.permutation(50)).headline.value == pytest.approx(
        np.mean((y - p) ** 2)
    )


@pytest.mark.parametrize("classes", [["a", "b", "c"], [0, 1, 2], ["case", "control"]])
def test_a_column_for_each_class(classes):
    rng = np.random.default_rng(6)
    y, p = rng.choice(classes, 90), rng.dirichlet(np.ones(len(classes)), 90)
    for predicted in (p, pd.DataFrame(p, columns=classes).iloc[:, ::-1]):
        report = te.score(y, predicted, metrics="log_loss")
        assert report.headline.value == pytest.approx(metrics.log_loss(y, p))


def test_a_predicted_class_that_never_occurred_is_an_error():
    report = te.score(list("abcabc"), list("abcabd"))
    assert report.headline.value == pytest.approx(1 / 6) and "'d'" in report.notes[0]


@pytest.mark.parametrize(
    ("actual", "predicted", "options", "cause"),
    [
        ([1, 2, 3], [1, 2], {}, "2 values for 3 rows"),
        ([1, 2, 3], [1, np.inf, 2], {}, "infinite in data row 2"),
        ([1, 2, 3], ["a", "b", "c"], {}, "text"),
        ([1, 1, 1], [1.5, 2, 3], {}, "constant"),
        ([], [], {}, "no rows"),
        ([1, 2, 3], {}, {}, "no predictions"),
        ([1, 2, 3], [[1, 2], [3], [4]], {}, "differ in length"),
        ([0, 1, 0], [20.0, 70, 10], {"metrics": "brier"}, "outside 0 to 1"),
        (["y", "n", "y"], ["Yes", "No", "No"], {}, "classes are"),
        (list("abc"), [0.1, 0.2, 0.3], {}, "each class"),
        ([1, 2], {"a": pd.Series([1, 3]), "b": pd.Series([3, 1], [1, 0])}, {}, "another order"),
        (pd.Series([1, 2, 3]), pd.Series([3, 2, 1], [2, 1, 0]), {}, "another order"),
    ],
)
def test_bad_input_names_its_cause(actual, predicted, options, cause):
    with pytest.raises(te.InputError, match=cause):
        te.score(actual, predicted, **options)


def test_the_report_prints_plots_and_saves(events, tmp_path):
    y, p = events
    report = te.score(y, {"sharp": p, "dull": (p + 0.5) / 2})
    assert isinstance(report, te.Report) and "sharp − dull" in repr(report)
    assert len(report.plot().axes) == 5 and len(report.table()) == 14
    report.save(tmp_path / "scores.json")
    saved = json.loads((tmp_path / "scores.json").read_text())
    assert saved["training"] is None and saved["headline"]["value"] == report.headline.value


def test_a_third_column_of_probabilities_is_a_class_and_no_rival():
    report = te.score([0, 1], [[0.5, 0.2, 0.3], [0.2, 0.5, 0.3]], metrics="log_loss")
    assert report.headline.value == pytest.approx(np.log(2)) and not report.differences


@pytest.mark.parametrize(
    ("labels", "absent", "form"),
    [
        *[(list("abcd"), absent, "named") for absent in ([0], [2], [1, 3])],
        *[([0, 1, 2, 3], absent, "array") for absent in ([1], [3], [2, 3])],
        ([0, 1, 2, 3], [0], "named"),
        ([1, 2, 3, 4], [0], "array"),
        (list("abcd"), [1], "declared"),
    ],
)
def test_a_class_may_be_absent_from_the_scored_rows(labels, absent, form):
    rng = np.random.default_rng(0)
    chances, y = rng.dirichlet(np.ones(4), 60), rng.choice(np.delete(labels, absent), 60)
    actual = pd.Series(pd.Categorical(y, labels)) if form == "declared" else y
    given = pd.DataFrame(chances, columns=labels).iloc[:, ::-1] if form == "named" else chances
    report = found(te.score(actual, given))
    assert report["log_loss"].value == pytest.approx(metrics.log_loss(y, chances, labels=labels))
    wrong = np.array(labels)[chances.argmax(axis=1)] != y
    assert report["error_rate"].value == pytest.approx(wrong.mean())


def test_a_class_with_no_column_is_never_predicted():
    given = {"a": [0.9, 0.2, 0.6], "b": [0.1, 0.8, 0.4]}
    assert te.score(list("abc"), given, metrics="error_rate").headline.value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("actual", "names", "cause"),
    [
        ([1, 2], None, "which is whose"),
        (["a", "b"], None, "which is whose"),
        ([0, 1], ["p", "q", "r"], "Name them for the classes"),
        (["a", "b"], ["a", "B", "c"], "Name them for the classes"),
    ],
)
def test_columns_whose_classes_are_in_doubt_are_refused(actual, names, cause):
    chances = np.array([[0.5, 0.2, 0.3], [0.2, 0.5, 0.3]])
    with pytest.raises(te.InputError, match=cause):
        te.score(actual, pd.DataFrame(chances, columns=names) if names else chances)


@pytest.mark.parametrize("role", [None, "group", "time", "weights"])
@pytest.mark.parametrize("classes", [False, True])
def test_counts_equal_the_rows_written_out(events, role, classes):
    y, p = events
    rng = np.random.default_rng(1)
    lines = pd.DataFrame({"y": y if classes else y + p, "p": p, "q": rng.random(200)})
    lines = lines.assign(n=rng.integers(0, 4, 200), by=rng.integers(1, 30, 200))
    short, long = (
        te.score(t.y.values, t[["p", "q"]], **more, **({role: t.by.values} if role else {}))
        for t, more in ((lines, {"counts": lines.n}), (lines.loc[lines.index.repeat(lines.n)], {}))
    )
    assert short.provenance.rows_used == lines.n.sum()
    assert (short.estimates, short.differences) == (long.estimates, long.differences)
