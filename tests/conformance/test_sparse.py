"""A factor of many levels is kept sparse, and must give what dense dummies give."""

import numpy as np
import pandas as pd
import pytest

import trueerror as te
from tests.tables import sample_of, table


@pytest.fixture(scope="module")
def data():
    codes = np.random.default_rng(0).permutation(2400) % 60
    return table(2400).assign(many=[f"level {code}" for code in codes])


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (te.LeaveOneOut(), {"weights": "w"}),
        (te.LeaveOneOut(), {"group": "unit"}),
        (te.CrossValidation(), {}),
        (te.Holdout(), {}),
        (te.Bootstrap(resamples=5), {"weights": "w"}),
        (te.Forward(horizon=100), {"time": "day"}),
    ],
)
@pytest.mark.parametrize("numbers", [["x", "z"], ["x", "far"]])
@pytest.mark.parametrize("ridge", [0, 30])
def test_sparse_equals_dense(data, method, options, numbers, ridge):
    model = te.linear(f"y ~ {' + '.join(numbers)} + many", ridge=ridge)
    assert model.fit(sample_of(model, data)).problem.design.matrix.sparse is not None
    dense = pd.get_dummies(data[["y", *numbers, "many", *options.values()]], drop_first=True)
    wanted = te.estimate(te.linear("y ~ .", ridge=ridge), dense, method=method, **options)
    assert te.estimate(model, data, method=method, **options).value == pytest.approx(
        wanted.value, rel=1e-9
    )


def test_new_rows_with_an_unseen_level_get_the_average_effect(data):
    fitted = te.fit("y ~ x + many", data)
    assert fitted.predict(data.assign(many="new")).mean() == pytest.approx(data.y.mean())
