"""The random intercept against its likelihood, written out in full."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import trueerror as te
from tests.engines.worlds import table


def by_definition(d, ratio, restricted=True):
    """−2 log-likelihood with the scale profiled out, and the predictions."""
    x, same = np.c_[np.ones(len(d)), d.a], np.equal.outer(*[d.g.to_numpy()] * 2)
    inverse = np.linalg.inv(np.diag(1 / d.w) + ratio * same)
    information = x.T @ inverse @ x
    fixed = x @ np.linalg.solve(information, x.T @ inverse @ d.y)
    left, df = (d.y - fixed).to_numpy(), len(d) - 2 * restricted
    deviance = df * (np.log(2 * np.pi * left @ inverse @ left / df) + 1)
    deviance += restricted * np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1]
    return deviance, fixed + ratio * same @ inverse @ left


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([0, 0.3, 1, 100]), st.integers(2, 12), st.integers(0, 1000))
def test_no_other_ratio_is_likelier(spread, groups, seed):
    random = np.random.default_rng(seed)
    d = pd.DataFrame({"a": random.normal(size=30), "w": random.uniform(0.2, 5, 30)})
    d["g"] = np.r_[0, 1, random.geometric(0.3, 28) % groups]
    d["y"] = 1e3 + d.a + spread * random.normal(size=groups)[d.g] + random.normal(size=30)
    fit = te.fit("y ~ a + (1 | g)", d, weights="w")
    ratio = (fit.group_sd / fit.residual_sd) ** 2
    deviance, predictions = by_definition(d, ratio)
    others = [0, ratio * 0.999, ratio * 1.001, *np.logspace(-4, 5, 28)]
    assert deviance <= min(by_definition(d, other)[0] for other in others) + 1e-7
    np.testing.assert_allclose(fit.predict(d), predictions, 1e-8)


def test_groups_that_do_not_differ_get_a_variance_of_zero():
    d = table()
    d["y"] -= d.groupby("g").y.transform("mean")
    fit = te.fit("y ~ 1 + (1 | g)", d)
    assert fit.group_sd == 0 and fit.residual_sd == pytest.approx(d.y.std())


def test_a_factor_that_is_also_fixed_gets_no_variance():
    fit, plain = te.fit("y ~ a + C(g) + (1 | g)", table()), te.fit("y ~ a + C(g)", table())
    assert fit.group_sd == 0 and fit.coefficients == pytest.approx(plain.coefficients)


def test_aic_is_by_maximum_likelihood():
    d = table()
    least = minimize_scalar(lambda r: by_definition(d, r, False)[0], bounds=(0, 50)).fun
    assert te.criteria("y ~ a + (1 | g)", d, weights="w").aic == pytest.approx(least + 8)


@pytest.mark.parametrize(
    "formula", ["y ~ (1|g) + a", "y ~ . + (1 | g)", "y ~ a + b + (1 | factor(g)) - b"]
)
def test_spellings(formula):
    d = table()
    d = d if "b" in formula else d[["y", "a", "g"]]
    assert te.fit(formula, d).coefficients == te.fit("y ~ a + (1 | g)", d).coefficients


def test_a_new_or_missing_level_gets_zero():
    fit = te.fit("y ~ a + (1 | g)", table())
    new = pd.DataFrame({"a": 0.0, "g": [3, 99, None]})
    expected = fit.coefficients["Intercept"] + np.array([fit.effects[3], 0, 0])
    np.testing.assert_allclose(fit.predict(new), expected)
    with pytest.raises(te.InputError, match="group='g'"):
        fit.predict_interval(new)
    low, high = te.fit("y ~ a + (1 | g)", table(), group="g").predict_interval(new[1:])
    assert (high - low > 4).all()


def test_a_missing_level_is_never_imputed():
    d = table().assign(g=lambda d: d.g.where(d.index > 4))
    assert te.criteria(te.linear("y ~ a + (1 | g)", missing="impute"), d).n == 85


@pytest.mark.parametrize("name", ["patient_id", "g"])
def test_the_report_gives_both_errors_and_no_check_moves_the_split(name):
    random, g = np.random.default_rng(4), np.arange(240) // 6
    d = pd.DataFrame({name: g, **{k: random.normal(size=40)[g] for k in "uvy"}})
    d["y"] = 3 * d.y + random.normal(size=240)
    formula = f"y ~ u + v + (1 | {name})"
    known, new = te.assess(formula, d), te.assess(formula, d, group=name)
    assert known.as_given is None and known.headline.value < 2 < 5 < new.headline.value
    for record in (known.to_dict(), new.to_dict()):
        assert record["known_groups"]["value"] == known.headline.value
        assert record["new_groups"]["value"] == new.headline.value
    optimism = next(e for e in new.estimates if e.method == "optimism bootstrap")
    assert "unsound" in [caution.code for caution in optimism.cautions]


def test_the_summary_has_the_errors_of_generalised_least_squares():
    d = table()
    fit = te.fit("y ~ a + (1 | g)", d, weights="w")
    same, x = np.equal.outer(*[d.g.to_numpy()] * 2), np.c_[np.ones(len(d)), d.a]
    covariance = np.diag(fit.residual_sd**2 / d.w) + fit.group_sd**2 * same
    errors = np.sqrt(np.linalg.inv(x.T @ np.linalg.solve(covariance, x)).diagonal())
    found = fit.summary().table().iloc[:, 1:3].to_numpy(dtype=float)
    np.testing.assert_allclose(found, np.c_[list(fit.coefficients.values()), errors])
