"""A small slice of benchmarks/intervals, and the covariances against their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import trueerror as te
from benchmarks.intervals.trials import trial
from benchmarks.intervals.world import World, linear_signal
from benchmarks.intervals.worlds import logistic
from tests.tables import cautions, table
from trueerror.metrics.catalogue import METRICS
from trueerror.models.base import Engine
from trueerror.studies.setup import engine_for, source_of

SLICE = [
    (World("half as many predictors as rows", 60, 30), 150),
    (World("groups", 160, 12, groups=8, metrics=("mse",)), 100),
    (World("time", 300, 12, memory=0.6, metrics=("mse",)), 100),
    (logistic("logistic", 150, 6, linear_signal(1.2), metrics=("brier", "error_rate")), 60),
    (
        World(
            "screening",
            60,
            25,
            lambda: te.screen("y ~ ."),
            signal=linear_signal(0),
            metrics=("mse",),
        ),
        60,
    ),
]


@pytest.mark.parametrize(("world", "datasets"), SLICE, ids=lambda each: getattr(each, "name", ""))
def test_the_default_interval_covers(world, datasets):
    trials = [trial(world, number, rivals=False) for number in range(datasets)]
    for metric in world.metrics:
        truth, value, low, high = np.array(
            [[t[metric]["truth"], *t[metric]["default"]] for t in trials]
        ).T
        assert np.sum((low <= truth) & (truth <= high)) >= stats.binom.ppf(0.005, datasets, 0.93)
        # An interval could cover by being endless, so it must also be near the size of the misses.
        assert np.median(high - low) < 1.5 * 3.92 * np.std(value - truth)


def covariance(method, data, refit=False):
    engine = engine_for("y ~ .", source_of(data, None, {}))
    engine = Engine(engine.model, engine.sample) if refit else engine
    return method.run(engine, [METRICS["mse"]]).findings["mse"]


def noise(rows, predictors):
    return (
        pd.DataFrame(np.random.default_rng(0).normal(size=(rows, predictors + 1)))
        .add_prefix("x")
        .rename(columns={"x0": "y"})
    )


@pytest.mark.parametrize(("rows", "predictors"), [(1000, 100), (600, 300), (8000, 80)])
def test_the_covariance_of_gaussian_least_squares_is_the_closed_form(rows, predictors):
    found = covariance(te.LeaveOneOut(), noise(rows, predictors))
    wanted = 4 * predictors / (rows * (rows - predictors)) * found.value**2
    assert found.covariance == pytest.approx(wanted, rel=0.15)


def test_shuffled_folds_measure_the_same_covariance_as_the_hat_matrix():
    data = noise(400, 40)
    shuffled = covariance(te.CrossValidation(10, 40), data, refit=True)
    exact = covariance(te.LeaveOneOut(), data)
    assert shuffled.covariance == pytest.approx(exact.covariance, rel=0.35)


@given(st.integers(0, 10**6), st.sampled_from(["mse", "rmse", "r2", "mae"]))
def test_a_higher_level_holds_a_lower_one_which_holds_the_value(seed, metric):
    wide, narrow = (
        te.estimate("y ~ x + g", table(40, seed), metric=metric, level=level)
        for level in (0.99, 0.8)
    )
    assert wide.low < narrow.low < narrow.value < narrow.high < wide.high


def test_the_training_error_has_no_interval():
    found = te.estimate("y ~ x", table(), method=te.Training())
    assert (found.low, found.high) == (None, None)


def test_too_few_groups_give_no_interval_and_say_so():
    found = te.estimate("y ~ x", table(), group="g")
    assert found.low is None
    assert "no_interval" in cautions(found)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (te.linear("y ~ x", "gamma"), table().assign(y=lambda d: np.exp(d.x))),
        ("y ~ x", table().assign(y=lambda d: 2 * d.x)),
        (te.linear("y ~ x + g", "poisson"), table().assign(y=lambda d: d["count"] * (d.g != "a"))),
    ],
)
def test_exact_fits_and_empty_levels_have_finite_intervals(model, data):
    found = te.estimate(model, data, metric="rmse")
    assert 0 <= found.low <= found.value <= found.high < np.inf


def test_a_users_loss_may_be_negative():
    def gain(actual, predicted):
        return (actual - predicted) ** 2 - 1.2

    found = te.estimate("y ~ x + z + g", table(), metric=gain)
    assert found.value - found.low == pytest.approx(found.high - found.value)
    assert found.low < 0


def test_a_separated_model_has_an_interval_that_says_something():
    data = table(120).assign(event=lambda d: d.x + d.z > 0)
    found = te.estimate(te.linear("event ~ x + z + g + w", "binomial"), data)
    assert "separated" in cautions(found)
    assert found.low <= found.value < found.high < 0.25
