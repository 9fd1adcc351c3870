import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LassoCV, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import trueerror as te
from tests.models.fitting import MIXED, TWO, X, Y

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


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (LassoCV(), X, Y),
        (CalibratedClassifierCV(GaussianNB()), X, TWO),
        (ensemble.StackingRegressor([("ridge", Ridge())]), X, Y),
        (make_pipeline(TargetEncoder(), Ridge()), MIXED[["town"]], Y),
    ],
)
def test_other_estimators_with_a_cv_obey_groups(model, x, y):
    fitted = te.fit(model, x, y, group=GROUPS).estimator
    splits = fitted[0].cv if hasattr(fitted, "steps") else fitted.cv
    assert [set(GROUPS[train]) & set(GROUPS[test]) for train, test in splits] == [set()] * 5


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


def test_histogram_boosting_is_refused_once_it_would_stop_early():
    rows = np.arange(10_001)
    with pytest.raises(te.InputError, match="early stopping"):
        te.fit(ensemble.HistGradientBoostingRegressor(), rows, rows % 7, group=rows // 5)
