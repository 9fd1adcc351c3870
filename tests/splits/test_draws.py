"""No row or group on both sides, and no look at the future, also within a training set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

import trueerror as te
from tests.tables import sample_of, table
from trueerror.splits import draws
from trueerror.splits.origins import forward
from trueerror.splits.plans import FoldPairs

DATA = table()
SEEDS = st.integers(0, 10_000)
LOGISTIC = te.linear("event ~ x", "binomial")
MODELS = st.sampled_from(["y ~ x", LOGISTIC])


def sides(method, sample):
    """The input rows that each split trains on and tests."""
    return [
        (sample.ids[plan.train(split)], sample.ids[plan.rows[plan.entries(split)]])
        for plan in method.plans(sample)
        for split in range(plan.size)
    ]


def resample(sample, seed):
    return sample.take(next(draws.resamples(sample, seed % 3 + 1)).train(seed % 3))


@given(MODELS, SEEDS, st.booleans())
def test_no_group_is_on_both_sides(model, seed, inner):
    sample = sample_of(model, DATA, group="day", seed=seed)
    sample, group = resample(sample, seed) if inner else sample, DATA.day.to_numpy()
    folds = (te.CrossValidation(given) for given in (3, group % 3, sk.GroupKFold(3)))
    for method in (te.Holdout(), te.LeaveOneOut(), *folds):
        for train, test in sides(method, sample):
            assert not set(group[train]) & set(group[test])
            assert sorted([*train, *test]) == sorted(sample.ids)


@given(SEEDS)
def test_a_bootstrap_draws_whole_groups(seed):
    (plan,) = draws.resamples(sample_of("y ~ x", DATA, group="unit", seed=seed), 5)
    by_group = pd.DataFrame(plan.drawn.T).groupby(DATA.unit)
    assert (by_group.nunique() == 1).all(axis=None)
    assert (by_group.first().sum() == 12).all()


@pytest.mark.parametrize(
    "method",
    [
        te.Holdout(),
        te.Holdout(DATA.x.to_numpy() > 0),
        te.LeaveOneOut(),
        te.CrossValidation(4),
        te.CrossValidation(DATA.g),
        te.CrossValidation(sk.KFold(4, shuffle=True)),
        te.CrossValidation(sk.StratifiedKFold(3)),
        te.CrossValidation(sk.ShuffleSplit(3)),
        te.CrossValidation(sk.PredefinedSplit(DATA.unit % 3 - 1)),
    ],
)
@given(seed=SEEDS)
def test_copies_of_a_row_stay_together(method, seed):
    sample = resample(sample_of(LOGISTIC, DATA, seed=seed), seed)
    for train, test in sides(method, sample):
        assert not set(train) & set(test)
        assert sorted([*train, *test]) == sorted(sample.ids)


@pytest.mark.parametrize(
    "method",
    [
        te.Holdout(DATA.h.to_numpy() == "u"),
        te.CrossValidation("h"),
        te.CrossValidation(list(DATA.h)),
        te.CrossValidation(sk.PredefinedSplit(DATA.h == "v")),
    ],
)
def test_given_folds_follow_their_input_rows(method):
    sample = sample_of("y ~ x", DATA.assign(x=DATA.x.mask(DATA.unit == 0)))
    inner = sample.take(np.arange(40, 5, -1))
    assert set(sides(method, inner)[0][1]) == set(inner.ids) & set(np.flatnonzero(DATA.h == "u"))


@given(SEEDS, st.integers(1, 25), st.integers(1, 6), st.integers(0, 3), st.booleans())
def test_forward_trains_on_all_the_past_and_nothing_else(seed, start, horizon, gap, grouped):
    data = table(seed=seed)
    day, unit = data.day.to_numpy(), data.unit.to_numpy()
    sample = sample_of("y ~ x", data, time="day", group="unit" if grouped else None)
    found = sides(te.Forward(start, horizon, gap), sample)
    for train, test in found:
        (window,) = set((day[test] - start - gap) // horizon)
        past = set(np.flatnonzero(day < start + window * horizon))
        assert set(train) <= past if grouped else set(train) == past
        assert not (grouped and set(unit[train]) & set(unit[test]))
    tested = np.concatenate([test for _, test in found])
    assert sorted(tested) == list(np.flatnonzero(day >= start + gap))


@pytest.mark.parametrize(
    "times",
    [
        DATA.day * 0.5 - 3,
        pd.Timestamp("2020", tz="Europe/Paris") + pd.to_timedelta(DATA.day, "ns"),
        (pd.Timestamp("2020") + pd.to_timedelta(DATA.day * 20, "D")).astype(str),
        pd.Series(pd.Categorical.from_codes(DATA.day, [f"d{n}" for n in range(30)], ordered=True)),
    ],
    ids=["numbers", "nanoseconds", "text", "ordered"],
)
def test_a_holdout_in_time_is_the_latest_rows(times):
    ((train, test),) = sides(te.Holdout(0.3), sample_of("y ~ x", DATA, time=times))
    assert set(test) == set(np.flatnonzero(DATA.day >= 21)) == set(range(60)) - set(train)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (te.CrossValidation(), {"time": "day"}, "future"),
        (te.LeaveOneOut(), {"time": "day"}, "future"),
        (te.Bootstrap(), {"time": "day"}, "future"),
        (te.CrossValidation("g"), {"time": "day"}, "not earlier"),
        (te.CrossValidation(sk.TimeSeriesSplit(test_size=5)), {"time": "day"}, "not earlier"),
        (te.Holdout(DATA.x > 0), {"time": "day"}, "not earlier"),
        (te.CrossValidation(sk.KFold()), {"group": "unit"}, "group on both sides"),
        (te.CrossValidation("g"), {"group": "unit"}, "group on both sides"),
        (te.Holdout(DATA.x > 0), {"group": "unit"}, "group on both sides"),
        (te.Holdout(DATA.x > 99), {}, "none to test"),
        (te.Holdout(60), {}, "Too few rows"),
        (te.CrossValidation("flat"), {}, "same fold"),
        (te.Forward(30), {"time": "day"}, "Too few times"),
    ],
)
def test_splits_that_would_leak_or_are_empty_are_refused(method, options, message):
    with pytest.raises(te.InputError, match=message):
        te.estimate("y ~ x", DATA, method=method, **options)


def test_a_training_set_of_one_time_has_no_latest_rows():
    with pytest.raises(te.InputError, match="Too few times"):
        draws.holdout(sample_of("y ~ x", DATA, time="day").take(np.arange(2)), 0.3)


@given(SEEDS, st.integers(2, 12))
def test_folds_and_holdouts_are_even_and_stratified(seed, count):
    sample = sample_of(LOGISTIC, table(53, seed), seed=seed)
    folds, held = draws.shuffled_folds(sample, count).split, draws.holdout(sample, 4 * count).rows
    assert len(held) == 4 * count
    assert abs(sample.y[held].sum() - len(held) * sample.y.mean()) <= 1
    for weights in (None, sample.y, 1 - sample.y):
        assert np.ptp(np.bincount(folds, weights, count)) <= 1


@pytest.mark.parametrize("method", [te.CrossValidation(3), te.Holdout()])
@pytest.mark.parametrize("group", [None, "unit"])
def test_the_seed_decides_even_when_every_group_has_its_own_share_of_events(method, group):
    unit, place = np.divmod(np.arange(240), 20)
    data = pd.DataFrame({"x": np.arange(240), "unit": unit, "event": place <= unit})
    first, again, *others = (
        sides(method, sample_of(LOGISTIC, data, group=group, seed=seed))[0][1].tolist()
        for seed in (0, 0, 1, 2, 3)
    )
    assert first == again
    assert any(other != first for other in others)


@given(SEEDS)
def test_sums_and_levels_of_training_rows_match_a_loop(seed):
    data = table(seed=seed)
    rows, timed, both = (
        sample_of("y ~ x", data, seed=seed, **options)
        for options in ({}, {"time": "day"}, {"time": "day", "group": "unit"})
    )
    folds = draws.shuffled_folds(rows, 3)
    plans = [folds, FoldPairs(folds), draws.each_unit(rows), draws.holdout(rows, 0.5)]
    plans += [*draws.resamples(rows, 4), *(forward(s, 9, 2, 1) for s in (timed, both))]
    codes, values = pd.factorize(data.rare)[0], (data.w + 1e18 * data.once).to_numpy()
    for plan in plans:
        trains = [plan.train(split) for split in range(plan.size)]
        np.testing.assert_allclose(plan.training_sums(values), [values[t].sum() for t in trains])
        assert list(plan.lacks_level(codes)) == [set(codes[t]) != set(codes) for t in trains]
