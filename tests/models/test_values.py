"""Models are values, and their fits hold no rows."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from trueerror.models.adapt import as_model


def mean(train, shift=0):
    return partial(constant, train.y.mean() + shift)


def constant(value, rows):
    return np.full(len(rows), value)


def models():
    search = GridSearchCV(Ridge(), {"alpha": np.array([1.0, 9.0])}, cv=KFold(3))
    given = [
        DecisionTreeRegressor(max_depth=1),
        DecisionTreeRegressor(max_depth=1, max_features=1),
        DecisionTreeRegressor(max_depth=1, max_features=1.0),
        make_pipeline(StandardScaler(), search),
        VotingRegressor([("lasso", LassoCV(cv=2))]),
        te.preset("ridge"),
        te.preset("ridge").varied("alpha", 2),
        te.preset("lasso", "gaussian").varied("mix", 0.5),
        mean,
        as_model(mean).varied("shift", 1),
    ]
    return [as_model(model) for model in given]


def rows(count):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(count, 3)), columns=list("aby"))


def test_models_compare_by_their_settings():
    used = models()
    for model in used:
        te.fit(model, rows(30), "y")
    for copies in (models(), pickle.loads(pickle.dumps(used))):
        assert_array_equal([[a == b for a in used] for b in copies], np.eye(len(used)))
        assert len({*used, *copies}) == len(used)


def test_a_model_that_cannot_pickle_still_hashes():
    first, second = (
        as_model(make_pipeline(FunctionTransformer(step), Ridge()))
        for step in (lambda x: x, lambda x: -x)
    )
    assert len({first, first, second}) == 2


@pytest.mark.parametrize("model", models(), ids=range(len(models())))
def test_a_fit_pickles_and_does_not_grow_with_its_table(model):
    fitted = te.fit(model, rows(50), "y")
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(rows(5)), fitted.predict(rows(5)))
    small, large = (
        len(pickle.dumps(te.fit(model, rows(n), "y", group=np.arange(n) // 2))) for n in (50, 2_000)
    )
    assert large < small + 100
