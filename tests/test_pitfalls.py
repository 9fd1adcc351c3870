"""Small inputs on which widely used tools go wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import trueerror as te
from tests.tables import SIX, cautions, loo


def test_aic_counts_the_variance():
    found = te.criteria("y ~ x", SIX)
    assert (round(found.aic, 3), found.parameters) == (20.241, 3)


def test_leave_one_out_pools_before_it_transforms():
    rmse, r2 = (loo("y ~ x", SIX, metric=name).value for name in ("rmse", "r2"))
    assert round(rmse, 3) == 1.066
    assert r2 == pytest.approx(1 - rmse**2 / (SIX.y.var(ddof=0) * (6 / 5) ** 2))


def test_r2_without_an_intercept_is_still_against_the_mean():
    assert round(te.criteria("y ~ 0 + x", SIX.assign(y=SIX.y + 100)).r2, 1) == -663.8


def test_r2_is_not_a_squared_correlation():
    def negated(train):
        return lambda rows: -rows["x"].to_numpy()

    data = pd.DataFrame({"x": SIX.y + 0.5, "y": SIX.y})
    found = te.estimate(negated, data, "y", method=te.Training(), metric="r2")
    assert found.value == pytest.approx(1 - ((data.x + data.y) ** 2).sum() / 17.5)


def test_a_redundant_column_changes_nothing_and_is_named():
    doubled, plain = (te.assess(f, SIX.assign(z=2 * SIX.x)) for f in ("y ~ x + z", "y ~ x"))
    assert doubled.criteria.labelled() == pytest.approx(plain.criteria.labelled())
    assert [e.value for e in doubled.estimates] == pytest.approx([e.value for e in plain.estimates])
    assert cautions(doubled)["redundant_columns"].columns == ("z",)


def test_a_row_of_weight_zero_is_absent():
    found = te.criteria("y ~ x", SIX, weights=[1, 1, 1, 1, 1, 0])
    assert (round(found.aic, 3), found.n) == (18.547, 5)


def test_weights_score_as_well_as_fit():
    method = te.CrossValidation([0, 0, 1, 1])
    found = te.estimate("y ~ 1", {"y": [0, 10, 0, 10]}, method=method, weights=[9, 1, 9, 1])
    assert found.value == pytest.approx(9)


@pytest.mark.parametrize("levels", ["aaaaab", "bbbbba"])
def test_a_level_seen_once_is_scored_and_counted(levels):
    found = loo("y ~ x + g", SIX.assign(g=list(levels)))
    last = 6 - np.polyval(np.polyfit(SIX.x[:5], SIX.y[:5], 1), 6)
    assert found.value == pytest.approx((5 * loo("y ~ x", SIX[:5]).value + last**2) / 6)
    assert cautions(found)["unseen_level"].rows == (5,)


def test_raw_powers_keep_their_rank():
    x = np.linspace(1e4, 1e5, 50)
    data = {"x": x, "y": np.sin(x / 2e4) + np.random.default_rng(0).normal(0, 0.1, 50)}
    raw = "y ~ " + " + ".join(f"I(x^{power})" for power in range(1, 7))
    residuals = data["y"] - np.polynomial.Legendre.fit(x, data["y"], 6)(x)
    assert te.criteria(raw, data).r2 == pytest.approx(1 - residuals.var() / data["y"].var())
    assert loo(raw, data).value == pytest.approx(loo("y ~ poly(x, 6)", data).value, rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_632_plus_on_noise_is_not_below_the_training_error(seed):
    noise = np.random.default_rng(seed).normal(size=(100, 4))
    plus, training = (
        te.estimate("x0 ~ .", noise, method=method).value
        for method in (te.Bootstrap("632+"), te.Training())
    )
    assert training < plus < 1.2 * training


def test_a_nearest_neighbour_on_random_labels():
    x, y = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) % 2
    methods = [te.Bootstrap(kind, 20) for kind in ("optimism", "632", "632+")]
    report = te.assess(KNeighborsClassifier(1), x, y, methods=methods, metrics="error_rate")
    assert report.headline.value == pytest.approx(0.5, abs=0.075)  # three standard errors
    unsound = {each.method for each in report.estimates if "unsound" in cautions(each)}
    assert unsound == {"optimism bootstrap", ".632 bootstrap"}


def test_auc_is_not_pooled_over_single_rows():
    model, data = te.linear("y ~ 1", "binomial"), {"y": [0] * 5 + [1] * 5}
    with pytest.raises(te.InputError, match="both classes"):
        loo(model, data, metric="auc")
    assert te.estimate(model, data, metric="auc").value == 0.5


def test_separation_is_named_and_counted():
    data = {"x": [0, 0, 0, 0, 1, 1], "y": [0, 1, 0, 1, 1, 1]}
    found = loo(te.linear("y ~ x", "binomial"), data, metric="log_loss")
    assert found.value == pytest.approx(4 * np.log(3) / 6)
    assert "6 of the 6 fits" in cautions(found)["separation"].message


def test_sorted_rows_are_shuffled():
    x = np.linspace(0, 1, 100)
    data = {"x": x, "y": np.exp(3 * x), "late": x > 0.5}
    method = te.CrossValidation(2)
    assert te.estimate("y ~ x", data, method=method, metric="r2").value > 0.8
    model = te.linear("late ~ x", "binomial")
    assert te.estimate(model, data, method=method, metric="error_rate").value < 0.1


def test_the_event_is_named():
    data = SIX.assign(y=["case", "control", "case", "case", "control", "control"])
    model = te.linear("y ~ x", "binomial")
    assert te.assess(model, data, effort="quick").event == "control"
    assert te.assess(model, data, effort="quick", positive="case").event == "case"


def test_certain_predictions_that_are_wrong_are_scored():
    def certain(train):
        return lambda rows: rows["p"].to_numpy()

    data = pd.DataFrame({"p": [1, 0.2, 0.3, 0.7, 0.8, 0], "y": [False] * 3 + [True] * 3})
    auc, loss = (
        te.estimate(certain, data, "y", method=te.Training(), metric=name).value
        for name in ("auc", "log_loss")
    )
    assert auc == pytest.approx(4 / 9)
    assert loss == pytest.approx(-2 * np.log([np.finfo(float).eps, 0.8, 0.7]).sum() / 6)
