"""Recognised or not, an estimator's predictions are those of refitting it with scikit-learn."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.models.fitting import (
    FOLDS,
    FRAME,
    SPLITS,
    THREE,
    TWO,
    WEIGHTS,
    X,
    Y,
    engine_of,
    held_out,
)
from trueerror.models.base import Engine, FitLog
from trueerror.models.sklearn.tuned_path import TunedPath
from trueerror.splits.draws import resamples

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::scipy.linalg.LinAlgWarning"
)

NOISE = np.random.default_rng(1).normal(size=(120, 150))
DESIGNS = {
    "plain": X,
    "collinear": np.column_stack([X, 2 * X[:, 0]]),
    "nearly collinear": np.column_stack([X, X[:, 0] + 1e-7 * NOISE[:, 0]]),
    "uneven scales": X * [1e-4, 1e4, 1, 1],
    "far from zero": X + 1e5,
    "constant": np.column_stack([X, np.full(120, 0.1)]),
    "constant but for rounding": np.column_stack([X, np.where(Y > 1, 0.1 + 0.2, 0.3)]),
    "so in one training set": np.column_stack([X, np.where(Y > 1, 0.1 + 0.2, 0.3) + (Y[0] == Y)]),
    "rare": np.column_stack([X, np.arange(120) == 0]),
    "wide": NOISE,
}
ALPHAS = np.logspace(-1, 3, 6)


def scaled(last):
    return make_pipeline(StandardScaler(), last)


def tight(**options):
    return LogisticRegression(solver="newton-cholesky", tol=1e-10, **options)


class Shifted(LinearRegression):
    def predict(self, x):
        return super().predict(x) + 1


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        scaled(LinearRegression()),
        Ridge(3.0),
        scaled(Ridge(3.0)),
        scaled(GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=3)),
        tight(C=0.5),
        scaled(tight(C=np.inf)),
    ],
    ids=str,
)
def test_awkward_designs(model, design):
    x, logistic = DESIGNS[design], hasattr(model, "predict_proba")
    y, method = (TWO, "predict_proba") if logistic else (Y, "predict")
    engine = engine_of(model, x, y)
    assert engine.fast or isinstance(engine, TunedPath) or design != "plain"
    expected = cross_val_predict(model, x, y, cv=SPLITS, method=method)
    assert_allclose(held_out(engine), expected[:, 1] if logistic else expected, atol=1e-6)
    trained = getattr(clone(model).fit(x, y), method)(x)
    found = engine.training.scores
    assert_allclose(found, trained[:, 1] if logistic else trained, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (LinearRegression(), Y, {"weights": WEIGHTS}),
        (Ridge(3.0), Y, {"weights": WEIGHTS}),
        (scaled(Ridge(3.0)), Y, {}),
        (tight(), TWO, {"weights": WEIGHTS, "positive": "no"}),
    ],
)
@pytest.mark.parametrize("rows", [te.LeaveOneOut(), te.Bootstrap("632+", 10), "time"])
def test_other_plans_equal_refits(model, y, options, rows):
    options = {**options, "time": np.arange(120) // 10} if rows == "time" else options
    method = te.Forward() if rows == "time" else rows
    assert engine_of(model, FRAME, y, **options).fast
    hidden = make_pipeline("passthrough", model)
    assert not engine_of(hidden, X, y, **options).fast
    found, expected = (te.estimate(m, X, y, method=method, **options) for m in (model, hidden))
    assert found.value == pytest.approx(expected.value, rel=1e-7)


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (Shifted(), X, Y),
        (LinearRegression(positive=True), X, Y),
        (LinearRegression(), X.astype(np.float32), Y),
        (Ridge(solver="sag"), X, Y),
        (Ridge(tol=-1), X, Y),
        (Ridge(1e-12), NOISE, Y),
        (make_pipeline(StandardScaler(with_std=False), Ridge()), X, Y),
        (LogisticRegression(class_weight="balanced"), X, TWO),
        (LogisticRegression(solver="liblinear"), X, TWO),
        (LogisticRegression(max_iter=3), X, TWO),
        (LogisticRegression(tol=0.1), X, TWO),
        (LogisticRegression(), X, THREE),
        (LogisticRegression(C=np.inf), X, X[:, 0] > 0),
        (LogisticRegression(C=1e8), X, X[:, 0] > 0),
    ],
)
def test_what_is_refitted(model, x, y):
    assert not engine_of(model, x, y).fast


@pytest.mark.parametrize("strength", [np.inf, 1e8])
def test_a_split_near_separation_is_refitted(strength):
    x, y = X[:, :1], X[:, 0] > 0
    y[np.flatnonzero((FOLDS == 0) & (abs(x[:, 0]) < 1))[:6]] ^= True
    model = LogisticRegression(C=strength, solver="newton-cholesky", tol=1e-6)
    engine = engine_of(model, x, y)
    expected = cross_val_predict(model, x, y, cv=SPLITS, method="predict_proba")[:, 1]
    assert engine.fast
    assert_allclose(held_out(engine)[FOLDS == 0], expected[FOLDS == 0], atol=1e-12)


SEARCHES = [
    GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=3),
    scaled(GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=3, scoring="neg_mean_absolute_error")),
    GridSearchCV(
        scaled(Ridge()),
        {"ridge__alpha": ALPHAS},
        cv=KFold(3, shuffle=True, random_state=1),
        scoring="neg_root_mean_squared_error",
    ),
]


@pytest.mark.parametrize("model", SEARCHES, ids=range(len(SEARCHES)))
@pytest.mark.parametrize("noise", [20, 150])
def test_alpha_searches_choose_as_scikit_learn_does(model, noise):
    x = np.column_stack([X, np.random.default_rng(0).normal(0, 0.2, (len(X), noise))])
    engine = engine_of(model, x, Y)
    assert isinstance(engine, TunedPath)
    assert_allclose(held_out(engine), cross_val_predict(model, x, Y, cv=SPLITS), atol=1e-9)
    assert_allclose(engine.training.scores, engine.fitted.predict(x), atol=1e-9)
    plan = next(resamples(engine.sample, 3))
    refitted = Engine(engine.model, engine.sample).resampled(plan, FitLog())[0].scores
    assert_allclose(engine.resampled(plan, FitLog())[0].scores, refitted, atol=1e-9)


def test_the_choices_are_reported():
    model = SEARCHES[0]
    chosen = Counter(
        clone(model).fit(X[k != FOLDS], Y[k != FOLDS]).best_params_["alpha"] for k in range(4)
    )
    outcome = te.CrossValidation(FOLDS).run(engine_of(model, X, Y), [])
    assert outcome.log.kept == {f"alpha={alpha}": count for alpha, count in chosen.items()}


@pytest.mark.parametrize(("x", "y"), [(X, np.maximum(np.sort(Y), 1)), (X * [1e-6, 1e9, 1, 1], Y)])
def test_a_doubtful_choice_is_left_to_scikit_learn(x, y):
    expected = cross_val_predict(SEARCHES[0], x, y, cv=SPLITS)
    assert_allclose(held_out(engine_of(SEARCHES[0], x, y)), expected, atol=1e-9)


@pytest.mark.parametrize("last", [LinearRegression(), Ridge(3.0)])
@pytest.mark.parametrize("takes", [False, True])
def test_routed_weights_go_where_they_are_requested(last, takes):
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=True),
            clone(last).set_fit_request(sample_weight=takes),
        )
        expected = cross_val_predict(model, X, Y, cv=SPLITS, params={"sample_weight": WEIGHTS})
        assert_allclose(held_out(engine_of(model, X, Y, weights=WEIGHTS)), expected)
