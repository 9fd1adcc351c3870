"""Against the values that R computed on public data."""

import json

import numpy as np
import pandas as pd
import pytest

import trueerror as te
from tests.tables import cautions, loo
from trueerror.metrics.choice import metrics_for
from trueerror.studies.setup import engine_for, source_of

CASES = 43
CRITERIA = {
    "n": "n",
    "rank": "rank",
    "k": "parameters",
    "r2": "r2",
    "adj_r2": "adjusted_r2",
    "f_pvalue": "f_pvalue",
    "loglik": "log_likelihood",
    "aic": "aic",
    "aicc": "aicc",
    "bic": "bic",
}
METRICS = {"mse": "mse", "brier": "brier", "logloss": "log_loss", "mean_deviance": "deviance"}


@pytest.fixture(scope="module")
def expected(reference):
    found = json.loads((reference / "expected.json").read_text())
    assert len(found["cases"]) == CASES
    return found


def pairs(case, data, spelling):
    """Our value and R's, for each figure of a case."""
    offset = case.get("offset") if spelling == "formula_py" else None
    model = te.linear(case[spelling], case["family"], case["link"], offset)
    weights = data.eval(case["weights"]).to_numpy() if "weights" in case else None
    criteria = te.criteria(model, data, weights=weights)
    for key, name in CRITERIA.items():
        if case.get(key) is not None:  # without an intercept R's are uncentred, under other keys
            yield key, getattr(criteria, name), case[key]
    complete = data[model.formula.columns].notna().all(axis=1)
    folds = te.CrossValidation(((complete.cumsum() - 1) % 10).to_numpy())
    methods = {"train": te.Training(), "cv10": folds}
    if spelling == "formula":
        methods["loo"] = te.LeaveOneOut()
    metrics = {key: name for key, name in METRICS.items() if f"train_{key}" in case}
    if "brier" in metrics and "weights" in case:  # R's figure is of the proportions, not of trials
        metrics["brier"] = "mse"
    for prefix, method in methods.items():
        engine = engine_for(model, source_of(data, None, {"weights": weights}))
        outcome = method.run(engine, metrics_for(engine.sample, list(metrics.values())))
        for suffix, metric in metrics.items():
            key = f"{prefix}_{suffix}" + "_weighted" * ("weights" in case)
            if case[key] is not None:
                yield key, outcome.findings[metric].value, case[key]


@pytest.mark.parametrize("spelling", ["formula", "formula_py"])
@pytest.mark.parametrize("number", range(CASES))
def test_lm_and_glm(reference, expected, number, spelling):
    case = expected["cases"][number]
    data = pd.read_csv(reference / "data" / case["data"])
    for key, ours, theirs in pairs(case, data, spelling):
        assert ours == pytest.approx(theirs, rel=1e-7, abs=1e-14 * (theirs == 0)), (case["id"], key)


def test_rows_that_r_cannot_leave_out_are_scored_and_named(reference):
    data = pd.read_csv(reference / "data" / "mtcars.csv")
    found = loo("mpg ~ wt + factor(carb)", data)
    assert np.isfinite(found.value)
    assert cautions(found)["unseen_level"].rows == tuple(np.flatnonzero(data.carb > 4))


def test_leaving_out_one_chick(reference, expected):
    data = pd.read_csv(reference / "data" / "chickweight.csv")
    found = loo("weight ~ Time * factor(Diet)", data, group="Chick")
    wanted = expected["dependent_cv"]["chickweight_leave_one_chick_out_mse"]
    assert found.value == pytest.approx(wanted, rel=1e-7)


def test_an_expanding_window_on_shuffled_rows(reference, expected):
    case = expected["dependent_cv"]["seatbelts_expanding"]
    data = pd.read_csv(reference / "data" / "seatbelts.csv").sample(frac=1, random_state=0)
    months = 12 * data.year + data.month
    found = te.estimate(case["formula"], data, method=te.Forward(96), time=months)
    assert found.value == pytest.approx(case["mse"], rel=1e-7)


def rms_distances(case, data):
    """Each index's distance from rms's, in standard deviations of the two runs' difference."""
    names = {"dxy": "auc", "intercept": "calibration_intercept", "slope": "calibration_slope"}
    indexes = {names.get(k, k): v for k, v in case["indexes"].items() if k != "nagelkerke_r2"}
    model, method = te.linear(case["formula"], case["family"]), te.Bootstrap("optimism", case["B"])
    for metric, index in indexes.items():
        apparent, corrected = (
            te.estimate(model, data, method=each, metric=metric).value
            for each in (te.Training(), method)
        )
        if metric == "auc":
            apparent, corrected = 2 * apparent - 1, 2 * corrected - 1
        # rms ranks probabilities rounded to 1/500.
        assert apparent == pytest.approx(index["apparent"], abs=1e-3 if metric == "auc" else 1e-7)
        yield metric, (corrected - index["corrected"]) / (2**0.5 * index["mc_sd"])


@pytest.mark.parametrize("number", range(3))
def test_rms_validate(reference, expected, number):
    case = expected["rms_validate"][number]
    distances = dict(rms_distances(case, pd.read_csv(reference / "data" / case["data"])))
    assert distances == pytest.approx(dict.fromkeys(distances, 0), abs=3)
