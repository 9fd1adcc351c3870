"""What must not change an estimate: names, order, units, and rows that count for nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import trueerror as te
from tests.tables import table

SEEDS = st.integers(0, 10_000)
POWERS = st.integers(-12, 12)
UNPENALISED = [
    te.linear("y ~ x + z + rare"),
    te.linear("y ~ x * rare"),
    te.linear("y ~ x + rare * h"),
    te.linear("y ~ x + g * gap"),
    te.linear("y ~ poly(x, 2) + once"),
    te.linear("y ~ ns(x, 3) + g"),
    te.linear("share ~ x + g", "binomial"),
    te.linear("count ~ x + g * gap", "poisson"),
    te.linear("amount ~ x + rare", "gamma"),
]
MODELS = st.sampled_from([*UNPENALISED, te.linear("y ~ x + z + g", ridge=3)])


def error(model, data):
    method = te.CrossValidation(data.unit.to_numpy() % 6)
    return te.estimate(model, data, method=method, weights="w").value


def assert_same(model, data, changed):
    assert error(model, changed) == pytest.approx(error(model, data), rel=1e-7)


@given(st.sampled_from(UNPENALISED), SEEDS, st.permutations("abcklmuvz"))
def test_level_names(model, seed, names):
    data, renamed = table(seed=seed), dict(zip("abcklmuvz", names, strict=True))
    factors = {name: data[name].map(renamed) for name in ("g", "h", "gap", "rare")}
    assert_same(model, data, data.assign(**factors))


@given(MODELS, SEEDS)
def test_row_order(model, seed):
    data = table(seed=seed)
    assert_same(model, data, data.sample(frac=1, random_state=seed))


@given(MODELS, SEEDS, POWERS)
def test_the_units_of_a_predictor(model, seed, power):
    data = table(seed=seed)
    assert_same(model, data, data.assign(x=data.x * 10.0**power))


@given(MODELS, SEEDS, st.sampled_from([-1e6, 3, 1e4]))
def test_the_origin_of_a_predictor(model, seed, origin):
    data = table(seed=seed)
    assert_same(model, data, data.assign(x=data.x + origin))


@given(st.sampled_from(UNPENALISED), SEEDS, POWERS)
def test_the_scale_of_the_weights(model, seed, power):
    data = table(seed=seed)
    assert_same(model, data, data.assign(w=data.w * 10.0**power))


@given(MODELS, SEEDS)
def test_rows_of_no_weight(model, seed):
    data = table(seed=seed)
    assert_same(model, data, pd.concat([table(20, seed + 1).assign(w=0, rare="new"), data]))


@given(
    st.sampled_from(
        [
            te.linear("y ~ x + rare"),
            te.linear("y ~ x + z", ridge=3),
            te.linear("count ~ x + g", "poisson"),
            te.linear("amount ~ x + g", "gamma"),
            te.linear("amount ~ x + g", "gamma", "inverse"),
        ]
    ),
    SEEDS,
    POWERS,
)
@example(te.linear("count ~ x + g", "poisson"), 0, -12)
def test_the_units_of_the_target(model, seed, power):
    data, target = table(seed=seed), model.formula.target.label
    scaled = data.assign(**{target: data[target] * 10.0**power})
    np.testing.assert_allclose(error(model, scaled), error(model, data) * 100.0**power, rtol=1e-7)
