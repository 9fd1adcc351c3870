"""Selection against R's step and leaps, and published tables."""

import json

import pandas as pd
import pytest

import trueerror as te


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "expected.json").read_text())


def parts(terms):
    return {frozenset(term.replace("factor(", "C(").split(":")) for term in terms}


@pytest.mark.parametrize("number", range(6))
def test_stepwise_is_r_step(reference, expected, number):
    case = expected["step"][number]
    data = pd.read_csv(reference / "data" / case["data"])
    for run in case["runs"]:
        if (run["direction"], run["start"]) == ("both", "null"):
            continue  # ours starts "both" from the full model
        model = te.linear(case["formula_py"], family=case["family"])
        chosen = te.stepwise(model, run["direction"], run["criterion"])
        assert parts(te.fit(chosen, data).terms) == parts(run["terms"])
        found = te.criteria(chosen, data)
        assert (found.aic, found.bic) == pytest.approx((run["aic"], run["bic"]), rel=1e-7)


@pytest.mark.parametrize("number", range(2))
@pytest.mark.parametrize(
    ("criterion", "key"), [("bic", "bic"), ("cp", "cp"), ("adjusted_r2", "adj_r2")]
)
def test_best_subset_is_leaps(reference, expected, number, criterion, key):
    case = expected["best_subset"][number]
    data, best = (
        pd.read_csv(reference / "data" / case["data"]),
        case["by_size"][case["best_size"][key] - 1],
    )
    model = te.best_subset(case["formula"], criterion)
    names = [name.replace("[", "").replace("]", "") for name in te.fit(model, data).coefficients]
    assert set(names) == {"Intercept", *best["columns"]}
    assert te.criteria(model, data).r2 == pytest.approx(best["r2"], rel=1e-7)


def test_cement_aicc_table(reference, expected):
    table = {row["model"]: row for row in expected["cement_aicc_table"]}
    models = {name: "y ~ " + " + ".join(f"x{digit}" for digit in name) for name in table}
    data = pd.read_csv(reference / "data" / "cement.csv")
    for found in te.compare(models, data).candidates:
        wanted = table[found.model]
        assert (found.aicc, found.akaike_weight) == pytest.approx(
            (wanted["aicc"], wanted["weight"]), rel=1e-7
        )
    assert te.fit(te.best_of(models, by="aicc"), data).name == "12"


def test_auto_curve_is_islr(reference, expected):
    data = pd.read_csv(reference / "data" / "auto.csv")
    found = te.curve("mpg ~ poly(horsepower, {degree})", data, over={"degree": range(1, 11)})
    assert [p.value for p in found.points] == pytest.approx(
        expected["published"][0]["computed"], rel=1e-7
    )
    assert (found.best, found.simplest) == (7, 2)
    assert found.headline.value > found.points[6].value


@pytest.mark.parametrize(
    ("name", "model", "codes"),
    [
        ("birthwt", te.linear("low ~ .", family="binomial"), {"target_leak": ("bwt",)}),
        ("chickweight", "weight ~ Time * C(Diet)", {"repeated_identifier": ("Chick",)}),
        ("seatbelts", "drivers ~ kms + PetrolPrice + law + C(month)", {"time_order": ()}),
        ("prostate", "lpsa ~ . - train", {}),
        ("cars", "dist ~ speed", {}),
        ("saheart", te.linear("chd ~ .", family="binomial"), {}),
    ],
)
def test_checks_on_public_data(reference, name, model, codes):
    report = te.assess(model, pd.read_csv(reference / "data" / f"{name}.csv"), effort="quick")
    checks = (
        "target_leak",
        "repeated_identifier",
        "time_order",
        "copied_rows",
        "no_better_than_baseline",
    )
    assert {c.code: c.columns for c in report.cautions if c.code in checks} == codes
    assert len(report.safer) == (name in ("chickweight", "seatbelts"))
    assert name != "prostate" or not report.cautions
