"""Linear specifications are values, and their fits pickle without their rows."""

import pickle

import numpy as np
import pytest

import trueerror as te
from tests.tables import table


def models():
    logistic = te.linear("event ~ x + z + g", "binomial")
    return [
        te.linear("y ~ ."),
        te.linear("y ~ poly(x, 2) * g + bs(z, df=4) + ns(far, 2) + scale(w) + cr(spike, df=3)"),
        te.linear("y ~ x + g", missing="impute"),
        te.linear("y ~ x + g", ridge=2),
        te.linear("y ~ x + g", ridge=3),
        logistic,
        te.linear("event ~ x + z + g", "binomial", "probit"),
        te.linear("count ~ x", "poisson", offset="log(exposure)"),
        te.linear("count ~ x", "poisson", offset="log(w)"),
        te.linear("amount ~ x", "gamma", "inverse"),
        te.stepwise(logistic),
        te.stepwise(logistic, "forward"),
        te.screen(logistic),
        te.best_subset("y ~ x + z + g"),
    ]


def templates():
    text = "y ~ poly(x, {degree})"
    return [te.linear(text), te.linear(text, ridge=1), te.stepwise(text), te.screen(text)]


def restored(value):
    return pickle.loads(pickle.dumps(value))


def test_specifications_are_values():
    ours, again = models() + templates(), restored(models() + templates())
    assert ours == again
    assert len({*ours, *again}) == len(ours)


def test_a_restored_template_is_filled_alike():
    wanted = te.stepwise(te.linear("count ~ poly(x, 2)", "poisson"), "forward")
    template = te.stepwise(te.linear("count ~ poly(x, {degree})", "poisson"), "forward")
    assert restored(template).varied("degree", 2) == wanted


@pytest.mark.parametrize("model", models(), ids=repr)
def test_a_restored_fit_predicts_the_same(model):
    fitted, new = (
        te.fit(model, table(), weights="trials"),
        table()[10:30].assign(x=np.arange(20) / 9),
    )
    np.testing.assert_array_equal(restored(fitted).predict(new), fitted.predict(new))
    assert restored(fitted).coefficients == fitted.coefficients


@pytest.mark.parametrize("model", models(), ids=repr)
def test_a_fit_holds_no_rows(model):
    fits = (te.fit(model, table(rows), weights="trials") for rows in (100, 5_000))
    small, large = (len(pickle.dumps(fitted)) for fitted in fits)
    assert large - small < 2_500  # a search may keep more terms; a byte a row would be 4,900
