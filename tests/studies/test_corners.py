"""The studies where their inputs are awkward."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import trueerror as te
from tests.tables import cautions, sample_of, table
from trueerror.splits.shuffles import shuffles

PAIR = ["y ~ x", "y ~ z"]


def world(rows, random):
    return pd.DataFrame(random.normal(size=(rows, 2)), columns=["y", "x"])


def test_methods_that_share_a_label_are_all_shown():
    data = table()
    methods = [te.CrossValidation(data.unit), te.CrossValidation(data.g)]
    report = te.assess("y ~ x", data, methods=[*methods, te.LeaveOneOut()], metrics="mse")
    wanted = [te.estimate("y ~ x", data, method=method).value for method in methods]
    assert [each.value for each in report.estimates[1:-1]] == pytest.approx(wanted)


def test_a_few_copies_do_not_hide_an_identifier():
    data = table(120).assign(y=lambda d: d.y + 3 * np.sin(d.unit**2))[["y", "x", "z", "unit"]]
    data = pd.concat([data, data[:10]])
    report = te.assess("y ~ x + z", data, effort="quick")
    assert {"copied_rows", "repeated_identifier"} <= cautions(report).keys()
    grouped = te.estimate("y ~ x + z", data, group="unit")
    assert report.safer[0].value == pytest.approx(grouped.value)


def test_a_transformed_target_is_not_its_own_identifier():
    data = table(300).assign(y=lambda d: (2 + d.unit) ** 2 + 200 * (d.unit > 5))[["y", "x"]]
    assert "repeated_identifier" not in cautions(te.assess("log(y) ~ x", data, effort="quick"))


def test_a_choice_among_models_gets_its_figure_in_time_order():
    data = table(80).assign(y=lambda d: d.y.cumsum(), t=np.arange(80))[["y", "x", "z", "t"]]
    model = te.best_of(PAIR)
    report = te.assess(model, data, effort="quick")
    wanted = te.estimate(model, data, time="t", effort="quick")
    assert report.safer[0].value == pytest.approx(wanted.value)


def test_the_corrected_interval_of_r2_may_pass_zero():
    data, models = table(), ["y ~ x + z + g", "y ~ x + z + g + h", "y ~ x + z"]
    for level in np.linspace(0.9, 0.9999, 12):
        found = te.compare(models, data, metric="r2", level=level)
        best, headline = found.candidates[0], found.headline
        assert headline.low - headline.value == pytest.approx(best.low - best.value)


def test_exact_fits_tie_and_the_first_wins():
    data = table().assign(y=lambda d: d.x**2 - d.x)
    found = te.curve("y ~ poly(x, {k})", data, over={"k": range(1, 7)})
    assert (found.best, found.simplest) == (2, 2)
    assert len(te.compare([f"y ~ poly(x, {k})" for k in range(2, 7)], data).tied) == 5
    assert te.fit(te.best_of(["y ~ poly(x, 4)", "y ~ poly(x, 2)"], "cp"), data).name.endswith("2)")


def test_weighted_likelihoods_of_two_families_are_not_compared():
    models = ["amount ~ x", te.linear("amount ~ x", "gamma")]
    assert te.compare(models, table()).candidates[0].aic is not None
    assert te.compare(models, table(), weights="trials").candidates[0].aic is None


@pytest.mark.parametrize(
    ("target", "family", "link", "theirs"),
    [
        ("event", "binomial", "probit", sm.families.Binomial(sm.families.links.Probit())),
        ("amount", "gamma", "log", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_screening_has_the_usual_p_values_under_any_link(target, family, link, theirs):
    data, formula = table(), f"{target} ~ x + z + far"
    fit = smf.glm(formula, data, family=theirs).fit(use_t=family == "gamma", tol=1e-12)
    model, edge = te.linear(formula, family, link), fit.pvalues["z"]
    assert "z" in te.fit(te.screen(model, edge * 1.0001), data).terms
    assert "z" not in te.fit(te.screen(model, edge * 0.9999), data).terms


def test_any_name_or_setting_reaches_json():
    found = te.compare({np.int64(1): "y ~ x", frozenset("a"): "y ~ 1"}, table())
    assert json.loads(json.dumps(found.to_dict()))["best"] == 1
    found = te.curve("y ~ poly(x, {value})", table(), over={"value": [1, 2]})
    assert [point["setting"] for point in found.to_dict()["points"]] == [1, 2]


def test_a_learning_curve_passes_over_default_sizes_that_cannot_be_fitted():
    data, model = table()[["y", "x"]], KNeighborsRegressor(15)
    found = te.learning_curve(model, data, "y")
    assert found.sizes[0] >= 15 and "size_left_out" in cautions(found)
    assert f"after {found.sizes[-1]}" in " ".join(str(found).split())
    with pytest.raises(te.Error, match="With 10 training rows"):
        te.learning_curve(model, data, "y", sizes=10)


def test_an_audit_finds_a_signal_without_an_intercept():
    assert (
        te.audit("y ~ 0 + x", table().assign(y=lambda d: 3 * d.x + d.z), shuffles=19).p_value
        == 0.05
    )


def test_few_times_cannot_give_a_small_p_value():
    data = table().assign(y=lambda d: 3 * d.x + d.z, t=np.arange(60) // 15)
    found = te.audit("y ~ x", data, time="t", shuffles=400)
    assert found.p_value == pytest.approx(1 / 4, abs=3 * (3 / 16 / 400) ** 0.5)


def test_an_audit_ranks_p_values_that_underflow():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 12))
    data = pd.DataFrame({"x": x, "y": x + noise / 100, "unit": range(12)}).loc[
        np.arange(48_000) % 12
    ]
    found = te.audit("y ~ x", data, group="unit", shuffles=19)
    assert (found.shuffled["f_pvalue"] == 0).any() and found.p_value == 0.05


def test_each_group_of_a_panel_keeps_its_own_series():
    data = (
        table().assign(unit=np.arange(60) % 6, t=np.arange(60) // 6).sample(frac=1, random_state=0)
    )
    sample = sample_of("y ~ x", data, group="unit", time="t")
    assert (sample.groups[shuffles(sample, 20, np.random.default_rng(0))] == sample.groups).all()


def test_an_audit_says_what_it_cannot_tell():
    data = table(55).assign(unit=np.repeat(np.arange(10), np.arange(1, 11)))
    found = te.audit("y ~ x", data, group="unit", shuffles=9)
    assert "groups_not_exchanged" in cautions(found) and "too few shuffles" in found.verdict
    assert "groups_not_exchanged" not in cautions(te.audit("y ~ x", table(), group="unit"))


def test_a_simulation_keeps_methods_that_were_the_default_only_at_times():
    def rare(rows, random):
        events = random.integers(3, 5) if rows < 100 else rows // 8
        return world(rows, random).assign(y=(np.arange(rows) < events).astype(int))

    model = te.linear("y ~ x", "binomial", ridge=1)
    found = te.simulate(model, rare, rows=30, datasets=12, metric="auc", effort="quick")
    assert {"4 × 3-fold", "4 × 4-fold"} <= {record.method for record in found.methods}
    assert "some_datasets" in str(found)


def late_class(rows, random):
    return world(rows, random).assign(y=np.where(np.arange(rows) > 99, 0, 1 + np.arange(rows) % 3))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: te.compare(PAIR, d, "count"), "already names its target"),
        (lambda d: te.best_of(PAIR, by=te.LeaveOneOut), "a criterion or a method"),
        (lambda d: te.curve("y ~ poly(x, {k})", d, over={"k": "123"}), "one setting"),
        (lambda d: te.curve(lambda train: None, d, "y", over={"k": [1, 2]}), "no keyword 'k'"),
        (
            lambda d: te.curve(
                GridSearchCV(Ridge(), {"alpha": [1]}), d, "y", over={"alpha": [1, 2]}
            ),
            "own search",
        ),
        (lambda d: te.simulate("y ~ x", lambda rows, random: d), "as many rows"),
        (lambda d: te.simulate("y ~ x", lambda rows: d), r"world\(rows, rng\) failed"),
        (lambda d: te.simulate(DecisionTreeClassifier(), late_class, "y"), "lacks a class"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(te.InputError, match=cause):
        call(table())
