import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from tests.tables import table

LOGISTIC = te.linear("event ~ x + z", "binomial")


@pytest.mark.parametrize(
    ("model", "rows", "options", "label"),
    [
        ("y ~ x", 60, {}, "leave-one-out"),
        ("y ~ bs(x, df=4)", 40, {}, "leave-one-out"),
        ("y ~ bs(x, df=4)", 1200, {}, "5 × 10-fold"),
        ("y ~ x", 60, {"group": "unit"}, "leave-one-group-out"),
        ("y ~ x", 60, {"time": "day"}, "forward validation"),
        ("y ~ C(unit) * x * g", 6000, {"group": np.arange(6000) // 2}, "5 × 10-fold"),
        (
            "y ~ C(unit) * x * g",
            6000,
            {"time": np.arange(6000)},
            "forward validation, from 1,000 origins",
        ),
        (LOGISTIC, 60, {}, "leave-one-out"),
        (LOGISTIC, 4000, {}, "approximate leave-one-out"),
        (LOGISTIC, 60, {"metric": "auc"}, "20 × 10-fold"),
        (te.stepwise("y ~ x + z"), 60, {}, "20 × 10-fold"),
        (LinearRegression(), 60, {}, "leave-one-out"),
        (DecisionTreeRegressor(), 60, {}, "5 × 10-fold"),
        (DecisionTreeRegressor(), 60, {"effort": "quick"}, "10-fold"),
    ],
)
def test_each_situation_has_its_method_and_an_interval(model, rows, options, label):
    data = table(rows)
    given = (data[["x", "z"]], data.y) if hasattr(model, "predict") else (data,)
    found = te.estimate(model, *given, **options)
    assert found.method == label
    assert found.low < found.value < found.high


@pytest.mark.parametrize("model", ["y ~ x + g", LOGISTIC, te.screen("y ~ x + z + far")])
def test_estimate_alone_gives_the_headline_of_assess(model):
    alone, within = te.estimate(model, table(), seed=3), te.assess(model, table(), seed=3).headline
    assert (alone.method, alone.cautions) == (within.method, within.cautions)
    ends = [(each.value, each.low, each.high) for each in (alone, within)]
    assert ends[0] == pytest.approx(ends[1], rel=1e-12)


def test_many_rows_get_no_bootstraps():
    x = np.random.default_rng(0).normal(size=(60_000, 3))
    methods = {e.method for e in te.assess(te.linear(), x[:, 1:], x.sum(axis=1)).estimates}
    assert methods == {"training", "30% holdout", "10-fold", "leave-one-out"}
