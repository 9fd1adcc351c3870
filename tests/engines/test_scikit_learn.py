"""scikit-learn's lassos run on the path only where that gives their own answer."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from trueerror.models.sklearn.estimator import Estimator

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 6)) * [1, 10, 0.1, 1, 1, 1] + RANDOM.normal(size=(90, 1)) / 5
Y = X[:, 0] + X[:, 1] / 20 + RANDOM.normal(size=90)
TIGHT = {"tol": 1e-10, "max_iter": 10_000}
GRID = [1, 0.001, 0.1, 0.03]


@pytest.mark.parametrize(
    ("estimator", "x", "refits"),
    [
        (Lasso(0.1, **TIGHT), X, False),
        (make_pipeline(StandardScaler(), ElasticNet(0.1, **TIGHT)), X, False),
        (LassoCV(alphas=20, **TIGHT), X, False),
        (make_pipeline(StandardScaler(), ElasticNetCV(alphas=GRID, cv=3, **TIGHT)), X, False),
        (GridSearchCV(Lasso(**TIGHT), {"alpha": GRID}), X, False),
        (
            GridSearchCV(make_pipeline(StandardScaler(), Lasso(**TIGHT)), {"lasso__alpha": GRID}),
            X,
            False,
        ),
        (Lasso(0.1), X, True),
        (Lasso(0.1, positive=True, **TIGHT), X, True),
        (ElasticNetCV(alphas=GRID, l1_ratio=[0.5, 1], **TIGHT), X, True),
        (Lasso(0.1, **TIGHT), np.c_[X, X[:, 0]], True),
    ],
)
def test_the_predictions_are_those_of_refitting(estimator, x, refits, monkeypatch):
    fits, fit = [], Estimator.fit
    monkeypatch.setattr(Estimator, "fit", lambda *given: fits.append(1) or fit(*given))
    found = te.estimate(estimator, x, Y, method=te.CrossValidation(KFold(3)), n_jobs=1).predictions
    expected = cross_val_predict(estimator, x, Y, cv=KFold(3))
    np.testing.assert_allclose(found.predicted, expected, atol=1e-7)
    assert bool(fits) == refits
