"""Criteria against statsmodels and the hat matrix."""

import numpy as np
import pytest
import statsmodels.api as sm

import trueerror as te
from tests.tables import cautions, table, wide_table

DATA = table()


@pytest.mark.parametrize("written", ["x + g", "0 + x + g"])
def test_weighted_least_squares_with_a_written_or_implied_constant(written):
    columns = np.column_stack([np.ones(60), DATA.x, DATA.g == "b", DATA.g == "c"])
    fit = sm.WLS(DATA.y, columns, DATA.w).fit()
    found = te.criteria(f"y ~ {written}", DATA, weights="w")
    assert [found.r2, found.adjusted_r2, found.f_pvalue, found.log_likelihood] == pytest.approx(
        [fit.rsquared, fit.rsquared_adj, fit.f_pvalue, fit.llf], rel=1e-9
    )
    assert found.gcv == pytest.approx(fit.ssr / DATA.w.sum() / (1 - 4 / 60) ** 2)


@pytest.mark.parametrize("written", ["1", "0 + x + z"])
def test_no_f_test_unless_the_mean_is_a_smaller_model(written):
    assert te.criteria(f"y ~ {written}", DATA).f_pvalue is None


@pytest.mark.parametrize("columns", [5, 40])
def test_ridge_counts_the_trace_of_its_hat_matrix(columns):
    data = wide_table(24, columns)
    x = data.drop(columns="y").to_numpy()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    hat = 1 / 24 + z @ np.linalg.solve(z.T @ z + 3 * np.eye(columns), z.T)
    found = te.criteria(te.linear("y ~ .", ridge=3), data)
    assert found.parameters == pytest.approx(hat.trace() + 1)
    error = np.mean((data.y - hat @ data.y) ** 2)
    assert found.gcv == pytest.approx(error / (1 - hat.trace() / 24) ** 2)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("line ~ x", "exact"),
        (te.linear("exp(line) ~ x", "gamma"), "exact"),
        (te.linear("amount ~ x", "poisson"), "not whole"),
        (te.linear("share ~ x", "binomial"), "not whole"),
    ],
    ids=str,
)
def test_a_missing_likelihood_has_its_reason(model, reason):
    found = te.criteria(model, DATA.assign(line=1 + DATA.x / 3))
    assert found.aic is None
    assert reason in cautions(found)["no_likelihood"].message


def test_no_aicc_without_spare_rows():
    found = te.criteria("y ~ x", DATA[:4])
    assert found.aicc is None
    assert np.isfinite(found.aic)
