"""Held-out scores and baselines against scikit-learn's predictions on the same folds."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score

import trueerror as te
from tests.tables import loo, table

DATA = table()
X, Y, W = DATA[["x", "z"]].to_numpy(), DATA.y.to_numpy(), DATA.w.to_numpy()


@pytest.mark.parametrize("splitter", [KFold(7), ShuffleSplit(5, test_size=0.4, random_state=0)])
def test_losses_are_pooled_before_they_are_transformed(splitter):
    def pooled(model):
        splits = list(splitter.split(X))
        predicted = [model.fit(X[a], Y[a], W[a]).predict(X[b]) for a, b in splits]
        rows = np.concatenate([test for _, test in splits])
        return sk.mean_squared_error(Y[rows], np.concatenate(predicted), sample_weight=W[rows])

    error, baseline = pooled(LinearRegression()), pooled(DummyRegressor())
    options = {"method": te.CrossValidation(splitter), "weights": "w"}
    found = [te.estimate("y ~ x + z", DATA, metric=m, **options).value for m in ("rmse", "r2")]
    assert found == pytest.approx([error**0.5, 1 - error / baseline], rel=1e-10)


def test_auc_is_the_mean_over_folds():
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    wanted = cross_val_score(theirs, X, DATA.event, cv=KFold(4), scoring="roc_auc").mean()
    model = te.linear("event ~ x + z", "binomial")
    found = te.estimate(model, DATA, method=te.CrossValidation(KFold(4)), metric="auc")
    assert found.value == pytest.approx(wanted)


def test_the_baselines_in_time_are_the_past_mean_and_the_last_value():
    report = te.assess("y ~ x", DATA, time=np.arange(len(DATA)))
    later = DATA.y[len(DATA) // 2 :]
    means, last = DATA.y.expanding().mean().shift(), DATA.y.shift()
    wanted = [sk.mean_squared_error(later, each[later.index]) for each in (means, last)]
    assert [report.baseline, report.last_value] == pytest.approx(wanted)


def test_rows_that_share_a_time_have_no_last_value():
    report = te.assess("y ~ x", DATA, time="day")
    later = DATA[DATA.day >= 15]
    means = [DATA.y[DATA.day < day].mean() for day in later.day]
    assert report.baseline == pytest.approx(sk.mean_squared_error(later.y, means))
    assert report.last_value is None


def test_the_mean_has_no_skill_even_beside_one_overwhelming_weight():
    found = loo("y ~ 1", DATA, weights=W + 1e18 * DATA.once, metric="r2")
    assert found.value == pytest.approx(0, abs=1e-9)
