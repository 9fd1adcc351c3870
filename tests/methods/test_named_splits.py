"""Intervals for the splits that a user may name, for heavy tails, and for crossed groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from typer.testing import CliRunner

import trueerror as te
from benchmarks.intervals import splits
from benchmarks.intervals.trials import trial
from benchmarks.intervals.world import World
from tests.tables import cautions, table
from trueerror.cli.app import app
from trueerror.inference.tails import pareto_rise
from trueerror.splits.crossed import crossed_folds
from trueerror.studies.setup import engine_for, source_of

CROSSED = {"group": ["user", "film"]}


def assert_covers(rows, share=0.93):
    truth, value, low, high = np.array(rows, dtype=float).T
    assert np.sum((low <= truth) & (truth <= high)) >= stats.binom.ppf(0.005, len(rows), share)
    assert np.all((low <= value) & (value <= high))
    assert np.median(high - low) < 2 * 3.92 * np.sqrt(np.mean((value - truth) ** 2))


def test_named_splits_cover_the_error_of_the_fit_to_all_rows():
    # Fits to half of these rows err by a sixth more, which is two standard errors.
    world = World("normal", 400, 50, metrics=("mse",))
    methods = {
        "halves": te.CrossValidation(2),
        "splitter": te.CrossValidation(KFold(4)),
        "holdout": te.Holdout(0.4),
        "bootstrap": te.Bootstrap("optimism", 10),
    }
    trials = [splits.trial(world, number, methods) for number in range(50)]
    for name in methods:
        assert_covers([each["mse", name] for each in trials])


def test_folds_that_are_sites_are_the_independent_units():
    rng = np.random.default_rng(0)
    site = np.arange(800) % 8
    data = pd.DataFrame({"x": rng.normal(size=800)})
    data["y"] = data.x + rng.normal(size=8)[site] + rng.normal(size=800)
    by_folds = te.estimate("y ~ x", data, method=te.CrossValidation(site))
    by_groups = te.estimate("y ~ x", data, group=site)
    assert by_folds.value == pytest.approx(by_groups.value)
    assert by_folds.low == pytest.approx(by_groups.low, rel=0.15)


@pytest.mark.parametrize(
    ("model", "method", "options", "reason"),
    [
        ("y ~ x", te.Holdout(0.9), {}, "10% of the rows"),
        ("y ~ x", te.Holdout(3), {}, "only 3"),
        ("walk ~ x", te.Holdout(), {"time": "t"}, "drift"),
        (KNeighborsRegressor(1), te.Bootstrap("optimism", 10), {"target": "y"}, "biased"),
    ],
)
def test_where_no_interval_is_sound_the_result_says_why(model, method, options, reason):
    data = table(300)[["x", "y"]]
    if "time" in options:
        data = data.assign(t=np.arange(300), walk=np.cumsum(data.y - data.y.mean() + 1))
    found = te.estimate(model, data, method=method, **options)
    assert (found.low, found.high) == (None, None)
    assert reason in cautions(found)["no_interval"].message


def test_the_corrected_table_has_intervals():
    data = table(200).assign(event=lambda d: d.y > d.y.median())
    report = te.assess(te.linear("event ~ x + z", "binomial"), data)
    corrected = [e for e in report.estimates if e.method == "optimism bootstrap"]
    assert all(e.low < e.value < e.high for e in corrected if e.metric in report.corrected_metrics)
    assert "95% interval, from" in str(report)


def test_few_events_that_rank_alike_do_not_hide_the_variance():
    truth, _, low, high = np.array([splits.noise_trial(number) for number in range(40)]).T
    assert np.sum((low <= truth) & (truth <= high)) >= 38


def test_lognormal_errors_are_covered():
    world = World("lognormal noise", 200, 2, noise="lognormal", metrics=("mse",))
    found = [trial(world, number, rivals=False)["mse"] for number in range(150)]
    truth, _, low, high = np.array([[each["truth"], *each["default"]] for each in found]).T
    assert np.sum((low <= truth) & (truth <= high)) >= stats.binom.ppf(0.005, 150, 0.96)


def test_a_light_tail_in_many_rows_gives_the_normal_upper_end():
    losses = np.random.default_rng(0).exponential(size=20_000)
    influence = (losses - losses.mean()) / len(losses)
    rise = pareto_rise(influence, influence @ influence, 0.95)
    assert rise == pytest.approx(1.96 * stats.sem(losses), rel=0.15)


def test_score_and_validation_share_the_upper_end():
    y = stats.t(3).rvs(200, random_state=np.random.default_rng(0))
    validated = te.estimate("y ~ 1", pd.DataFrame({"y": y}))
    scored = te.score(y, (y.sum() - y) / 199).headline
    assert scored.high == pytest.approx(validated.high, rel=0.02)


def test_predictions_that_explode_get_no_interval():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=300)
    data = pd.DataFrame({"x": x, "y": rng.poisson(3 * x)})
    wrong, right = (te.estimate(te.linear(f, "poisson"), data) for f in ("y ~ x", "y ~ log(x)"))
    assert wrong.high is None
    assert "overshoot" in cautions(wrong)["no_interval"].message
    assert right.high is not None


@pytest.fixture
def ratings():
    return splits.ratings(np.random.default_rng(0), 400, 30, 20)


def test_crossed_groups_equal_plain_refitting(ratings):
    plan = crossed_folds(engine_for("y ~ .", source_of(ratings, None, CROSSED)).sample, 5, 0)
    x, errors = np.column_stack([np.ones(400), ratings.age, ratings.length]), []
    for split in range(plan.size):
        train, test = plan.train(split), plan.rows[plan.entries(split)]
        for role in CROSSED["group"]:
            assert not set(ratings[role][train]) & set(ratings[role][test])
        errors += list(ratings.y[test] - x[test] @ np.linalg.lstsq(x[train], ratings.y[train])[0])
    report = te.assess("y ~ .", ratings, **CROSSED)
    assert len(errors) == 400
    assert report.headline.value == pytest.approx(np.mean(np.square(errors)))
    assert "On new users and films" in str(report)


def test_crossed_groups_are_covered():
    assert_covers([splits.crossed_trial("y ~ .", number) for number in range(40)])


def test_nested_groups_are_the_coarser_one(ratings):
    data = ratings.assign(town=ratings.user // 3)
    both, town = (te.estimate("y ~ age", data, group=g) for g in (["user", "town"], "town"))
    assert (both.value, both.high) == (town.value, town.high)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: te.estimate("y ~ .", d, method=te.LeaveOneOut(), **CROSSED),
        lambda d: te.estimate("y ~ .", d, method=te.Bootstrap(), **CROSSED),
        lambda d: te.estimate("y ~ .", d, method=te.NestedInterval(), **CROSSED),
        lambda d: te.estimate("y ~ .", d, method=te.CrossValidation(d.user % 5), **CROSSED),
        lambda d: te.estimate("y ~ .", d, method=te.CrossValidation(d.film % 5), **CROSSED),
        lambda d: te.estimate("y ~ .", d, time=np.arange(400), **CROSSED),
        lambda d: te.audit("y ~ .", d, **CROSSED),
    ],
)
def test_what_cannot_keep_crossed_groups_apart_is_refused(call, ratings):
    with pytest.raises(te.InputError, match=r"(?i)crossed groups|on both sides"):
        call(ratings)


def test_score_counts_both_groupings(ratings):
    rows, users, both = (
        te.score(ratings.y, 0 * ratings.y, group=group).headline
        for group in (None, ratings.user, ratings[["user", "film"]])
    )
    assert both.low < users.low < rows.low


def test_the_command_takes_crossed_groups(ratings, tmp_path):
    ratings.to_csv(path := tmp_path / "ratings.csv", index=False)
    command = ["assess", str(path), "y ~ .", "--group", "user", "--group", "film"]
    assert "On new users and films" in CliRunner().invoke(app, command).output
