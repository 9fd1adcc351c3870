import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LassoCV, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import trueerror as te
from tests.models.fitting import FOLDS, MIXED, SPLITS, TWO, X, Y

GROUPS, TIMES = np.arange(120) % 20, np.arange(120) * 7 % 24
TAGS = np.column_stack([np.arange(120), GROUPS, TIMES])
STOPPING = ensemble.GradientBoostingRegressor(n_estimators=2, n_iter_no_change=1)


class Witness(RegressorMixin, BaseEstimator):
    """Records the rows on both sides of each inner split."""

    splits = []  # noqa: RUF012

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, x, y):
        self.train_ = x
        return self

    def predict(self, x):
        return np.zeros(len(x))

    def score(self, x, y):
        Witness.splits.append((self.train_, x))
        return 0.0


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True), GroupKFold(3), TimeSeriesSplit(2)])
@pytest.mark.parametrize(
    ("options", "method", "apart"),
    [
        ({}, te.Bootstrap(resamples=2), 0),
        ({"group": GROUPS}, te.CrossValidation(2), 1),
        ({"group": GROUPS}, te.Bootstrap(resamples=2), 1),
        ({"time": TIMES}, te.Forward(horizon=6), 2),
        ({"time": TIMES, "group": GROUPS}, te.Holdout(), 1),
    ],
)
def test_a_search_obeys_copies_groups_and_time(cv, options, method, apart):
    Witness.splits.clear()
    model = make_pipeline("passthrough", GridSearchCV(Witness(), {"unused": [0]}, cv=cv))
    if isinstance(cv, GroupKFold) and not options:
        with pytest.raises(te.FitError, match="groups"):
            te.estimate(model, TAGS, Y, method=method)
        return
    te.estimate(model, TAGS, Y, method=method, **options)
    assert len(Witness.splits) >= 2
    for train, test in Witness.splits:
        assert not set(train[:, apart]) & set(test[:, apart])
        assert "time" not in options or train[:, 2].max() < test[:, 2].min()


def test_a_search_in_a_bootstrap_does_not_learn_to_memorise():
    y = np.random.default_rng(0).permutation(120) % 2
    grid = {"n_neighbors": [1, 25]}
    scores = []

    def accuracy(estimator, x, y):
        scores.append(estimator.score(x, y))
        return scores[-1]

    search = GridSearchCV(KNeighborsClassifier(), grid, cv=3, scoring=accuracy)
    te.estimate(search, X, y, method=te.Bootstrap(resamples=10))
    assert np.mean(np.reshape(scores, (-1, 2, 3))[:, 0]) < 0.6


def test_one_neighbour_on_random_labels():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400, 3)), random.permutation(400) % 2
    methods = [te.Bootstrap(kind, 20) for kind in ("optimism", "632")]
    report = te.assess(
        KNeighborsClassifier(1), x, y, metrics="error_rate", methods=methods, effort="quick"
    )
    assert report.headline.value == pytest.approx(0.5, abs=0.08)
    unsound = {e.method for e in report.estimates for c in e.cautions if c.code == "unsound"}
    assert unsound == {"optimism bootstrap", ".632 bootstrap"}


class LoggedBayes(GaussianNB):
    """Records each training set."""

    seen = []  # noqa: RUF012

    def fit(self, x, y):
        LoggedBayes.seen.append(x)
        return super().fit(x, y)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (CalibratedClassifierCV(LoggedBayes()), TWO),
        (ensemble.StackingClassifier([("bayes", LoggedBayes())]), TWO),
        (TunedThresholdClassifierCV(LoggedBayes(), cv=0.25), TWO),
        (TunedThresholdClassifierCV(LoggedBayes(), cv=0.25, refit=False), TWO),
    ],
)
def test_other_estimators_with_a_cv_train_on_whole_groups(model, y):
    LoggedBayes.seen.clear()
    fitted = te.fit(model, TAGS, y, group=GROUPS)
    sizes = [np.bincount(x[:, 1]) for x in LoggedBayes.seen if len(x) < 120]
    assert sizes and all(set(size) <= {0, 6} for size in sizes)
    assert fitted.estimator.cv == model.cv


def test_a_lasso_gets_folds_of_groups():
    expected = LassoCV(cv=list(GroupKFold(5).split(X, Y, GROUPS))).fit(X, Y)
    assert_allclose(te.fit(LassoCV(), X, Y, group=GROUPS).estimator.mse_path_, expected.mse_path_)


def test_a_share_as_cv_is_the_latest_rows_or_else_its_own_holdout():
    LoggedBayes.seen.clear()
    te.fit(TunedThresholdClassifierCV(LoggedBayes(), cv=0.25), TAGS, TWO, time=TIMES)
    assert {x[:, 2].max() for x in LoggedBayes.seen} == {17, 23}
    model = TunedThresholdClassifierCV(GaussianNB(), cv=0.25, random_state=0)
    found = te.estimate(model, X, TWO, method=te.CrossValidation(FOLDS), metric="error_rate")
    assert found.value == pytest.approx(np.mean(cross_val_predict(model, X, TWO, cv=SPLITS) != TWO))


@pytest.mark.parametrize("y", [Y, TWO])
@pytest.mark.parametrize("searched", [False, True])
def test_a_target_encoder_follows_the_seed(y, searched):
    model = make_pipeline(TargetEncoder(), Ridge() if y is Y else GaussianNB())
    if searched:
        model = GridSearchCV(model, {"targetencoder__smooth": [1.0]}, cv=2)
    x = MIXED[["town"]]
    first, again, other = (te.fit(model, x, y, seed=seed).predict(x) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_target_encoder_obeys_groups():
    model, x = make_pipeline(TargetEncoder(), Ridge()), MIXED[["town"]]
    folds = list(GroupKFold(5).split(x, Y, GROUPS))
    expected = make_pipeline(TargetEncoder(cv=folds), Ridge()).fit(x, Y).predict(x)
    assert_allclose(te.fit(model, x, Y, group=GROUPS).predict(x), expected)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (STOPPING, {"group": GROUPS}, "early stopping.*follow the group"),
        (STOPPING, {"method": te.Bootstrap()}, "copies of a row"),
        (GridSearchCV(make_pipeline(Ridge()), {"ridge": [STOPPING]}), {"time": TIMES}, "the time"),
        (ensemble.BaggingRegressor(RidgeCV()), {"group": GROUPS}, "BaggingRegressor has picked"),
        (ensemble.StackingRegressor([("ridge", Ridge())]), {"time": TIMES}, "from the others"),
        (LassoCV(cv=KFold().split(X)), {}, "lists fixed rows"),
    ],
)
def test_what_cannot_be_governed_is_refused(model, options, message):
    with pytest.raises(te.InputError, match=message):
        te.estimate(model, X, Y, **options)


def test_histogram_boosting_stops_early_on_whole_groups_past_ten_thousand_rows():
    group = np.arange(10_010) // 5
    noise, model = (
        np.random.default_rng(0).normal(size=(2002, 5))[group],
        ensemble.HistGradientBoostingRegressor(),
    )
    fitted = te.fit(model, noise[:, 1:], noise[:, 0], group=group)
    assert fitted.estimator.n_iter_ < 30  # on rows of the same groups it would gain for all 100
