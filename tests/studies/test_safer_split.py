"""Where a check finds groups or dates that flatter the model, the safer figure leads."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from tests.tables import cautions, table

VISITS, KNN = te.example("visits"), KNeighborsRegressor()
TREE, QUICK = DecisionTreeRegressor(), {"effort": "quick"}
RIVALS = {"neighbours": KNN, "line": "response ~ weight + dose"}
STUDIES = {
    "assess": lambda **o: te.assess(KNN, VISITS, "response", **o),
    "compare": lambda **o: te.compare(RIVALS, VISITS, "response", **o),
    "curve": lambda **o: te.curve(KNN, VISITS, "response", over={"n_neighbors": [3, 40]}, **o),
    "learning_curve": lambda **o: te.learning_curve(KNN, VISITS, "response", sizes=[99], **o),
    "audit": lambda **o: te.audit(KNN, VISITS, "response", shuffles=3, **o),
}


def sites(seed=0, rows=240):
    random, site = np.random.default_rng(seed), np.arange(rows) % 40
    lat, lon, own = random.normal(size=(3, 40))[:, site]
    data = pd.DataFrame({"lat": lat, "lon": lon, "x": random.normal(size=rows)})
    return data.assign(y=own + 0.3 * random.normal(size=rows)), site


def walk(rows=200):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.arange(rows) + 30 * random.random(rows)})
    dates = pd.date_range("2020-01-01", periods=rows)
    return data.assign(y=np.arange(rows) ** 2 / 100 + random.normal(size=rows), when=dates)


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_keeps_patients_whole(name):
    unasked, asked, singly = (STUDIES[name](**QUICK, group=g) for g in (None, "patient", False))
    pd.testing.assert_frame_equal(unasked.table().head(len(asked.table())), asked.table())
    assert not singly.table().equals(asked.table())
    assert cautions(unasked)["repeated_identifier"].columns == ("patient",)
    assert not {"repeated_identifier", "tied_rows"} & set(cautions(singly))


def test_the_first_lines_give_both_figures_and_the_keyword():
    report, singly = STUDIES["assess"](**QUICK), STUDIES["assess"](**QUICK, group=False)
    assert report.as_given.value == singly.headline.value < report.headline.low
    assert report.safer[0].value == report.headline.value
    lead = report.page().answer
    assert lead.startswith(
        f"On new patients, expect a mean squared error of {report.headline.worded}"
    )
    assert f"On more rows from these patients it is {singly.headline.value:.4g}" in lead
    assert "group='patient'" in lead
    assert "group=False" in lead


def test_choices_are_made_under_the_safer_split():
    assert [STUDIES["compare"](**QUICK, group=g).best for g in (None, False)] == [
        "line",
        "neighbours",
    ]
    assert [STUDIES["curve"](**QUICK, group=g).best for g in (None, False)] == [40, 3]


def test_the_default_estimate_switches_and_a_named_method_is_obeyed():
    def value(**options):
        return te.estimate(KNN, VISITS, "response", **QUICK, **options).value

    method = te.CrossValidation()
    assert value() == value(group="patient")
    assert value(method=method) == value(method=method, group=False)
    named = STUDIES["compare"](method=method)
    assert named.best == "neighbours"
    assert "repeated_identifier" in cautions(named)
    beside = STUDIES["assess"](methods=method, **QUICK).table().query("metric == 'mse'")
    assert beside.set_index("method").value["10-fold, as given"] == value(group=False)


def test_a_pipeline_that_reads_the_identifier_keeps_it():
    model = make_pipeline(make_column_transformer(("passthrough", ["patient", "dose"])), KNN)
    found = te.estimate(model, VISITS, "response", **QUICK)
    assert (
        found.value == te.estimate(model, VISITS, "response", group=VISITS.patient, **QUICK).value
    )


def test_an_identifier_with_gaps_still_holds_its_groups_together():
    data = VISITS.assign(patient=VISITS.patient.mask(VISITS.index < 3))
    assert te.assess(TREE, data, "response", **QUICK).as_given is not None


def test_an_identifier_that_the_formula_names_is_meant():
    report = te.assess("response ~ dose + C(patient)", VISITS)
    assert report.as_given is None
    assert report.safer[0].value > report.headline.high


@pytest.mark.parametrize("digits", [8, 2])
def test_rows_equal_in_their_measurements_are_a_group(digits):
    data, site = sites()
    report = te.assess(TREE, data.round({"lat": digits, "lon": digits}), "y", **QUICK)
    assert cautions(report)["tied_rows"].columns == ("lat", "lon")
    by_site = te.estimate(TREE, data, "y", group=site, **QUICK)
    assert 2 * report.as_given.value < by_site.low < report.headline.value < by_site.high


@pytest.mark.parametrize(
    "derived",
    [np.square, np.exp, lambda age: (age - 45) ** 2, lambda age: age + np.arange(400) % 2],
)
def test_a_function_of_an_ordinary_feature_makes_no_group(derived):
    random = np.random.default_rng(0)
    age = random.integers(20, 70, 400).astype(float)
    data = pd.DataFrame(
        {"age": age, "more": derived(age), "y": np.sin(age) + random.normal(0, 0.1, 400)}
    )
    found = cautions(te.assess(TREE, data.sort_values("age"), "y", **QUICK))
    assert not {"repeated_identifier", "tied_rows"} & set(found)


@pytest.mark.parametrize("name", ["age", "futime", "floor_area", "cost_per_patient", "k"])
def test_a_measurement_is_not_called_an_identifier(name):
    random = np.random.default_rng(0)
    values = random.integers(30, 60, 300)
    data = table(300)[["x"]].assign(
        **{name: values}, y=np.sin(values**2) + random.normal(0, 0.3, 300)
    )
    assert "repeated_identifier" not in cautions(te.assess("y ~ x", data))


@pytest.mark.parametrize("written", [lambda dates: dates, lambda dates: dates.astype(str)])
def test_real_dates_put_the_rows_in_time_order(written):
    data = walk().assign(when=lambda d: written(d.when)).sample(frac=1, random_state=0)
    report = te.assess("y ~ x", data)
    assert report.headline.value == te.estimate("y ~ x", data, time="when").value
    assert report.page().answer.startswith("On later rows, one step ahead")
    assert te.assess("y ~ x", data, time=False).as_given is None


@pytest.mark.parametrize("name", ["year", "date_of_birth", None])
def test_row_order_a_year_and_a_birthday_never_change_the_split(name):
    data = walk()
    when = data.pop("when")
    if name:
        data[name] = np.arange(1800, 2000) if name == "year" else when
    report = te.assess("y ~ x", data)
    assert report.headline.method == "leave-one-out"


@pytest.mark.parametrize(
    ("made", "columns"),
    [("a + b", ("a", "b")), ("(a + b - c / 2)", ("a", "b", "c")), ("a / b ** 2", ("a", "b"))],
)
def test_a_target_made_of_several_predictors_is_the_first_thing_said(made, columns):
    data = pd.DataFrame(np.random.default_rng(0).uniform(50, 100, (80, 4)), columns=list("abcd"))
    data["total"] = data.eval(made).round(7)
    report = te.assess("total ~ .", data)
    assert cautions(report)["target_leak"].columns == columns
    assert report.page().answer.startswith("'a', 'b'")
    compared = te.compare({"fair": "total ~ a + d", "leaky": "total ~ ."}, data)
    assert compared.page().answer.startswith("In 'leaky': 'a', 'b'")
    assert "target_leak" in cautions(te.estimate("total ~ .", data))
