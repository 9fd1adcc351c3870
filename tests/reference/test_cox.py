"""Cox's model and its metrics, against R's survival, riskRegression and rms."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import trueerror as te
from trueerror.cli.app import app


@pytest.fixture(params=range(3))
def case(request, reference):
    found = json.loads((reference / "models.json").read_text())["cox"][request.param]
    data = pd.read_csv(reference / "data" / f"{found['data']}.csv")
    return found, data.dropna(subset=te.linear(found["formula"]).formula.columns)


def test_the_fit(case):
    expected, data = case
    fit, criteria = te.fit(expected["formula"], data), te.criteria(expected["formula"], data)
    assert fit.coefficients == pytest.approx(expected["coefficients"], rel=1e-6)
    assert fit.summary().standard_errors == pytest.approx(expected["standard_errors"], rel=1e-6)
    for name in ("log_likelihood", "aic", "bic", "n"):
        assert getattr(criteria, name) == pytest.approx(expected[name], abs=1e-6)
    training = te.estimate(expected["formula"], data, method=te.Training())
    assert training.value == pytest.approx(expected["training_concordance"], abs=1e-14)


def check_scores(fit, rows, at, expected):
    risks = fit.predict(rows, at=at)
    assert risks[:5] == pytest.approx(expected["first_risks"], rel=1e-6)
    scores = te.score(te.censored(rows.time, rows.event), risks, at=at)
    found = {each.metric: each for each in scores.estimates}
    assert found["concordance"].value == pytest.approx(expected["concordance"], abs=1e-14)
    for name in ("brier", "auc", "calibration_slope"):
        assert found[name].value == pytest.approx(expected[name], abs=1e-6)
    assert scores.baselines["brier"] == pytest.approx(expected["null_brier"], abs=1e-6)
    for name in ("concordance", "brier", "auc") if len(rows) > 500 else ():
        error = (found[name].high - found[name].low) / 2 / 1.96
        assert error == pytest.approx(expected[f"{name}_se"], rel=0.01)


def test_a_holdout_and_external_rows(case, reference):
    expected, data = case
    formula, at, tested = expected["formula"], expected["at"], np.arange(len(data)) % 5 == 0
    if holdout := expected.get("holdout"):
        check_scores(te.fit(formula, data[~tested]), data[tested], at, holdout)
        for name in ("concordance", "brier", "auc", "calibration_slope"):
            found = te.estimate(formula, data, method=te.Holdout(tested), metric=name, at=at)
            assert found.value == pytest.approx(holdout[name], abs=1e-6)
    if external := expected.get("external"):
        rows = pd.read_csv(reference / "data" / f"{external['data']}.csv")
        check_scores(te.fit(formula, data), rows, at, external)


def test_the_optimism_bootstrap(case):
    expected, data = case
    # Three standard errors of the difference between 400 resamples and R's 1,000.
    error = 3 * np.sqrt((1 / 400 + 1 / 1000) / data.event.sum())
    for name, key, spread in ("concordance",) * 2 + (0.32,), ("calibration_slope", "slope", 2.6):
        if "rms_validate" in expected:
            method = te.Bootstrap("optimism", 400)
            found = te.estimate(expected["formula"], data, method=method, metric=name).value
            assert found == pytest.approx(expected["rms_validate"][key], abs=error * spread)


def test_rotterdam_to_gbsg_from_the_command_line(reference, tmp_path):
    case = json.loads((reference / "models.json").read_text())["cox"][2]
    files = [str(reference / "data" / f"{name}.csv") for name in ("rotterdam", "gbsg")]
    words = ["fit", files[0], case["formula"], "--predict", files[1], "--at", "1826"]
    (tmp_path / "risks.csv").write_text(CliRunner().invoke(app, words).stdout)
    words = ["--actual", "Surv(time, event)", "--predicted", "predicted", "--at", "1826", "--json"]
    printed = CliRunner().invoke(app, ["score", str(tmp_path / "risks.csv"), *words]).stdout
    found = {each["metric"]: each["value"] for each in json.loads(printed)["estimates"]}
    for name in ("concordance", "brier", "auc", "calibration_slope"):
        assert found[name] == pytest.approx(case["external"][name], abs=1e-6)
    summary = json.loads(
        CliRunner().invoke(app, ["fit", files[0], case["formula"], "--json"]).stdout
    )
    errors = {row["term"]: row["standard_error"] for row in summary["coefficients"]}
    assert errors == pytest.approx(case["standard_errors"], rel=1e-6)
