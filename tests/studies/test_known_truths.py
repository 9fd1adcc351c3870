"""Figures against what they should be in simulated worlds, and sentences against the facts."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.dummy import DummyRegressor

import trueerror as te
from benchmarks import bias
from tests.tables import loo, table

DATA = table(120)
LOGISTIC = te.linear("event ~ x + z", "binomial")


@pytest.mark.parametrize(
    ("metric", "case", "within"),
    [
        ("auc", bias.AUC["10 groups, the predictor constant in each"], 0.03),
        ("auc", bias.AUC["10 times of 40 rows"], 0.03),
        ("calibration_slope", bias.SLOPE["8 predictors, weak"], 0.05),
    ],
)
def test_the_default_is_near_the_truth_on_average(metric, case, within):
    truth, value, _ = np.array([bias.trial(case, metric, k) for k in range(100)]).mean(axis=0)
    assert value == pytest.approx(truth, abs=within)


@pytest.mark.parametrize(("role", "rows"), [("group", 400), ("group", 6000), ("time", 1600)])
def test_the_starred_row_has_the_auc_of_different_groups_and_times(role, rows):
    data = bias.grouped(1.5, 0, 0)(np.random.default_rng(0), rows)
    report = te.assess(bias.LOGISTIC, data, **{role: "unit"}, effort="quick")
    found = {e.method: e.value for e in report.estimates if e.metric == "auc"}
    assert found[report.headline.method] == pytest.approx(found["training"], abs=0.05)


def test_given_folds_of_one_group_each_have_no_auc():
    with pytest.raises(te.InputError, match="each test set is one group"):
        te.estimate(LOGISTIC, DATA, group="unit", method=te.CrossValidation("unit"), metric="auc")


def exposures():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"t": random.uniform(1, 40, 200), "noise": random.normal(size=200)})
    return data.assign(y=random.poisson(data.t))


def test_the_baseline_has_the_offset():
    data, model = exposures(), te.linear("y ~ noise + offset(log(t))", "poisson")
    rates = (data.y.sum() - data.y) / (data.t.sum() - data.t)
    assert te.assess(model, data).baseline == pytest.approx(np.mean((data.y - rates * data.t) ** 2))
    rivals = [model, te.linear("y ~ noise", "poisson")]
    for each in (model, te.stepwise(model), te.best_of(rivals)):
        assert abs(te.estimate(each, data, metric="r2", effort="quick").value) < 0.05
    with_offset, without = te.compare(rivals, data, metric="r2").candidates
    assert abs(with_offset.value) < 0.05
    assert without.value < -3
    assert abs(te.learning_curve(model, data, metric="r2").values[-1]) < 0.05


def test_effort_thins_the_origins_and_leaves_the_horizon():
    data = pd.DataFrame({"t": np.arange(180), "y": np.arange(180.0)})

    def last(train):
        return lambda rows: np.full(len(rows), train.y.iloc[-1])

    for effort in ("quick", "standard", "thorough"):
        report = te.assess(last, data, "y", time="t", metrics="mae", effort=effort)
        assert report.headline.value == report.last_value == 1
        assert "one step ahead" in report.page().answer


def test_the_brier_score_of_proportions_is_that_of_their_trials():
    trials = DATA.loc[DATA.index.repeat(DATA.trials)]
    trials["hit"] = trials.groupby(level=0).cumcount() < (trials.share * trials.trials).round()
    options = {"method": te.Training(), "metric": "brier"}
    found = te.estimate(te.linear("share ~ x", "binomial"), DATA, weights="trials", **options)
    assert found.value == pytest.approx(
        te.estimate(te.linear("hit ~ x", "binomial"), trials, **options).value
    )


@pytest.mark.parametrize("effort", ["quick", "standard"])
def test_how_often_a_term_is_kept_is_counted_in_resamples(effort):
    data = DATA.assign(y=DATA.y + 20 * DATA.x, idle=np.resize([1.0, -1], 120))
    data["idle"] = sm.OLS(data.idle, sm.add_constant(data[["y", "x"]])).fit().resid
    model = te.stepwise("y ~ x + idle")
    report = te.assess(model, data, methods=te.Holdout(), effort=effort)
    if effort == "quick":
        assert report.selection.shares == {"x": 1, "idle": 0}
        assert "% of training sets" in repr(report)
    else:  # AIC keeps a term of noise 15.7% of the time
        assert report.selection.shares == pytest.approx({"x": 1, "idle": 0.157}, abs=0.08)
        assert "% of resamples" in repr(report)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sizes", [[3, 99, 200, 300], [400, *[10] * 20], [1] * 40 + [50] * 6])
def test_a_holdout_of_groups_takes_the_nearest_share_and_says_which(sizes, seed):
    group, seen = np.repeat(np.arange(len(sizes)), sizes), []

    def counting(train):
        seen.append(len(group) - len(train))
        return lambda rows: np.zeros(len(rows))

    data = table(len(group))
    found = te.estimate(counting, data, "y", group=group, method=te.Holdout(), seed=seed)
    assert seen[0] / len(group) == pytest.approx(0.3, abs=0.035)
    if len(sizes) == 4:
        assert found.method == "33% holdout, 200 of 602 rows"


def test_two_models_with_the_same_caution_both_have_it():
    compared = te.compare({"one": "y ~ x + I(2 * x)", "two": "y ~ z + I(2 * z)"}, DATA)
    named = [c.message[:3] for c in compared.cautions if c.code == "redundant_columns"]
    assert named == ["one", "two"]


def test_a_loss_has_a_baseline_whatever_its_name():
    def calibration_loss(actual, predicted):
        return (actual - predicted) ** 2

    found = te.assess("y ~ x", DATA, metrics=calibration_loss).baseline
    assert found == pytest.approx(loo(DummyRegressor(), DATA[["x"]], DATA.y).value)


@pytest.mark.parametrize(
    ("model", "options", "lead", "methods"),
    [
        ("y ~ x", {}, "On new rows, expect a mean squared error of", "The target was y."),
        ("y ~ x", {"group": "patient_id"}, "On new patients,", "grouped by 'patient_id'"),
        ("y ~ x", {"group": "g"}, "On new groups of 'g',", "grouped by 'g'"),
        ("y ~ x", {"weights": "w"}, "expect a weighted mean", "weighted by 'w'"),
        ("log(amount) ~ x", {}, "error in log(amount) of", "target was log(amount)"),
        ("y ~ holed", {}, "On new complete rows,", "after leaving out 1 row."),
        ("holed ~ x", {}, "On new rows,", "after leaving out 1 row."),
        (LOGISTIC, {"time": "day"}, "On later rows, one step ahead,", "with 1 as the event"),
    ],
)
def test_sentences_say_what_the_figure_is_for(model, options, lead, methods):
    data = DATA.assign(patient_id=DATA.unit, holed=DATA.z.mask(DATA.index == 3))
    page = te.assess(model, data.drop(columns="unit"), effort="quick", **options).page()
    assert lead in page.answer
    assert methods in page.methods


def test_a_comparisons_page_names_the_target_the_event_and_the_file(tmp_path):
    te.example("patients").to_csv(tmp_path / "ward.csv", index=False)
    models = [te.linear(f"event ~ {term}", "binomial") for term in ("age", "bmi")]
    page = te.compare(models, te.read(tmp_path / "ward.csv")).full_page()
    assert {("File", "ward.csv"), ("Target", "event"), ("Event", "yes")} <= set(page.provenance)


def test_negative_optimism_is_not_said_to_flatter():
    data = DATA.assign(y=DATA.y * np.where(DATA.day < 30, 5, 1) - 15 * (DATA.day < 30))
    report = te.assess("y ~ x", data, time="day")
    assert report.optimism < 0
    assert "flatters" not in repr(report)


def test_no_report_has_one_rows_rounding_error_or_an_auc_above_one():
    data = DATA.assign(event=DATA.x > 0)
    for report in (
        te.assess(LOGISTIC, data, weights="w"),
        te.assess(LOGISTIC, DATA, metrics=["brier", "calibration_intercept"]),
        te.assess("y ~ x", DATA, methods=te.Bootstrap(resamples=10)),
    ):
        assert all(e.value <= 1 for e in report.estimates if e.metric == "auc")
        assert not re.search(r"\b1 (rows|fits|resamples)", repr(report))
    assert not re.search(r"e-1\d", repr(te.assess(LOGISTIC, DATA, metrics="calibration_intercept")))


def test_the_corrected_table_is_marked_when_its_bootstrap_is():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(150, 34))).add_prefix("x").assign(y=np.arange(150) % 2)
    report = te.assess(
        te.linear("y ~ .", "binomial", ridge=3), data.assign(x0=data.x0 + 2 * data.y)
    )
    assert "optimism bootstrap !" in repr(report)
    assert "corrected !" in repr(report)


def test_least_squares_on_zeros_and_ones_mentions_binomial():
    assert any("binomial" in note for note in te.assess("event ~ x", DATA).notes)
    assert not any("binomial" in note for note in te.assess("y ~ x", DATA).notes)
