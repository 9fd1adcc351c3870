"""Against glmnet, lme4 and nnet, on public data."""

import json

import numpy as np
import pandas as pd
import pytest

import trueerror as te


def cases(reference, kind):
    found = json.loads((reference / "models.json").read_text())[kind]
    assert found
    for case in found:
        data = pd.read_csv(reference / "data" / f"{case['data']}.csv").dropna()
        yield case, data, te.CrossValidation(np.arange(len(data)) % 5)


def test_the_lasso(reference):
    for case, data, folds in cases(reference, "lasso"):
        model = te.lasso(te.linear(case["formula"], case["family"]), case["penalty"])
        found = te.fit(model, data).coefficients.values()
        assert list(found) == pytest.approx(list(case["coefficients"].values()), abs=1e-5)
        metric = "brier" if case["family"] == "binomial" else "mse"
        error = te.estimate(model, data, method=folds, metric=metric).value
        assert error == pytest.approx(case["five_fold_mse"])


def test_a_random_intercept(reference):
    for case, data, folds in cases(reference, "mixed"):
        formula, fit = case["formula"], te.fit(case["formula"], data)
        assert list(fit.coefficients.values()) == pytest.approx([*case["coefficients"].values()])
        each_out = te.estimate(formula, data, method=te.LeaveOneOut(), group=case["group"])
        found = {
            "group_sd": fit.group_sd,
            "residual_sd": fit.residual_sd,
            "training_mse": te.estimate(formula, data, method=te.Training()).value,
            "five_fold_mse": te.estimate(formula, data, method=folds).value,
            "leave_one_group_out_mse": each_out.value,
        }
        assert found == pytest.approx({name: case[name] for name in found})


def test_several_classes(reference):
    for case, data, folds in cases(reference, "multinomial"):
        model = te.linear(case["formula"], "multinomial")
        assert te.criteria(model, data).aic == pytest.approx(case["aic"])
        loss = te.estimate(model, data, method=folds, metric="log_loss").value
        assert loss == pytest.approx(case["five_fold_log_loss"])
