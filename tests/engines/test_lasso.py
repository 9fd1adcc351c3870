"""The lasso against its optimality conditions, and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet, lasso_path

import trueerror as te
from tests.engines.worlds import table

# The mean, and the slope of minus half the deviance in η.
LOSSES = {
    ("gaussian", None): lambda y, mean: y - mean,
    ("binomial", None): lambda y, mean: y - mean,
    ("poisson", None): lambda y, mean: y - mean,
    ("gamma", "log"): lambda y, mean: y / mean - 1,
    ("gamma", "inverse"): lambda y, mean: mean - y,
}


def require_optimal(x, slopes, scores, weights, penalty, mix):
    shares = weights / weights.sum()
    scales = np.sqrt(shares @ (x - shares @ x) ** 2)
    varied = np.ptp(x, axis=0) > 0
    assert not slopes[~varied].any()
    b = (slopes * scales)[varied]
    pull = (shares * scores) @ (x - shares @ x)[:, varied] / scales[varied] - penalty * (
        1 - mix
    ) * b
    assert abs(shares @ scores) < 1e-7
    assert (np.abs(pull) <= penalty * mix + 1e-7).all()
    np.testing.assert_allclose(pull[b != 0], penalty * mix * np.sign(b[b != 0]), atol=1e-7)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(LOSSES)),
    st.sampled_from([(60, 1), (60, 8), (25, 40), (30, 200), (120, 70)]),
    st.sampled_from([0, 0.9, 0.9999]),
    st.sampled_from([1, 1, 0.5, 0]),
    st.sampled_from([None, 0.3, 0.03, 0.002]),
    st.integers(0, 1000),
)
def test_each_fit_is_optimal(loss, shape, correlation, mix, penalty, seed):
    random, (family, link) = np.random.default_rng(seed), loss
    x = correlation**0.5 * random.normal(size=(shape[0], 1))
    x = x + (1 - correlation) ** 0.5 * random.normal(size=shape)
    eta, weights = x[:, 0].copy(), random.uniform(0.2, 2, len(x))
    if shape[1] > 5:
        x[:, 1], x[:, 2], x[:, 3] = -3 * x[:, 0], 0.1, x[:, 4] + x[:, 0]
    x = x * 10.0 ** random.integers(-3, 4, shape[1]) + random.integers(2, size=shape[1])
    y = {
        "gaussian": eta + random.normal(size=len(x)),
        "binomial": 1.0 * (eta > random.logistic(size=len(x))),
        "poisson": random.poisson(np.exp(eta)),
        "gamma": random.gamma(3, np.exp(eta / 2)),
    }[family]
    by = te.Holdout() if penalty is None else None
    fit = te.fit(
        te.lasso(te.linear(None, family, link), penalty, mix, by=by), x, y, weights=weights
    )
    slopes = np.array(list(fit.coefficients.values()))[1:]
    require_optimal(x, slopes, LOSSES[loss](y, fit.predict(x)), weights, fit.penalty, mix)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_sparse_design_with_an_offset_is_optimal(family):
    random = np.random.default_rng(0)
    d = pd.DataFrame({"a": random.normal(9, 1, 1200), "g": np.arange(1200) % 120})
    d["o"] = random.normal(size=1200)
    d["y"] = random.poisson(np.exp(d.a / 9 + d.o + random.normal(size=120)[d.g] / 2))
    fit = te.fit(te.lasso(te.linear("y ~ C(g) + a + offset(o)", family), 0.05), d)
    x = np.c_[np.eye(120)[d.g][:, 1:], d.a]
    slopes = np.array(list(fit.coefficients.values()))[1:]
    require_optimal(x, slopes, d.y - fit.predict(d), np.ones(1200), 0.05, 1)
    assert 0 < np.count_nonzero(slopes) < 120


def test_the_elastic_net_is_scikit_learns_on_standardised_columns():
    d = table()
    x = d[["a", "b", "c"]]
    z = (x - x.mean()) / x.std(ddof=0)
    theirs = ElasticNet(alpha=0.3, l1_ratio=0.6, tol=1e-12).fit(z, d.y).predict(z)
    np.testing.assert_allclose(te.fit(te.lasso(te.linear(), 0.3, 0.6), x, d.y).predict(x), theirs)


@pytest.mark.parametrize("width", [6, 130])
@pytest.mark.parametrize("rule", ["best", "one_se"])
def test_tuning_equals_a_plain_loop(width, rule):
    random = np.random.default_rng(1)
    x, folds = random.normal(size=(48, width)), np.arange(48) % 4
    y = 2 * x[:, 0] - x[:, 1] + random.normal(size=48)
    top = np.abs((y - y.mean()) @ (x / x.std(axis=0))).max() / 48
    grid, losses = top * np.logspace(0, -2 if width > 48 else -4, 100), []
    for train in (folds != k for k in range(4)):
        z, level = (x - x[train].mean(axis=0)) / x[train].std(axis=0), y[train].mean()
        b = lasso_path(z[train], y[train] - level, alphas=grid, tol=1e-10, max_iter=10**5)[1]
        losses.append(np.square(y[~train, None] - level - z[~train] @ b).mean(axis=0))
    means, errors = np.mean(losses, axis=0), np.std(losses, axis=0, ddof=1) / 2
    best = np.argmax(means <= means.min() + errors[means.argmin()] * (rule == "one_se"))
    model = te.lasso(te.linear(), rule=rule, by=te.CrossValidation(folds))
    assert te.fit(model, x, y).penalty == pytest.approx(grid[best])
    if width < 48:
        report = te.assess(model, x, y, effort="quick")
        np.testing.assert_allclose(report.frame("path").inner_deviance, means, 1e-7)
        assert report.to_dict()["penalty"] == pytest.approx(grid[best])
        assert report.selection.shares["x0"] == 1 and "The lasso's path" in str(report)


@pytest.mark.parametrize("role", ["group", "time"])
def test_tuning_follows_groups_and_time(role):
    """Each block's own column explains it, and says nothing of any other block."""
    random, block = np.random.default_rng(2), np.arange(200) // 10
    x, y = np.eye(20)[block], 3 * random.normal(size=20)[block] + random.normal(size=200)
    model = te.lasso(te.linear(), rule="one_se")
    assert len(te.fit(model, x, y).terms) > 10
    assert te.fit(model, x, y, **{role: block}).terms == []


def test_the_elastic_net_can_shrink_little_whatever_the_targets_units():
    d = table().assign(y=lambda d: 1e6 * (d.a + d.c / 10))
    assert te.fit(te.lasso("y ~ a + b", mix=0.5), d).coefficients["a"] == pytest.approx(1e6, 0.05)


def test_a_training_set_of_one_class_predicts_it():
    d = table(30).assign(event=np.arange(30) == 4)
    model = te.lasso(te.linear("event ~ a + b", "binomial"), by=te.CrossValidation(2))
    found = te.estimate(model, d, method=te.CrossValidation(3)).predictions
    assert found.predicted[found.row == 4].item() < 1e-9


def test_a_curve_varies_the_penalty_or_the_formula():
    d, quick = table(), {"effort": "quick", "group": False}
    assert te.curve(te.lasso("y ~ a + b"), d, over={"penalty": [0.01, 5]}, **quick).best == 0.01
    model = te.lasso("I(a^2) ~ poly(b, {k})", 0.01)
    assert te.curve(model, d.assign(b=d.a + d.c / 9), over={"k": [1, 2]}, **quick).best == 2


def test_lags_are_chosen_too():
    random = np.random.default_rng(3)
    y = np.zeros(200)
    for t in range(2, 200):
        y[t] = 0.8 * y[t - 2] + random.normal()
    model = te.lasso("y ~ lag(y, 1) + lag(y, 2) + lag(y, 3)", rule="one_se")
    report = te.assess(model, {"y": y, "t": np.arange(200)}, time="t", effort="quick")
    assert report.selection.final == ("lag(y, 2)",) and report.to_dict()["penalty"] > 0


@pytest.mark.parametrize(("width", "penalty"), [(4, 0.05), (4, None), (90, 0.06)])
def test_a_cox_lasso_is_optimal_for_statsmodels_likelihood(width, penalty):
    from statsmodels.duration.hazard_regression import PHReg

    random = np.random.default_rng(5)
    x = random.normal(3, 2, size=(80, width))
    d = pd.DataFrame(x).add_prefix("x").assign(s=np.arange(80) % 2, e=random.random(80) < 0.7)
    d["t"] = np.ceil(20 * random.exponential(np.exp(1.5 - x[:, 0] / 2)))
    model = te.lasso("Surv(t, e) ~ . + strata(s)", penalty)
    fit = te.fit(model, d)
    b = np.array(list(fit.coefficients.values()))
    pull = PHReg(d.t, x, d.e, strata=d.s, ties="efron").score(b) / 80 / x.std(axis=0)
    assert b[0] > 0 and (np.abs(pull) <= fit.penalty + 1e-8).all()
    np.testing.assert_allclose(pull[b != 0], fit.penalty * np.sign(b[b != 0]), atol=1e-8)
    np.testing.assert_allclose(fit.predict(d), (x - x.mean(axis=0)) @ b, atol=1e-10)
    risks = fit.predict(d[d.s == 0], at=10)
    assert (np.argsort(risks) == np.argsort(x[::2] @ b)).all()


@pytest.mark.parametrize(("target", "family"), [("y", "gaussian"), ("event", "binomial")])
def test_the_preset_is_this_lasso(target, family):
    d = table()[["a", "b", "c", target]]
    own = te.fit(te.lasso(te.linear(family=family)), d, target).predict(d)
    np.testing.assert_allclose(te.fit(te.preset("lasso"), d, target).predict(d), own, 1e-7)


@pytest.mark.parametrize("formula", ["y ~ a + b + c", "Surv(size, event) ~ a + b + c"])
def test_the_summary_gives_the_shrunken_coefficients_without_errors(formula):
    fit = te.fit(te.lasso(formula), table())
    found = fit.summary().table()
    assert list(found.iloc[:, 1]) == pytest.approx(list(fit.coefficients.values()))
    assert found.iloc[:, 2].isna().all()
