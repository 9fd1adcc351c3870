"""Boosting that stops early is validated on other groups, or on later rows."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import trueerror as te
from tests.tables import table

DATA = table(400).assign(unit=np.arange(400) % 40)[["y", "unit", "day", "x", "w"]]
BOOSTERS = [
    HistGradientBoostingRegressor(early_stopping=True, max_iter=40),
    LGBMRegressor(early_stopping_rounds=3, n_estimators=400, verbose=-1, n_jobs=1),
]


@pytest.mark.parametrize("booster", BOOSTERS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("roles", [{"group": DATA.unit}, {"time": DATA.day}], ids=["group", "time"])
def test_the_validation_set_is_apart(booster, roles):
    seen = []
    model = make_pipeline(FunctionTransformer(lambda x: seen.append(x) or x), booster)
    te.fit(model, DATA, "y", weights="w", **roles)
    train, validation = seen[:2]
    assert len(validation) == 40 == 400 - len(train)
    assert (
        train.day.max() < validation.day.min()
        if "time" in roles
        else not set(train.unit) & set(validation.unit)
    )


def test_lightgbm_stops_on_noise():
    model = LGBMClassifier(early_stopping_rounds=3, n_estimators=400, verbose=-1, n_jobs=1)
    fitted = te.fit(model, DATA[["w"]], np.where(DATA.y > 3.3, "high", "low"))
    assert 0 < fitted.estimator.best_iteration_ < 20
