import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from tests.tables import sample_of, table
from trueerror.splits.shuffles import shuffles
from trueerror.studies.demos import pure_noise


def test_screened_noise_is_a_statsmodels_loop():
    data = pure_noise(100, np.random.default_rng(0))
    found = te.audit(te.screen("y ~ ."), data, shuffles=15)
    sample = sample_of("y ~ .", data)
    x = sm.add_constant(data.drop(columns="y").to_numpy())
    for k, order in enumerate(shuffles(sample, 15, sample.settings.random("shuffles"))):
        y = data.y.to_numpy()[order]
        kept = sm.OLS(y, x).fit().pvalues < 0.25
        kept[0] = True
        second = sm.OLS(y, x[:, kept]).fit()
        wanted = [
            second.rsquared,
            second.f_pvalue,
            kept.sum() - 1,
            (second.pvalues[1:] < 0.05).sum(),
        ]
        assert [values[k] for values in found.shuffled.values()] == pytest.approx(wanted)


@pytest.mark.parametrize(
    "model",
    ["y ~ x + g", "y ~ x + I(2 * x)", te.stepwise("y ~ x * h + g"), te.best_subset("y ~ x + z")],
)
def test_all_shuffles_at_once_equal_one_at_a_time(model):
    data = table()
    at_once, singly = (te.audit(model, data, shuffles=30, weights=w) for w in (None, np.ones(60)))
    for name, values in at_once.shuffled.items():
        assert np.sort(values) == pytest.approx(np.sort(singly.shuffled[name]), abs=1e-9)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        ("y ~ x + z", None),
        (te.stepwise(te.linear("count ~ x + z", "poisson")), None),
        (DecisionTreeRegressor(), "y"),
    ],
)
def test_a_real_signal_is_found(model, target):
    data = table(200).assign(y=lambda d: d.y + 3 * d.x)[["y", "count", "x", "z"]]
    assert te.audit(model, data, target, shuffles=19).p_value == 0.05


@pytest.mark.parametrize("role", ["group", "time"])
def test_dependent_noise_is_not_called_signal(role):
    rejected = {"aware": 0, "blind": 0}
    for seed in range(40):
        draws = np.random.default_rng(seed).normal(size=(2, 120))
        units = np.arange(120) // (10 if role == "group" else 1)
        x, y = (
            d[units] + d[::-1] / 3 if role == "group" else pd.Series(d).ewm(alpha=0.15).mean()
            for d in draws
        )
        data = pd.DataFrame({"x": x, "y": y, "unit": units})
        rejected["aware"] += te.audit("y ~ x", data, shuffles=99, **{role: "unit"}).p_value <= 0.05
        rejected["blind"] += te.audit("y ~ x", data, shuffles=99).p_value <= 0.05
    assert rejected["aware"] <= stats.binom.ppf(0.99, 40, 0.05) < rejected["blind"]


def test_simulation_recovers_the_known_error_of_least_squares():
    def world(rows, random):
        return pd.DataFrame(random.normal(size=(rows, 6)), columns=list("yabcde"))

    found = te.simulate("y ~ .", world, rows=30, datasets=150, effort="quick")
    records, error = {record.method: record for record in found.methods}, 3 * 0.3 / 150**0.5
    assert found.truth == pytest.approx((1 + 1 / 30) * 28 / 23, abs=error)
    assert records["training"].mean == pytest.approx(24 / 30, abs=error)
    assert records["adjusted R²"].mean == pytest.approx(1, abs=error)
    assert records["training"].coverage is None
    assert records["leave-one-out"].coverage > 0.9
