"""A Gaussian log link, added from outside as a contributor would add it."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import trueerror as te
from tests.tables import loo, table
from trueerror.models.families import FAMILIES, Link

# Some targets are negative and some over twice their mean: the cost is not convex.
DATA = table(40).assign(y=lambda d: np.exp(1 + d.x / 2 - d.z / 4) + d.spike.clip(-2, 2) * 1.5)


@pytest.fixture(autouse=True)
def log_link(monkeypatch):
    link, gaussian = (
        Link("log", of_mean=np.log, mean=np.exp, derivative=np.exp),
        FAMILIES["gaussian"],
    )
    monkeypatch.setitem(FAMILIES, "gaussian", replace(gaussian, links=(*gaussian.links, link)))


def theirs(formula, data=DATA):
    model = smf.glm(formula, data, family=sm.families.Gaussian(sm.families.links.Log()))
    start = np.eye(model.exog.shape[1])[0]
    return model.fit(start, maxiter=500, tol=1e-12, tol_criterion="params")


def refitted(formula):
    each = [theirs(formula, DATA.drop(k)).predict(DATA.loc[[k]]).item() for k in DATA.index]
    return np.mean((DATA.y - each) ** 2)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_coefficients_and_aic(unit):
    model, data = te.linear("y ~ x + z", link="log"), DATA.assign(y=DATA.y * unit)
    wanted = theirs("y ~ x + z")
    params = wanted.params + np.log([unit, 1, 1])
    assert te.fit(model, data).coefficients == pytest.approx(params.to_dict(), abs=1e-6)
    # As in R, the variance is the one of greatest likelihood, and counts as a parameter.
    log_likelihood = wanted.model.loglike(wanted.params, wanted.deviance / 40) - 40 * np.log(unit)
    assert te.criteria(model, data).aic == pytest.approx(2 * 4 - 2 * log_likelihood)


def test_estimate_and_assess():
    model, wanted = te.linear("y ~ x + z", link="log"), refitted("y ~ x + z")
    assert loo(model, DATA, metric="mse").value == pytest.approx(wanted, rel=1e-6)
    report = te.assess(model, DATA, metrics="mse")
    assert "gaussian, log link" in str(report)
    assert report.headline.value == pytest.approx(wanted, rel=1e-6)
    assert report.headline.low < wanted < report.headline.high


def test_compare_and_curve():
    options = {"method": te.LeaveOneOut(), "metric": "mse"}
    found = te.compare([te.linear("y ~ x", link="log"), "y ~ x"], DATA, **options)
    wanted = refitted("y ~ x"), loo("y ~ x", DATA, metric="mse").value
    assert sorted(found.table().value) == pytest.approx(sorted(wanted), rel=1e-6)
    template = te.linear("y ~ poly(x, {degree})", link="log")
    found = te.curve(template, DATA, over={"degree": [1, 2]}, **options)
    wanted = refitted("y ~ x"), refitted("y ~ x + I(x**2)")
    assert list(found.table().value) == pytest.approx(wanted, rel=1e-6)


def test_a_search():
    formulas = ["y ~ 1", "y ~ x", "y ~ far", "y ~ x + far"]
    fits = [theirs(formula) for formula in formulas]
    best = min(fits, key=lambda fit: 40 * np.log(fit.deviance) + np.log(40) * len(fit.params))
    found = te.fit(te.best_subset(te.linear(formulas[-1], link="log")), DATA)
    assert found.coefficients == pytest.approx(best.params.to_dict(), abs=1e-6)
