import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, ensemble, metrics, svm
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import trueerror as te
from tests.models.fitting import (
    FOLDS,
    FRAME,
    MIXED,
    SPLITS,
    THREE,
    TWO,
    WEIGHTS,
    X,
    Y,
    engine_of,
    held_out,
)

GIVEN = te.CrossValidation(FOLDS)
TREE = DecisionTreeRegressor(max_depth=3, random_state=0)
LIGHT = {"n_estimators": 5, "verbose": -1, "n_jobs": 1, "random_state": 0}
ENCODE = make_column_transformer((OneHotEncoder(), ["town"]), remainder=SimpleImputer())
WORDS = np.array([f"{two} {three}" for two, three in zip(np.roll(TWO, 1), THREE, strict=True)])


class Mean:
    """Owes nothing to scikit-learn."""

    fits = 0

    def fit(self, x, y):
        Mean.fits += 1
        self.mean = y.mean()

    def predict(self, x):
        return np.full(len(x), self.mean)


class Shares(BaseEstimator):
    def fit(self, x, y):
        self.shares = np.unique(y, return_counts=True)[1] / len(y)

    def predict(self, x):
        return np.full(len(x), "no")

    def predict_proba(self, x):
        return np.tile(self.shares, (len(x), 1))


@pytest.mark.parametrize(
    ("model", "data", "y", "method"),
    [
        (TREE, FRAME, Y, "predict"),
        (TREE, MIXED.drop(columns="town"), Y, "predict"),
        (Lasso(0.1), sparse.coo_matrix(X), Y, "predict"),
        (make_pipeline(ENCODE, Ridge()), MIXED, Y, "predict"),
        (LGBMRegressor(**LIGHT), MIXED.astype({"town": "category"}), Y, "predict"),
        (LGBMClassifier(**LIGHT), FRAME, THREE, "predict_proba"),
        (DecisionTreeClassifier(max_depth=2, random_state=0), X, THREE, "predict_proba"),
        (svm.LinearSVC(), X, TWO, "decision_function"),
        (svm.SVR(kernel="precomputed"), X @ X.T, Y, "predict"),
        (make_pipeline(CountVectorizer(), MultinomialNB()), WORDS, THREE, "predict_proba"),
    ],
)
def test_predictions_equal_cross_val_predict(model, data, y, method):
    before = pickle.dumps(model)
    found = held_out(engine_of(model, data, y))
    assert pickle.dumps(model) == before
    assert_allclose(found, cross_val_predict(model, data, y, cv=SPLITS, method=method), rtol=1e-10)
    assert te.fit(model, data, y).predict(data).shape == (120,)


def test_polars_with_text_equals_pandas():
    model, table = make_pipeline(ENCODE, Ridge()), MIXED.assign(y=Y)
    expected = metrics.mean_squared_error(Y, cross_val_predict(model, MIXED, Y, cv=SPLITS))
    found = te.estimate(model, pl.from_pandas(table), "y", method=GIVEN)
    assert found.value == pytest.approx(expected)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_predict_gives_the_events_probability_with_columns_by_name(positive):
    fitted = te.fit(GaussianNB(), FRAME.assign(y=TWO), "y", positive=positive)
    expected = GaussianNB().fit(X, TWO).predict_proba(X)[:, int(positive == "yes")]
    assert_allclose(fitted.predict(FRAME[list("dcba")].assign(other=1)), expected)
    with pytest.raises(te.InputError, match="3 columns, not 4"):
        fitted.predict(X[:, :3])


def test_multiclass_metrics_and_labels_equal_scikit_learns():
    model = ensemble.StackingClassifier([("bayes", GaussianNB())], LogisticRegression(), cv=2)
    labels = cross_val_predict(model, X, THREE, cv=SPLITS)
    rate = te.estimate(model, X, THREE, method=GIVEN, metric="error_rate")
    assert rate.value == pytest.approx(np.mean(labels != THREE))
    model.set_params(final_estimator=None)  # the same by default, but it hides its probabilities
    fitted = clone(model).fit(X, THREE)
    loss = te.estimate(model, X, THREE, method=te.Training(), metric="log_loss")
    assert loss.value == pytest.approx(metrics.log_loss(THREE, fitted.predict_proba(X)))
    assert_array_equal(te.fit(model, X, THREE).predict(X), fitted.predict(X))


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_a_class_absent_from_training_gets_no_probability():
    y = np.where(np.arange(120) % 40 == 0, "rare", THREE)
    expected = cross_val_predict(GaussianNB(), X, y, cv=SPLITS, method="predict_proba")
    assert_allclose(held_out(engine_of(GaussianNB(), X, y)), expected)
    found = te.estimate(GaussianNB(), X, y, method=GIVEN)
    assert "missing_class" in [caution.code for caution in found.cautions]
    alone = held_out(engine_of(LogisticRegression(), X, np.arange(120) % 40 == 0))
    assert_array_equal(alone[FOLDS == 0], 0)


def test_unseeded_parts_get_seeds_of_their_own():
    forest = ensemble.RandomForestRegressor(2)
    vote = ensemble.VotingRegressor([("a", forest), ("b", forest)])
    fits = [te.fit(vote, X, Y, seed=seed) for seed in (1, 1, 2)]
    assert_array_equal(fits[0].predict(X), fits[1].predict(X))
    assert not np.allclose(fits[0].predict(X), fits[2].predict(X))
    assert not np.allclose(*fits[0].estimator.transform(X).T)
    assert forest.random_state is None


def test_weights_act_in_the_fit_and_the_score():
    model = make_pipeline(SimpleImputer(), TREE)
    weights = {"decisiontreeregressor__sample_weight": WEIGHTS}
    predicted = cross_val_predict(model, X, Y, cv=SPLITS, params=weights)
    expected = pytest.approx(np.average((predicted - Y) ** 2, weights=WEIGHTS))
    assert te.estimate(model, X, Y, weights=WEIGHTS, method=GIVEN).value == expected
    with config_context(enable_metadata_routing=True):
        asking = DecisionTreeRegressor(**TREE.get_params()).set_fit_request(sample_weight=True)
        routed = make_pipeline(SimpleImputer(), asking)
        assert te.estimate(routed, X, Y, weights=WEIGHTS, method=GIVEN).value == expected


def test_a_step_that_writes_to_its_input_spoils_nothing():
    x = X.copy()
    found, expected = (
        te.assess(make_pipeline(StandardScaler(copy=copy), Lasso(0.1)), x, Y, effort="quick")
        for copy in (False, True)
    )
    assert_array_equal(x, X)
    assert found.training.value == expected.training.value


def test_duck_typed_estimators():
    assert_allclose(held_out(engine_of(Mean(), X, Y)), [Y[k != FOLDS].mean() for k in FOLDS])
    shares = [np.mean(TWO[k != FOLDS] == "no") for k in FOLDS]
    assert_allclose(held_out(engine_of(Shares(), X, TWO, positive="no")), shares)


@pytest.mark.parametrize(("effort", "fits"), [("quick", 13), ("standard", 53)])
def test_effort_bounds_the_fits(effort, fits):
    Mean.fits = 0
    report = te.assess(Mean(), X, Y, effort=effort, metrics=["mse", "mae", "r2"])
    assert (Mean.fits, report.model) == (fits, "Mean")


def test_thorough_effort_adds_the_bootstraps():
    methods = {estimate.method for estimate in te.assess(Mean(), X, Y, effort="thorough").estimates}
    assert ".632+ bootstrap" in methods


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (KNeighborsRegressor(100), X, {}, "split 1 of 4. ValueError: Expected n_neighbors"),
        (DecisionTreeRegressor(max_depth=-1), X, {}, "split 1 of 4.*max_depth"),
        (TREE, MIXED, {}, "split 1 of 4.*could not convert"),
        (TREE, np.where(X > 3, np.inf, X), {}, "infinit"),
        (KNeighborsRegressor(), X, {"weights": WEIGHTS}, "takes no weights"),
        (KMeans(), X, {}, "neither a regressor"),
        (GaussianNB(), X, {}, "Use a regressor"),
        (Ridge, X, {}, "not its class"),
    ],
)
def test_failures_name_their_cause(model, data, options, message):
    with pytest.raises(te.Error, match=message):
        te.estimate(model, data, Y, method=GIVEN, **options)


def test_a_frozen_estimator_is_flagged():
    found = te.estimate(FrozenEstimator(Ridge().fit(X, Y)), X, Y, method=GIVEN)
    assert "frozen" in [caution.code for caution in found.cautions]


class Booster(ClassifierMixin, BaseEstimator):
    """With XGBoost's rules: the classes are 0 and 1, and an option speaks of the 1."""

    __module__ = "xgboost.sklearn"

    def fit(self, x, y):
        assert set(y) == {0, 1}
        self.inner_, self.classes_ = GaussianNB(priors=[0.1, 0.9]).fit(x, y), np.arange(2)
        return self

    def predict(self, x):
        return self.inner_.predict(x)

    def predict_proba(self, x):
        return self.inner_.predict_proba(x)


@pytest.mark.parametrize(
    ("y", "positive"),
    [(1 * (TWO == "yes"), 0), (TWO, "no"), (pd.Series(pd.Categorical(TWO, ["yes", "no"])), "no")],
)
def test_numbered_classes_keep_their_sorted_order(y, positive):
    numbered = 1 * (TWO == "yes")
    expected = cross_val_predict(Booster(), X, numbered, cv=SPLITS, method="predict_proba")
    assert_allclose(held_out(engine_of(Booster(), X, y, positive=positive)), expected[:, 0])
    rate = te.estimate(Booster(), X, y, positive=positive, method=GIVEN, metric="error_rate")
    assert rate.value == pytest.approx(np.mean((expected[:, 0] > 0.5) != (TWO == "no")))


STACK = ensemble.StackingClassifier([("bayes", GaussianNB())], cv=2)


def choosing(placeholder, *candidates):
    grid, scoring = {"last": list(candidates)}, lambda fitted, x, y: fitted.score(x, y)
    return GridSearchCV(Pipeline([("last", placeholder)]), grid, cv=2, scoring=scoring)


@pytest.mark.parametrize(
    ("model", "output"),
    [
        (choosing("passthrough", GaussianNB(), LogisticRegression()), "probability"),
        (choosing(svm.LinearSVC(), GaussianNB(), LogisticRegression()), "probability"),
        (choosing(GaussianNB(), svm.LinearSVC(), svm.SVC()), "score"),
        (choosing(GaussianNB(), GaussianNB(), svm.SVC()), "score"),
        (GridSearchCV(STACK, {"passthrough": [False, True]}, cv=2), "probability"),
        (RandomizedSearchCV(STACK, {"cv": [2]}, n_iter=1, cv=2), "probability"),
        (OneVsRestClassifier(STACK), "probability"),
        (clone(STACK).set_params(final_estimator=svm.LinearSVC()), "score"),
    ],
)
def test_what_shows_its_scores_only_once_fitted_has_an_auc(model, output):
    y, expected = 1 * (TWO == "yes"), []
    for train, test in SPLITS.split():
        fitted = clone(model).fit(X[train], y[train])
        by_score = hasattr(fitted, "decision_function")
        scores = fitted.decision_function(X) if by_score else fitted.predict_proba(X)[:, 1]
        expected.append(metrics.roc_auc_score(y[test], scores[test]))
    engine = engine_of(model, X, y)
    assert engine.sample.output == output
    scores = held_out(engine)
    found = [metrics.roc_auc_score(y[k == FOLDS], scores[k == FOLDS]) for k in range(4)]
    assert found == pytest.approx(expected)
    assert min(found) < te.estimate(model, X, y, method=GIVEN, metric="auc").value < max(found)


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (TransformedTargetRegressor(func=np.arcsinh, inverse_func=np.sinh), "sample_weight"),
        (TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), "sample_weight"),
        (TransformedTargetRegressor(make_pipeline(Ridge())), "ridge__sample_weight"),
        (choosing(KNeighborsRegressor(), Ridge(), TREE), "last__sample_weight"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*sample_weight")
def test_weights_pass_through_wrappers(model, keyword):
    expected = cross_val_predict(model, X, Y, cv=SPLITS, params={keyword: WEIGHTS})
    assert_allclose(held_out(engine_of(model, X, Y, weights=WEIGHTS)), expected)


def broken(train):
    raise ValueError("no luck")


@pytest.mark.parametrize(
    ("model", "method", "where"),
    [
        (broken, te.Training(), ""),
        (broken, GIVEN, " on split 1 of 4"),
        (te.best_of([broken, TREE], te.CrossValidation(3)), te.Training(), " on split 1 of 3"),
        (
            te.best_of([broken, TREE], te.CrossValidation(3)),
            GIVEN,
            " on split 1 of 3 within split 1 of 4",
        ),
        (te.best_of([broken, TREE], te.Training()), GIVEN, " on split 1 of 4"),
    ],
)
def test_a_failure_is_told_once(model, method, where):
    with pytest.raises(te.FitError) as caught:
        te.estimate(model, X, Y, method=method)
    told = str(caught.value).replace("broken: ", "")
    assert told == f"The model failed{where}. ValueError: no luck"
